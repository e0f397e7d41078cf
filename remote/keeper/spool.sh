#!/bin/sh
# shellcheck disable=SC2034,SC2154 # variables shared with the other parts
# Part of the keeper: watches the driver's lease, and removes all when the run ends.

large_disk=$((5 << 30)) # bytes that are free

# After a silent link cut the earlier shell is still there, waiting for its next request.
evict_session() {
  if alive "$spool/session" || alive "$spool/wakeup"; then
    if [ "$process_group" = "$session" ]; then pid=-$process_group; fi
    kill -KILL "$pid" 2>/dev/null
  fi
  rm -f "$spool"/session+* "$spool"/wakeup*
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

# Logs stay for a resume, and the spool stays for a driver that has just come back.
discard_unless_needed() {
  alive "$spool/session" || { { [ ! -d "$spool/jobs" ] || rmdir "$spool/jobs"; } && discard "$spool"; }
}

load_reclaim() {
  slurp "$spool/reclaim"
  reclaim=$text
}

load_settings() {
  load_reclaim
  ! alive "$spool/janitor" || reclaim=false # the engine may hang
  slurp "$spool/remove_all"
  remove_all=$text
}

tidy_group() {
  load_settings
  [ -z "$2" ] || end_leftovers "$spool/jobs/$1"
  discard "$spool/files/$1"
}

# Cleaners of /tmp remove what has not been used for some days. Where a process may write, a new
# ctime would look like its doing, so the files there are read and not touched.
refresh_times() {
  find "$spool" -xdev \( -path "$spool/work" -o -path "$spool/files" \) -prune -o -exec touch -ach {} +
  find "$spool/work" "$spool/files" -xdev -type f -exec head -c 1 {} + -o -type l -exec ls -ld {} +
} >/dev/null 2>&1

# Its command line shows other sweeps which driver holds the host.
watch_lease() {
  load_settings
  clock
  # The pre-flight has just seen room on the disk, so a short run needs no program but the sleep.
  seen='' refreshed=$now pulsed=$now check_at=0 free=$large_disk is_locked=''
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
      remember "$spool/purger" $$
      alive "$spool/session" || { remove_strays && discard_unless_needed; }
      return
    fi
    press_stops
    if [ "$now" -ge $((refreshed + 8640000)) ]; then
      refreshed=$now
      refresh_times &
    fi
    # Less often while the lease is long, and the disk too large to fill meanwhile.
    if [ "$left" -gt 500 ] && [ "${free:-0}" -ge "$large_disk" ]; then pulse 4; else pulse 1; fi
    disk_is_full && keeper_stop_all disk_full
    # systemd-tmpfiles leaves a locked folder alone. It may hold the lock itself just now.
    [ -n "$is_locked" ] || { command exec 7<"$spool" && is_locked=yes && { flock -s 7 & }; }
  done
  # Someone removed the spool.
  dismiss_keepers "$spool"
  remove_run "$remove_all"
}

# Writes in place, which needs no free block. A spool that someone has emptied is opened anew.
renew() {
  [ -s "$spool/keeper.sh" ] || { echo "its files in $spool were deleted" && return 1; }
  clock
  printf '%s %s %s \n' "$1" "$lease_seconds" "$now" 1<>"$spool/lease"
}

# keeper_close keep|remove: ends all that the run has here; keeps or removes unfetched logs.
keeper_close() {
  if [ -z "$waker" ] && ! disk_answers; then
    echo "the disk under $spool hangs; the lease ends the run's processes once it wakes" >&2
    return 1
  fi
  [ -d "$spool" ] || return 0
  load_settings
  [ -n "$waker" ] || evict_session # unless this is the session
  stop_everything stopped
  while { alive "$spool/cleaner" || alive "$spool/restorer"; } && ! alive "$spool/janitor"; do sleep 0.05; done
  [ ! -e "$spool/ready" ] || rm -f "$spool/ready"
  outcome=0
  remove_strays || outcome=1
  load_reclaim
  alive "$spool/watcher" && kill -KILL "-$pid"
  # A stopper or a janitor may be asleep, and has yet to see that its work is done.
  if [ "$outcome" -eq 0 ]; then clock && end_bare USR1 "SWEEP_KEEPER=$spool" '' "$now"; fi
  set -- "$1" "$spool"/jobs/*
  [ "$1" = keep ] || [ ! -e "$2" ] || rm -rf "${spool:?}/jobs"
  if [ "$outcome" -ne 0 ]; then
    rm -f "$spool"/session+*
    echo 'a container or process cannot be removed yet, as when the engine hangs; the host goes on trying for a day' >&2
  elif [ ! -e "$2" ]; then
    discard "$spool" || outcome=1
  else
    echo kept
  fi
  return "$outcome"
}
