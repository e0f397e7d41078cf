# shellcheck shell=bash disable=SC2154
# Part of ../make: the runs of this version.
interrupt search
"${sweep[@]}" experiments/steady.yaml -o runs/steady
exits 1 "${sweep[@]}" qualify experiments/qualify.yaml -o runs/qualify --share
cluster load slurm
"${sweep[@]}" experiments/slurm.yaml -o runs/slurm
