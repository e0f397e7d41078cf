# XGBoost on Ray's benchmark, and XGBoost's own benchmark_tree.py.
metrics:
  - name: train_time
    unit: s
    better: lower
    regex: ['TRAIN TIME TAKEN:\s*%{NUMBER}', 'Train Time:\s*%{NUMBER} seconds']
    per: job
