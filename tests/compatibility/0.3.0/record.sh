# shellcheck shell=bash disable=SC2154
# Part of ../make: the runs of this version.
exits 1 "${sweep[@]}" experiments/evidence.yaml -o runs/evidence
