# The TensorFlow Model Garden's TimeHistory callback, which counts the global batch.
# Read against tf-models-official 2.3.0 and 2.20.0, where only the legacy models still use it.
# It prints every --log_steps (100), so run at least twice as many.
metrics:
  - name: throughput
    unit: examples/s
    regex:  # not avg_exp_per_second, which includes the warm-up
      - 'TimeHistory: \S+ seconds, %{NUMBER} examples/second'
      - 'BenchmarkMetric: .*(?:examples|images)_per_second.:\s*%{NUMBER}'
    skip: 1
    over_time: harmonic
    per: job
