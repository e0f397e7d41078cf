# shellcheck shell=bash
# Shared by the tests beside it.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../scripts/common.sh"

version=$(sed -nE 's/^project\(sweep VERSION ([0-9.]+).*/\1/p' CMakeLists.txt)
work=$(mktemp -d "${TMPDIR:-/var/tmp}/test-sweep-XXXXXX")
remove_work() { rm -rf --one-file-system "$work"; }
trap remove_work EXIT

# expect WANTED COMMAND...: the command succeeds and prints just that.
expect() {
  local printed
  printed=$("${@:2}") || die "failed: ${*:2}"
  [[ $printed == "$1" ]] || die "${*:2} printed"$'\n'"$printed"$'\n'"instead of"$'\n'"$1"
}

# check_program COMMAND...: the way to start an installed sweep.
check_program() {
  expect "sweep $version" "$@" --version
  # shellcheck disable=SC2016 # for the trial's shell
  expect $'\t# GPUs = 1\t# GPUs = 2\nBatch size = 32\t32.5\t64.5\nBatch size = 64\t64.5\t128.5' \
    "$@" --local 2 --cpu --share --quiet -g 1 -n 1 2 -b 32 64 --launcher each \
    -c 'echo "total images/sec: $(({{batch_size}} * {{num_nodes}})).5"'
}
