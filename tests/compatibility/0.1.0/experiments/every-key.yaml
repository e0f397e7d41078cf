extends: site/cluster.yaml
name: resnet-scaling
launcher: tf-ps
command: python tf_cnn_benchmarks.py --model={{model}} {{extra|words}}
workdir: /opt/benchmarks
mounts: [/data:/data:ro]
env: {NCCL_DEBUG: WARN, HANG: {from_env: HANG}}
container_options: [--shm-size=32g]
roles:
  ps: {servers: [cpu01], env: {OMP_NUM_THREADS: 8}}
parameters:
  model: [resnet50, vgg16]
  extra: ["", "--xla --use_fp16"]
  batch_size: {from: 128, to: 256, step: 128}
  num_nodes: [3]
zip: [[model, extra]]
derive: {global_batch: batch_size * total_gpus}
exclude: ["model == 'vgg16' && batch_size > 128"]
metrics:
  - tf_cnn_benchmarks
  - {name: loss, regex: 'loss=([0-9.]+)', unit: "", better: lower, skip: 1, over_time: last, across: mean}
  - {name: per_gpu, unit: images/s, from: throughput / total_gpus}
collect: [timeline.json]
checkpoints: {train_dir: /data/train, backup_dir: /data/copies, interval: 10m}
setup: mkdir -p /data/train
teardown: echo done
before_trial: sync
after_trial: echo {{trial_id}}
timeout: 2h
stall: off
lease: 90
retries: 2
prune: false
telemetry: false
placement: rotate
baseline: {model: resnet50}
repeats: 1
pack: false
reuse: false
steady: null
slurm: null
