#!/bin/sh
# shellcheck disable=SC2034 # variables that the other two files read
# The keeper runs a sweep's processes on one host, detached from the connection, and removes them
# when the driver stops renewing its lease. The driver loads these functions into a shell and
# calls those named keeper_*; each of them may be called twice without harm. stop.sh and kept.sh
# are loaded with it. Its cost is the programs it starts, so it prefers the shell's built-ins.
#
#   $spool/jobs/GROUP/NAME/   a process: its scripts, stdout, stderr and marks
#   $spool/files/GROUP/       what a trial's processes may write
#   $spool/kept/SLOT/         a container that is kept between trials
#   $spool/work               the upload
#
# A mark is an empty file named KEY+VALUE+...: it appears at once, and on a full disk too.
# Times are this host's uptime in hundredths of a second.

grace=500
patience=3000
newline='
'
bell='' seen_out='' removal='' next_check=0 # not the login's variables of these names

clock() {
  read -r now _ </proc/uptime
  now=${now%.*}${now#*.}
}

mark() { true >"$1"; }

# marked PATH: sets $value to what follows "PATH+".
marked() {
  for value in "$1"+*; do
    [ -e "$value" ] || return 1
    value=${value#"$1"+}
    return 0
  done
}

# slurp FILE: sets $text.
slurp() {
  text=''
  while IFS= read -r line || [ -n "$line" ]; do text=$text$line$newline; done 2>/dev/null <"$1"
}

# inspect PID: fails unless it runs. $born tells it from a later process with the same id.
inspect() {
  read -r line 2>/dev/null <"/proc/$1/stat" || return 1
  # shellcheck disable=SC2086
  set -- ${line##*) }
  process_group=$3 session=$4 born=${20}
  [ "$1" != Z ]
}

remember() { inspect "$2" && mark "$1+$2+$born"; }

# alive PATH: whether a process remembered there still runs; sets $pid.
alive() {
  for entry in "$1"+*; do
    entry=${entry#"$1"+}
    pid=${entry%+*}
    inspect "$pid" && [ "$born" = "${entry#*+}" ] && return 0
  done
  return 1
}

# detach PATH FUNCTION ARGUMENT...
detach() {
  (
    path=$1
    shift
    setsid sh "$spool/keeper.sh" "$spool" "$@" </dev/null >/dev/null 2>&1 3>&- &
    remember "$path" $!
  )
}

ring() { [ -p "$spool/bell" ] && echo 1<>"$spool/bell"; }

disk_is_full() {
  free=$(stat -f -c '%a*%S' "$spool") || return 1
  # shellcheck disable=SC2004
  free=$(($free))
  [ "$free" -lt 1048576 ]
}

# signal_bare SIGNAL LABEL [GROUP]: signals, once each, the process group and those of all
# processes with the label in their environment. Fails if none is left; zombies do not count.
signal_bare() {
  groups=' '
  if [ -n "$3" ] && kill -0 "-$3" 2>/dev/null &&
    grep -qsE "\) [^Z] [0-9]+ $3 " /proc/[0-9]*/stat; then
    groups=" $3 "
  fi
  # A BusyBox grep that knows -z needs it to look past a NUL.
  : "${past_nul=$(echo | grep -qz '' 2>/dev/null && echo z)}"
  # shellcheck disable=SC2013
  for file in $(grep "-lasF$past_nul" "$2/" /proc/[0-9]*/environ); do
    file=${file#/proc/}
    inspect "${file%/*}" || continue
    case $groups in *" $process_group "*) ;; *) groups="$groups$process_group " ;; esac
  done
  for group in $groups; do kill "-$1" "-$group" 2>/dev/null; done
  [ "$groups" != ' ' ]
}

# end_bare FIRST_SIGNAL LABEL GROUP SINCE: that signal, the grace period, KILL, and a check.
end_bare() {
  signal=$1
  while signal_bare "$signal" "$2" "$3"; do
    clock
    [ "$now" -lt $(($4 + patience)) ] || return 1
    if [ "$now" -lt $(($4 + grace)) ]; then signal=0; else signal=KILL; fi
    sleep 0.05
  done
}

# end_leftovers FOLDER: of the hooks below it.
end_leftovers() {
  clock
  end_bare TERM "SWEEP_HOOK=$1" '' "$now"
}

# A bare process gets pipes, since `echo >/dev/stdout` would empty a file.
launch() {
  if [ -s "$1/remove" ]; then
    setsid sh "$1/run" >>"$1/stdout" 2>>"$1/stderr" 8>&- 9>&- &
  else
    mkfifo "$1/stdout.pipe" "$1/stderr.pipe"
    for stream in stdout stderr; do
      cat "$1/$stream.pipe" >>"$1/$stream" &
      remember "$1/copier" $!
    done
    setsid sh "$1/run" >"$1/stdout.pipe" 2>"$1/stderr.pipe" &
  fi
  child=$!
  remember "$1/child" "$child"
}

# drain FOLDER TIME: what still holds a pipe after that long is not waited for.
drain() {
  clock
  deadline=$((now + $2))
  while alive "$1/copier" && clock && [ "$now" -lt "$deadline" ]; do sleep 0.01; done
}

supervise() {
  status=0 child='' how=exited
  # The trial before may still be being cleared away.
  while alive "$spool/janitor" && ! marked "$1/stop"; do sleep 0.05; done
  if marked "$1/last"; then dismiss_kept stopped && await_kept; fi
  if marked "$1/slot" && run_in_kept "$1"; then return; fi
  [ ! -s "$1/remove" ] || open_stop_pipe "$1"
  if ! marked "$1/stop"; then
    launch "$1"
    wait "$child"
    status=$?
  fi
  conclude "$1" "$1/diagnose"
  # An engine's client that has passed on these has seen its container to the end.
  case $how+$status in *+0 | stopped+143) seen_out=yes ;; esac
  ring
  clear_away "$1" "$child" "$since"
}

# conclude FOLDER [DIAGNOSE]: marks $how and with what $status the process has ended.
conclude() {
  clock
  since=$now
  if marked "$1/stop"; then
    how=${value%+*} since=${value#*+}
  elif disk_is_full; then
    how=disk_full
  elif [ "$status" -ne 0 ] && [ -s "$2" ]; then
    how=$(timeout 20 sh "$2" "$status" "$1/stderr") || how=engine_lost
  fi
  mark "$1/ended+$how+$status+$now"
}

# Takes over from a supervisor that was killed, or lost to a reboot.
recover() {
  clock
  marked "$1/ended" || mark "$1/ended+vanished+0+$now"
  child=''
  alive "$1/child" && child=$pid
  clear_away "$1" "$child" "$now"
}

# clear_away FOLDER GROUP SINCE
clear_away() {
  state=clean
  if marked "$1/kept"; then
    retire "$spool/kept/$value" || state=stuck
  elif [ -s "$1/remove" ]; then
    slurp "$1/remove"
    removal=$text
    until timeout 20 sh -c "$removal" sh "$seen_out"; do
      clock
      [ "$now" -lt $(($3 + patience)) ] || state=stuck
      [ "$state" = clean ] || break
      sleep 0.5
    done
  elif marked "$1/linger" && ! marked "$1/stop"; then
    drain "$1" 50
  else
    # Many programs take a second TERM for an order to abort.
    if marked "$1/terminated"; then first=0; else first=TERM; fi
    end_bare "$first" "SWEEP_PROCESS=$1" "$2" "$3" || state=stuck
    drain "$1" "$grace"
  fi
  mark "$1/gone+$state"
  exec 8>&- 9>&-
  ring
  # An engine that is down may come back with the container.
  while [ "$state" = stuck ] && [ -n "$removal" ] && clock && [ "$now" -lt $(($3 + 360000)) ]; do
    timeout 20 sh -c "$removal" && break
    sleep 2
  done
}

# The supervisor is checked first: it may write its last mark and exit at any moment.
revive() {
  alive "$1/supervisor" || marked "$1/gone" || detach "$1/supervisor" recover "$1"
}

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
  # This reaches beyond the folder, and would open up what is mounted there.
  holds_mount "$spool" || timeout 600 sh -c "$reclaim" >/dev/null 2>&1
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

# keeper_open KEEPER_TEXT LEASE_SECONDS OWNER DRIVER REMOVE_ALL RECLAIM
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
  renew 0 && keep_watch
}

# prepare GROUP/NAME RUN TERMINATE REMOVE DIAGNOSE LINGER FOLLOWS_LAST_TRIAL
# Fails unless the process is now to be started.
prepare() {
  folder=$spool/jobs/$1 files=$spool/files/${1%/*}
  [ ! -d "$folder" ] || return
  # shellcheck disable=SC2174
  mkdir -p -m 777 "$folder" "$files" "$files/trial" "$files/collected" || return
  clock
  mark "$folder/stdout" && mark "$folder/stderr" && mark "$folder/started+$now" || return
  [ -z "$6" ] || mark "$folder/linger+$6"
  [ -z "${7-}" ] || mark "$folder/last+1"
  write_scripts "$folder" "$2" "$3" "$4" "$5" && return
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

# keeper_poll COUNTER GROUP/NAME...: renews the lease and prints marks, then the sizes of logs that
# are not empty. In this order the sizes of a process that is gone are final.
keeper_poll() {
  renew "$1" || return
  shift
  if [ "$now" -ge "$next_check" ]; then
    next_check=$((now + 500))
    keep_watch
    for name; do [ ! -d "$spool/jobs/$name" ] || revive "$spool/jobs/$name"; done
  fi
  press_stops
  logs='' marks=''
  for name; do
    [ -d "$spool/jobs/$name" ] || continue
    for entry in "$spool/jobs/$name"/*+*; do
      marks=$marks$name/${entry##*/}$newline
    done
    [ ! -s "$spool/jobs/$name/stdout" ] || logs="$logs $name/stdout"
    [ ! -s "$spool/jobs/$name/stderr" ] || logs="$logs $name/stderr"
  done
  [ ! -e "$spool/ready" ] || marks=${marks}ready$newline
  clock
  echo "${marks}now+$now" # in one write, since each wakes sshd and the driver
  # shellcheck disable=SC2086
  [ -z "$logs" ] || (cd "$spool/jobs" && exec stat -c '%n+%s' $logs) || true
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
  while alive "$spool/janitor"; do sleep 0.05; done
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
