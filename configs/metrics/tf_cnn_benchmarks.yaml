# tf_cnn_benchmarks: each worker's `total images/sec` is already the whole cluster's.
# Read against tf_cnn_benchmarks 8fb7907. Its branch cnn_tf_v1.5_compatible counts N workers N times.
# It prints no total with --eval_during_training_every_n_steps; with --eval the total is the evaluation's.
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
