# shellcheck shell=bash disable=SC2154
# Part of `cluster`: the namespaces of the driver and the hosts, and the network between them.
# One process holds each set of namespaces; $state/NAME.pid has its id and start time.

address_of() { echo "$subnet.$((100 + ${1#h}))"; }

# The id with the start time, since ids are used again. Fails once the process has ended.
identity_of() {
  local fields
  { read -ra fields <"/proc/$1/stat"; } 2>/dev/null && [[ ${fields[2]} != Z ]] && echo "$1 ${fields[21]}"
}

pid_of() {
  local pid started
  { read -r pid started <"$state/$1.pid"; } 2>/dev/null &&
    [[ $(identity_of "$pid") == "$pid $started" ]] && echo "$pid"
}

is_running() { pid_of "$1" >/dev/null; }
has_ended() { ! is_running "$1"; }

wait_until() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || die "gave up waiting for: $*"
    sleep 0.05
  done
}

end_namespace() {
  local pid
  pid=$(pid_of "$1") || return 0
  kill -KILL "$pid"
  wait_until has_ended "$1"
}

on_driver() { nsenter --target "$(pid_of driver)" --net --mount "$@"; }

exec_on_driver() {
  exec nsenter --target "$(pid_of driver)" --net --mount \
    env --chdir="$PWD" --unset=SSH_AUTH_SOCK --unset=DOCKER_HOST --unset=KUBECONFIG \
    HOME="$state/home" PATH="$disks/driver/bin:$PATH" "$@"
}

on() {
  local pid
  pid=$(pid_of "$1") || die "$1 is down"
  nsenter --target "$pid" --net --mount --uts --ipc --pid \
    env --ignore-environment PATH="$system_path" HOME=/run/root "${@:2}"
}

login() {
  on "$1" setpriv --reuid "$uid" --regid "$uid" --init-groups \
    env --chdir="/home/$user" HOME="/home/$user" USER="$user" LOGNAME="$user" "${@:2}"
}

etc_layers() { echo "lowerdir=$disks/etc,upperdir=$disks/$1/etc,workdir=$disks/$1/work"; }

is_sleeping() { [[ $(<"/proc/$1/comm") == sleep ]]; }

start_driver() {
  unshare --net --mount true || die "this machine does not let root make namespaces"
  setsid unshare --net --mount --propagation slave env --chdir=/ sleep infinity </dev/null &>/dev/null &
  local pid=$!
  disown
  wait_until is_sleeping $pid
  identity_of $pid >"$state/driver.pid"
  # A private /run also hides the machine's own Docker engine.
  on_driver sh -eu <<END
mount -t tmpfs -o mode=755 run /run
mkdir -p $disks/etc $disks/driver/etc/ssh $disks/driver/work
mount --bind /etc $disks/etc
ip link set lo up
ip link add switch address $switch_address type bridge
ip address add $subnet.1/24 dev switch
ip link set switch up
END
  provision_driver
  on_driver mount -t overlay -o "$(etc_layers driver)" etc /etc
}

# start_machine NAME: one with the driver's address, and its logs in $state/NAME. It is a process
# namespace, so that ending one process ends all of it.
start_machine() {
  local parent pid
  setsid nsenter --target "$(pid_of driver)" --net --mount \
    unshare --mount --uts --pid --fork --mount-proc tini -- sleep infinity </dev/null &>/dev/null &
  parent=$!
  disown
  pid=$(wait_until pgrep --parent $parent --exact tini)
  identity_of "$pid" >"$state/$1.pid"
  mkdir -p "$state/$1"
  on "$1" hostname driver
  on "$1" mount --bind "$state/$1" /var/log
}

plug_in() { ! is_running "$1" || on_driver ip link set "$1" master switch up; }

boot_host() {
  local host=$1 disk=$disks/$1 parent pid
  ! is_running "$host" || return 0
  setsid nsenter --target "$(pid_of driver)" --net --mount \
    unshare --net --mount --uts --ipc --pid --fork --mount-proc \
    tini -- sleep infinity </dev/null &>/dev/null &
  parent=$!
  disown
  pid=$(wait_until pgrep --parent $parent --exact tini)
  identity_of "$pid" >"$state/$host.pid"
  # A fixed hardware address keeps the neighbours' ARP entries true across a reboot.
  on_driver ip link add "$host" type veth peer name eth0 netns "$pid" \
    address "$(printf '02:00:00:00:01:%02x' "${host#h}")"
  on "$host" sh -eus "$state/$host/log" <<END
hostname $host
ip link set lo up
ip address add $(address_of "$host")/24 dev eth0
ip link set eth0 up
mount --bind "\$1" /var/log
mount -t overlay -o $(etc_layers "$host") etc /etc
mount --bind $disk/bin /usr/local/bin
mount --bind $disk/home /home
mount --bind $disk/mnt /mnt
mount --bind $disk/srv /srv
mount -t tmpfs -o mode=1777 tmp /tmp
mount -t tmpfs -o mode=1777 shm /dev/shm
mount -t tmpfs -o mode=755 run /run
mkdir /run/root /run/sshd
mknod -m 666 /run/fuse c 10 229 # the mode that udev gives it, which Apptainer needs
[ ! -e /dev/fuse ] || mount --bind /run/fuse /dev/fuse
mount --make-rshared /
mkdir -m 777 /run/fake-gpus
mkdir -p $(freezer_of "$host")/services
ln -s $(freezer_of "$host")/services /run/services
host-service start-sshd
host-service start-docker
END
  [[ ! -e $state/$host/has-disk ]] || add_disk "$host"
  plug_in "$host"
  ! is_running controller || start_slurm_node "$host"
  ! is_running control-plane || start_kubernetes_node "$host"
}

# The link goes first: a machine that loses power closes no connection.
kill_host() {
  is_running "$1" || return 0
  on_driver ip link delete "$1"
  wake "$1"
  end_namespace "$1"
}
