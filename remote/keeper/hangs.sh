#!/bin/sh
# shellcheck disable=SC2034,SC2154 # variables shared with the other parts
# Part of the keeper: tells a host, a disk or an engine that hangs from a workload that does.
#
#   $spool/pulse                    the watcher's last turn
#   FOLDER/paused+HOW+END+LENGTH    one of the three stood still while the process ran
#   FOLDER/engine_hung              the engine's client was killed, since it got no answer

shortest_pause=500 # these three in hundredths of a second
longest_pause=6000
silence_before_check=800
engine_timeout=30 # seconds

# bounded SECONDS COMMAND...: its status, or 124 once it was killed with all that it started.
bounded() {
  setsid timeout -s KILL "$@" 8>&- 9>&- &
  wait $! && return
  set -- $? $!
  case $1 in 124 | 137) kill -KILL "-$2" 2>/dev/null ;; *) return "$1" ;; esac
  return 124
}

# A write that hangs cannot be killed, so it is left behind. While it is there, no other is tried.
disk_answers() {
  if signal_bare 0 "SWEEP_DISK=$spool"; then
    sleep 1
    ! signal_bare 0 "SWEEP_DISK=$spool"
    return
  fi
  # shellcheck disable=SC2016
  (SWEEP_DISK=$spool/ setsid sh -c 'mkdir "$0" && rmdir "$0"' "${spool%/*}/.${spool##*/}" 3>&- &) 2>&1 |
    timeout 5 cat >/dev/null
}

# note_pause HOW SINCE: the time from then until now was lost.
note_pause() {
  clock
  set -- "$1" $((now - $2)) "$now"
  [ "$2" -ge "$shortest_pause" ] || return 0
  for paused in "$spool"/jobs/*/*/started+*; do
    [ -e "$paused" ] || continue
    paused=${paused%/*}
    marked "$paused/ended" || { [ "$1" = engine_hung ] && ! needs_engine "$paused"; } ||
      mark "$paused/paused+$1+$3+$2"
  done
  # A step that took this long would spoil the trial's numbers.
  [ "$2" -lt "$longest_pause" ] || keeper_stop_all "$1"
}

# pulse SECONDS: the watcher's sleep. A host that hangs draws it out, and a disk the write after it.
pulse() {
  sleep "$1"
  clock
  set -- $((pulsed + $1 * 100)) "$now"
  note_pause host_hung "$1"
  watch_silence
  printf '%s \n' "$now" 1<>"$spool/pulse"
  note_pause disk_hung "$2"
  pulsed=$now
  printf '%s \n' "$now" 1<>"$spool/pulse"
}

# blame_pause FOLDER: changes $how if a pause explains that end. A time limit may have run out long
# after one, but a crash follows it closely.
blame_pause() {
  tries=0
  case $how+$status in
    stopped+* | expired+*) reach=10 ;;
    exited+0) reach=0 ;;
    exited+*) reach=1 ;;
    *) return 0 ;;
  esac
  # After a hang all wake at once, and those that take note of it have to come first.
  while clock && read -r last _ <"$spool/pulse" && [ "$now" -ge $((last + 400 + shortest_pause)) ] &&
    alive "$spool/watcher" && [ $((tries += 1)) -le 40 ]; do sleep 0.05; done
  while [ "$reach" -gt 0 ] && needs_engine "$1" && alive "$spool/checker"; do sleep 0.05; done
  clock
  for pause in "$1"/paused+*; do
    [ -e "$pause" ] || return 0
    length=${pause##*+} pause=${pause##*/paused+}
    over=${pause#*+}
    if [ "$length" -ge "$longest_pause" ] || [ "$now" -lt $((${over%+*} + reach * length)) ]; then how=${pause%%+*}; fi
  done
}

# needs_engine FOLDER: a process in a kept container does not, once it has started.
needs_engine() { [ -s "$1/remove" ] && [ ! -e "$1/ordered" ]; }

# The output of a container passes through its engine, so one that prints needs no check.
watch_silence() {
  is_silent=''
  for watched in "$spool"/jobs/*/*/started+*; do
    if [ ! -e "$watched" ] || [ "$now" -lt $((${watched##*+} + silence_before_check)) ]; then continue; fi
    watched=${watched%/*}
    if ! needs_engine "$watched" || marked "$watched/ended"; then continue; fi
    # shellcheck disable=SC3013
    if [ "$watched/stdout" -nt "$spool/pulse" ] || [ "$watched/stderr" -nt "$spool/pulse" ]; then
      check_at=$((now + silence_before_check))
      return
    fi
    is_silent=$watched
  done
  [ -n "$is_silent" ] && [ "$now" -ge "$check_at" ] || return 0
  check_at=$((now + engine_timeout * 100))
  start_checker "$is_silent"
}

start_checker() {
  alive "$spool/checker" && return
  rm -f "$spool"/checker+*
  detach "$spool/checker" check_engine "$1"
}

# Sets $took, and fails only if there was no answer. An engine that is down ends its clients itself.
ping_engine() {
  clock
  took=$now
  bounded "$engine_timeout" sh -c "$text" diagnose ping
  [ $? -ne 124 ] && clock && took=$((now - took))
}

# check_engine FOLDER: of any process in a container.
check_engine() {
  slurp "$1/diagnose"
  if ping_engine; then
    [ "$took" -ge "$shortest_pause" ] || return 0
    # An engine that is merely slow is slow again.
    waited=$took
    ping_engine && [ $((took * 4)) -lt "$waited" ] && note_pause engine_hung $((now - waited))
    return
  fi
  # A kept container goes on working, unless it has yet to start or is to end.
  for hung in "$spool"/jobs/*/*/started+* "$spool"/kept/*/stop+*; do give_up_engine "${hung%/*}"; done
}

# give_up_engine FOLDER: a client that was left waiting would start its container when the engine wakes.
give_up_engine() {
  if marked "$1/ended" || ! needs_engine "$1"; then return; fi
  mark "$1/engine_hung"
  ask_to_stop "$1" engine_hung
  alive "$1/child" && kill -KILL "-$pid"
  ! marked "$1/kept" || give_up_engine "$spool/kept/$value"
}
