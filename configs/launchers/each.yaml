description: the command once per node, with nothing appended
roles:
  worker:
    command: "{{command}}"
