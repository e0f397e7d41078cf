description: MXNet's ps-lite, with one scheduler, and a server and a worker per node
roles:
  scheduler:
    kind: service
    replicas: 1
    gpus: 0
    command: "{{command}}"
    env: &env
      DMLC_ROLE: "{{role}}"
      DMLC_PS_ROOT_URI: "{{scheduler.first.address}}"
      DMLC_PS_ROOT_PORT: "{{scheduler.first.port}}"
      DMLC_NUM_SERVER: "{{server.count}}"
      DMLC_NUM_WORKER: "{{worker.count}}"
      DMLC_NODE_HOST: "{{address}}"
  server:
    kind: service
    gpus: 0
    command: "{{command}}"
    env: *env
  worker:
    command: "{{command}}"
    env: *env
