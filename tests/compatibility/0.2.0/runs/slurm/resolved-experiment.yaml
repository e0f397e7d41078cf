name: "slurm"
slurm:
  partition: "main"
  options: ["--nice=1"]
  max_jobs: 2
runtime: auto
cpu: false
gpus_per_node: 1
command: "echo \"total images/sec: $(({{num_nodes}} * 100))\"\n"
roles_from: "each"
roles:
  worker:
    kind: main
    replicas: per_node
    command: "{{command}}"
parameters:
  num_nodes: [2]
repeats: 1
timeout: 300s
stall: 3600s
lease: 300s
retries: 1
pack: false
reuse: false
prune: true
placement: first
telemetry: true
metrics:
  - {name: "throughput", unit: "images/s", better: higher, regex: {regex: "total images/sec:\\s*%{NUMBER}", per: job}, skip: 0, over_time: last, sum_of: "step_throughput"}
  - {name: "step_throughput", unit: "images/s", better: higher, regex: {regex: "\\d\\s+images/sec:\\s*%{NUMBER}", per: process}, skip: 0, over_time: last, steps: true, step: "(\\d+)\\s+images/sec:", running_mean: true}
