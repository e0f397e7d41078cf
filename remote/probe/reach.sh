#!/bin/sh
# Prints each of $addresses that this host cannot reach. Nothing listens on $port yet: a refusal
# proves that packets pass both ways.
for address in ${addresses?}; do
  (
    # shellcheck disable=SC2016
    if command -v bash >/dev/null; then
      answer=$(LC_ALL=C timeout 5 bash -c ': <>"/dev/tcp/$0/$1"' "$address" "${port:?}" 2>&1) && exit
      case $answer in *refused*) ;; *) echo "$address" ;; esac
    elif command -v ping >/dev/null; then
      ping -c 1 -W 5 "$address" >/dev/null 2>&1 || echo "$address"
    fi
  ) &
done
wait
