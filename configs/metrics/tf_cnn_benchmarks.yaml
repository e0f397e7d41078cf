# tf_cnn_benchmarks: each worker's `total images/sec` is already the whole cluster's.
metrics:
  - name: throughput
    unit: images/s
    regex: 'total images/sec:\s*%{NUMBER}'
    per: job
    sum_of: step_throughput
  - name: step_throughput
    unit: images/s
    regex: '\d\s+images/sec:\s*%{NUMBER}'
    per: process
    steps: true
    running_mean: true
    step: '(\d+)\s+images/sec:'
