# shellcheck shell=bash disable=SC2154
# Part of `cluster`: the files that make the driver and each host what they are. What is written to
# a disk's etc/ lies over the machine's /etc, in that namespace only.

disk_of() { echo "/proc/$(pid_of driver)/root$disks/$1"; }

write_name_service() {
  local etc=$1 host
  {
    echo "127.0.0.1 localhost"
    echo "$subnet.1 driver"
    for host in $(hosts); do echo "$(address_of "$host") $host"; done
  } >"$etc/hosts"
  printf '%s: files\n' passwd group shadow hosts services protocols >"$etc/nsswitch.conf"
  : >"$etc/resolv.conf"
}

passwd_with_user() {
  grep -v "^$user:" /etc/passwd
  echo "$user:*:$uid:$uid::/home/$user:/bin/bash"
}

group_with_user() {
  grep -Ev "^($user|docker):" /etc/group
  echo "$user:x:$uid:"
  echo "docker:x:$((uid + 1)):$user"
}

provision_driver() {
  local etc ssh=$state/home/.ssh
  etc=$(disk_of driver)/etc
  write_name_service "$etc"
  # SSH clients take the home folder from here, not from $HOME.
  awk -F: -v OFS=: -v home="$state/home" '$3 == 0 { $6 = home } 1' <(passwd_with_user) >"$etc/passwd"
  group_with_user >"$etc/group"
  : >"$etc/ssh/ssh_config"
  mkdir -p "$ssh"
  ssh-keygen -q -t ed25519 -N '' -C driver -f "$ssh/id_ed25519"
  printf 'Host *\n  User %s\n' "$user" >"$ssh/config"
  chmod -R go= "$ssh"
}

provision_login() {
  local host=$1 disk=$2 home=$2/home/$user
  passwd_with_user >"$disk/etc/passwd"
  group_with_user >"$disk/etc/group"
  mkdir -p "$home/.ssh"
  cp "$state/home/.ssh/id_ed25519.pub" "$home/.ssh/authorized_keys"
  chown -R "$uid:$uid" "$home" "$disk/mnt"

  ssh-keygen -q -t ed25519 -N '' -C "$host" -f "$disk/etc/ssh/host_key"
  echo "$host,$(address_of "$host") $(<"$disk/etc/ssh/host_key.pub")" >>"$state/home/.ssh/known_hosts"
  cat >"$disk/etc/ssh/sshd_config" <<END
HostKey /etc/ssh/host_key
AllowUsers $user
AuthenticationMethods publickey
Subsystem sftp internal-sftp
END
}

# Of each four hosts, two offer GPUs through --gpus, one through the runtime "nvidia", and one has
# nvidia-docker as well.
provision_engine() {
  local host=$1 disk=$2 runtimes='"nvidia": {"path": "runc"}'
  cp "$here/host-service" "$here/stand-ins/nvidia-smi" "$disk/bin"
  case $((${host#h} % 4)) in
    1 | 2)
      runtimes=
      cp /bin/true "$disk/bin/nvidia-container-runtime-hook"
      ;;
    0) cp "$here/stand-ins/nvidia-docker" "$disk/bin" ;;
  esac
  chmod 755 "$disk"/bin/*
  cat >"$disk/etc/docker/daemon.json" <<END
{
  "data-root": "/srv/docker", "storage-driver": "overlay2",
  "bridge": "none", "iptables": false, "ip-forward": false, "ip-masq": false,
  "cgroup-parent": "/$cgroup/$host", "exec-opts": ["native.cgroupdriver=cgroupfs"],
  "runtimes": {$runtimes}
}
END
}

provision_host() {
  local host=$1 disk
  disk=$(disk_of "$host")
  mkdir -p "$state/$host/log" "$disk"/{bin,etc/docker,etc/ssh,home,mnt,srv,work}
  echo "$host" >"$disk/etc/hostname"
  write_name_service "$disk/etc"
  provision_login "$host" "$disk"
  provision_engine "$host" "$disk"
}
