description: a parameter server and a worker per node, with tf_cnn_benchmarks' flags appended
roles:
  ps:
    kind: service
    gpus: 0
    command: &command >-
      {{command}} {{train_dir|flag}} --worker_hosts={{worker.endpoints}} --ps_hosts={{ps.endpoints}}
      --num_gpus={{gpus_per_node}} {{batch_size|flag}} --job_name={{role}} --task_index={{rank}}
  worker:
    command: *command
