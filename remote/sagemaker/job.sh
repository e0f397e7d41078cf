#!/bin/sh
# shellcheck disable=SC2154,SC3045 # the driver adds the inputs; `read -n` is tried first
# The entry point of a training job's containers. It runs its host's processes, and prints their
# output and their fates as numbered lines, which job_log.h describes. The driver adds entry.sh, a
# function for each process, start_processes and the call. The processes inherit this environment,
# so only variables named sweep_* are set.
#
# The parts talk through files in $sweep_state. peers.py copies those in notes/ to all hosts.

tell() {
  read -r sweep_now _ </proc/uptime
  echo "@ ${2:-$sweep_now} $1"
}

number_lines() {
  LC_ALL=C sweep_count=0
  while IFS= read -r sweep_line; do
    sweep_count=$((sweep_count + 1))
    printf 'sweep %s %s\n' $sweep_count "$sweep_line"
    case $sweep_line in '@ '*' end') return ;; esac
  done
}

# print_piece TAG MARK TEXT: SageMaker writes a tab as #011, so a "#0" of the text is torn apart.
print_piece() {
  sweep_text=$3
  while [ "${sweep_text#*'#0'}" != "$sweep_text" ]; do
    printf '%s+ %s#\n' "$1" "${sweep_text%%'#0'*}"
    sweep_text=0${sweep_text#*'#0'}
  done
  printf '%s%s %s\n' "$1" "$2" "$sweep_text"
}

# follow NAME STREAM: the output lies in a file, so that a process never waits for its log. A pipe
# keeps short lines whole, and no piece ends inside a character.
follow() {
  LC_ALL=C sweep_piece='' sweep_most=900 sweep_is_last=''
  sweep_unfinished=$(printf '[\300-\377]') sweep_of_3=$(printf '[\340-\377]?') sweep_of_4=$(printf '[\360-\377]??')
  echo | read -r -n 1 _ 2>/dev/null || sweep_most=''
  while :; do
    if IFS= read -r ${sweep_most:+-n} ${sweep_most:+"$sweep_most"} sweep_line; then
      sweep_mark='|'
      [ ${#sweep_line} != "$sweep_most" ] || sweep_mark=+
    elif [ -n "$sweep_line" ]; then
      sweep_mark=+
    else
      [ -z "$sweep_is_last" ] || break
      if [ -e "$sweep_state/$1.over" ]; then sweep_is_last=1; else sleep 0.25; fi
      continue
    fi
    sweep_piece=$sweep_piece$sweep_line
    # shellcheck disable=SC2254
    case $sweep_mark$sweep_piece in +*$sweep_unfinished | +*$sweep_of_3 | +*$sweep_of_4) continue ;; esac
    print_piece "$1 $2" "$sweep_mark" "$sweep_piece"
    sweep_piece=''
  done <"$sweep_state/$1.$2"
  [ -z "$sweep_piece" ] || print_piece "$1 $2" + "$sweep_piece"
}

# has_notes NOTE...: a process that has succeeded counts as ready.
has_notes() {
  for sweep_note; do
    [ -e "$sweep_state/notes/$sweep_note" ] || [ -e "$sweep_state/notes/done-${sweep_note#ready-}" ] || return
  done
}

# note_when_listening NAME PORT: asks the kernel, since a server may take only one connection.
note_when_listening() {
  sweep_port=$(printf %04X "$2")
  until grep -qs ":$sweep_port [0:]* 0A " /proc/net/tcp /proc/net/tcp6; do
    [ ! -e "$sweep_state/$1.over" ] || return
    sleep 0.1
  done
  : >"$sweep_state/notes/ready-$1"
}

# supervise NAME FUNCTION PORT NOTE...: PORT is 0 unless others wait for it.
supervise() {
  sweep_name=$1 sweep_function=$2 sweep_port=$3 sweep_files=$sweep_state/$1
  shift 3
  until has_notes "$@" || [ -n "$sweep_problem" ]; do
    [ ! -e "$sweep_state/stop" ] || return
    sleep 0.1
  done
  : >"$sweep_files.out"
  : >"$sweep_files.err"
  tell "start $sweep_name"
  (
    [ -z "$sweep_problem" ] || { echo "sweep: $sweep_problem" >&2 && exit 126; }
    "$sweep_function"
  ) >>"$sweep_files.out" 2>>"$sweep_files.err" &
  sweep_pid=$!
  echo $sweep_pid >"$sweep_files.pid"
  follow "$sweep_name" out &
  follow "$sweep_name" err &
  [ "$sweep_port" = 0 ] || note_when_listening "$sweep_name" "$sweep_port" &
  wait $sweep_pid 2>/dev/null
  sweep_status=$? sweep_how=exited
  read -r sweep_ended _ </proc/uptime
  [ ! -e "$sweep_state/stop" ] || sweep_how=stopped
  kill -KILL -$sweep_pid 2>/dev/null
  : >"$sweep_files.over"
  wait
  tell "$sweep_how $sweep_name $sweep_status" "$sweep_ended"
  case $sweep_how$sweep_status in
    exited0) : >"$sweep_state/notes/done-$sweep_name" ;;
    exited*) echo "$sweep_status $sweep_name" >>"$sweep_state/failed" ;;
  esac
}

# launch NAME ...: takes what supervise does.
launch() {
  sweep_names="$sweep_names $1"
  (
    supervise "$@"
    : >"$sweep_state/$1.gone"
  ) &
}

