name: "mixed"
local: 2
runtime: auto
cpu: true
command: "echo \"rank {{rank}} has started\" >&2\nif [ {{batch_size}} = 32 ]; then echo 'RuntimeError: CUDA out of memory.' >&2; exit 1; fi\nif [ {{batch_size}}-{{num_nodes}}-$HANG = 16-2-yes ]; then echo waiting; sleep 600; fi\necho \"loss=0.25 rate=$(({{batch_size}} * 10))\"\n"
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
  num_nodes: [1, 2]
  batch_size: [8, 16, 32, 64]
derive:
  global_batch: "batch_size * num_nodes"
repeats: 1
timeout: off
stall: 3600s
lease: 5s
retries: 1
prune: true
placement: first
telemetry: true
metrics:
  - {name: "throughput", unit: "samples/s", better: higher, regex: "rate=%{NUMBER}", skip: 0, over_time: last, across: sum}
  - {name: "loss", better: lower, regex: "loss=([0-9.]+)", skip: 0, over_time: last, across: mean}
