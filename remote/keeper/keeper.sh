#!/bin/sh
# The keeper runs a sweep's processes on one host, detached from the connection, and removes them
# when the driver stops renewing its lease. The driver loads these functions into a shell and
# calls those named keeper_*; each of them may be called twice without harm.
#
#   $spool/jobs/GROUP/NAME/   a process: its scripts, stdout, stderr and marks
#   $spool/files/GROUP/       what a trial's processes may write
#   $spool/work               the upload
#
# A mark is an empty file named KEY+VALUE+...: it appears at once, and on a full disk too.
# Times are this host's uptime in hundredths of a second.

grace=500
patience=3000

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
  [ $(($free)) -lt 1048576 ]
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
    setsid sh "$1/run" >>"$1/stdout" 2>>"$1/stderr" &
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
  if ! marked "$1/stop"; then
    launch "$1"
    wait "$child"
    status=$?
  fi
  clock
  since=$now
  if marked "$1/stop"; then
    how=${value%+*} since=${value#*+}
  elif disk_is_full; then
    how=disk_full
  elif [ "$status" -ne 0 ] && [ -s "$1/diagnose" ]; then
    how=$(timeout 20 sh "$1/diagnose" "$status" "$1/stderr") || how=engine_lost
  fi
  mark "$1/ended+$how+$status+$now"
  ring
  clear_away "$1" "$child" "$since"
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
  if [ -s "$1/remove" ]; then
    removal=$(cat "$1/remove")
    until timeout 20 sh -c "$removal"; do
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
  ring
  # An engine that is down may come back with the container.
  while [ "$state" = stuck ] && [ -n "$removal" ] && clock && [ "$now" -lt $(($3 + 360000)) ]; do
    timeout 20 sh -c "$removal" && break
    sleep 2
  done
}

terminate() {
  if [ -s "$1/terminate" ]; then
    timeout 3 sh "$1/terminate"
  else
    alive "$1/child" && mark "$1/terminated+1" && signal_bare TERM "SWEEP_PROCESS=$1" "$pid"
  fi
}

# The engine's client is killed only as a last resort: a container that it was creating could
# appear after the check that it is gone.
stop_process() {
  clock
  since=$now asked=''
  while [ -d "$1" ] && ! marked "$1/ended" && alive "$1/supervisor"; do
    clock
    if [ "$now" -lt $((since + grace)) ]; then
      [ -n "$asked" ] || { terminate "$1" && asked=yes; }
    elif [ "$now" -ge $((since + patience)) ]; then
      alive "$1/child" && kill -KILL "-$pid"
      sleep 1
      marked "$1/ended" || { mark "$1/ended+stopped+0+$now" && mark "$1/gone+stuck"; }
    elif [ -s "$1/remove" ]; then
      timeout 20 sh "$1/remove"
    else
      alive "$1/child" && signal_bare KILL "SWEEP_PROCESS=$1" "$pid"
    fi
    sleep 0.05
  done
}

# keeper_stop HOW GROUP/NAME...
keeper_stop() {
  how=$1
  shift
  for folder; do
    folder=$spool/jobs/$folder
    [ -d "$folder" ] || continue
    revive "$folder"
    marked "$folder/ended" || alive "$folder/stopper" && continue
    clock
    marked "$folder/stop" || mark "$folder/stop+$how+$now"
    detach "$folder/stopper" stop_process "$folder"
  done
}

# keeper_stop_all HOW [GROUP_TO_SPARE...]
keeper_stop_all() {
  reason=$1
  shift
  for each in "$spool"/jobs/*/*; do
    each=${each#"$spool"/jobs/}
    case " $* " in
      *" ${each%/*} "*) ;;
      *) keeper_stop "$reason" "$each" ;;
    esac
  done
}

# The supervisor is checked first: it may write its last mark and exit at any moment.
revive() {
  alive "$1/supervisor" || marked "$1/gone" || detach "$1/supervisor" recover "$1"
}

stop_everything() {
  keeper_stop_all "$1"
  clock
  began=$now
  end_leftovers "$spool"
  for each in "$spool"/jobs/*/*; do
    while [ -d "$each" ] && ! marked "$each/gone" && clock &&
      [ "$now" -lt $((began + patience + grace)) ]; do
      sleep 0.05
    done
  done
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
  reclaim=$(cat "$spool/reclaim" 2>/dev/null)
  remove_all=$(cat "$spool/remove_all" 2>/dev/null)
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
  clock
  renewed=$now
  while read -r counter seconds _ <"$spool/lease"; do
    clock
    if [ "$counter" != "$seen" ]; then
      seen=$counter renewed=$now
    elif [ "$now" -ge $((renewed + seconds * 100)) ]; then
      evict_session
      rm -f "$spool/ready"
      stop_everything expired
      # Logs stay for a resume, and the spool stays for a driver that has just come back.
      alive "$spool/session" || { rmdir "$spool/jobs" && discard "$spool"; }
      return
    fi
    disk_is_full && keeper_stop_all disk_full
    sleep 1
  done
  # Someone removed the spool.
  sh -c "$remove_all"
  end_bare TERM "SWEEP_PROCESS=$spool" '' "$now"
}

