# The same command on every node: how fast does each one multiply matrices?
extends: cluster.yaml
launcher: each
upload: [programs]
command: python3 matmul.py --size={{size}}
parameters:
  num_nodes: 2
  size: {from: 256, to: 1024, times: 2}
metrics:
  - {name: slowest_node, regex: '([0-9.]+) GFLOP/s', unit: GFLOP/s, across: min}
