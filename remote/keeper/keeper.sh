#!/bin/sh
# shellcheck disable=SC2034,SC2154 # variables shared with the other parts
# The keeper runs a sweep's processes on one host, detached from the connection, and removes them
# when the driver stops renewing its lease. The driver loads these functions into a shell and
# calls those named keeper_*; each of them may be called twice without harm. Its other shells read the
# copy in $spool/keeper.sh, which ends with this part. The keeper's cost is the programs it starts,
# so it prefers built-ins.
#
#   $spool/jobs/GROUP/NAME/   a process: its scripts, stdout, stderr and marks
#   $spool/files/GROUP/       what a trial's processes may write
#   $spool/kept/SLOT/         a container that is kept between trials
#   $spool/work               the upload; only then are work.sh and lanes.sh among the parts

grace=500 # these three in hundredths of a second
time_to_end=3000
time_to_collect=60000
newline='
'
waker='' seen_out='' removal='' next_check=0 # not the login's variables of these names

# keeper_finish GROUP: its processes are gone. Puts the upload back, and prints the notes on its
# files. Runs in a shell of its own.
keeper_finish() {
  files=$spool/files/$1
  if [ -e "$spool/used+$1" ]; then
    await_restorer
    remember "$spool/restorer" $$
    end_hooks "$1"
    restore_work "$1" >>"$files/upload.keeper.notes" || return
    rm -f "$spool/used+$1" "$spool"/restorer+*
  elif marked "$files/upload.keeper.lane"; then
    restore_lane "$value" "$1" >>"$files/upload.keeper.notes"
  fi
  for entry in "$files"/*.keeper.notes; do [ ! -s "$entry" ] || cat "$entry"; done
}

if [ $# -gt 0 ]; then
  spool=$1
  shift
  "$@"
fi
