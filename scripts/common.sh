# shellcheck shell=bash disable=SC2034
# Shared by the scripts beside it. Sourcing it moves to the top of the checkout.
set -euo pipefail

top=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$(readlink -m "${SWEEP_BUILD:-$top/build}")
# Downloads are kept outside the checkout; root's where the test cluster's hosts can see them.
if ((EUID == 0)); then
  cache=${SWEEP_CACHE:-/var/cache/sweep}
else
  cache=${SWEEP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sweep}
fi
cd "$top"

say() { echo "== $*" >&2; }

die() {
  echo "${0##*/}: $*" >&2
  exit 2
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "this needs root, and there is no sudo: $*"
    sudo "$@"
  fi
}

# configure FOLDER CMAKE_FLAG...
# Unity builds parse the large headers once per batch of sources, not once per source.
configure() {
  local generator=(-G Ninja)
  [[ ! -e $1/CMakeCache.txt ]] || generator=()
  cmake -S "$top" -B "$1" "${generator[@]}" --log-level=WARNING \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=36 "${@:2}" >&2
}

# compile FOLDER TARGET...
compile() {
  say "building ${*:2} in $1"
  cmake --build "$1" --parallel "$(nproc)" --target "${@:2}" >&2
}

# run_tests FOLDER CTEST_FLAG...: more at once than there are cores, since most of them wait.
run_tests() {
  ctest --test-dir "$1" --parallel $(($(nproc) + 1)) --output-on-failure --no-tests=error "${@:2}"
}

# python_environment NAME REQUIREMENT...: makes $cache/NAME, unless it has just these already.
# The system's Python is the one that the test cluster's images have.
python_environment() {
  local folder=$cache/$1 wanted
  wanted="$(/usr/bin/python3 --version) ${*:2}"
  [[ ! -e $folder/installed || $(<"$folder/installed") != "$wanted" ]] || return 0
  say "installing ${*:2} in $folder"
  /usr/bin/python3 -m venv --clear "$folder"
  "$folder/bin/pip" install --quiet "${@:2}" >&2
  echo "$wanted" >"$folder/installed"
}

# For the test cluster. Debian has no package of its servers. Without them, its tests are skipped.
install_kubernetes() {
  if [[ -x $cache/kubernetes/bin/kubelet ]] || ! command -v micromamba >/dev/null; then return; fi
  say "installing Kubernetes in $cache/kubernetes"
  micromamba create --quiet --yes --prefix "$cache/kubernetes" --override-channels -c conda-forge \
    kubernetes-{server,node,client}=1.34 etcd
}
