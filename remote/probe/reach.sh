#!/bin/sh
# Prints each of $addresses that this host cannot reach. Nothing listens on $port yet: a refusal
# proves that packets pass both ways. Without bash there is no telling; ping may need privileges.
command -v bash >/dev/null || exit 0
# Usually all refuse at once, and one bash is enough to see it. Below sshd it would read ~/.bashrc.
# shellcheck disable=SC2016,SC2086
at_once=$(LC_ALL=C timeout 1 bash --norc -c 'for address; do true <>"/dev/tcp/$address/$0"; done' \
  "${port:?}" ${addresses?} 2>&1)
for address in $addresses; do
  case $at_once in *"/$address/$port: Connection refused"*) continue ;; esac
  (
    # shellcheck disable=SC2016
    answer=$(LC_ALL=C timeout 5 bash --norc -c ': <>"/dev/tcp/$0/$1"' "$address" "$port" 2>&1) && exit
    case $answer in *refused*) ;; *) echo "$address" ;; esac
  ) &
done
wait
