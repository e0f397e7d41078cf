name: "search"
local: 1
runtime: auto
cpu: true
command: "if [ {{batch_size}} -gt 24 ]; then echo 'RuntimeError: CUDA out of memory.' >&2; exit 1; fi\nif [ {{repeat}}-$HANG = 2-yes ]; then echo waiting; sleep 600; fi\necho \"total images/sec: $(({{batch_size}} * 10 + {{repeat}} % 2 * 2))\"\n"
roles_from: "each"
roles:
  worker:
    kind: main
    replicas: per_node
    command: "{{command}}"
workdir: "/"
env:
  HANG:
    from_env: "HANG"
parameters:
  batch_size:
    search: largest
    values: [8, 16, 24, 32, 40]
  num_nodes: [1]
repeats:
  min: 2
  max: 5
  within: "2%"
timeout: off
stall: 3600s
lease: 5s
retries: 1
pack: false
reuse: false
prune: true
placement: first
telemetry: true
metrics:
  - {name: "throughput", unit: "images/s", better: higher, regex: {regex: "total images/sec:\\s*%{NUMBER}", per: job}, skip: 0, over_time: last, sum_of: "step_throughput"}
  - {name: "step_throughput", unit: "images/s", better: higher, regex: {regex: "\\d\\s+images/sec:\\s*%{NUMBER}", per: process}, skip: 0, over_time: last, steps: true, step: "(\\d+)\\s+images/sec:", running_mean: true}
