#!/bin/sh
# shellcheck disable=SC2034,SC2154 # variables shared with the other parts
# Part of the keeper, in the driver's shell only: tells how processes fare, when the driver asks and
# when one has ended. A report's parts begin with "$marker," and a line that says what they hold:
#
#   log GROUP/NAME STREAM OFFSET COUNT   so many bytes of that log
#   ports                                the sockets
#   state                                marks, the sizes of logs and the time; always the last

most_pushed=65536

# survey GROUP/NAME...: notes their marks, then the sizes of logs that are not empty. In this order
# the sizes of a process that is gone are final.
survey() {
  logs='' sizes=$newline
  for name; do
    [ -d "$spool/jobs/$name" ] || continue
    for entry in "$spool/jobs/$name"/*+*; do
      reply=$reply$name/${entry##*/}$newline
    done
    [ ! -s "$spool/jobs/$name/stdout" ] || logs="$logs $name/stdout"
    [ ! -s "$spool/jobs/$name/stderr" ] || logs="$logs $name/stderr"
  done
  # shellcheck disable=SC2086
  [ -z "$logs" ] || sizes=$newline$(cd "$spool/jobs" && exec stat -c '%n+%s' $logs)$newline
  reply=$reply$sizes
}

# count_unsent FILE OFFSET: sets $count, by the last survey. Fails if there is nothing beyond.
count_unsent() {
  case $sizes in *"$newline$1+"*) count=${sizes#*"$newline$1+"} ;; *) return 1 ;; esac
  count=$((${count%%"$newline"*} - $2))
  [ "$count" -gt 0 ]
}

# send_log FILE OFFSET MOST
send_log() {
  count_unsent "$1" "$2" || return 0
  [ "$count" -le "$3" ] || count=$3
  printf '%s,log %s %s %s %s\n' "$marker" "${1%/*}" "${1##*/}" "$2" "$count"
  if [ "$2" -eq 0 ]; then
    head -c "$count" "$spool/jobs/$1"
  elif [ -n "${dd_counts_bytes=$(dd if=/dev/null iflag=skip_bytes,count_bytes,fullblock && echo yes)}" ]; then
    dd if="$spool/jobs/$1" iflag=skip_bytes,count_bytes,fullblock bs=65536 skip="$2" count="$count"
  else
    tail -c "+$(($2 + 1))" "$spool/jobs/$1" | head -c "$count"
  fi
  # Only a hint for push_news: the driver takes each byte from the place that it belongs to.
  echo $(($2 + count)) >"$spool/jobs/$1.sent"
} 2>/dev/null

send_ports() {
  printf '%s,ports\n' "$marker"
  # Reading these files takes several times as long as ss does.
  [ -z "$lists_ports" ] || ss -Htan || cat /proc/net/tcp /proc/net/tcp6
} 2>/dev/null

# Fails where the spool is gone, since the lack of a process then says nothing.
end_report() {
  ! is_clearing || reply=${reply}clearing$newline
  [ ! -e "$spool/ready" ] || reply=${reply}ready$newline
  clock
  reply="$marker,state$newline${reply}now+$now"
  [ -e "$spool/lease" ]
}

# ends_group GROUP/NAME: all of its group is gone, and it is no hook that others follow.
ends_group() {
  for member in "$spool/jobs/${1%/*}"/*; do marked "$member/gone" || return; done
  ! marked "$spool/jobs/$1/linger"
}

# Sets $gone to the processes that are gone since the last call, and notes the marks of those that
# have only ended.
find_ended() {
  gone=''
  for folder in "$spool"/jobs/*/*; do
    if [ -e "$folder/told" ] || ! marked "$folder/ended"; then continue; fi
    name=${folder#"$spool"/jobs/}
    if marked "$folder/gone"; then
      mark "$folder/told"
      gone="$gone $name"
      continue
    fi
    for entry in "$folder"/*+*; do
      case ${entry##*/} in gone+*) ;; *) reply=$reply$name/${entry##*/}$newline ;; esac
    done
  done
}

# For each line that wake_driver writes, sends all that the driver would ask for next: the end, the
# rest of the logs, and for the next trial the ports. That saves it two round trips or three.
push_news() {
  while read -r _; do
    reply=''
    find_ended
    [ -n "$reply$gone" ] || continue
    # shellcheck disable=SC2086
    survey $gone
    for log in $logs; do
      read -r offset <"$spool/jobs/$log.sent" || offset=0
      if count_unsent "$log" "$offset" && [ "$count" -le "$most_pushed" ]; then
        send_log "$log" "$offset" "$count"
      fi
    done
    for name in $gone; do
      ends_group "$name" || continue
      send_ports
      break
    done
    end_report && printf '%s\n' "$reply$marker.0"
  done
}
