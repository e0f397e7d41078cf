# shellcheck shell=bash disable=SC2154
# Part of `cluster`: Slurm. The controller runs on a machine of its own, which has the driver's
# address; each host is a node. As with SSH, the driver's commands act as the login user.

readonly freezer=/sys/fs/cgroup/freezer

write_slurm_settings() {
  local folder=$1/slurm tracking=linuxproc
  # As at most sites, nothing outlives its step. Slurm's cgroup v2 plugin would need systemd.
  [[ ! -e $freezer/tasks ]] || tracking=cgroup
  mkdir -p "$folder"
  cat >"$folder/slurm.conf" <<END
ClusterName=test
SlurmctldHost=driver
SlurmUser=root
AuthInfo=socket=/run/munge/socket
StateSaveLocation=/run/slurm-state
SlurmdSpoolDir=/run/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
SlurmctldLogFile=/var/log/slurmctld.log
SlurmdLogFile=/var/log/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/$tracking
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
KillWait=10
GresTypes=gpu
NodeName=$(hosts | paste -sd,) CPUs=4 RealMemory=4000 Gres=gpu:4
PartitionName=main Nodes=ALL Default=YES
PartitionName=short Nodes=ALL MaxTime=15
PartitionName=small Nodes=ALL MaxNodes=2 MaxMemPerNode=1000
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
END
  printf 'CgroupPlugin=cgroup/v1\nCgroupMountpoint=/run/cgroup\n' >"$folder/cgroup.conf"
  [[ $tracking == cgroup ]] || echo CgroupPlugin=autodetect >"$folder/cgroup.conf"
  echo 'Name=gpu File=/run/gpu[0-3]' >"$folder/gres.conf"
  install -m 600 "$state/munge.key" "$folder/munge.key"
}

# Through the mounted /etc, since an overlay's layers must not change beneath it.
install_slurm_settings() { tar --create -C "$state/settings" slurm | "$@" tar --extract -C /etc; }

start_slurm_node() {
  on "$1" host-service start-slurm "$freezer/$cgroup/$1"
}

set_up_slurm_node() {
  install_slurm_settings on "$1"
  start_slurm_node "$1"
}

write_slurm_commands() {
  local bin program
  bin=$(disk_of driver)/bin
  mkdir -p "$bin"
  for program in sacct salloc sbatch scancel scontrol sinfo squeue srun; do
    cat >"$bin/$program" <<END
#!/bin/sh
export HOME=/home/$user USER=$user LOGNAME=$user PATH=$system_path
exec setpriv --reuid $uid --regid $uid --init-groups /usr/bin/$program "\$@"
END
    chmod 755 "$bin/$program"
  done
}

start_controller() {
  start_machine controller
  on controller sh -eu <<END
bash -s start-munge <$disks/driver/host-service
slurmctld
END
}

slurm_is_idle() {
  [[ $(on controller sinfo --noheader --partition main --format %T 2>/dev/null) == idle ]]
}

add_slurm() {
  local program
  ! is_running controller || return 0
  for program in munged sbatch slurmctld slurmd; do
    command -v $program >/dev/null || die "$program is missing: run scripts/install-packages cluster"
  done
  head -c 128 /dev/urandom >"$state/munge.key"
  write_slurm_settings "$state/settings"
  install_slurm_settings on_driver
  cp "$here/host-service" "$(disk_of driver)"
  write_slurm_commands
  start_controller
  on_each_host set_up_slurm_node
  wait_until slurm_is_idle
}

slurm_jobs() { on controller squeue --noheader --format 'Slurm job %i (%j) is %T' "$@"; }
has_no_job_ending() { [[ -z $(slurm_jobs --states COMPLETING) ]]; }
nodes_out_of_service() { on controller sinfo --noheader --Node --partition main --states DOWN,DRAIN --format %N "$@"; }

# Puts drained and failed nodes back, and lists the jobs that are still there.
list_slurm_leftovers() {
  local node
  is_running controller || return 0
  for node in $(nodes_out_of_service); do
    # One that has just rebooted may come back by itself meanwhile, and Slurm then refuses this.
    on controller scontrol update NodeName="$node" State=RESUME || [[ -z $(nodes_out_of_service --nodes "$node") ]]
  done
  wait_until has_no_job_ending
  slurm_jobs
}

scrub_slurm() {
  is_running controller || return 0
  on controller scancel --user "$user"
  wait_until slurm_is_idle
}
