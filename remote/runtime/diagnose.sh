#!/bin/sh
# Tells a container that failed from one that lost its engine. Failing means the latter.
# Arguments: EXIT_STATUS STDERR_FILE
: "${engine:?}" "${container:?}"
if [ "$1" -eq 125 ] && tail -n 3 "$2" | grep -qE 'error waiting for container: .*EOF|error during connect|Cannot connect to the Docker'; then
  exit 1
fi
oom_killed=$("$engine" container inspect -f '{{.State.OOMKilled}}' "$container") ||
  "$engine" version >/dev/null || exit
# A socket-activated engine answers as soon as it is back, so look for a newer pid file.
# shellcheck disable=SC3013
if [ "$engine" = docker ] && [ /run/docker.pid -nt "$0" ]; then exit 1; fi
if [ "$oom_killed" = true ]; then echo oom_killed; else echo exited; fi
