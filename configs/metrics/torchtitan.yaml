# torchtitan prints tokens per second for one GPU; the headline is that times the GPUs.
# Read against torchtitan b5bcd76, 0.2.2 and 0.1.0.
# It prints at step 1 and every --metrics.log_freq steps (10), each time for the steps since the last line.
metrics:
  - name: throughput
    total_of: throughput_per_gpu
  - name: throughput_per_gpu
    unit: tokens/s
    regex: 'step:\s*\d+.*\b[tw]ps:\s*%{NUMBER}'  # wps before November 2024
    unless: &warm_up 'validate step|step:\s*(?:\d*0)?1\b'  # the first step, also after a resume
    over_time: harmonic
    per: gpu
    step: &step 'step:\s*(\d+)'
    world_size:
      - 'device mesh with parallelism: pp=(\d+), dp_replicate=(\d+), dp_shard=(\d+), cp=(\d+), tp=(\d+)'
      - 'Building \d-D device mesh with \[.*\], \[(\d+)(?:, (\d+))?(?:, (\d+))?(?:, (\d+))?(?:, (\d+))?(?:, (\d+))?\]'
  - name: mfu
    unit: '%'
    regex: '\bmfu:\s*%{NUMBER}%'
    unless: *warm_up
    over_time: harmonic
    per: gpu
    step: *step
