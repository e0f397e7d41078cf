description: PaddlePaddle with a parameter server and a trainer per node
roles:
  pserver:
    kind: service
    gpus: 0
    command: "{{command}}"
    env:
      TRAINING_ROLE: PSERVER
      <<: &cluster
        PADDLE_PSERVERS_IP_PORT_LIST: "{{pserver.endpoints}}"
        PADDLE_TRAINER_ENDPOINTS: "{{trainer.endpoints}}"
        PADDLE_TRAINERS_NUM: "{{trainer.count}}"
        POD_IP: "{{address}}"
        PADDLE_PORT: "{{port}}"
  trainer:
    command: "{{command}}"
    env:
      TRAINING_ROLE: TRAINER
      PADDLE_TRAINER_ID: "{{rank}}"
      <<: *cluster
