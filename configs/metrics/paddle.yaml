# PaddlePaddle's model suites print a rate per card or per trainer; the headline is the whole job's.
# Read against PaddleDetection 2.6.0, PaddleNLP 2.8.1, PaddleClas 034236d, PaddleOCR 00dddd3 and PaddleSeg 0232841.
# They print their rate by default. Where a line has ips_total, its ips may be a share or the whole, and is not read.
metrics:
  - name: throughput
    total_of: throughput_per_worker
  - name: throughput_per_worker
    unit: samples/s
    skip: 1
    over_time: harmonic
    unless: '\[Eval\]|\b(?:eval|valid|test) step|\bips_total:'
    regex:
      # PaddleRec's rate of a whole epoch; its `ips:` lines are those of one thread.
      - {regex: '\bips %{NUMBER} (?P<unit>[A-Za-z]+/s[a-z]*)', per: process}
      # With its unit, since the launcher's `ips:` is a list of addresses.
      - {regex: '\bips[:=]\s*%{NUMBER}\s*(?P<unit>[A-Za-z]+/s[a-z]*)', per: gpu}
      - {regex: 'Training performance = %{NUMBER} (?P<unit>imgs/s)', per: process}
      - {regex: '[,|] ips:\s*%{NUMBER}\s*(?:,|$)', per: gpu}
  - name: job_throughput
    unit: samples/s
    regex: ['\bips_total: %{NUMBER} (?P<unit>tokens/s)', '\binterval_samples_per_second: %{NUMBER}']
    skip: 1
    over_time: harmonic
    per: job
