# NVIDIA's Deep Learning Examples: DLLogger's text or JSON lines, with the whole job's rate.
metrics:
  - name: throughput
    unit: samples/s
    per: job
    estimate_from: step_throughput
    regex:
      - regex: '\btrain_throughput"?\s*:\s*"?%{NUMBER}(?: (?P<unit>[a-z]+/s[a-z]*))?'
        unit: images/s
      # Not an iteration's figure, which a run that was cut short would pass off as its result.
      - regex: '\btrain\.(?:total_)?ips"?\s*:\s*"?%{NUMBER}(?: (?P<unit>[a-z]+/s[a-z]*))?'
        unless: 'Iteration: \d|"step": \[\d+, \d|\(\d+, \d+\)'
        unit: images/s
      - regex: '\btraining_sequences_per_second"?\s*:\s*"?%{NUMBER}'
        unit: sequences/s
      - regex: '\bthroughput_train"?\s*:\s*"?%{NUMBER}(?: (?P<unit>[a-z]+/s[a-z]*))?'
        unit: sequences/s
      - '\b(?:(?:mean|avg|average)_train_throughput|total_throughput_train)"?\s*:\s*"?%{NUMBER}(?: (?P<unit>[a-z]+/s[a-z]*))?'
  - name: step_throughput
    unit: samples/s
    regex: '(?:Iteration: \d.* train\.|\(\d+, \d+\).* )(?:total_)?ips : %{NUMBER}'
    skip: 1
    over_time: harmonic
    per: job
    steps: true
    step: 'Iteration: (\d+)|\(\d+, (\d+)\)'
