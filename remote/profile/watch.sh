#!/bin/sh
# Runs on the host of a profiled trial, and prints its processes' notes whenever there are new ones.
# They do not travel with the program's own output, which it may send anywhere.
: "${folder:?}"
trap 'exit 0' TERM
printed=''
while sleep 0.2; do
  notes=$(cd "$folder" && grep -H '' profile-*/notes 2>/dev/null)
  [ "$notes" = "$printed" ] || printf '%s\n' "$notes"
  printed=$notes
done
