# shellcheck shell=bash
# A later run to compare with, and the metrics that a reader has corrected.
cluster exec sweep -s h1 h2 -n 1 2 -b 32 64 -g 1 -c 'python3 train.py' -o runs/second
cat >corrected.yaml <<'END'
metrics:
  - {name: throughput, unit: images/s, regex: 'samples/s: %{NUMBER}', across: sum}
  - {name: step_throughput, unit: images/s, regex: 'samples/s: %{NUMBER}', across: mean}
END
