# shellcheck shell=bash disable=SC2154
# Part of `cluster`: container images put together from this machine's own programs, so that no
# registry is needed.

# copy_with_libraries ROOT PATH...
copy_with_libraries() {
  local root=$1
  shift
  {
    printf '%s\n' "$@"
    # ldd fails on what is not dynamically linked.
    find -L "$@" -type f \( -perm -u+x -o -name '*.so*' \) -print0 | { xargs -0 ldd 2>/dev/null || true; } |
      awk '/^\t/ { for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i }'
  } | sort -u | tar --create --dereference --hard-dereference --ignore-failed-read \
    --exclude={test,tests,'config-3*',sitecustomize.py} --files-from=- 2>/dev/null | tar --extract -C "$root"
}

# Imported on one host and copied to the others, so that it has the same id everywhere.
add_image() {
  local root=$state/images/$1 stdlib
  [[ ! -e $root.tar ]] || return 0
  mkdir -p "$root"/{bin,etc,root,tmp,usr/bin}
  chmod 1777 "$root/tmp"
  echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
  echo 'root:x:0:' >"$root/etc/group"
  copy_with_libraries "$root" /bin/busybox
  chroot "$root" /bin/busybox --install -s /bin
  ln -s /bin/busybox "$root/usr/bin/env"
  [[ $1 == sweep-test ]] || copy_with_libraries "$root" /bin/bash
  if [[ $1 == sweep-test-python ]]; then
    /usr/bin/python3 -c 'import numpy' || die "NumPy is missing: run scripts/install-packages demo"
    stdlib=$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
    copy_with_libraries "$root" /usr/bin/python3 "$stdlib" /usr/lib/python3/dist-packages/numpy
    ln -s /usr/bin/python3 "$root/bin/python"
  fi
  tar --create -C "$root" . |
    on h1 docker import --change 'ENV PATH=/usr/local/bin:/usr/bin:/bin' --change 'CMD ["sh"]' - "$1" >/dev/null
  rm -rf "$root"
  on h1 docker save "$1" >"$root.tar"
  on_each_host load_image "$1"
}

load_image() { [[ $1 == h1 ]] || on "$1" docker load --quiet <"$state/images/$2.tar" >/dev/null; }
