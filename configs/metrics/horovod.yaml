# Horovod's synthetic benchmarks, and those of BytePS, Bluefog and Ray that follow them.
# Read against the examples of Horovod 2626dc8, which follows 0.28.1. They always print their rate.
metrics:
  - name: throughput
    unit: images/s
    regex: 'Total img/sec on \d+ \S+:\s*%{NUMBER}'
    per: job
    estimate_from: step_throughput_per_gpu
    world_size: 'Total img/sec on (\d+) '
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
