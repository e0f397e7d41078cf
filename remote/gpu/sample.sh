#!/bin/sh
# sample_gpus LIST: prints a line a second for each of these GPUs, which have commas between them.
sample_gpus() {
  # These lines say what NVML's reasons for lower clocks mean. Speed is lost to the power cap, heat,
  # a hardware slowdown and the power brake, but not to idleness or a chosen clock setting.
  printf 'resting 0x1\nthrottled 0xec\n'
  # The reasons that a sound GPU never has, unlike its power cap.
  printf 'slowdown 0x60 heat\nslowdown 0x88 a hardware slowdown or power brake\n'
  set -- nvidia-smi --id="$1" --format=csv,noheader,nounits -l 1 \
    --query-gpu=uuid,utilization.gpu,memory.used,power.draw,clocks.sm,clocks_throttle_reasons.active,index,temperature.gpu
  # Output that waits in a buffer would be lost at the end.
  if command -v stdbuf >/dev/null; then exec stdbuf -oL "$@"; else exec "$@"; fi
}
