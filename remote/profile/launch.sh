#!/bin/sh
# Runs the command $1 under a tool that has to launch what it records. A window by time is kept
# here, so that the program need not be Python. For one by steps, see sweep_window.py.

note() { printf '%s\n' "$*" >>"$SWEEP_PROFILE_FOLDER/notes"; }

# tell_tool COMMAND
tell_tool() {
  sweep_printed=$(file=$SWEEP_PROFILE_HOOK/all$SWEEP_PROFILE_SUFFIX sh -c "$1" 2>&1) && return
  note failed "$SWEEP_PROFILE_RANK" "$(printf %s "$sweep_printed" | tr '\n' ' ' | tail -c 400)"
  return 1
}

keep_time() {
  note rank "$SWEEP_PROFILE_RANK" 1
  sleep "$SWEEP_PROFILE_AFTER_TIME" && tell_tool "$SWEEP_PROFILE_START" || return
  note opened "$SWEEP_PROFILE_RANK"
  sleep "$SWEEP_PROFILE_DURATION" && tell_tool "$SWEEP_PROFILE_STOP" || return
  mv "$SWEEP_PROFILE_HOOK/all$SWEEP_PROFILE_SUFFIX" "$SWEEP_PROFILE_FOLDER"
  note wrote "$SWEEP_PROFILE_RANK" "all$SWEEP_PROFILE_SUFFIX"
}

sweep_shell=/bin/bash
[ -x $sweep_shell ] || sweep_shell='sh'
if ! command -v "$SWEEP_PROFILE_PROGRAM" >/dev/null; then
  note rank "$SWEEP_PROFILE_RANK" 1
  note missing "$SWEEP_PROFILE_RANK"
  PYTHONPATH=${PYTHONPATH#"$SWEEP_PROFILE_HOOK"}
  PYTHONPATH=${PYTHONPATH#:}
  exec $sweep_shell -c "$1"
fi
read -r SWEEP_PROFILE_SESSION </proc/sys/kernel/random/uuid
export SWEEP_PROFILE_SESSION="sweep-$SWEEP_PROFILE_SESSION"
if [ -n "${SWEEP_PROFILE_AFTER_TIME-}" ] && [ -n "${SWEEP_PROFILE_DURATION-}" ]; then
  keep_time >/dev/null 2>&1 &
fi
eval "exec $SWEEP_PROFILE_LAUNCH $sweep_shell -c \"\$1\""
