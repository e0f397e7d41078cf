# SHOC's Stencil2D: the median over the passes of the median rank, or of the only one.
# Read against SHOC 0aea03b. It always prints its figures, and under MPI each rank counts the whole job's work.
metrics:
  - name: dp_median
    unit: GFLOP/s
    regex: 'DP_Sten2D(?:\(median\))?\s+\S+\s+GFLOPS\s+%{NUMBER}'
    per: job
    warn: {regex: '\b[1-9]\d* validation errors', text: Stencil2D gave wrong results}
  - name: sp_median
    unit: GFLOP/s
    regex: 'SP_Sten2D(?:\(median\))?\s+\S+\s+GFLOPS\s+%{NUMBER}'
    per: job
