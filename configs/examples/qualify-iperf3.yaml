# Which node or link is slow? Needs no GPU and no image, only iperf3 on the hosts.
#   sweep qualify qualify-iperf3.yaml --pairs --servers HOST...
# Each node of a pair sends to the other, and the slower direction counts.
extends: cluster.yaml
cpu: true
parameters:
  num_nodes: 2
  seconds: 5
  streams: 4
exclude: [num_nodes < 2]  # alone, a host would only measure its loopback
roles:
  server:
    kind: service
    command: iperf3 --server --port {{port}} >/dev/null
  client:
    after: [server]
    command: |
      peer=$(echo {{server.endpoints}} | cut -d, -f$(( ({{rank}} + 1) % {{num_nodes}} + 1 )))
      iperf3 --client "$(echo "${peer%:*}" | tr -d '[]')" --port "${peer##*:}" --connect-timeout 10000 \
        --time {{seconds}} --omit 1 --parallel {{streams}} --format m
metrics:
  # The last such line is the sum over the streams.
  - {name: bandwidth, regex: '([0-9.]+) Mbits/sec\s+receiver', unit: Mbit/s, across: min}
