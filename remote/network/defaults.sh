#!/bin/sh
# Gives the communication libraries their defaults, just before a command and in its container. Each
# function leaves alone what the environment or the library's own files have set. The driver adds
# the calls. The command inherits this environment, so other variables are named sweep_*.

is_exported() { eval "[ -n \"\${$1+set}\" ]"; }

# Succeeds if NCCL has a value for any of these variables.
nccl_has() {
  sweep_file=${NCCL_CONF_FILE:-$HOME/.nccl.conf}
  for sweep_variable; do
    is_exported "$sweep_variable" && return
    # This runs before every command, and few hosts have either file.
    [ -e "$sweep_file" ] || [ -e /etc/nccl.conf ] || continue
    grep -q "^$sweep_variable=" "$sweep_file" /etc/nccl.conf && return
  done
  return 1
} 2>/dev/null

# INIT is the one subsystem in which NCCL names its network, and it logs nothing for a collective.
# A subsystem that the user has chosen might, so then the level is not raised.
default_nccl_logging() {
  nccl_has NCCL_DEBUG NCCL_DEBUG_SUBSYS NCCL_DEBUG_FILE || export NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT
}

default_nccl_interface() {
  nccl_has NCCL_SOCKET_IFNAME NCCL_SOCKET_FAMILY NCCL_COMM_ID || export NCCL_SOCKET_IFNAME="$1"
}

default_gloo_interface() { is_exported GLOO_SOCKET_IFNAME || export GLOO_SOCKET_IFNAME="$1"; }
