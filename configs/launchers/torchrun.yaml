description: torchrun once per node, starting a rank per GPU; the command is a script and its arguments
roles:
  worker:
    command: >-
      torchrun --nnodes={{num_nodes}} --nproc_per_node={{gpus_per_node}} --node_rank={{node_rank}}
      --master_addr={{worker.first.address}} --master_port={{worker.first.port}} {{command|script}}
