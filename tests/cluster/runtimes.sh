# shellcheck shell=bash disable=SC2154
# Part of `cluster`: the container runtimes besides Docker. Both run as the login user.

set_up_podman() {
  on "$1" sh -eu <<END
[ ! -e /srv/podman-loaded ] || exit 0
echo $user:200000:65536 | tee /etc/subuid >/etc/subgid
printf '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n' >/etc/containers/containers.conf
END
  # Where `sweep clean` has asked Podman already, it keeps a namespace without these ids.
  login "$1" podman system migrate
  login "$1" podman load --quiet <"$state/images/sweep-test.tar" >/dev/null
  on "$1" touch /srv/podman-loaded
}

add_podman() {
  command -v podman >/dev/null || die "podman is missing: run scripts/install-packages runtimes"
  on_each_host set_up_podman
}

set_up_apptainer() {
  local host=$1 prefix=$2
  on "$host" sh -eu <<END
printf '#!/bin/sh\nPATH=\$PATH:%s/bin exec %s/bin/apptainer "\$@"\n' '$prefix' '$prefix' >/usr/local/bin/apptainer
chmod 755 /usr/local/bin/apptainer
END
  login "$host" sh -euc '[ -e /mnt/sweep-test.sif ] ||
    apptainer --silent build /mnt/sweep-test.sif docker-daemon:sweep-test:latest >/dev/null'
}

add_apptainer() {
  local prefix=${SWEEP_CACHE:-/var/cache/sweep}/apptainer
  if [[ ! -x $prefix/bin/apptainer ]]; then
    echo "cluster: no Apptainer in $prefix; scripts/test installs it where there is micromamba" >&2
    exit 77
  fi
  on_each_host set_up_apptainer "$prefix"
}
