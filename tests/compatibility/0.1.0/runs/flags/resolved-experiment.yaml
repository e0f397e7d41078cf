name: "sweep"
servers: ["h1", "h2"]
image: "sweep-test"
runtime: auto
cpu: false
gpus_per_node: 2
command: "echo \"total images/sec: $(({{num_nodes}} * 90 + 9 + {{repeat}} * 2))\"; :"
roles_from: "tf-ps"
roles:
  ps:
    kind: service
    replicas: per_node
    gpus: 0
    command: "{{command}} {{train_dir|flag}} --worker_hosts={{worker.endpoints}} --ps_hosts={{ps.endpoints}} --num_gpus={{gpus_per_node}} {{batch_size|flag}} --job_name={{role}} --task_index={{rank}}"
  worker:
    kind: main
    replicas: per_node
    command: "{{command}} {{train_dir|flag}} --worker_hosts={{worker.endpoints}} --ps_hosts={{ps.endpoints}} --num_gpus={{gpus_per_node}} {{batch_size|flag}} --job_name={{role}} --task_index={{rank}}"
workdir_if_present: "~/tensorflow_benchmarks/scripts/tf_cnn_benchmarks"
mounts: ["/mnt:/mnt"]
parameters:
  batch_size: [32]
  num_nodes: [1, 2]
repeats: 2
timeout: off
stall: 3600s
lease: 300s
retries: 1
prune: true
placement: first
telemetry: true
metrics:
  - {name: "throughput", unit: "images/s", better: higher, regex: {regex: "total images/sec:\\s*%{NUMBER}", per: job}, skip: 0, over_time: last, sum_of: "step_throughput"}
  - {name: "step_throughput", unit: "images/s", better: higher, regex: {regex: "\\d\\s+images/sec:\\s*%{NUMBER}", per: process}, skip: 0, over_time: last, steps: true}
