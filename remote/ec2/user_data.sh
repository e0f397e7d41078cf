# shellcheck shell=sh disable=SC2154 # the driver sets user, public_key, lease, lifetime, lease_file
# The user data of an instance, which cloud-init runs once, as root. It sees to it that the instance
# shuts down, which terminates it, and only then lets the driver in. Any program there can read it.

clock() { read -r now _ </proc/uptime && now=${now%.*}; }

# The driver keeps writing a new word and the lease's seconds to the file. Its first login may have
# to wait for the console's output, and so has twice as long.
watch_lease() {
  trap '' HUP
  clock
  last=$((now + lifetime)) expires=$((now + 2 * lease)) seen=''
  while [ "$now" -lt "$last" ] && [ "$now" -lt "$expires" ]; do
    sleep 1
    clock
    read -r word seconds <"$lease_file" || continue
    case $seconds in '' | 0?* | *[!0-9]*) continue ;; esac
    [ "$word" = "$seen" ] || seen=$word expires=$((now + seconds))
  done
  shutdown -h now && sleep 120
  poweroff -f
}

: >"$lease_file"
watch_lease </dev/null >/dev/null 2>&1 &
# In case that process is killed. Nobody can log in during this timer's last five minutes.
shutdown -h "+$((lifetime / 60 + 7))" </dev/null >/dev/null 2>&1 &

# Neither timer outlasts a reboot. The mark is not seen by instances of an image made from this one.
mkdir -p /var/lib/cloud/instance /var/lib/cloud/scripts/per-boot
: >/var/lib/cloud/instance/sweep
printf '#!/bin/sh\n[ ! -e /var/lib/cloud/instance/sweep ] || shutdown -h now\n' >/var/lib/cloud/scripts/per-boot/sweep
chmod 755 /var/lib/cloud/scripts/per-boot/sweep

home=$(getent passwd "$user" | cut -d: -f6)
if [ -z "$home" ]; then
  echo 'sweep: no such user'
  exit 1
fi
umask 077
mkdir -p "$home/.ssh"
printf '\n%s\n' "$public_key" >>"$home/.ssh/authorized_keys"
chown "$user" "$home/.ssh" "$home/.ssh/authorized_keys" "$lease_file"
! command -v restorecon >/dev/null || restorecon -R "$home/.ssh"

# As cloud-init does, unless the image has turned that off.
echo '-----BEGIN SSH HOST KEY KEYS-----'
cat /etc/ssh/ssh_host_*_key.pub
echo '-----END SSH HOST KEY KEYS-----'
