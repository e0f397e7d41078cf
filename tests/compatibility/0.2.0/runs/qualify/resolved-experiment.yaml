name: "qualify"
local: 3
runtime: auto
cpu: true
command: "if [ {{host}} = local1 ]; then echo 'total images/sec: 50'; else echo 'total images/sec: 100'; fi\n"
roles_from: "each"
roles:
  worker:
    kind: main
    replicas: per_node
    command: "{{command}}"
workdir: "/"
parameters:
  num_nodes: [1]
repeats: 1
timeout: off
stall: 3600s
lease: 300s
retries: 1
pack: true
reuse: false
prune: false
placement: first
telemetry: false
metrics:
  - {name: "throughput", unit: "images/s", better: higher, regex: {regex: "total images/sec:\\s*%{NUMBER}", per: job}, skip: 0, over_time: last, sum_of: "step_throughput"}
  - {name: "step_throughput", unit: "images/s", better: higher, regex: {regex: "\\d\\s+images/sec:\\s*%{NUMBER}", per: process}, skip: 0, over_time: last, steps: true, step: "(\\d+)\\s+images/sec:", running_mean: true}
