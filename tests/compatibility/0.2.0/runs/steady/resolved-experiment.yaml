name: "steady"
servers: ["h1", "h2"]
image: "sweep-test"
runtime: auto
cpu: false
gpus_per_node: 1
command: "while sleep 0.02; do echo \"rate=$(({{batch_size}} * 10))\"; done\n"
roles_from: "each"
roles:
  worker:
    kind: main
    replicas: per_node
    command: "{{command}}"
parameters:
  num_nodes: [1]
  batch_size: [8, 16]
repeats: 1
timeout: 120s
stall: 3600s
lease: 300s
retries: 1
pack: true
reuse: true
prune: true
steady:
  within: "1%"
  after: 1s
placement: first
telemetry: true
metrics:
  - {name: "throughput", unit: "samples/s", better: higher, regex: "rate=%{NUMBER}", skip: 0, over_time: mean}
