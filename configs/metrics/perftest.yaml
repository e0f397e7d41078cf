# perftest's ib_write_bw and its kin: the best average bandwidth of any message size, for one pair.
# Read against perftest 00b55b6 and 4.4.
# What it calls MB/sec is MiB/s. With -b the figure is the sum of both directions.
metrics:
  - name: bandwidth
    unit: Gb/s
    measures: gpu_rate
    over_time: max
    per: job
    new_run: ' BW Test'
    until: '#bytes'
    regex:
      # bytes, iterations, peak, average, message rate
      - {after: 'BW average\[Gb/sec\]', regex: &row '\d\s+\d+\s+\d+\.\d+\s+(\d+\.\d+)\s+\d+\.\d+'}
      - {after: 'BW average\[Mi?B/sec\]', regex: *row, unit: MiB/s}
  - name: latency
    unit: us
    measures: other
    over_time: min
    per: job
    until: '#bytes'
    regex:
      # bytes, iterations, least, most, typical
      - {after: 't_typical\[usec\]', regex: '\d\s+\d+\s+\d+\.\d+\s+\d+\.\d+\s+(\d+\.\d+)'}
      - {after: 't_avg\[usec\]\s+tps average', regex: '\d\s+\d+\s+(\d+\.\d+)\s+\d+\.\d+\s*$'}
