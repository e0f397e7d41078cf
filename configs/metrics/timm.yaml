# timm's train.py, whose rates count all ranks. The headline is the last epoch's average.
# Read against timm aa4b585, 1.0.15, 0.9.16 and 0.6.13.
# It prints every --log-interval updates (50). The first epoch's average holds the start-up, so run two.
metrics:
  - name: throughput
    unit: images/s
    regex: 'Train: \d+ \[.*Time: [\d.]+s,\s*\S+/s\s+\([\d.]+s,\s*%{NUMBER}/s\)'
    per: job
    running_mean: true
    step: 'Train: \d+ \[\s*(\d+)/'
    world_size: ['Training in distributed mode .*, total (\d+)', 'Training with a single process on (\d+) ']
    clues:
      percent: 'Train: \d+ \[[^\]]*\(\s*(\d+)%\)\]'
      mean_time: 'Train: \d+ \[.*/s\s+\(([\d.]+)s,'
      first_time: {regex: 'Train: \d+ \[.*Time: ([\d.]+)s,', take: first}
      first_rate: {regex: 'Train: \d+ \[.*Time: [\d.]+s,\s*([\d.]+)/s', take: first}
    checks:
      # Times are rounded to a millisecond.
      - if: percent == 100 && value * (mean_time + 0.0005) < 0.995 * first_rate * (first_time - 0.0005)
        correct: timm divides the samples of the last update, which was short, by the mean time of all
        to: first_rate * first_time / mean_time
  - name: step_throughput
    unit: images/s
    regex: 'Train: \d+ \[.*Time: [\d.]+s,\s*%{NUMBER}/s\s+\('
    per: job
    steps: true
