description: PaddlePaddle's collective training, with a trainer per GPU
roles:
  trainer:
    replicas: per_gpu
    command: "{{command}}"
    env:
      TRAINING_ROLE: TRAINER
      PADDLE_TRAINER_ID: "{{rank}}"
      PADDLE_TRAINERS_NUM: "{{trainer.count}}"
      PADDLE_TRAINER_ENDPOINTS: "{{trainer.endpoints}}"
      PADDLE_CURRENT_ENDPOINT: "{{address}}:{{port}}"
      # Each trainer sees only its own GPU.
      FLAGS_selected_gpus: "0"
