"""Prints a log in Megatron-LM's format at once, without a GPU. Its times are made up."""

import argparse
import sys

ITERATIONS = 10


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--world-size", type=int, required=True)
    parser.add_argument("--node-rank", type=int, default=0)
    parser.add_argument("--tensor-model-parallel-size", dest="tp", type=int, default=1)
    parser.add_argument("--micro-batch-size", type=int, default=1)
    parser.add_argument("--global-batch-size", type=int, default=256)
    parser.add_argument("--recompute-granularity", choices=["selective", "full"])
    return parser.parse_args()


def gib_needed(flags: argparse.Namespace) -> float:
    activations = {None: 30.0, "selective": 12.0, "full": 4.0}[flags.recompute_granularity]
    return float((100 + activations * flags.micro_batch_size) / flags.tp)


def milliseconds_per_iteration(flags: argparse.Namespace) -> float:
    """Small micro-batches and tensor parallelism waste the GPUs; between nodes, gradients cost."""
    compute = 64 * flags.global_batch_size / flags.world_size
    compute *= (1 + 0.5 / flags.micro_batch_size) * (1 + 0.04 * flags.tp)
    compute *= {None: 1.0, "selective": 1.04, "full": 1.3}[flags.recompute_granularity]
    gradients = (1100 if flags.world_size > 8 else 100) / flags.tp
    return float(compute + gradients)


def main() -> None:
    flags = parse_flags()
    if gib_needed(flags) > 79:
        sys.exit("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB")
    if flags.node_rank > 0:
        return
    print(
        f"using world size: {flags.world_size}, "
        f"data-parallel size: {flags.world_size // flags.tp}, "
        f"tensor-model-parallel size: {flags.tp}, pipeline-model-parallel size: 1"
    )
    for iteration in range(1, ITERATIONS + 1):
        elapsed = milliseconds_per_iteration(flags) * (4 if iteration == 1 else 1)
        print(
            f" iteration {iteration:8d}/{ITERATIONS:8d} |"
            f" consumed samples: {iteration * flags.global_batch_size:12d} |"
            f" elapsed time per iteration (ms): {elapsed:.1f} |"
            f" learning rate: 1.500000E-04 | global batch size: {flags.global_batch_size:5d} |"
            f" lm loss: {11 - 0.1 * iteration:.6E} | loss scale: 1.0 | grad norm: 2.500 |"
            " number of skipped iterations:   0 | number of nan iterations:   0 |"
        )


if __name__ == "__main__":
    main()
