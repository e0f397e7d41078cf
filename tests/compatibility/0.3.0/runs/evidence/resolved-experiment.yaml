name: "evidence"
servers: ["h1"]
image: "sweep-test"
runtime: auto
cpu: false
command: "echo \"dropped {{dropped}}\"\nfor time in 900 100 100 100; do echo \"took $time ms\"; done\n"
roles_from: "each"
roles:
  worker:
    kind: main
    replicas: per_node
    command: "{{command}}"
env:
  CUDA_VISIBLE_DEVICES: "2,3"
  PATH:
    prepend: "/opt/bin"
parameters:
  batch_size: [32]
  dropped: [0, 1, 9]
  num_nodes: [1]
repeats: 1
timeout: off
stall: 3600s
lease: 300s
retries: 1
pack: false
reuse: false
prune: true
placement: first
telemetry: true
metrics:
  - {name: "step_time", unit: "ms", better: lower, measures: step_time, regex: {regex: "took %{NUMBER} ms", per: job}, skip: 0, over_time: mean, clues: {lost: {regex: "dropped (\\d+)", take: last}}, checks: [{if: "lost > 5", withhold: "most batches were dropped"}, {if: "lost > 0", doubt: "some batches were dropped"}]}
