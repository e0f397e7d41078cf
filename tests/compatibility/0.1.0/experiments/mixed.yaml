# Batch size 8 finishes, 16 waits while HANG is yes, 32 runs out of memory and 64 is pruned.
local: 2
cpu: true
workdir: /
lease: 5s
env: {HANG: {from_env: HANG}}
command: |
  echo "rank {{rank}} has started" >&2
  if [ {{batch_size}} = 32 ]; then echo 'RuntimeError: CUDA out of memory.' >&2; exit 1; fi
  if [ {{batch_size}}-{{num_nodes}}-$HANG = 16-2-yes ]; then echo waiting; sleep 600; fi
  echo "loss=0.25 rate=$(({{batch_size}} * 10))"
parameters:
  num_nodes: [1, 2]
  batch_size: {from: 8, to: 64, times: 2}
derive: {global_batch: batch_size * num_nodes}
metrics:
  - {name: throughput, regex: 'rate=%{NUMBER}', unit: samples/s, across: sum}
  - {name: loss, regex: 'loss=([0-9.]+)', better: lower, across: mean}
