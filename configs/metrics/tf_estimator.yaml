# TensorFlow's Estimator and TPUEstimator. Both rates follow the global step, so are the whole job's.
# Read against tensorflow-estimator 1.15.1 and 2.15.0.
# It prints at log level INFO, every log_step_count_steps (100). Only TPUEstimator prints examples/sec;
# for another, add {name: throughput, from: global_step_rate * batch_size * total_gpus}.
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
