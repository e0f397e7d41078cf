#!/bin/sh
# shellcheck disable=SC2034,SC2154 # variables shared with the other parts
# Part of the keeper, in the driver's shell only: opens the spool, or takes it over.

keep_watch() {
  alive "$spool/watcher" ||
    detach "$spool/watcher" watch_lease "$owner" "$driver"
}

# store NAME TEXT
store() { printf '%s\n' "$2" >"$spool/$1.new" && mv "$spool/$1.new" "$spool/$1"; }

# store_first NAME TEXT: as store, but cheaper where the file is new and so has no reader yet.
store_first() {
  if [ -e "$spool/$1" ]; then
    store "$@"
  elif ! printf '%s\n' "$2" >"$spool/$1"; then
    rm -f "$spool/$1"
    return 1
  fi
}

# replace_engines_folders ADOPT: Docker makes a missing mount as root. So if the spool is deleted
# just as a container starts, empty folders take its place, and only a container can hand them over.
replace_engines_folders() {
  [ -n "$1" ] && [ ! -L "$spool" ] && [ ! -w "$spool" ] && [ "$(stat -c %u "$spool")" = 0 ] &&
    strangers=$(find "$spool" ! -type d -o ! -user 0) && [ -z "$strangers" ] && ! holds_mount "$spool" &&
    bounded 8 sh -c "$1" adopt "$(id -u)" /spool && rm -rf "$spool" && mkdir -m 700 "$spool"
} >/dev/null 2>&1

# take_over OWNER_AND_DRIVER: a spool that is there already.
take_over() {
  if [ -L "$spool" ] || [ "$(stat -c %u "$spool")" != "$(id -u)" ]; then
    echo "cannot create the private folder $spool"
    return 1
  fi
  evict_session
  if [ "$(cat "$spool/owner" 2>/dev/null)" != "$1" ] && alive "$spool/watcher"; then
    kill -KILL "$pid"
    rm -f "$spool"/watcher+*
  fi
}

# keeper_open KEEPER_TEXT LEASE_SECONDS OWNER DRIVER REMOVE_ALL RECLAIM ADOPT: prints whether
# it has created the spool, and lists all spools. $was_open says that the run may have been here before.
keeper_open() {
  lease_seconds=$2 owner=$3 driver=$4 created=yes
  if [ -n "${was_open-}" ] && ! disk_answers; then
    echo disk_hangs yes
    return
  fi
  if ! mkdir -m 700 "$spool" 2>/dev/null && ! replace_engines_folders "$7"; then
    take_over "$3 $4" || return
    [ ! -s "$spool/keeper.sh" ] || created=''
  fi
  [ -z "$created" ] || echo created yes
  [ -z "$created" ] || [ -z "${was_open-}" ] || dismiss_keepers "$spool"
  remember "$spool/session" $$
  mkdir -p "$spool/jobs" "$spool/files" || return
  # On a full disk, what an earlier session stored has to do.
  store_first keeper.sh "$1" && store_first owner "$3 $4" && store_first remove_all "$5" && store_first reclaim "$6"
  [ -s "$spool/keeper.sh" ] && mkfifo "$spool/wakeup" || return
  [ -z "$created" ] || [ -z "${was_open-}" ] || detach "$spool/purger" remove_run "$5"
  # What wake_driver writes goes on to the driver.
  push_news 0<>"$spool/wakeup" >&3 2>/dev/null &
  waker=$!
  remember "$spool/wakeup" "$waker"
  trap 'kill "$waker" 2>/dev/null' EXIT
  trap exit HUP PIPE TERM
  own_umask=$(umask)
  list_spools "${spool%/*}"
  renew 0 && keep_watch
}
