# shellcheck shell=bash disable=SC2016,SC2154
# Part of ../make: the runs of this version.
interrupt mixed
"${sweep[@]}" --servers h1 h2 --num_nodes 1 2 --batch_size 32 -g 2 --repeats 2 -d sweep-test -o runs/flags \
  -c 'echo "total images/sec: $(({{num_nodes}} * 90 + 9 + {{repeat}} * 2))"; :'
