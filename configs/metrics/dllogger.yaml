# NVIDIA's Deep Learning Examples: DLLogger's text or JSON lines, with the whole job's rate.
# Read against Deep Learning Examples 729963d and DLLogger 07ec82a.
# PyTorch's Transformer-XL and GNMT write DLLogger's lines only to a file: cat it. JSON lines name no unit.
metrics:
  - name: throughput
    unit: samples/s
    per: job
    estimate_from: step_throughput
    regex:
      # NCF and VAE-CF also print each epoch's rate, as train_throughput.
      - '\b(?:mean|average)_train(?:ing)?_throughput"?\s*:\s*"?%{NUMBER}(?: (?P<unit>[a-z]+/s[a-z]*))?'
      - regex: '\btrain_throughput"?\s*:\s*"?%{NUMBER}(?: (?P<unit>[a-z]+/s[a-z]*))?'
        unit: images/s
      # Not an iteration's figure, which a run that was cut short would pass off as its result.
      - regex: '\btrain\.(?:total_)?ips"?\s*:\s*"?%{NUMBER}(?: (?P<unit>[a-z]+/s[a-z]*))?'
        unless: 'Iteration: \d|"step": \[\d+, \d|\(\d+, \d+\)'
        unit: images/s
      - regex: '\btraining_sequences_per_second"?\s*:\s*"?%{NUMBER}'
        unit: sequences/s
      - regex: '\bthroughput_train"?\s*:\s*"?%{NUMBER}(?: (?P<unit>[a-z]+/s[a-z]*))?'
        unless: 'Iteration: \d|"step": \d'
        unit: sequences/s
      - '\b(?:avg_train_throughput|total_throughput_train)"?\s*:\s*"?%{NUMBER}(?: (?P<unit>[a-z]+/s[a-z]*))?'
      - {regex: 'Training throughput:\s*%{NUMBER} tok/s', unit: tokens/s}
      - {regex: '\btrain_perf_fps"?\s*:\s*"?%{NUMBER}', unit: images/s}
      - regex: '\btrain_items_per_sec"?\s*:\s*"?%{NUMBER}'
        unless: '\(\d+, \d+\)|"step": \[\d+, \d'
        unit: items/s
  - name: step_throughput
    unit: samples/s
    regex:
      - '(?:Iteration: \d.* train\.|\(\d+, \d+\).* )(?:total_)?ips : %{NUMBER}'
      - 'Iteration: \d.* throughput_train : %{NUMBER}'
    skip: 1
    over_time: harmonic
    per: job
    steps: true
    step: 'Iteration: (\d+)|\(\d+, (\d+)\)'
