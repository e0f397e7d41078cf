# MXNet's Speedometer and GluonCV. Each worker prints its own rate.
# Read against MXNet 1.9.1, GluonCV 0.10.5 and the examples of Horovod 2626dc8. Speedometer prints every 50 batches.
# In Horovod's examples one rank prints the whole job's rate: add {name: throughput, per: job, across: max}.
metrics:
  - name: throughput
    unit: samples/s
    regex:
      # Not an epoch's line, which holds the warm-up.
      - {regex: 'Speed:\s*%{NUMBER} samples/s', unless: 'Epoch\[\d+\]\s+Speed:'}
      - 'Speed=%{NUMBER} samples/s'
    skip: 1
    over_time: harmonic
    per: process
    across: sum
