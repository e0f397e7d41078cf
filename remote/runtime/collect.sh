#!/bin/sh
# Runs a command, then copies the files it wrote to where the driver fetches them.
# Arguments: SHELL COMMAND DESTINATION PATTERN...
shell=$1 command=$2 into=$3
shift 3
# The copies appear all at once, so one that is cut short is never fetched.
staged=$SWEEP_TRIAL_DIR/../${into##*/}
mkdir -p "$staged" && true >"$staged.started"
# Outside a container the signal has gone to the whole process group already.
trap '[ -n "${SWEEP_PROCESS-}" ] || kill "$child"' TERM
"$shell" -c "$command" &
child=$!
until
  wait "$child"
  status=$?
  ! kill -0 "$child" 2>/dev/null
do :; done
trap '' TERM
IFS=
for pattern; do
  for base in "$PWD" "$SWEEP_TRIAL_DIR"; do
    cd "$base" || continue
    for file in $pattern; do
      # An older file is what an earlier trial left in the working directory.
      # shellcheck disable=SC3013
      if [ ! -e "$file" ] || { [ -f "$file" ] && [ "$staged.started" -nt "$file" ]; }; then continue; fi
      file=${file%/}
      name=${file#"$SWEEP_TRIAL_DIR"/}
      name=$staged/${name##*../}
      mkdir -p "${name%/*}" && cp -RL -- "$file" "${name%/*}/"
    done
    cd "$OLDPWD" || break
  done
done
rm -f "$staged.started"
chmod -R a+rwX "$staged" && mv "$staged" "$into"
exit "$status"
