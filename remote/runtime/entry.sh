#!/bin/sh
# The steps with which a process begins, in its container or bare. The driver adds the calls. The
# command inherits this environment, so only variables named sweep_* are set.
enter() { cd -- "$1" || exit; }
enter_if_present() { cd -- "$1" 2>/dev/null || true; }

# prepend_to and append_to take NAME TEXT. An empty part of a path would mean the current folder.
prepend_to() { eval "export $1=\"\$2\${$1:+:\$$1}\""; }
append_to() { eval "export $1=\"\${$1:+\$$1:}\$2\""; }

# Docker 29 allows 1024 open files, too few for NCCL's sockets. The hard limit may be a billion,
# which programs that close every descriptor would crawl through.
# shellcheck disable=SC3045
raise_file_limit() {
  [ "$(ulimit -S -n)" -ge 65536 ] || ulimit -S -n 1048576 || ulimit -S -n "$(ulimit -H -n)"
} 2>/dev/null

# listen_for_stop SCRIPT ARGUMENT...: leaves stop_listener.sh behind.
listen_for_stop() { (sh -c "$1" sweep-stop "$2" "$3" $$ >/dev/null 2>&1 &); }

# keep_group_findable LABEL: also if all else in the process group clears its environment.
keep_group_findable() { SWEEP_HOOK=$1 SWEEP_PROCESS=$1 sleep 2147483647 >/dev/null 2>&1 & }

sweep_shell=/bin/bash
[ -x $sweep_shell ] || sweep_shell='sh'
run_command() { exec $sweep_shell -c "$1"; }
# run_and_collect SCRIPT COMMAND PATTERN...: the script ends with collect_inside.sh.
run_and_collect() { sweep_script=$1 && shift && exec $sweep_shell -c "$sweep_script" sweep $sweep_shell "$@"; }
