# fairseq: the whole job's words per second, from the last epoch's training summary.
# Read against fairseq 3d262bb, 0.10.2 and 0.9.0. It prints nothing with --log-format none.
# The summary comes at the end of an epoch, and its time may hold validation and saving.
metrics:
  - name: throughput
    unit: words/s
    regex:
      - 'epoch \d+ \| (?:\S+ \S+ \| )*wps %{NUMBER}'  # a validation line has "valid on ..." here
      - '"train_wps":\s*"?%{NUMBER}'
    per: job
    estimate_from: step_throughput
    world_size: 'training on (\d+) (?:devices|GPUs)'
    warn:
      regex: 'attempting to recover from OOM|OOM in all workers'
      text: fairseq skipped batches for which it had no memory
  - name: step_throughput
    unit: words/s
    regex: [', wps=%{NUMBER}', '"wps":\s*"?%{NUMBER}']
    per: job
    steps: true
