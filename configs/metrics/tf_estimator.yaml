# TensorFlow's Estimator and TPUEstimator. Both rates follow the global step, so are the whole job's.
metrics:
  - name: throughput
    unit: examples/s
    regex: '\bexamples/sec:\s*%{NUMBER}'
    skip: 1
    over_time: harmonic
    per: job
  - name: global_step_rate
    unit: steps/s
    regex: '\bglobal_step/sec:\s*%{NUMBER}'
    skip: 1
    over_time: harmonic
    per: job
