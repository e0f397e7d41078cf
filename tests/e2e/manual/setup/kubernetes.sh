# shellcheck shell=bash
cluster load kubernetes
cluster load image trainer:1
