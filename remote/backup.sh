#!/bin/sh
# Copies the checkpoint files in $from to the next numbered folder of $to: every $interval seconds,
# or once where that is empty. Removes nothing.
: "${from:?}" "${to:?}"
from=${from%/} to=${to%/}
back_up() {
  [ -d "$from" ] || return 1
  number=0
  mkdir -p "$to" || return
  while [ -e "$to/$(printf %05d "$number")" ]; do number=$((number + 1)); done
  copy=$to/$(printf %05d "$number")
  mkdir "$copy" || return
  for file in "$from"/*; do
    # The copies may be kept inside the folder, and training removes old checkpoints as it goes.
    case $to/ in "$file"/*) continue ;; esac
    [ ! -e "$file" ] || cp -Rp "$file" "$copy/" || [ ! -e "$file" ] || return
  done
}

if [ -z "${interval-}" ]; then
  [ -d "$from" ] || echo "there is no folder $from" >&2
  back_up
  exit
fi
trap 'stopped=yes' TERM
while [ -z "${stopped-}" ]; do
  sleep "$interval" &
  wait $! && back_up
done
