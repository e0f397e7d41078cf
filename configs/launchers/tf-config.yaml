description: a worker per node, described in TF_CONFIG; parameter servers if you give ps replicas
roles:
  ps:
    kind: service
    replicas: 0
    gpus: 0
    command: "{{command}}"
    env: &env
      TF_CONFIG: '{"cluster": {{cluster}}, "task": {"type": "{{role}}", "index": {{rank}} } }'
  worker:
    command: "{{command}}"
    env: *env
