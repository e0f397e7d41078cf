#!/bin/sh
# Prints those of its arguments that are mirrors, each with its last user.
for mirror; do
  if [ -L "$mirror" ] || [ ! -d "$mirror" ]; then continue; fi
  case ${mirror##*/} in *[!0-9a-f]*) continue ;; esac
  owner='' driver=''
  read -r owner driver 2>/dev/null <"$mirror/user"
  printf '%s\t%s\t%s\n' "$mirror" "$owner" "$driver"
done
