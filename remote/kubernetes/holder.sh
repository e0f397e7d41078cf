#!/bin/sh
# The main process of a trial's containers. It keeps the pod alive for as long as the driver renews
# the keeper's lease. The driver adds the call.

# serve PIPE: runs what run_through in runtime/pod.sh asks for.
serve() {
  mkfifo "$1" && exec 3<>"$1" || exit
  while read -r sweep_call <&3; do
    (
      setsid sh <"$sweep_call.order" 3<&-
      echo $? 1<>"$sweep_call.status"
    ) &
  done
}

# hold LEASE_SECONDS [PIPE]: no keeper is there yet while other pods pull their image, or an upload
# is under way. The Job that owns this one covers that time, and the two hours are a last resort.
hold() {
  trap 'exit 0' TERM INT
  [ -z "${2-}" ] || serve "$2" &
  read -r now _ </proc/uptime
  seen='' end=$((${now%.*} + $1 + 7200))
  while read -r now _ </proc/uptime && [ "${now%.*}" -lt "$end" ]; do
    for lease in "${SWEEP_POD_FOLDER:?}"/sweep-*/lease; do
      if ! read -r line 2>/dev/null <"$lease" || [ "$line" = "$seen" ]; then continue; fi
      seen=$line end=$((${now%.*} + $1 + 2))
    done
    sleep 1 &
    wait $!
  done
}
