# SHOC's Stencil2D: the median over the passes of the median rank, or of the only one.
metrics:
  - name: dp_median
    unit: GFLOP/s
    regex: 'DP_Sten2D(?:\(median\))?\s+\S+\s+GFLOPS\s+%{NUMBER}'
    per: gpu
  - name: sp_median
    unit: GFLOP/s
    regex: 'SP_Sten2D(?:\(median\))?\s+\S+\s+GFLOPS\s+%{NUMBER}'
    per: gpu
