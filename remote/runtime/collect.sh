#!/bin/sh
# Runs a command, then copies the files it wrote to where the driver fetches them.
# Arguments: SHELL COMMAND DESTINATION PATTERN...
shell=$1 command=$2 into=$3
shift 3
mkdir -p "$into" && true >"$into.started"
trap 'kill "$child"' TERM
"$shell" -c "$command" &
child=$!
until
  wait "$child"
  status=$?
  ! kill -0 "$child" 2>/dev/null
do :; done
IFS=
for pattern; do
  for base in "$PWD" "$SWEEP_TRIAL_DIR"; do
    cd "$base" || continue
    for file in $pattern; do
      # An older file is what an earlier trial left in the working directory.
      # shellcheck disable=SC3013
      if [ ! -e "$file" ] || { [ -f "$file" ] && [ "$into.started" -nt "$file" ]; }; then continue; fi
      file=${file%/}
      name=${file#"$SWEEP_TRIAL_DIR"/}
      name=$into/${name##*../}
      mkdir -p "${name%/*}" && cp -RL -- "$file" "${name%/*}/"
    done
    cd "$OLDPWD" || break
  done
done
rm -f "$into.started"
chmod -R a+rwX "$into"
exit "$status"
