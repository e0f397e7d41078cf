#!/bin/sh
# shellcheck disable=SC2317 # the driver adds the call

# call_aws WORD...: standard error is a socket, which ends when the driver gives up or dies. The
# call ends with it, so that it cannot create something after `sweep clean` has looked. This shell
# has a process group of its own.
call_aws() {
  { read -r _ <&2; kill -KILL 0; } >/dev/null &
  AWS_PAGER='' AWS_CLI_AUTO_PROMPT=off AWS_CLI_ERROR_FORMAT=legacy AWS_CLI_OUTPUT_ENCODING=UTF-8 \
    PYTHONIOENCODING=utf-8 PYTHONUTF8=1 aws "$@"
  status=$?
  { kill -KILL $!; wait; } 2>/dev/null
  exit "$status"
}
