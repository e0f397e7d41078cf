#!/bin/sh
# shellcheck disable=SC2034,SC2154 # variables shared with probe/probe.sh, which is loaded after this
# The part of a host's probe that asks about GPUs.
docker_wrapper=nvidia-docker

# The name comes last, since it may hold commas.
gpu_fields=index,uuid,driver_version,memory.total,memory.used,display_active,pstate,mig.mode.current
gpu_fields=$gpu_fields,fabric.state,fabric.status,gpu_recovery_action,retired_pages.pending
gpu_fields=$gpu_fields,remapped_rows.pending,remapped_rows.failure,ecc.errors.uncorrected.volatile.total
gpu_fields=$gpu_fields,pcie.link.gen.current,pcie.link.gen.max,pcie.link.width.current,pcie.link.width.max,name

query_gpus() { timeout 60 nvidia-smi "$1" --format=csv,noheader,nounits 2>&1; }

# drop_refused_field ANSWER: a driver refuses the whole query for one field that it does not know.
drop_refused_field() {
  case $1 in *'Field "'*'" is not a valid field'*) refused=${1#*Field \"} ;; *) return 1 ;; esac
  refused=${refused%%\"*} older=''
  case $gpu_fields in *",$refused,"*) ;; *) return 1 ;; esac
  [ "$refused" != gpu_recovery_action ] || older=reset_status.reset_required,
  gpu_fields=${gpu_fields%%",$refused,"*},$older${gpu_fields#*",$refused,"}
}

list_gpus() {
  echo "visible_gpus ${CUDA_VISIBLE_DEVICES-}"
  echo "container_gpus ${NVIDIA_VISIBLE_DEVICES-}"
  has nvidia-smi || return
  until gpus=$(query_gpus "--query-gpu=$gpu_fields") && status=0; do
    status=$?
    drop_refused_field "$gpus" || break
  done
  printf 'gpu_fields %s\ngpu_status %s\n' "$gpu_fields" "$status"
  printf '%s\n' "$gpus" | each gpu
  [ "$status" -ne 0 ] || query_gpus --query-compute-apps=gpu_uuid,pid,used_memory,process_name | each gpu_user
}

# Prints the ways that $engine has to put GPUs into a container.
list_gpu_access() {
  for channel in /dev/nvidia-caps-imex-channels/channel*; do
    [ -c "$channel" ] && [ -w "$channel" ] && echo "imex_channel $channel" && break
  done
  if grep -qs 'nvidia.com/gpu' /etc/cdi/* /var/run/cdi/*; then
    if [ "$engine" = podman ]; then echo "cdi yes"; else docker info -f '{{if .CDISpecDirs}}cdi yes{{end}}'; fi
  fi
  [ "$engine" = docker ] || return
  if has nvidia-container-runtime-hook; then echo "gpu_hook yes"; fi
  if has "$docker_wrapper"; then echo "nvidia_docker yes"; fi
}
