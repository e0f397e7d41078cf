#!/bin/sh
# shellcheck disable=SC2034,SC2154 # variables shared with the other parts
# Part of the keeper: each process has a supervisor, which starts it, marks how it has ended, and
# sees to it that nothing of it is left.

disk_is_full() {
  free=$(stat -f -c '%a*%S' "$spool") || return 1
  # shellcheck disable=SC2004
  free=$(($free))
  [ "$free" -lt 1048576 ]
}

# group_runs GROUP: zombies do not count.
group_runs() {
  kill -0 "-$1" 2>/dev/null || return
  inspect "$1" || grep -qsE "\) [^Z] [0-9]+ $1 " /proc/[0-9]*/stat
}

# signal_bare SIGNAL LABEL [GROUP]: signals, once each, the process group and those of all
# processes with the label in their environment. Fails if none is left.
signal_bare() {
  groups=' '
  if [ -n "$3" ] && group_runs "$3"; then groups=" $3 "; fi
  # A BusyBox grep that knows -z needs it to look past a NUL. Its own command line shows if it does.
  labelled=$(exec grep -lasFz "$2/" /proc/self/cmdline /proc/[0-9]*/environ 2>/dev/null)
  [ -n "$labelled" ] || labelled=$(exec grep -lasF "$2/" /proc/[0-9]*/environ)
  for file in ${labelled#/proc/self/cmdline}; do
    file=${file#/proc/}
    if ! inspect "${file%/*}" || [ "$process_group" = $$ ]; then continue; fi
    case $groups in *" $process_group "*) ;; *) groups="$groups$process_group " ;; esac
  done
  for group in $groups; do kill "-$1" "-$group" 2>/dev/null; done
  [ "$groups" != ' ' ]
}

# end_bare FIRST_SIGNAL LABEL GROUP SINCE: that signal, the grace period, KILL, and a check.
end_bare() {
  signal=$1
  while signal_bare "$signal" "$2" "$3"; do
    clock
    [ "$now" -lt $(($4 + time_to_end)) ] || return 1
    if [ "$now" -lt $(($4 + grace)) ]; then signal=0; else signal=KILL; fi
    sleep 0.05
  done
}

