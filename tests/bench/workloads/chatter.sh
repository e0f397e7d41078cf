#!/bin/bash
# Prints 10 step lines a second for $1 seconds, then is silent. Before and after, it waits for a
# line from a named pipe, so that all hosts are in the same phase.
exec 3<> <(:)
echo ready
read -r _ </mnt/print
for ((line = 1; line <= $1 * 10; line++)); do
  printf '%d0\timages/sec: 957.%d +/- 0.5 (jitter = 3.6)\t7.892\n' $line $((RANDOM % 10))
  read -r -t 0.1 -u 3
done
echo silent
read -r _ </mnt/finish
echo "total images/sec: 957.50"
