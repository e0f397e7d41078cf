# NeMo's time per step, from its progress bar or its printed lines. One rank prints for the whole job.
# Read against NeMo 1.23, 2.0 and 2.5. Megatron-Bridge prints the lines of the megatron preset.
# NeMo 1 prints it by default (exp_manager.log_step_timing); NeMo 2 needs TimingCallback() among its callbacks.
metrics:
  - name: iteration_time
    unit: ms
    measures: step_time
    regex: 'train_step_timing(?: in s)*[=:] ?%{NUMBER}'
    scale: 1000
    skip: 1
    over_time: median
    redrawn: true
    per: job
    step: &step 'global_step[=:] ?(\d+)'
    world_size: 'All distributed processes registered\. Starting with (\d+) processes'
  - name: throughput
    unit: samples/s
    from: mean_global_batch / iteration_time * 1000
  - name: mean_global_batch
    unit: samples
    regex: '\| global_batch_size: %{NUMBER}'
    skip: 1
    over_time: median
    per: job
    step: *step
