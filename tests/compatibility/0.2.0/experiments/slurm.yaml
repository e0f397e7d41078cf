slurm: {partition: main, options: [--nice=1], max_jobs: 2}
gpus_per_node: 1
command: |
  echo "total images/sec: $(({{num_nodes}} * 100))"
parameters:
  num_nodes: [2]
timeout: 5m
