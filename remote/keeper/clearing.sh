#!/bin/sh
# shellcheck disable=SC2034,SC2154 # variables shared with the other parts
# Part of the keeper: removes what a supervisor cannot, because the engine hangs or the files of the
# process were deleted. Until that is done, the driver gives this host no trial.
#
# A janitor removes one process. A purger removes all that has a label, so nothing starts meanwhile.

longest_clearing=8640000

is_clearing() { alive "$spool/janitor" || alive "$spool/purger"; }

# insist COMMAND...: until it succeeds twice. An engine that wakes may still carry out a request
# whose client is long gone.
insist() {
  clock
  set -- $((now + longest_clearing)) "$@"
  until (shift && "$@" && sleep 1 && "$@"); do
    clock
    [ "$now" -lt "$1" ] || return
    sleep 2
  done
}

# remove_once SCRIPT LABEL GROUP [ARGUMENT]: containers by the script, and bare processes by label.
remove_once() {
  clock
  end_bare KILL "$2" "$3" "$now" && bounded 600 sh -c "$1" remove ${4:+"$4"}
}

# leave_to_janitor FOLDER GROUP SCRIPT
leave_to_janitor() { detach "$spool/janitor" janitor "$@"; }

# The driver gives a host up if it finds a process stuck and no janitor, so the marks go well before.
janitor() {
  insist remove_once "$3" "SWEEP_PROCESS=$1" "$2" || return
  for stuck in "$spool"/jobs/*/*/gone+stuck; do mv "$stuck" "${stuck%+*}+clean"; done
  sleep 1
}

# dismiss_keepers FOLDER: the keeper's shells for all below it. A supervisor takes its process along.
dismiss_keepers() { signal_bare USR1 "SWEEP_KEEPER=$1"; }

# purge_missing GROUP/NAME...: a process whose folder was deleted may still be running.
purge_missing() {
  for missing; do
    [ ! -d "$spool/jobs/$missing" ] || continue
    dismiss_keepers "$spool/jobs/$missing"
    detach "$spool/purger" remove_process "$missing"
  done
  return 0
}

remove_process() {
  load_settings
  for kept in "$spool"/kept/*; do
    read -r claimant <"$kept/claimant" && [ "$claimant" = "$1" ] && ask_to_stop "$kept" stopped &&
      slurp "$kept/remove" && insist bounded 600 sh -c "$text"
  done
  run=${spool##*/sweep-}
  insist remove_once "$remove_all" "SWEEP_PROCESS=$spool/jobs/$1" '' \
    "sweep.process=sweep-${run%%-*}-${1%/*}-${1#*/}"
}

# remove_run SCRIPT: all that the run has on this host. It needs no file.
remove_run() { insist remove_once "$1" "SWEEP_PROCESS=$spool" ''; }

# remove_by_labels SECONDS
remove_by_labels() {
  clock
  end_bare TERM "SWEEP_PROCESS=$spool" '' "$now" &&
    { [ -z "${remove_all%"$newline"}" ] || bounded "$1" sh -c "$remove_all"; }
}

# remove_strays: what has lost its folder has only its labels left. Fails if that has to go on after
# the run. The spool then stays, so that a later driver waits for it.
remove_strays() {
  if alive "$spool/janitor"; then
    remove_by_labels 10 && sleep 1 && remove_by_labels 10
  else
    remove_by_labels "$engine_timeout"
  fi && return
  detach "$spool/purger" finish_closing
  return 1
}

finish_closing() {
  load_settings
  remember "$spool/janitor" $$
  remove_run "$remove_all" && load_reclaim && discard_unless_needed
}
