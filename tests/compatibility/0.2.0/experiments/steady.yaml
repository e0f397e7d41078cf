# Two trials side by side, in kept containers, that would never end by themselves.
servers: [h1, h2]
image: sweep-test
gpus_per_node: 1
command: |
  while sleep 0.02; do echo "rate=$(({{batch_size}} * 10))"; done
parameters:
  num_nodes: 1
  batch_size: [8, 16]
metrics: [{name: throughput, regex: 'rate=%{NUMBER}', unit: samples/s, over_time: mean}]
steady: {within: 1%, after: 1s}
pack: true
reuse: true
timeout: 2m
