# Megatron-LM and Megatron-DeepSpeed: one rank prints for the whole job.
metrics:
  - name: iteration_time
    unit: ms
    better: lower
    regex:
      - 'elapsed time per iteration \(ms\):\s*%{NUMBER}'
      - {regex: 'elapsed time per iteration \(s\):\s*%{NUMBER}', scale: 1000}
    skip: 1
    over_time: mean
    per: job
    step: &step 'iteration\s+(\d+)/'
  - name: throughput
    unit: samples/s
    from: mean_global_batch / iteration_time * 1000
  - name: mean_global_batch
    unit: samples
    regex: '\| global batch size:\s*%{NUMBER}'
    skip: 1
    over_time: mean
    per: job
    step: *step
  - name: tflops_per_gpu
    unit: TFLOP/s
    regex: ['\(TFLOP/s/GPU\):\s*%{NUMBER}', '\| TFLOPs:\s*%{NUMBER}']
    skip: 1
    over_time: harmonic
    per: gpu
    step: *step
