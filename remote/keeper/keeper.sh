#!/bin/sh
# shellcheck disable=SC2034,SC2154 # variables shared with the other parts
# The keeper runs a sweep's processes on one host, detached from the connection, and removes them
# when the driver stops renewing its lease. The driver loads these functions into a shell and
# calls those named keeper_*; each of them may be called twice without harm. The scripts beside it
# are loaded with it. Its cost is the programs it starts, so it prefers the shell's built-ins.
#
#   $spool/jobs/GROUP/NAME/   a process: its scripts, stdout, stderr and marks
#   $spool/files/GROUP/       what a trial's processes may write
#   $spool/kept/SLOT/         a container that is kept between trials
#   $spool/work               the upload; see work.sh

grace=500
patience=3000
time_to_collect=60000
newline='
'
bell='' seen_out='' removal='' next_check=0 # not the login's variables of these names

# After a silent link cut the earlier shell is still there, waiting for its next request.
evict_session() {
  if alive "$spool/session" || alive "$spool/bell"; then
    if [ "$process_group" = "$session" ]; then pid=-$process_group; fi
    kill -KILL "$pid" 2>/dev/null
  fi
  rm -f "$spool"/session+* "$spool"/bell*
}

holds_mount() { grep -qF -e " $1/" -e " $1 " /proc/mounts; }

# Containers leave files that their host's user may not remove.
discard() {
  if holds_mount "$1"; then
    echo "something is mounted in $1; unmount it" >&2
    return 1
  fi
  rm -rf "$1" 2>/dev/null && return
  chmod -R u+rwX "$1" 2>/dev/null
  rm -rf "$1" 2>/dev/null && return
  # The spool itself stays private.
  if [ "$1" = "$spool" ]; then
    timeout 600 sh -c "$reclaim" reclaim /spool/files /spool/work /spool/kept
  else
    timeout 600 sh -c "$reclaim" reclaim "/spool${1#"$spool"}"
  fi >/dev/null 2>&1
  rm -rf "$1"
}

load_settings() {
  slurp "$spool/reclaim"
  reclaim=$text
  slurp "$spool/remove_all"
  remove_all=$text
}

tidy_group() {
  load_settings
  [ -z "$2" ] || end_leftovers "$spool/jobs/$1"
  discard "$spool/files/$1"
}

# Its command line shows other sweeps which driver holds the host.
watch_lease() {
  load_settings
  seen=''
  while read -r counter seconds renewed _ <"$spool/lease"; do
    clock
    left=$((${renewed:-$now} + seconds * 100 - now))
    # A line that was read while it was being written is not seen twice.
    if [ "$counter $renewed" != "$seen" ]; then
      seen="$counter $renewed"
    elif [ "$left" -le 0 ]; then
      evict_session
      rm -f "$spool/ready"
      stop_everything expired
      # Logs stay for a resume, and the spool stays for a driver that has just come back.
      alive "$spool/session" || { rmdir "$spool/jobs" && discard "$spool"; }
      return
    fi
    disk_is_full && keeper_stop_all disk_full
    press_stops
    # Less often while the lease is long, and the disk too large to fill meanwhile.
    if [ "$left" -gt 500 ] && [ $((${free:-0} >> 30)) -ge 5 ]; then sleep 4; else sleep 1; fi
  done
  # Someone removed the spool.
  sh -c "$remove_all"
  end_bare TERM "SWEEP_PROCESS=$spool" '' "$now"
}

# Writes in place, which needs no free block.
renew() {
  clock
  printf '%s %s %s \n' "$1" "$lease_seconds" "$now" 1<>"$spool/lease"
}

keep_watch() {
  alive "$spool/watcher" ||
    detach "$spool/watcher" watch_lease "$owner" "$driver"
}

# store NAME TEXT
store() { printf '%s\n' "$2" >"$spool/$1.new" && mv "$spool/$1.new" "$spool/$1"; }

# settle NAME TEXT: as store, for a file that nothing reads before it is there.
settle() {
  if [ -e "$spool/$1" ]; then
    store "$@"
  elif ! printf '%s\n' "$2" >"$spool/$1"; then
    rm -f "$spool/$1"
    return 1
  fi
}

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

