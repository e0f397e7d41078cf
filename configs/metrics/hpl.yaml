# HPL: the best rating of the runs that did not fail their residual check.
# Read against netlib's HPL 2.3 and rocHPL 6f06f51, and public logs of NVIDIA's and Intel's builds.
# HPL.dat must send the output to standard output (device out 6).
metrics:
  - name: rating
    unit: GFLOP/s
    # T/V, N, NB, P, Q, time, Gflops
    regex: '\bW[RC]\w*\s+\d+\s+\d+\s+\d+\s+\d+\s+\d[\d.e+]*\s+%{NUMBER}'
    over_time: max
    per: job
    voided_by: '\.\.\. FAILED|Residual Check: FAILED'
    clues:
      rows: {regex: '\bW[RC]\w*\s+\d+\s+\d+\s+(\d+)\s+\d+\s+\d', take: max}
      columns: {regex: '\bW[RC]\w*\s+\d+\s+\d+\s+\d+\s+(\d+)\s+\d', take: max}
    checks:
      - if: rows * columns < num_nodes || (printers > 1 && rows * columns < total_gpus)
        withhold: its grid of P by Q processes does not span the nodes; set P and Q in HPL.dat, and start it with the mpi launcher
