#!/bin/sh
# shellcheck disable=SC2034,SC2154 # variables shared with the other parts
# Part of the keeper, in the driver's shell only: answers the requests about processes.

# prepare GROUP/NAME RUN TERMINATE REMOVE DIAGNOSE MARKS GATHER
# Fails unless the process is now to be started.
prepare() {
  folder=$spool/jobs/$1 files=$spool/files/${1%/*}
  [ ! -d "$folder" ] || return
  # shellcheck disable=SC2174
  mkdir -p -m 777 "$folder" "$files" "$files/trial" "$files/collected" || return
  clock
  mark "$folder/stdout" && mark "$folder/stderr" && mark "$folder/started+$now" || return
  for trait in $6; do mark "$folder/$trait"; done
  ! marked "$folder/linger" || mark "$spool/had_hooks"
  [ ! -e "$folder/upload" ] || use_work "${1%/*}"
  write_scripts "$folder" "$2" "$3" "$4" "$5" && { [ -z "$7" ] || printf %s "$7" >"$folder/gather"; } && return
  mark "$folder/ended+disk_full+0+$now" && mark "$folder/gone+clean"
  return 1
}

# write_scripts FOLDER RUN TERMINATE REMOVE DIAGNOSE
write_scripts() {
  printf %s "$2" >"$1/run" && printf %s "$3" >"$1/terminate" &&
    printf %s "$4" >"$1/remove" && printf %s "$5" >"$1/diagnose"
}

# keeper_start takes what prepare does.
keeper_start() {
  if prepare "$@"; then detach "$folder/supervisor" supervise "$folder"; fi
}

# keeper_poll COUNTER GROUP/NAME...: renews the lease, and sees that those processes are looked after.
keeper_poll() {
  renew "$1" || return
  shift
  if [ "$now" -ge "$next_check" ]; then
    next_check=$((now + 500))
    keep_watch
    for name; do [ ! -d "$spool/jobs/$name" ] || revive "$spool/jobs/$name"; done
  fi
  press_stops
}

# keeper_forget FILE COUNT: frees the blocks of bytes that the driver has, where the host can.
keeper_forget() { fallocate -p -o 0 -l "$2" "$spool/jobs/$1" || true; }

# keeper_deliver GROUP TEXT
keeper_deliver() {
  [ -d "$spool/files/$1/trial" ] || return 0
  store inbox "$2" && chmod 644 "$spool/inbox" && mv "$spool/inbox" "$spool/files/$1/trial/inbox"
}

# keeper_release GROUP: its logs are fetched and its result is stored.
keeper_release() {
  lingering=''
  for entry in "$spool/jobs/$1"/*/linger+group; do
    [ ! -e "$entry" ] || lingering=yes
  done
  rm -rf "${spool:?}/jobs/$1" "$spool/files/$1"/*.keeper.*
  [ -d "$spool/files/$1" ] || return 0
  if [ -n "$lingering" ] || ! rmdir "$spool/files/$1"/* "$spool/files/$1" 2>/dev/null; then
    alive "$spool/cleaner" || rm -f "$spool"/cleaner+*
    detach "$spool/cleaner" tidy_group "$1" "$lingering"
  fi
}