# keeper_open KEEPER_TEXT LEASE_SECONDS OWNER DRIVER REMOVE_ALL RECLAIM: replies with the names of
# all spools, of other runs too.
keeper_open() {
  lease_seconds=$2 owner=$3 driver=$4
  if mkdir -m 700 "$spool" 2>/dev/null; then
    echo created
  else
    take_over "$3 $4" || return
  fi
  remember "$spool/session" $$
  mkdir -p "$spool/jobs" "$spool/files" || return
  # On a full disk, what an earlier session stored has to do.
  settle keeper.sh "$1" && settle owner "$3 $4" && settle remove_all "$5" && settle reclaim "$6"
  [ -s "$spool/keeper.sh" ] && mkfifo "$spool/bell" || return
  cat 0<>"$spool/bell" >&3 2>/dev/null &
  bell=$!
  remember "$spool/bell" "$bell"
  trap 'kill "$bell" 2>/dev/null' EXIT
  trap exit HUP PIPE TERM
  own_umask=$(umask)
  for other in "${spool%/*}"/sweep-*; do
    case ${other##*/} in *[!A-Za-z0-9_.-]*) ;; *) reply=$reply${other##*/}$newline ;; esac
  done
  renew 0 && keep_watch
}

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

# keeper_poll COUNTER GROUP/NAME...: renews the lease and replies with marks, then the sizes of logs
# that are not empty. In this order the sizes of a process that is gone are final.
keeper_poll() {
  renew "$1" || return
  shift
  if [ "$now" -ge "$next_check" ]; then
    next_check=$((now + 500))
    keep_watch
    for name; do [ ! -d "$spool/jobs/$name" ] || revive "$spool/jobs/$name"; done
  fi
  press_stops
  logs=''
  for name; do
    [ -d "$spool/jobs/$name" ] || continue
    for entry in "$spool/jobs/$name"/*+*; do
      reply=$reply$name/${entry##*/}$newline
    done
    [ ! -s "$spool/jobs/$name/stdout" ] || logs="$logs $name/stdout"
    [ ! -s "$spool/jobs/$name/stderr" ] || logs="$logs $name/stderr"
  done
  [ ! -e "$spool/ready" ] || reply=${reply}ready$newline
  # shellcheck disable=SC2086
  [ -z "$logs" ] || reply=$reply$(cd "$spool/jobs" && exec stat -c '%n+%s' $logs)$newline
  clock
  reply=${reply}now+$now
}

# keeper_read FILE OFFSET COUNT
keeper_read() {
  if [ "$2" -eq 0 ]; then
    head -c "$3" "$spool/jobs/$1"
  elif [ -n "${dd_counts_bytes=$(dd if=/dev/null iflag=skip_bytes,count_bytes && echo yes)}" ]; then
    dd if="$spool/jobs/$1" iflag=skip_bytes,count_bytes bs=65536 skip="$2" count="$3"
  else
    tail -c "+$(($2 + 1))" "$spool/jobs/$1" | head -c "$3"
  fi
} 2>/dev/null

# keeper_forget FILE COUNT: frees the blocks of bytes that the driver has, where the host can.
keeper_forget() { fallocate -p -o 0 -l "$2" "$spool/jobs/$1" || true; }

# Reading these files takes several times as long as ss does.
keeper_ports() { ss -Htan || cat /proc/net/tcp /proc/net/tcp6 || true; } 2>/dev/null

# keeper_deliver GROUP TEXT
keeper_deliver() {
  [ -d "$spool/files/$1/trial" ] || return 0
  store letter "$2" && chmod 644 "$spool/letter" && mv "$spool/letter" "$spool/files/$1/trial/inbox"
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
    alive "$spool/janitor" || rm -f "$spool"/janitor+*
    detach "$spool/janitor" tidy_group "$1" "$lingering"
  fi
}

# keeper_close keep|remove: ends all that the run has here; keeps or removes unfetched logs.
keeper_close() {
  [ -d "$spool" ] || return 0
  load_settings
  [ -n "$bell" ] || evict_session # unless this is the session
  stop_everything stopped
  while alive "$spool/janitor" || alive "$spool/restorer"; do sleep 0.05; done
  [ ! -e "$spool/ready" ] || rm -f "$spool/ready"
  outcome=0
  case $remove_all in true*) ;; *) timeout 60 sh -c "$remove_all" || outcome=1 ;; esac
  alive "$spool/watcher" && kill -KILL "-$pid"
  set -- "$1" "$spool"/jobs/*
  [ "$1" = keep ] || [ ! -e "$2" ] || rm -rf "${spool:?}/jobs"
  if [ ! -e "$2" ]; then
    discard "$spool" || outcome=1
  else
    echo kept
  fi
  return "$outcome"
}

if [ $# -gt 0 ]; then
  spool=$1
  shift
  "$@"
fi
