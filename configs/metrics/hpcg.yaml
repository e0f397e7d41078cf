# HPCG: the reference code's rating, or the final line of NVIDIA's build.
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
