#!/bin/sh
# shellcheck disable=SC2317 # the driver adds the call
# The scripts on either side of kubectl.

# until_input_ends COMMAND...: a watch would outlive a driver that was killed. This shell has a
# process group of its own.
until_input_ends() {
  exec 3<&0
  { read -r _ <&3; kill 0; } >/dev/null 2>&1 &
  exec "$@" </dev/null 3<&-
}

# relay MARKER COMMAND: runs in the pod; see local/relayed_connection.h.
relay() {
  echo "$1started" >&2
  sh -c "$2"
  echo "$1$?" >&2
}
