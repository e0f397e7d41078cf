# timm's train.py, whose rates count all ranks. The headline is the last epoch's average.
metrics:
  - name: throughput
    unit: images/s
    regex: 'Train: \d+ \[.*Time: [\d.]+s,\s*\S+/s\s+\([\d.]+s,\s*%{NUMBER}/s\)'
    per: job
    running_mean: true
    step: 'Train: \d+ \[\s*(\d+)/'
  - name: step_throughput
    unit: images/s
    regex: 'Train: \d+ \[.*Time: [\d.]+s,\s*%{NUMBER}/s\s+\('
    per: job
    steps: true
