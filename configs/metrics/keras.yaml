# The TensorFlow Model Garden's TimeHistory callback, which counts the global batch.
metrics:
  - name: throughput
    unit: examples/s
    regex:  # not avg_exp_per_second, which includes the warm-up
      - 'TimeHistory: \S+ seconds, %{NUMBER} examples/second'
      - 'BenchmarkMetric: .*(?:examples|images)_per_second.:\s*%{NUMBER}'
    skip: 1
    over_time: harmonic
    per: job
