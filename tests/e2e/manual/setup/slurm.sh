# shellcheck shell=bash
cluster load slurm
