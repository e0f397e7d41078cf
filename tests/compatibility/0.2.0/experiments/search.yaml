# The largest batch size that runs is 24. Its third run waits while HANG is yes.
local: 1
cpu: true
workdir: /
lease: 5s
env: {HANG: {from_env: HANG}}
command: |
  if [ {{batch_size}} -gt 24 ]; then echo 'RuntimeError: CUDA out of memory.' >&2; exit 1; fi
  if [ {{repeat}}-$HANG = 2-yes ]; then echo waiting; sleep 600; fi
  echo "total images/sec: $(({{batch_size}} * 10 + {{repeat}} % 2 * 2))"
parameters:
  batch_size: {search: largest, from: 8, to: 40, step: 8}
repeats: {min: 2, max: 5, within: 2%}
