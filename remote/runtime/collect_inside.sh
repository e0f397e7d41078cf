#!/bin/sh
# shellcheck disable=SC2154 # see collect.sh, which is loaded before this
# Runs a command in a container, then gathers its files, which may be gone with the container.
# Arguments: SHELL COMMAND PATTERN...
# The command inherits this environment, so only variables named sweep_* are set.
sweep_shell=$1 sweep_command=$2 sweep_stopped=''
shift 2
# While this file is there, the keeper does not remove the container by force.
sweep_busy=$sweep_files/$sweep_name.keeper.collecting
note_old_files "$@"
trap 'sweep_stopped=yes' TERM
"$sweep_shell" -c "$sweep_command" &
sweep_child=$!
[ -n "$sweep_stopped" ] || wait "$sweep_child"
sweep_status=$?
trap '' TERM
true >"$sweep_busy"
if [ -n "$sweep_stopped" ] && kill -0 "$sweep_child" 2>/dev/null; then
  # Under Apptainer and Pyxis the signal has gone to the whole process group already.
  [ -n "${SWEEP_PROCESS-}" ] || kill "$sweep_child"
  (sleep 5 && kill -KILL "$sweep_child") >/dev/null 2>&1 &
  wait "$sweep_child" 2>/dev/null
  sweep_status=$?
  kill -KILL $! 2>/dev/null
fi
gather_files "$@"
rm -f "$sweep_busy"
exit "$sweep_status"
