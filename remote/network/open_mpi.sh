#!/bin/sh
# What defaults.sh does for the other libraries, for a process that runs mpirun.

# Prints Open MPI's choices of interfaces as NAME=VALUE, the one that prevails first.
open_mpi_choices() {
  sweep_mpirun=$(readlink -f "$(command -v mpirun)")
  {
    env
    cat "$HOME"/.openmpi/mca-params.conf "$HOME"/.prte/mca-params.conf \
      "${OPAL_PREFIX:-${sweep_mpirun%/*/*}}"/etc/*mca-params*.conf /etc/openmpi*/*mca-params*.conf
  } | sed -En 's/[[:space:]]+$//
    s/^[[:space:]]*((OMPI|PRTE)_MCA_)?([a-z_]*_if_(in|ex)clude)[[:space:]]*=[[:space:]]*/\3=/p'
} 2>/dev/null

# The mpi launcher excludes bridges unless the environment has a list. That would replace a file's
# list to exclude, and Open MPI refuses it beside one to include. So the files' lists are exported.
keep_open_mpi_choices() {
  sweep_choices=$(open_mpi_choices)
  for sweep_variable in btl_tcp_if_include btl_tcp_if_exclude oob_tcp_if_include oob_tcp_if_exclude; do
    case $sweep_choices in *"$sweep_variable="*) ;; *) continue ;; esac
    sweep_value=$(echo "$sweep_choices" | sed -n "/^$sweep_variable=/{s///p;q;}")
    [ -z "$sweep_value" ] || export "OMPI_MCA_$sweep_variable=$sweep_value"
  done
}

# It follows keep_open_mpi_choices.
default_open_mpi_interface() {
  case $sweep_choices in *btl_tcp_if_*) ;; *) export OMPI_MCA_btl_tcp_if_include="$1" ;; esac
  case $sweep_choices in
    *oob_tcp_if_* | *prte_if_*) ;;
    *) export OMPI_MCA_oob_tcp_if_include="$1" PRTE_MCA_prte_if_include="$1" ;;
  esac
}
