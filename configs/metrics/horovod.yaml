# Horovod's synthetic benchmarks, and those of BytePS, Bluefog and Ray that follow them.
metrics:
  - name: throughput
    unit: images/s
    regex: 'Total img/sec on \d+ \S+:\s*%{NUMBER}'
    per: job
    estimate_from: step_throughput_per_gpu
  - name: throughput_per_gpu
    unit: images/s
    regex: 'Img/sec per \S+:\s*%{NUMBER}'
    per: gpu
    estimate_from: step_throughput_per_gpu
  - name: step_throughput_per_gpu
    unit: images/s
    regex: 'Iter #\d+: %{NUMBER} img/sec per '
    over_time: harmonic
    per: gpu
    steps: true
    step: 'Iter #(\d+)'
