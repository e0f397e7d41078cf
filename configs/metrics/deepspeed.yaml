# DeepSpeed's throughput timer, which counts the global batch and leaves out the warm-up.
# Read against DeepSpeed edaa722 (0.19.6), 0.14.5, 0.9.5, 0.7.7 and 0.5.10.
# Newer releases print no rate by default. From 0.15.2 on, put "steps_per_print": 10 in its config.
# From 0.19.3 on, add "log_level": "info"; from 0.17.6 to 0.19.2, call
# deepspeed.utils.set_log_level_from_string("info") in the script. The timer leaves out a script's data loading.
metrics:
  - name: throughput
    unit: samples/s
    regex:
      - 'RunningAvgSamplesPerSec=%{NUMBER}'
      - '\bSamplesPerSec=%{NUMBER}'  # the same average, in older releases
      # The pipeline engine's rate over the last steps_per_print steps; the first holds the warm-up.
      - {regex: &pipeline 'iter time \(s\): \S+ samples/sec: %{NUMBER}', skip: 1, over_time: harmonic}
    per: job
    running_mean: true
    step: 'global_step=(\d+)|\bsteps: (\d+) loss'
    world_size: 'dist_world_size=(\d+)'
    clues:
      step: 'step=(\d+), skipped=\d'
      skipped: 'step=\d+, skipped=(\d+)'
      timed_steps: 'global_step=(\d+)'
      overflows: {regex: 'OVERFLOW! Rank 0 Skipping step', take: count}
      megatron_rate: '\| samples per second: %{NUMBER}'
    checks:
      - if: value > 1.5 * megatron_rate
        withhold: under Megatron-DeepSpeed the timer misses most of each step; use the megatron preset
      - if: step > 0 && skipped >= step
        withhold: &none every step overflowed and was skipped, so it made none; check the precision and the loss scaling
      - if: timed_steps > 0 && overflows >= timed_steps
        withhold: *none
      - if: skipped > step / 4
        doubt: &many over a quarter of the steps were skipped, and those do less work; run it for longer, or lower initial_scale_power
      - if: overflows > timed_steps / 4
        doubt: *many
  - name: step_throughput
    unit: samples/s
    regex: ['CurrSamplesPerSec=%{NUMBER}', {regex: *pipeline, skip: 1}]
    per: job
    steps: true
