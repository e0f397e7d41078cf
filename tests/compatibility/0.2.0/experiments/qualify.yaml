# One node of three runs at half speed.
local: 3
cpu: true
workdir: /
telemetry: false
command: |
  if [ {{host}} = local1 ]; then echo 'total images/sec: 50'; else echo 'total images/sec: 100'; fi
