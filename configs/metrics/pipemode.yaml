# SageMaker's PipeModeDataset benchmark. Each process prints its own figures, once per epoch.
# Read against sagemaker-tensorflow-extensions 2cc1666, which follows 1.20.0.
# It prints them only with PipeModeDataset(..., benchmark=True). What it calls GB/s is GiB/s.
metrics:
  - name: throughput
    unit: GiB/s
    regex: 'PipeModeDatasetOp::Dataset::Iterator (?:total )?read_GB/s:\s*%{NUMBER}'
    over_time: harmonic
    per: process
    across: sum
  - name: iteration_time
    unit: s
    regex: '\biteration time:?\s+%{NUMBER}'
    over_time: mean
    per: process
  - name: read_time
    unit: ms
    regex: 'PipeModeDatasetOp::Dataset::Iterator (?:total )?read_time_ms:\s*%{NUMBER}'
    over_time: mean
    per: process
  - name: read_bytes
    unit: B
    regex: 'PipeModeDatasetOp::Dataset::Iterator (?:total )?read_bytes:\s*%{NUMBER}'
    over_time: mean
    per: process
    across: sum
