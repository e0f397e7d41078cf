# MLPerf Training's log lines, from v0.5 on: the time from run_start to run_stop.
# Read against mlperf-logging 7bbf792 (rules 6.0), and logs of v0.6 to v2.0. Every submission prints these lines.
metrics:
  - name: time_to_train
    unit: s
    measures: job_time
    per: job
    regex:
      - regex: '"time_ms":\s*%{NUMBER}.*"key":\s*"run_stop"'
        since: '"time_ms":\s*%{NUMBER}.*"key":\s*"run_start"'
        scale: 0.001
      - regex: ':::MLL %{NUMBER} run_stop\b'
        since: ':::MLL %{NUMBER} run_start\b'
      - regex: ':::MLPv\S+ \S+ %{NUMBER} \(.*\) run_stop\b'
        since: ':::MLPv\S+ \S+ %{NUMBER} \(.*\) run_start\b'
    warn:
      regex: 'run_stop.*(?:"status":\s*"(?:abort|fail)|"success":\s*false)'
      text: the run stopped without reaching its quality target
