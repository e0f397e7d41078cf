# shellcheck shell=bash
# The traces of two ranks, of which the second computes longer.
mkdir traces
for rank in 0 1; do
  busy=$((60000 + 30000 * rank))
  for step in 0 1 2 3 4; do
    event='{"ph": "X", "cat": "%s", "name": "%s", "pid": 0, "tid": 0, "ts": %d, "dur": %d},\n'
    # shellcheck disable=SC2059 # one format for three events
    printf "$event" user_annotation "ProfilerStep#$step" $((step * 100000)) 100000 \
      kernel gemm $((step * 100000)) "$busy" \
      kernel ncclDevKernel_AllReduce $((step * 100000 + busy)) $((98000 - busy))
  done | sed '1s/^/[/; $s/,$/]/' >"traces/rank$rank.json"
done
gzip traces/rank1.json
