# nccl-tests and rccl-tests: the best out-of-place bus bandwidth of any message size, and the average.
metrics:
  - name: peak_busbw
    unit: GB/s
    over_time: max
    per: job
    regex:
      # size count type [redop] [root], then time algbw busbw #wrong, out of place and in place
      - '\d+\s+\d+\s+[a-z]\w*\s+(?:[a-z]\w*\s+)?(?:-?\d+\s+)?\d[\d.e+]*\s+\d[\d.e+]*\s+%{NUMBER}\s+(?:N/A|\d\S*)\s+\d[\d.e+]*\s+\d[\d.e+]*\s+\d[\d.e+]*\s+(?:N/A|\d)'
      # The rest of a row that one of NCCL's messages broke in two.
      - '^\s*\d[\d.]*\s+\d+\.\d+\s+(\d+\.\d+)\s+\S+\s+\d[\d.]*\s+\d+\.\d+\s+\d+\.\d+\s+\S+\s*$'
    warn:
      regex: 'Out of bounds values\s*:\s*\d+ FAILED'
      text: the collective gave wrong results
  - name: avg_busbw
    unit: GB/s
    regex: 'Avg bus bandwidth\s*:\s*%{NUMBER}'
    per: job
