# torchtitan prints tokens per second for one GPU; the headline is that times the GPUs.
metrics:
  - name: throughput
    total_of: throughput_per_gpu
  - name: throughput_per_gpu
    unit: tokens/s
    regex: 'step:\s*\d+.*\b[tw]ps:\s*%{NUMBER}'  # wps in older releases
    unless: 'validate step'
    per: gpu
    step: &step 'step:\s*(\d+)'
  - name: mfu
    unit: '%'
    regex: '\bmfu:\s*%{NUMBER}%'
    per: gpu
    step: *step
