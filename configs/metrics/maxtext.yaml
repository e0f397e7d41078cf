# MaxText prints each step's rate for one device; the headline is that times the devices.
# Read against MaxText e591f30 and 0.2.7.
# It prints every step. Run ten or more: steps are dispatched ahead, so the first four are timed wrongly.
metrics:
  - name: throughput
    total_of: throughput_per_gpu
  - name: throughput_per_gpu
    unit: tokens/s
    regex:
      - {regex: &rate 'completed step: .*Tokens/s/device: %{NUMBER}', unless: &warm_up 'completed step: [0-3],'}
      - {regex: *rate, skip: 4}  # which leaves none, and says why
    over_time: median  # time moves between neighbouring steps after a resume or a checkpoint too
    per: gpu
    step: &step 'completed step: (\d+)'
    world_size: 'Num_devices: (\d+)'
  - name: tflops_per_gpu
    unit: TFLOP/s
    regex: 'completed step: .*TFLOP/s/device: %{NUMBER}'
    unless: *warm_up
    over_time: median
    per: gpu
    step: *step
  - name: iteration_time
    unit: ms
    measures: step_time
    regex: 'completed step: \d+, seconds: %{NUMBER}'
    unless: *warm_up
    scale: 1000
    over_time: median
    per: job
    step: *step
