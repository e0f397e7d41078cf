#!/bin/sh
# shellcheck disable=SC2154 # the other parts set them
# Part of the keeper: TERM, the grace period, then force.
#
# A container gets its TERM from a shell inside it that waits on a pipe, since starting the engine's
# client takes longer than all else. Only a process that is slow to end gets a stopper.

# find_stop_pipe FOLDER: sets $pipe.
find_stop_pipe() {
  if [ -d "$1/door" ]; then
    pipe=$1/door/orders
  elif marked "$1/kept"; then
    pipe=$spool/kept/$value/door/stop
  else
    pipe=$spool/files/${1#"$spool"/jobs/}.keeper.stop
  fi
}

# While the supervisor holds it open, a line waits there for a container that is still starting.
open_stop_pipe() {
  find_stop_pipe "$1"
  [ -p "$pipe" ] || mkfifo -m 666 "$pipe" && command exec 8<>"$pipe"
}

write_to_stop_pipe() {
  find_stop_pipe "$1"
  [ -p "$pipe" ] && echo 1<>"$pipe"
}

terminate_sampler() {
  [ -e "$1/sampler" ] && alive "$1/child" && kill -TERM "-$pid" 2>/dev/null
}

terminate() {
  if [ ! -s "$1/terminate" ]; then
    alive "$1/child" && mark "$1/terminated+1" && signal_bare TERM "SWEEP_PROCESS=$1" "$pid"
  elif [ -e "$spool/files/${1#"$spool"/jobs/}.keeper.heard" ]; then
    true
  elif marked "$1/kept"; then
    write_to_stop_pipe "$1"
  else
    bounded 3 sh "$1/terminate"
  fi
}

end_by_force() {
  if marked "$1/kept"; then
    kept=$spool/kept/$value
    # The mark comes first, so that the next trial cannot claim it.
    ask_to_stop "$kept" stopped
    marked "$1/ended" || bounded 20 sh "$kept/remove"
  elif [ -s "$1/remove" ]; then
    bounded 20 sh "$1/remove"
  else
    alive "$1/child" && signal_bare KILL "SWEEP_PROCESS=$1" "$pid"
  fi
}

# abandon FOLDER: force has not ended it.
abandon() {
  while alive "$spool/checker"; do sleep 0.05; done
  # In a container that had started, a shell would have heard the stop.
  if needs_engine "$1" && [ ! -d "$1/door" ] && [ ! -s "$1/stdout" ] &&
    [ ! -e "$spool/files/${1#"$spool"/jobs/}.keeper.heard" ]; then
    mark "$1/engine_hung"
  fi
  child=''
  alive "$1/child" && child=$pid && kill -KILL "-$pid"
  sleep 1
  marked "$1/ended" && return
  if marked "$1/kept"; then slurp "$spool/kept/$value/remove"; else slurp "$1/remove"; fi
  leave_to_janitor "$1" "$child" "$text"
  if [ -e "$1/engine_hung" ]; then how=engine_hung; else how=stopped; fi
  mark "$1/ended+$how+0+$now" && mark "$1/gone+stuck"
}

# The engine's client is killed only as a last resort: a container that it was creating could
# appear after the check that it is gone.
stop_process() {
  clock
  began=$now since=$now asked='' checked=''
  # A mark from the future was made before a reboot.
  if marked "$1/stop" && [ "${value#*+}" -lt "$now" ]; then since=${value#*+}; fi
  # A kept container's folder that has no such mark belongs to its successor.
  while marked "$1/stop" && ! marked "$1/ended" && alive "$1/supervisor"; do
    clock
    if [ -z "$checked" ] && [ "$now" -ge $((since + 200)) ] && needs_engine "$1"; then
      checked=yes
      start_checker "$1"
    elif [ "$now" -lt $((since + grace)) ]; then
      [ -n "$asked" ] || { terminate "$1" && asked=yes; }
    elif [ -e "$spool/files/${1#"$spool"/jobs/}.keeper.collecting" ] && [ "$now" -lt $((since + time_to_collect)) ]; then
      # collect_inside.sh ends the command by force itself, and then copies its files.
      began=$now
    elif [ "$now" -ge $((began + time_to_end)) ]; then
      abandon "$1"
    else
      end_by_force "$1"
    fi
    sleep 0.05
  done
}

start_stopper() {
  marked "$1/ended" || alive "$1/stopper" || detach "$1/stopper" stop_process "$1"
}

# note_sizes FOLDER: what a process prints from now on may be no more than its answer to TERM.
note_sizes() {
  [ ! -e "$1/sampler" ] && [ ! -d "$1/door" ] || return 0
  sizes=0${newline}0
  if [ -s "$1/stdout" ] || [ -s "$1/stderr" ]; then sizes=$(exec stat -c %s "$1/stdout" "$1/stderr") || return; fi
  mark "$1/printed+${sizes%"$newline"*}+${sizes#*"$newline"}"
}

# ask_to_stop FOLDER HOW
ask_to_stop() {
  [ -d "$1" ] || return 0
  revive "$1"
  marked "$1/ended" && return
  clock
  marked "$1/stop" || { note_sizes "$1"; mark "$1/stop+$2+$now" && write_to_stop_pipe "$1"; }
  [ -s "$1/remove" ] || terminate_sampler "$1" || start_stopper "$1"
}

# press FOLDER: starts its stopper if it was asked to stop over a second ago.
press() {
  marked "$1/stop" && clock && [ "$now" -ge $((${value#*+} + 100)) ] && start_stopper "$1"
  return 0
}

press_stops() {
  for pressed in "$spool"/jobs/*/*/stop+*; do press "${pressed%/*}"; done
}

# await_gone SINCE FOLDER...: of those that were asked to stop or have ended.
await_gone() {
  limit=$(($1 + time_to_end + grace))
  shift
  for awaited; do
    while { marked "$awaited/stop" || marked "$awaited/ended"; } && ! marked "$awaited/gone" &&
      clock && [ "$now" -lt "$limit" ]; do
      for pressed; do press "$pressed"; done
      sleep 0.05
    done
  done
}

# keeper_stop HOW GROUP/NAME...
keeper_stop() {
  reason=$1
  shift
  for name; do ask_to_stop "$spool/jobs/$name" "$reason"; done
}

# keeper_stop_all HOW [GROUP_TO_SPARE...]
keeper_stop_all() {
  reason=$1
  shift
  for each in "$spool"/jobs/*/*; do
    each=${each#"$spool"/jobs/}
    case " $* " in
      *" ${each%/*} "*) ;;
      *) keeper_stop "$reason" "$each" ;;
    esac
  done
}

stop_everything() {
  keeper_stop_all "$1"
  dismiss_kept "$1"
  clock
  began=$now
  [ ! -e "$spool/had_hooks" ] || end_leftovers "$spool"
  await_gone "$began" "$spool"/jobs/*/*
  await_kept
}
