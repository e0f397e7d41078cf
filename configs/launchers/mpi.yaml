description: one Open MPI mpirun of the command, a rank per GPU, with no sshd in the image
env:
  OMPI_ALLOW_RUN_AS_ROOT: "1"
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1"
  # Only mpirun can reach the other nodes. OMPI_ names serve Open MPI 4, PRTE_ names Open MPI 5.
  OMPI_MCA_plm_rsh_no_tree_spawn: "1"
  PRTE_MCA_plm_ssh_no_tree_spawn: "1"
  # The nodes' names below are in no DNS.
  OMPI_MCA_if_base_do_not_resolve: "1"
  PRTE_MCA_prte_do_not_resolve: "1"
  # In a container one rank may not read another's memory, and each attempt prints "Read -1".
  OMPI_MCA_btl_vader_single_copy_mechanism: none
roles:
  # Waits for the command line of Open MPI's daemon, which then starts this node's ranks.
  node:
    kind: service
    command: |
      until [ -s "$SWEEP_TRIAL_DIR/inbox" ]; do sleep 0.1; done
      SWEEP_WORKDIR=$PWD sh "$SWEEP_TRIAL_DIR/inbox" || exit
      while :; do sleep 3600; done
  # In place of ssh, its launch agent prints a line that sweep carries to that node's inbox.
  mpirun:
    replicas: 1
    gpus: 0
    relay: true
    command: |
      echo 'node=${1#sweep-node-}; shift; printf "sweep-relay %s %s\n" "$node" "$*" >&2' > "$SWEEP_TRIAL_DIR/agent"
      export OMPI_MCA_plm_rsh_agent="sh $SWEEP_TRIAL_DIR/agent" PRTE_MCA_plm_ssh_agent="sh $SWEEP_TRIAL_DIR/agent"
      bridges=docker0,virbr0,cni0,podman0
      [ -n "$OMPI_MCA_btl_tcp_if_include" ] || export OMPI_MCA_btl_tcp_if_exclude="${OMPI_MCA_btl_tcp_if_exclude:-lo,$bridges}"
      [ -n "$OMPI_MCA_oob_tcp_if_include" ] || export OMPI_MCA_oob_tcp_if_exclude="${OMPI_MCA_oob_tcp_if_exclude:-$bridges}"
      node=0 hosts=
      while [ $node -lt {{num_nodes}} ]; do hosts=$hosts,sweep-node-$node:{{gpus_per_node}}; node=$((node + 1)); done
      exec mpirun -np {{total_gpus}} -H "${hosts#,}" --bind-to none sh -c 'cd "$SWEEP_WORKDIR" && eval "$0"' {{command|quoted}}
