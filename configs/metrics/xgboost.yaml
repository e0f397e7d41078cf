# XGBoost on Ray's benchmark, and XGBoost's own benchmark_tree.py.
# Read against xgboost_ray e904925, which follows 0.1.19, and XGBoost 3be1b9a. Only those two scripts print the time,
# and Ray's holds the start of its actors.
metrics:
  - name: train_time
    unit: s
    measures: job_time
    regex: ['TRAIN TIME TAKEN:\s*%{NUMBER}', 'Train Time:\s*%{NUMBER} seconds']
    per: job
    warn:
      regex: 'A Ray actor died during training'
      text: an actor died, and the training was started again or went on with fewer
