name: whole
x-env: &env {A: "{{rank}}", S: {from_env: S}}
servers: ["gpu[01-02]", {host: "u@h:22", address: 10.0.0.1, gpus: [0, 1], slots: 2}]
image: i
runtime: docker
launcher: tf-config
roles:
  ps: {replicas: 1, servers: [c], env: *env}
  worker: {after: [ps]}
command: python t.py --m='{{m}}' {{extra|words}}
env: {<<: *env, B: 010}
mounts: ["/a:/b:ro"]
parameters:
  num_nodes: [1, 2]
  b: {from: 32, to: 256, times: 2}
  r: {from: 0.1, to: 0.3, step: 0.1}
  m: [a, b]
  extra: ["", --x --y]
zip: [[m, extra]]
derive: {g: b * total_gpus}
exclude: ["m == 'a' && g > 128"]
metrics: [{name: l, regex: 'l=(\d+)', across: mean}]
before_trial: |
  echo {{host}}
checkpoints: {train_dir: /t, backup_dir: /b, interval: 5m}
timeout: 1h30m
baseline: {num_nodes: 1}
