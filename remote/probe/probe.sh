#!/bin/sh
# Prints what a host has as "KEY VALUE" lines, and changes nothing. $runtime is auto, none or the name
# of a program. It is loaded after gpu/probe.sh and list_spools.sh.
: "${runtime:?}"
has() {
  if [ "$1" = pyxis ]; then
    [ "${in_job-}" ] && srun --help 2>/dev/null | grep -q -e --container-image
  else
    command -v "$1" >/dev/null 2>&1
  fi
}
each() { sed "s/^/$1 /"; }
# find_line FILE START: sets $line to what follows START. Reads a file's first 100 lines.
find_line() {
  left=100
  while [ $((left -= 1)) -ge 0 ] && read -r line; do
    case $line in "$2"*) line=${line#"$2"} && return ;; esac
  done 2>/dev/null <"$1"
  return 1
}

for tool in setsid timeout stat tail head grep mkfifo sed; do
  has "$tool" || echo "missing_tool $tool"
done
temp=${SWEEP_POD_FOLDER:-${TMPDIR:-/tmp}}
temp=${temp%/}
echo "temp $temp"
[ -w "$temp" ] && stat -f -c 'temp_free %a %S' "$temp"
# Built-ins where they will do, since starting programs is most of what a probe costs.
kernel=/proc/sys/kernel
if { read -r name <$kernel/ostype && read -r release <$kernel/osrelease && read -r machine <$kernel/arch; } 2>/dev/null; then
  echo "kernel $name $release $machine"
else
  echo "kernel $(uname -srm)"
fi
if { read -r boot <$kernel/random/boot_id && read -r name <$kernel/hostname; } 2>/dev/null; then
  printf 'boot_id %s\nidentity %s %s\n' "$boot" "$boot" "$name"
  # Copies of a running virtual machine differ only in their network cards.
  for port in /sys/class/net/*/device; do
    { read -r card <"${port%device}address"; } 2>/dev/null && echo "identity $card"
  done
fi
find_line /etc/os-release PRETTY_NAME=\" && printf 'os %s\n' "${line%\"}"
find_line /proc/cpuinfo 'model name' && printf 'cpu_model %s\n' "${line#*:}"
find_line /proc/meminfo MemTotal: && echo "memory_kb ${line%kB}"
read -r online 2>/dev/null </sys/devices/system/cpu/online || online=1-$(($(grep -cs '^cpu[0-9]' /proc/stat) + 0))
cpus=0 IFS=, # as in 0-63,128-191
for range in $online; do cpus=$((cpus + ${range#*-} - ${range%-*} + 1)); done
unset IFS
[ "$cpus" -lt 1 ] || echo "cpus $cpus"
[ ! -d /dev/infiniband ] || echo "infiniband yes"
# Of the fastest port. One that is down has no speed, and a virtual one no device.
fastest=0
for port in /sys/class/net/*/device; do
  { read -r speed <"${port%device}speed" && [ "$speed" -gt "$fastest" ]; } 2>/dev/null && fastest=$speed
done
[ "$fastest" -eq 0 ] || echo "link_speed $fastest Mb/s"
for port in /sys/class/infiniband/*/ports/*; do
  { read -r _ state <"$port/state" && read -r rate _ <"$port/rate"; } 2>/dev/null || continue
  [ "${state#ACTIVE}" = "$state" ] || echo "infiniband_rate $rate"
done

[ -z "${wants_gpus-}" ] || list_gpus
list_spools "$temp"
# Other users' spools cannot be read, but the command lines of their keepers can.
# shellcheck disable=SC2013
for file in $(grep -las 'watch_leas[e]' /proc/[0-9]*/cmdline); do
  tr '\0' '\t' <"$file" | each keeper
  echo
done

if [ "$runtime" = auto ]; then
  for runtime in docker podman apptainer pyxis docker; do
    has "$runtime" && break
  done
fi
case $runtime in
  none) exit 0 ;;
  "${docker_wrapper:?}") engine=docker ;;
  *) engine=$runtime ;;
esac
if ! has "$runtime"; then
  echo "missing_runtime $runtime"
  exit 0
fi
if [ "$engine" = docker ] && grep -qsI podman "$(command -v docker)" && has podman; then engine=podman; fi
echo "engine $engine"
# Where the host is itself a container or sandbox, not even root may have these capabilities.
find_line "/proc/$$/status" CapBnd: || line=ffffffff
capabilities=$((0x${line##*[!0-9a-f]}))
[ $((capabilities >> 24 & 1)) -eq 1 ] || echo "security fixed_limits" # SYS_RESOURCE
[ $((capabilities >> 23 & 1)) -eq 0 ] || echo "capability SYS_NICE"
enforces=''
read -r enforces 2>/dev/null </sys/fs/selinux/enforce
[ "$enforces" != 1 ] || echo "security selinux"
# ask_engine COMMAND...: sets $answer. A client that hangs may not heed TERM.
ask_engine() {
  answer=$(exec timeout -s KILL 30 "$@" 2>&1) && return
  case $? in
    124 | 137) echo 'engine_error hangs' ;;
    *) printf '%s\n' "${answer:-no answer}" | each engine_error ;;
  esac
  exit 0
} 2>/dev/null
case $engine in
  docker) ask_engine docker version -f '{{.Server.Version}}' ;;
  podman) ask_engine podman info -f '{{.Version.Version}}' ;;
  pyxis) ask_engine enroot version ;;
  *) ask_engine apptainer version ;;
esac
printf '%s\n' "$answer" | each engine_version
case $engine in
  docker)
    # shellcheck disable=SC2016
    ask_engine docker info -f '{{range $name, $_ := .Runtimes}}runtime {{$name}}
{{end}}{{range .SecurityOptions}}security {{.}}
{{end}}'
    printf '%s\n' "$answer"
    ;;
  podman) [ "$(id -u)" -eq 0 ] || echo "security name=rootless" ;;
  *) exit 0 ;;
esac
list_gpu_access
exit 0
