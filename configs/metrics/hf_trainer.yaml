# Hugging Face's Trainer: the whole job's figures, with the warm-up, evaluation and saving in them.
# Read against transformers 4.30, 4.46, 4.57, 5.0 and 5.27.
# It always prints them. Leave its progress bar on, or pass --log_level info: before 5.19 it counts
# all planned steps, also after a resume or an early stop, and only those lines show how many ran.
metrics:
  - name: throughput
    unit: samples/s
    regex: '\btrain_samples_per_second["'']?\s*[:=]\s*["'']?%{NUMBER}'
    per: job
    clues:
      seconds: '\btrain_runtime["'']\s*:\s*["'']?%{NUMBER}'
      step_rate: '\btrain_steps_per_second["'']?\s*[:=]\s*["'']?%{NUMBER}'
      epoch: '\btrain_samples_per_second.*\bepoch["'']\s*:\s*["'']?%{NUMBER}'
      planned: 'Total optimization steps = %{NUMBER}'
      examples: {regex: 'Num examples = %{NUMBER}', take: first}
      batch: 'Total train batch size .* = %{NUMBER}'
      resumed:
        regex: '(?:Continuing training from|Resuming training from checkpoint with epoch \d+ and) global step (\d+)'
        default: 0
      resumed_before_5_3: 'Continuing training from global step (\d+)'
      alone: {regex: 'distributed training: False', take: count}
      overflows: {regex: 'OVERFLOW! Rank 0 Skipping step', take: count}
      # The training's bar is the one whose total is the number of steps that the rate counts.
      bar_total: {regex: '(?:^|[\s:\]])\d+%\|[^|]*\| *\d+/(?P<key>(\d+)) \[', key: &counted seconds * step_rate}
      bar_start: {regex: '\| *(0)/(?P<key>\d+) \[00:00<', key: *counted}
      bar_last: {regex: '\| *(\d+)/(?P<key>\d+) \[\d[\d:]+<', key: *counted}
      bar_first: {regex: '\| *([1-9]\d*)/(?P<key>\d+) \[\d[\d:]+<', key: *counted, take: first}
      bar_first_minutes: {regex: '\| *[1-9]\d*/(?P<key>\d+) \[(\d+):[\d:]+<', key: *counted, take: first}
      bar_first_seconds: {regex: '\| *[1-9]\d*/(?P<key>\d+) \[\d+:(\d+)[\d:]*<', key: *counted, take: first}
    checks:
      # A release that counts rightly has fewer steps in its rate than the run was planned to have.
      - if: resumed > 0 && (step_rate + 0.0005) * seconds > bar_total * 0.999 && (step_rate - 0.0005) * seconds > (bar_last - resumed) * 1.002
        correct: &resumed Trainer counted the steps before the checkpoint that it resumed from
        to: value * (bar_last - resumed) / bar_total
      - if: resumed > 0 && (step_rate - 0.0005) * seconds > (planned - resumed) * 1.002
        correct: *resumed
        to: value * (planned - resumed) / planned
      - if: resumed_before_5_3 > 0 && step_rate > 0
        correct: *resumed
        to: value * (1 - resumed_before_5_3 / step_rate / seconds)
      - if: resumed_before_5_3 > 0
        correct: *resumed
        to: value * (1 - resumed_before_5_3 / planned)
      # Its bar jumps to the checkpoint's step faster than any step could run.
      - if: >-
          bar_first - 2 > 1.5 * step_rate * (bar_first_minutes * 60 + bar_first_seconds + 1) &&
          (step_rate + 0.0005) * seconds > bar_total * 0.999 && bar_first_minutes == 0
        correct: *resumed
        # The bar is drawn again after a step, but not before 0.1 s have passed.
        to: &after_jump value * (bar_last - bar_first + max(1, ceil(0.1 * (bar_last - bar_first) / seconds))) / bar_total
      # Or, having skipped the data of the earlier steps, much faster than its later steps ran.
      - if: >-
          bar_start == 0 && bar_last > bar_first && (step_rate + 0.0005) * seconds > bar_total * 0.999 &&
          (bar_first - 2) / (bar_first_minutes * 60 + bar_first_seconds + 1) >
          3 * (bar_last - bar_first) / max(1, seconds - bar_first_minutes * 60 - bar_first_seconds)
        correct: *resumed
        to: *after_jump
      - if: bar_last < bar_total && (step_rate - 0.0005) * seconds > bar_last * 1.002
        correct: &stopped Trainer counted all planned steps, but was stopped early
        to: value * bar_last / bar_total
      - if: epoch * ceil(examples / batch) < planned * 0.9 && step_rate * seconds > planned * 0.95
        correct: *stopped
        to: value * epoch * ceil(examples / batch) / planned
      - if: overflows >= step_rate * seconds * 0.99 && overflows > 0
        withhold: every step overflowed and was skipped, so it made none; check the precision and the loss scaling
      # Finding the first loss scale takes up to 20 of them.
      - if: overflows > 20 && overflows > step_rate * seconds / 4
        doubt: over a quarter of the steps were skipped, and those do less work; run it for longer, or lower initial_scale_power
      - if: alone > 0 && printers > 1
        withhold: the ranks never joined, and each printed a result of its own; start it with torchrun
      - if: num_nodes > 1 && printers > 1 && abs(value / step_rate / batch_size / gpus_per_node - 1) < 0.02
        doubt: each node's step has only that node's samples, so the ranks may not have joined; start it with torchrun
  - name: train_time
    unit: s
    measures: other
    # Not that of a logging step, which a run that was cut short would pass off as its result.
    regex: '\btrain_runtime["'']\s*:\s*["'']?%{NUMBER}["'']?, ["'']train_s'
    per: job
