# The CUDA samples' bandwidthTest, as a table or with --csv: the best transfer size in each direction.
# Read against cuda-samples 10.1, 11.0 and 12.8; it always prints its figures. NVIDIA dropped it in 12.9 as inaccurate.
metrics:
  - name: h2d
    unit: GB/s
    over_time: max
    per: process
    regex:
      - 'bandwidthTest-H2D\S*, Bandwidth = %{NUMBER} (?P<unit>[MG]B/s)'
      - after: 'Host to Device Bandwidth'
        until: &end ' Bandwidth, \d|Result = '
        regex: &row 'Bandwidth\((?P<unit>[MG]B/s)\)|(?:^|[\s:])\d+\s+(\d+\.\d+)\s*$'
    warn: {regex: 'Result = FAIL', text: bandwidthTest reports a failure}
  - name: d2h
    unit: GB/s
    over_time: max
    per: process
    regex:
      - 'bandwidthTest-D2H\S*, Bandwidth = %{NUMBER} (?P<unit>[MG]B/s)'
      - after: 'Device to Host Bandwidth'
        until: *end
        regex: *row
  - name: d2d
    unit: GB/s
    over_time: max
    per: process
    regex:
      - 'bandwidthTest-D2D\S*, Bandwidth = %{NUMBER} (?P<unit>[MG]B/s)'
      - after: 'Device to Device Bandwidth'
        until: *end
        regex: *row
