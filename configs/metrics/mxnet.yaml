# MXNet's Speedometer and GluonCV. Each worker prints its own rate.
metrics:
  - name: throughput
    unit: samples/s
    regex: 'Speed:\s*%{NUMBER} samples/s'
    skip: 1
    over_time: harmonic
    per: process
    across: sum
