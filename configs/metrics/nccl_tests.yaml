# nccl-tests and rccl-tests: the out-of-place bus bandwidth of each message size, its peak, and the average.
# Read against nccl-tests a0b82b2 (2.19), 2.13.9 and 2.0.0.
# For more than one process it must be built with MPI=1.
metrics:
  - name: peak_busbw
    unit: GB/s
    measures: gpu_rate
    over_time: max
    per: job
    # A row is size, count, type, [redop] and [root], then time, algbw, busbw and #wrong, out of place
    # and in place. One of NCCL's messages can break it before either half.
    regex: '\d+\s+\d+\s+[a-z]\w*\s+(?:[a-z]\w*\s+)?(?:-?\d+\s+)?\d[\d.e+]*\s+\d[\d.e+]*\s+(?:(\d+\.\d+)\s+(?:N/A|\d)|(\d+)\s+(?:N/A|\d\S*)(?:\s+\d[\d.e+]*){3}\s+(?:N/A|\d)).*|^(?:\S*[^\d\s.]\S*\s|\d{10}[\d.]*\s|\s)*\d[\d.e+]*\s+\d+\.\d+\s+(\d+\.?\d*)\s+(?:N/A|\d\S*)\s+\d[\d.e+]*\s+\d+\.\d+\s+\d+\.?\d*\s+(?:N/A|\d)'
    new_run: &start '# nThread \d+ nGpus'
    warn:
      regex: 'Out of bounds values\s*:\s*\d+ FAILED'
      text: the collective gave wrong results
    clues:
      processes: {regex: '# +Rank +\d+ .*(Pid +\d+ on +\S+) device', take: distinct}
      first_processes: {regex: '# +Rank +0 .*(Pid +\d+ on +\S+) device', take: distinct}
      first_hosts: {regex: '# +Rank +0 .*Pid +\d+ on +(\S+) device', take: distinct}
      jobs: {regex: '# +Rank +0 .*Pid +\d+ on ', take: count}
      last_rank: {regex: '# +Rank +(\d+) .*Pid +\d+ on ', take: max}
      tests: {regex: *start, take: count}
      rows: {regex: '\d +\d+ +(?:float|half|double|bfloat16|u?int(?:8|32|64)|f8e\w+) ', take: count}
    checks:
      - if: tests <= 1 && values < rows
        doubt: other output broke a row so that it cannot be read; set NCCL_DEBUG_FILE to keep NCCL's messages apart
      - if: processes == first_processes && first_hosts > 1
        withhold: &apart each process was a job of its own; build nccl-tests with MPI=1, and start it with the mpi launcher
      - if: processes == first_processes && ranks > 1 && (jobs > 1 || (jobs == 1 && printers > 1))
        withhold: *apart
      - if: last_rank + 1 < ranks
        withhold: *apart
  - name: avg_busbw
    unit: GB/s
    measures: gpu_rate
    regex: 'Avg bus bandwidth\s*:\s*%{NUMBER}'
    per: job
    new_run: *start
  - name: busbw
    unit: GB/s
    measures: gpu_rate
    by: size
    over_time: max
    per: job
    # The same rows as above. One that is broken after its size keeps that size for the next line.
    regex: '^.*?\b(?P<size>\d+)\s+\d+\s+(?:b?float\d*|half|double|char|u?int\d*|fp?8\w*|bf16)\b(?:\s+(?:[a-z]\w*\s+)?(?:-?\d+\s+)?\d[\d.e+]*\s+\d[\d.e+]*\s+(?:(\d+\.\d+)\s+(?:N/A|\d)|(\d+)\s+(?:N/A|\d\S*)(?:\s+\d[\d.e+]*){3}\s+(?:N/A|\d)).*)?|^(?:\S*[^\d\s.]\S*\s|\d{10}[\d.]*\s|\s)*\d[\d.e+]*\s+\d+\.\d+\s+(\d+\.?\d*)\s+(?:N/A|\d\S*)\s+\d[\d.e+]*\s+\d+\.\d+\s+\d+\.?\d*\s+(?:N/A|\d)'
    new_run: *start
