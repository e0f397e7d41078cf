# Megatron-LM, Megatron-DeepSpeed and Megatron-Bridge: the last rank prints for the whole job.
# Read against Megatron-LM d98e8a6, core 0.15 to 0.19 and the lines of 2.0 to core 0.6;
# Megatron-DeepSpeed 4efb479; Megatron-Bridge 0.2, 0.3 and 0.8.
# It prints every --log-interval iterations (100), and TFLOP/s only with --log-throughput.
metrics:
  - name: iteration_time
    unit: ms
    measures: step_time
    regex:
      # From core 0.16 on, whose timestamps have microseconds, the second line holds the first again.
      - {regex: ':\d\d\.\d{6}\] iteration .*elapsed time per iteration \(ms\):\s*%{NUMBER}', skip: 2}
      - 'elapsed time per iteration \(ms\):\s*%{NUMBER}'
      - {regex: 'elapsed time per iteration \(s\):\s*%{NUMBER}', scale: 1000}
    skip: 1
    over_time: mean
    per: job
    step: &step 'iteration\s+(\d+)/'
    world_size: 'using world size: (\d+)'
    clues:
      first_step: {regex: &line 'iteration\s+(\d+)/.*number of skipped', take: first}
      last_step: *line
      lines: {regex: *line, take: count}
      skipped: {regex: &skipped 'number of skipped iterations:\s*(\d+)', take: sum}
      skipped_first: {regex: *skipped, take: first}
      skipped_last: *skipped
    checks:
      - if: skipped > last_step - first_step && skipped_last * (lines - 1) >= last_step - first_step
        withhold: every iteration was skipped, so it made no step; check the precision and the loss scaling
      - if: skipped - skipped_first > (last_step - first_step) / 4
        doubt: over a quarter of the iterations were skipped, and those do less work; run it for longer, or lower --initial-loss-scale
  - name: throughput
    unit: samples/s
    from: mean_global_batch / iteration_time * 1000
  - name: mean_global_batch
    unit: samples
    regex:
      - {regex: ':\d\d\.\d{6}\] iteration .*\| global batch size:\s*%{NUMBER}', skip: 2}
      - '\| global batch size:\s*%{NUMBER}'
    skip: 1
    over_time: mean
    per: job
    step: *step
  - name: tflops_per_gpu
    unit: TFLOP/s
    regex:
      - {regex: ':\d\d\.\d{6}\] iteration .*\(TFLOP/s/GPU\):\s*%{NUMBER}', skip: 2}
      - '\(TFLOP/s/GPU\):\s*%{NUMBER}'
      - '\| TFLOPs:\s*%{NUMBER}'
      - 'GPU utilization: %{NUMBER} ?MODEL_TFLOP/s/GPU'
    skip: 1
    over_time: harmonic
    per: gpu
    step: *step