# signal_holders SIGNAL FOLDER: what has dropped the label but still has descriptor 9, as the
# program that mounts an Apptainer image does. An older process can only have been handed it.
signal_holders() {
  marked "$2/child" || return 0
  for holder in /proc/[0-9]*/fd/9; do
    # shellcheck disable=SC3013
    [ "$holder" -ef "$2/stderr.pipe" ] || continue
    holder=${holder#/proc/}
    holder=${holder%%/*}
    inspect "$holder" && [ "$born" -ge "${value#*+}" ] && kill "-$1" "$holder" 2>/dev/null
  done
}

# end_leftovers FOLDER: of the hooks below it.
end_leftovers() {
  clock
  end_bare TERM "SWEEP_HOOK=$1" '' "$now"
}

# A user's bare process gets pipes, since `echo >/dev/stdout` would empty a file.
launch() {
  if [ -e "$1/sampler" ]; then
    SWEEP_PROCESS=$1/ setsid sh "$1/run" >>"$1/stdout" 2>>"$1/stderr" &
  elif [ -s "$1/remove" ]; then
    setsid sh "$1/run" >>"$1/stdout" 2>>"$1/stderr" 8>&- 9>&- &
  else
    mkfifo "$1/stdout.pipe" "$1/stderr.pipe"
    for stream in stdout stderr; do
      cat "$1/$stream.pipe" >>"$1/$stream" &
      remember "$1/copier" $!
    done
    if marked "$1/linger"; then
      setsid sh "$1/run" >"$1/stdout.pipe" 2>"$1/stderr.pipe" &
    else
      # What redirects its output still holds descriptor 9, which tells clear_away of it.
      setsid sh "$1/run" >"$1/stdout.pipe" 2>"$1/stderr.pipe" 9>&2 &
    fi
  fi
  child=$!
  remember "$1/child" "$child"
}

# drain FOLDER TIME: what still holds a pipe after that long is not waited for.
drain() {
  clock
  deadline=$((now + $2))
  while alive "$1/copier" && clock && [ "$now" -lt "$deadline" ]; do sleep 0.01; done
}

supervise() {
  status=0 child='' how=exited
  trap '[ -z "$child" ] || kill -KILL "-$child" "$child"; exit' USR1 # see dismiss_keepers
  # The trial before may still be being cleared away.
  while { alive "$spool/cleaner" || alive "$spool/restorer" || alive "$spool/purger"; } && ! marked "$1/stop"; do
    sleep 0.05
  done
  if marked "$1/last"; then dismiss_kept stopped && await_kept; fi
  if marked "$1/slot" && run_in_kept "$1"; then return; fi
  [ ! -s "$1/remove" ] || open_stop_pipe "$1"
  if ! marked "$1/stop"; then
    launch "$1"
    wait "$child"
    status=$?
  fi
  conclude "$1" "$1/diagnose"
  # An engine's client that has passed on these has seen its container to the end.
  case $how+$status in *+0 | stopped+143) seen_out=yes ;; esac
  [ -e "$1/sampler" ] || wake_driver
  clear_away "$1" "$child" "$since"
}

# conclude FOLDER [DIAGNOSE]: marks $how and with what $status the process has ended.
conclude() {
  clock
  since=$now
  if marked "$1/stop"; then
    how=${value%+*} since=${value#*+}
  elif disk_is_full; then
    how=disk_full
  elif [ "$status" -ne 0 ] && [ -s "$2" ]; then
    how=$(bounded "$engine_timeout" sh "$2" "$status" "$1/stderr") ||
      if [ $? -eq 124 ]; then mark "$1/engine_hung"; else how=engine_lost; fi
  fi
  ended_at=$now
  if [ -e "$1/engine_hung" ]; then how=engine_hung; else blame_pause "$1"; fi
  now=$ended_at
  mark "$1/ended+$how+$status+$now"
}

# Takes over from a supervisor that was killed, or lost to a reboot.
recover() {
  clock
  marked "$1/ended" || mark "$1/ended+vanished+0+$now"
  child=''
  alive "$1/child" && child=$pid
  clear_away "$1" "$child" "$now"
}

# remove_container FOLDER SINCE
remove_container() {
  [ -z "$seen_out" ] || [ ! -e "$1/removes_itself" ] || return 0
  slurp "$1/remove"
  removal=$text
  [ ! -e "$1/engine_hung" ] || return
  until bounded "$engine_timeout" sh -c "$removal"; do
    clock
    [ "$now" -lt $(($2 + time_to_end)) ] || return
    sleep 0.5
  done
}

# gather FOLDER: the files for `collect`, unless the process's container has taken them.
gather() {
  [ ! -s "$1/gather" ] || [ -e "$spool/files/${1#"$spool"/jobs/}.keeper.notes" ] || sh "$1/gather"
}

# clear_away FOLDER GROUP SINCE
clear_away() {
  state=clean
  if marked "$1/kept"; then
    retire "$spool/kept/$value" || state=stuck
  elif [ -s "$1/remove" ]; then
    remove_container "$1" "$3" || state=stuck
  elif [ -e "$1/sampler" ] && [ -n "$2" ] && ! kill -0 "-$2" 2>/dev/null; then
    true # a sampler starts nothing outside its group
  elif marked "$1/linger" && ! marked "$1/stop"; then
    drain "$1" 50
  else
    # Many programs take a second TERM for an order to abort.
    if marked "$1/terminated"; then first=0; else first=TERM; fi
    end_bare "$first" "SWEEP_PROCESS=$1" "$2" "$3" || state=stuck
    # A process shows no environment while it execs, so the search can miss it. Its pipe tells of it.
    clock
    last_search=$((now + grace))
    while drain "$1" 20; alive "$1/copier" && [ "$now" -lt "$last_search" ]; do
      end_bare TERM "SWEEP_PROCESS=$1" "$2" "$3" || state=stuck
      if [ "$now" -lt $(($3 + grace)) ]; then signal_holders TERM "$1"; else signal_holders KILL "$1"; fi
    done
    ! alive "$1/copier" || signal_holders KILL "$1"
  fi
  gather "$1"
  exec 8>&- 9>&-
  [ "$state" = clean ] || leave_to_janitor "$1" "$2" "$removal"
  mark "$1/gone+$state"
  wake_driver
}

# The supervisor is checked first: it may write its last mark and exit at any moment.
revive() {
  alive "$1/supervisor" || marked "$1/gone" || detach "$1/supervisor" recover "$1"
}