# signal_processes SIGNAL: fails once none is left.
signal_processes() {
  sweep_left=''
  for sweep_name in $sweep_names; do
    sweep_files=$sweep_state/$sweep_name
    [ -e "$sweep_files.gone" ] || sweep_left=1
    if [ -e "$sweep_files.over" ] || [ -e "$sweep_files.$1" ] || [ ! -s "$sweep_files.pid" ]; then continue; fi
    read -r sweep_pid <"$sweep_files.pid"
    [ "$1" != TERM ] || tell "sizes $sweep_name $(wc -c <"$sweep_files.out") $(wc -c <"$sweep_files.err")"
    kill -"$1" -"$sweep_pid" 2>/dev/null || kill -"$1" "$sweep_pid" 2>/dev/null
    : >"$sweep_files.$1"
  done
  [ -n "$sweep_left" ]
}

stop_processes() {
  : >"$sweep_state/stop"
  sweep_signal=TERM sweep_tries=0
  while signal_processes $sweep_signal; do
    sweep_tries=$((sweep_tries + 1))
    [ $sweep_tries -lt 50 ] || sweep_signal=KILL
    sleep 0.1
  done
}

# An image with no tool to ask with is not held up.
resolves() {
  grep -qw -- "$1" /etc/hosts && return
  if command -v getent; then getent hosts "$1"; elif command -v nslookup; then nslookup "$1"; fi
}

# The hosts start at different times, and a name resolves only once its host is there.
await_hosts() {
  read -r sweep_began _ </proc/uptime
  for sweep_peer in $sweep_hosts; do
    until resolves "$sweep_peer" >/dev/null 2>&1; do
      [ ! -e "$sweep_state/stop" ] || return
      read -r sweep_now _ </proc/uptime
      [ $((${sweep_now%.*} - ${sweep_began%.*})) -lt 900 ] || { sweep_problem="the name $sweep_peer does not resolve" && return; }
      sleep 0.5
    done
  done
}

# resource KEY: prints that text of resourceconfig.json.
resource() { sed -n "s/.*\"$1\" *: *\"\([^\"]*\)\".*/\1/p" /opt/ml/input/config/resourceconfig.json; }

unpack_upload() {
  tar -xf "$sweep_upload" -C "$sweep_state" && (cd "$sweep_state" && sh -e links.sh) && mv "$sweep_state/upload" "$sweep_work"
}

start_peers() {
  if sweep_python=$(command -v python3); then
    # shellcheck disable=SC2086
    "$sweep_python" -I -c "$sweep_peers_program" "$sweep_state" "$sweep_trial_dir" "$sweep_relays" $sweep_hosts &
    sweep_peers=$!
    tell linked
  elif [ "$sweep_needs_peers" = surely ]; then
    sweep_problem='the image has no python3, which the hosts of a training job need for MPI, or to wait for a role on another host'
  fi
}

# A host without services may go when its own work is done. Any other has to hear of the rest, or
# else waits until the driver stops the job.
# shellcheck disable=SC2086
is_work_done() {
  has_notes $sweep_own_ends || return
  [ -n "$sweep_peers" ] || [ -n "$sweep_has_services" ] || return 0
  has_notes $sweep_all_ends
}

run_job() {
  sweep_state=$(mktemp -d) && mkdir "$sweep_state/notes" && mkfifo "$sweep_state/lines" || exit
  trap ': >"$sweep_state/stop"' TERM INT
  number_lines <"$sweep_state/lines" &
  sweep_numberer=$!
  exec >"$sweep_state/lines" 2>&1 </dev/null
  sweep_problem='' sweep_names='' sweep_peers='' sweep_own_ends='' sweep_has_services=''
  sweep_host=$(resource current_host) sweep_interface=$(resource network_interface_name)
  sweep_setsid=$(command -v setsid)
  export SM_CURRENT_HOST="$sweep_host" SM_NETWORK_INTERFACE_NAME="$sweep_interface"
  tell begin
  raise_file_limit
  mkdir -p "$sweep_trial_dir"
  [ -z "$sweep_upload" ] || unpack_upload || sweep_problem='the upload could not be unpacked; the image needs tar, and room in /tmp'
  [ "$sweep_hosts" = "$sweep_host" ] || await_hosts
  [ -z "$sweep_needs_peers" ] || start_peers
  start_processes

  until [ -e "$sweep_state/stop" ] || is_work_done; do
    # The process that failed first may be slower to exit than those it took down.
    [ ! -s "$sweep_state/failed" ] || { sleep 1 && break; }
    sleep 0.2
  done
  stop_processes
  sweep_status=0
  if [ -s "$sweep_state/failed" ]; then
    read -r sweep_status sweep_name <"$sweep_state/failed"
    echo "$sweep_name ended with exit status $sweep_status" >/opt/ml/output/failure
  fi
  [ -z "$sweep_peers" ] || wait "$sweep_peers"
  tell end
  until wait $sweep_numberer || ! kill -0 $sweep_numberer; do :; done
  exit "$sweep_status"
}

# begin_command TEXT: a process group of its own lets what it starts be stopped with it.
begin_command() { exec $sweep_setsid "$sweep_shell" -c "$1"; }

default_network() {
  default_nccl_logging
  [ -z "$sweep_interface" ] || { default_gloo_interface "$sweep_interface" && default_nccl_interface "$sweep_interface"; }
}