# Writes in place, which needs no free block.
renew() {
  printf '%s %s \n' "$1" "$lease_seconds" 1<>"$spool/lease" || return
  alive "$spool/watcher" ||
    detach "$spool/watcher" watch_lease "$owner" "$driver"
}

# store NAME TEXT
store() { printf '%s\n' "$2" >"$spool/$1.new" && mv "$spool/$1.new" "$spool/$1"; }

# keeper_open KEEPER_TEXT LEASE_SECONDS OWNER DRIVER REMOVE_ALL RECLAIM
keeper_open() {
  lease_seconds=$2 owner=$3 driver=$4
  if mkdir -m 700 "$spool" 2>/dev/null; then
    echo created
  elif [ -L "$spool" ] || [ "$(stat -c %u "$spool")" != "$(id -u)" ]; then
    echo "cannot create the private folder $spool"
    return 1
  fi
  evict_session
  remember "$spool/session" $$
  if [ "$(cat "$spool/owner" 2>/dev/null)" != "$3 $4" ] && alive "$spool/watcher"; then
    kill -KILL "$pid"
    rm -f "$spool"/watcher+*
  fi
  mkdir -p "$spool/jobs" "$spool/files" || return
  # On a full disk, what an earlier session stored has to do.
  store keeper.sh "$1" && store owner "$3 $4" && store remove_all "$5" && store reclaim "$6"
  [ -s "$spool/keeper.sh" ] && mkfifo "$spool/bell" || return
  cat 0<>"$spool/bell" >&3 2>/dev/null &
  bell=$!
  remember "$spool/bell" "$bell"
  trap 'kill "$bell" 2>/dev/null' EXIT
  trap exit HUP PIPE TERM
  renew "$4.$$"
}

# keeper_start GROUP/NAME RUN TERMINATE REMOVE DIAGNOSE LINGER
keeper_start() {
  folder=$spool/jobs/$1 files=$spool/files/${1%/*}
  [ ! -d "$folder" ] || return 0
  mkdir -p "$folder" "$files/trial" "$files/collected" || return
  chmod 777 "$files" "$files/trial" "$files/collected"
  clock
  mark "$folder/stdout" && mark "$folder/stderr" && mark "$folder/started+$now" || return
  [ -z "$6" ] || mark "$folder/linger+$6"
  if printf %s "$2" >"$folder/run" && printf %s "$3" >"$folder/terminate" &&
    printf %s "$4" >"$folder/remove" && printf %s "$5" >"$folder/diagnose"; then
    detach "$folder/supervisor" supervise "$folder"
  else
    mark "$folder/ended+disk_full+0+$now" && mark "$folder/gone+clean"
  fi
}

# keeper_poll COUNTER GROUP/NAME...: renews the lease and prints marks, then sizes. In this order
# the sizes of a process that is gone are final.
keeper_poll() {
  renew "$1" || return
  shift
  logs=''
  for name; do
    [ -d "$spool/jobs/$name" ] || continue
    revive "$spool/jobs/$name"
    for entry in "$spool/jobs/$name"/*+*; do
      echo "${entry#"$spool"/jobs/}"
    done
    logs="$logs $name/stdout $name/stderr"
  done
  [ ! -e "$spool/ready" ] || echo ready
  clock
  echo "now+$now"
  # shellcheck disable=SC2086
  [ -z "$logs" ] || (cd "$spool/jobs" && exec stat -c '%n+%s' $logs) || true
}

# keeper_read FILE OFFSET COUNT
keeper_read() { tail -c "+$(($2 + 1))" "$spool/jobs/$1" | head -c "$3"; } 2>/dev/null

# keeper_forget FILE COUNT: frees the blocks of bytes that the driver has, where the host can.
keeper_forget() { fallocate -p -o 0 -l "$2" "$spool/jobs/$1" || true; }

keeper_ports() { cat /proc/net/tcp /proc/net/tcp6 2>/dev/null || true; }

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
  rm -rf "${spool:?}/jobs/$1"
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
  evict_session
  stop_everything stopped
  while alive "$spool/janitor"; do sleep 0.05; done
  rm -f "$spool/ready"
  outcome=0
  timeout 60 sh -c "$remove_all" || outcome=1
  alive "$spool/watcher" && kill -KILL "-$pid"
  [ "$1" = keep ] || rm -rf "${spool:?}/jobs"
  if [ ! -d "$spool/jobs" ] || rmdir "$spool/jobs" 2>/dev/null; then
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
