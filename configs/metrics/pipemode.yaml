# SageMaker's PipeModeDataset benchmark. Each process prints its own figures, once per epoch.
metrics:
  - name: throughput
    unit: GB/s
    regex: 'PipeModeDatasetOp::Dataset::Iterator (?:total )?read_GB/s:\s*%{NUMBER}'
    over_time: harmonic
    per: process
    across: sum
  - name: iteration_time
    unit: s
    better: lower
    regex: '\biteration time:?\s+%{NUMBER}'
    over_time: mean
    per: process
  - name: read_time
    unit: ms
    better: lower
    regex: 'PipeModeDatasetOp::Dataset::Iterator (?:total )?read_time_ms:\s*%{NUMBER}'
    over_time: mean
    per: process
  - name: read_bytes
    unit: B
    regex: 'PipeModeDatasetOp::Dataset::Iterator (?:total )?read_bytes:\s*%{NUMBER}'
    over_time: mean
    per: process
    across: sum
