# fairseq: the whole job's words per second, from the last epoch's training summary.
metrics:
  - name: throughput
    unit: words/s
    regex:
      - 'epoch \d+ \| (?:\S+ \S+ \| )*wps %{NUMBER}'  # a validation line has "valid on ..." here
      - '"train_wps":\s*"?%{NUMBER}'
    per: job
    estimate_from: step_throughput
  - name: step_throughput
    unit: words/s
    regex: [', wps=%{NUMBER}', '"wps":\s*"?%{NUMBER}']
    per: job
    steps: true
