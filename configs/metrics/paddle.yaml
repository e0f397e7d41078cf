# PaddlePaddle's model suites print a rate per card or per trainer; the headline is the whole job's.
metrics:
  - name: throughput
    total_of: throughput_per_worker
  - name: throughput_per_worker
    unit: samples/s
    skip: 1
    over_time: harmonic
    unless: '\[Eval\]|\b(?:eval|valid) step'
    regex:
      # PaddleRec's rate of a whole epoch; its `ips:` lines are those of one thread.
      - {regex: '\bips %{NUMBER} (?P<unit>[A-Za-z]+/s[a-z]*)', per: process}
      # With its unit, since the launcher's `ips:` is a list of addresses.
      - {regex: '\bips:\s*%{NUMBER}\s*(?P<unit>[A-Za-z]+/s[a-z]*)', per: gpu}
      - {regex: 'Training performance = %{NUMBER} (?P<unit>imgs/s)', per: process}
      - {regex: '[,|] ips:\s*%{NUMBER}\s*(?:,|$)', per: gpu}
