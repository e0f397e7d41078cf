#!/bin/sh
# Prints the spools and containers that runs of $owner have on this host.
for spool in "${TMPDIR:-/tmp}"/sweep-*; do
  if [ -L "$spool" ] || [ ! -f "$spool/keeper.sh" ]; then continue; fi
  [ "$(stat -c %u "$spool")" = "$(id -u)" ] || continue
  read -r line <"$spool/owner" || continue
  [ "${line% *}" = "${owner:?}" ] || continue
  logs=none
  for job in "$spool"/jobs/*; do
    [ ! -d "$job" ] || logs=unfetched
  done
  printf 'spool\t%s\t%s\t%s\n' "$spool" "${line##* }" "$logs"
done
for engine in docker podman; do
  command -v "$engine" >/dev/null || continue
  names=$(timeout 60 "$engine" ps -a --filter "label=sweep.owner=$owner" --format '{{.Names}}')
  for name in $names; do
    run=$("$engine" container inspect -f '{{index .Config.Labels "sweep.run"}}' "$name") &&
      printf 'container\t%s\t%s\t%s\n' "$engine" "$run" "$name"
  done
done
exit 0
