#!/bin/sh
# What a process in a pod needs beyond a bare one. The driver adds the call. The command inherits
# this environment, so only variables named sweep_* are set.

# Sets $sweep_kills to how many of the container's processes the kernel has killed for memory.
count_oom_kills() {
  sweep_kills=0
  for sweep_file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
    [ -r "$sweep_file" ] || continue
    while read -r sweep_key sweep_value; do
      [ "$sweep_key" != oom_kill ] || sweep_kills=$sweep_value
    done <"$sweep_file"
  done
}

# These two take the process's folder. Kubernetes tells of such a kill only if the container ends.
note_oom_kills() { count_oom_kills && echo "$sweep_kills" >"$1/oom_kills"; }
has_new_oom_kills() {
  read -r sweep_before <"$1/oom_kills" && count_oom_kills && [ "$sweep_kills" -gt "$sweep_before" ]
}

# link_upload FOLDER: commands may name the upload by the path that it has in other containers.
link_upload() { [ -L "${SWEEP_POD_FOLDER:?}/work" ] || ln -sn "$1" "$SWEEP_POD_FOLDER/work" 2>/dev/null; }

# run_through PIPE PATH TEXT VARIABLE...: has kubernetes/holder.sh run the text in its container.
# The variables' values pass only through pipes.
run_through() {
  sweep_pipe=$1 sweep_call=$2 sweep_text=$3
  shift 3
  until [ -p "$sweep_pipe" ]; do sleep 0.1; done
  if [ "$(stat -c %u "$sweep_pipe")" != "$(id -u)" ]; then
    echo "sweep: the roles' images run as different users; set one in the kubernetes settings, as with pod: {securityContext: {runAsUser: 1000}}" >&2
    return 1
  fi
  mkfifo "$sweep_call.order" "$sweep_call.status" && exec 4<>"$sweep_call.status" || return
  echo "$sweep_call" >"$sweep_pipe"
  {
    for sweep_name; do
      printf "export %s='" "$sweep_name"
      eval "printf %s \"\$$sweep_name\"" | sed "s/'/'\\\\''/g"
      echo "'"
    done
    printf '{ %s\n} </dev/null\n' "$sweep_text"
  } >"$sweep_call.order"
  read -r sweep_status <&4
  return "$sweep_status"
}

# run_process_through PIPE FOLDER TEXT VARIABLE...: the containers see each other's processes, so the
# keeper stops it by its label.
run_process_through() {
  sweep_pipe=$1 sweep_folder=$2 sweep_text=$3
  shift 3
  run_through "$sweep_pipe" "$sweep_folder/run" \
    "exec >'$sweep_folder/stdout.pipe' 2>'$sweep_folder/stderr.pipe' 9>&2; $sweep_text" "$@"
}
