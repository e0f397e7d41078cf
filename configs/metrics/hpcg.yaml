# HPCG: the reference code's rating, or the final line of NVIDIA's build.
# Read against HPCG 3.0 and 3.1, and NVIDIA's b0eb5c5.
# The reference code writes its rating only to a file: append `&& cat HPCG-Benchmark*` to the command.
metrics:
  - name: rating
    unit: GFLOP/s
    regex:
      - '\bVALID with a GFLOP/s rating of\s*[=:]?\s*%{NUMBER}'
      - '\bfinal\s*=\s*%{NUMBER} GF\b'
    per: job
    warn:
      regex: 'HPCG result is\W+INVALID'
      text: HPCG calls its result invalid
