#!/bin/sh
# shellcheck disable=SC2154 # sampler.cpp sets $classes
# Prints samples of this host, and of the GPUs in $gpus, until its process group gets TERM.
[ -z "${gpus-}" ] || { sample_gpus "$gpus" & }
gpu_sampler=${!-}
# It is the last of its group to end, so the keeper need not search for the others. A `sleep` that
# was just starting has missed the TERM.
trap '{ [ "${!-}" = "$gpu_sampler" ] || kill -KILL $!; wait; } 2>/dev/null; exit 143' TERM

# Sets $fabric to the active RDMA ports and $inside to the interfaces whose bytes those count too.
# It also prints what each link can carry.
find_links() {
  fabric='' inside=' ' has_infiniband=''
  for port in "$classes"/infiniband/*/ports/*; do
    read -r _ state <"$port/state" || continue
    [ "$state" = ACTIVE ] || continue
    read -r _ <"$port/counters/port_rcv_data" || continue
    port=${port#"$classes"/infiniband/}
    fabric="$fabric $port"
    read -r rate _ <"$classes/infiniband/$port/rate" && echo "speed ${port%%/*}:${port##*/} ${rate}Gbit"
    read -r layer <"$classes/infiniband/$port/link_layer" && [ "$layer" = InfiniBand ] && has_infiniband=yes
  done
  for port in "$classes"/net/*; do
    # 32 is IP over InfiniBand. A virtual interface claims a speed that limits nothing.
    if [ "$has_infiniband" ] && read -r type <"$port/type" && [ "$type" = 32 ]; then
      inside="$inside${port##*/} "
    elif [ -e "$port/device" ] && read -r rate <"$port/speed"; then
      echo "speed ${port##*/} ${rate}Mbit"
    fi
  done
}

print_shaping() {
  PATH=$PATH:/usr/sbin:/sbin tc qdisc show | while read -r _ _ _ _ name parent rest; do
    case "$parent $rest" in root*' rate '*) rate=${rest#* rate } && echo "shaped $name ${rate%% *}" ;; esac
  done
}

# Each line is one write, so that a line about the GPUs never lands inside it.
read -r uptime _ </proc/uptime && echo "time $uptime"
find_links 2>/dev/null
turns=0
while [ -r /proc/stat ]; do
  read -r uptime _ </proc/uptime
  read -r cpu </proc/stat
  echo "time $uptime" || break
  echo "$cpu"
  while IFS=': ' read -r name received _ _ _ _ _ _ _ sent _; do
    case $inside in *" $name "*) continue ;; esac
    # Loopback, bridges, bonds, VLANs and containers' ports carry bytes that a real port counts too.
    case $name in
      *'|'* | face | lo | docker* | br-* | br[0-9]* | virbr* | cni* | podman* | veth* | bond* | *.*) ;;
      *) echo "net $name $received $sent" ;;
    esac
  done </proc/net/dev
  for port in $fabric; do
    read -r received <"$classes/infiniband/$port/counters/port_rcv_data" &&
      read -r sent <"$classes/infiniband/$port/counters/port_xmit_data" &&
      echo "ib ${port%%/*}:${port##*/} $received $sent"
  done 2>/dev/null
  sleep 2 &
  wait $! 2>/dev/null || break
  # Only a second sample gives a rate to hold against it, so a short trial is spared this program.
  [ $((turns += 1)) -gt 1 ] || print_shaping 2>/dev/null
done
wait
