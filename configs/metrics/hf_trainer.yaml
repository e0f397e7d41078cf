# Hugging Face's Trainer: every node prints the whole job's figures.
metrics:
  - name: throughput
    unit: samples/s
    regex: '\btrain_samples_per_second["'']?\s*[:=]\s*["'']?%{NUMBER}'
    per: job
  - name: train_time
    unit: s
    better: lower
    regex: '\btrain_runtime["'']\s*:\s*["'']?%{NUMBER}'
    per: job
