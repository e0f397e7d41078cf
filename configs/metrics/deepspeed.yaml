# DeepSpeed's throughput timer, which counts the global batch and leaves out the warm-up.
metrics:
  - name: throughput
    unit: samples/s
    regex:
      - 'RunningAvgSamplesPerSec=%{NUMBER}'
      - '\bSamplesPerSec=%{NUMBER}'  # the same average, in older releases
    per: job
    running_mean: true
    step: 'global_step=(\d+)'
  - name: step_throughput
    unit: samples/s
    regex: 'CurrSamplesPerSec=%{NUMBER}'
    per: job
    steps: true
