"""Tells the processes that do the work from their launchers and helpers, and finds their ranks."""

from __future__ import annotations

import os
import sys

LAUNCHERS = {
    "accelerate",
    "accelerate.commands.launch",
    "deepspeed",
    "deepspeed.launcher.launch",
    "horovodrun",
    "torch.distributed.launch",
    "torch.distributed.run",
    "torchrun",
}
RANK_VARIABLES = (
    ("RANK", "WORLD_SIZE"),
    ("HOROVOD_RANK", "HOROVOD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
)


def is_in_process_group() -> bool:
    distributed = sys.modules.get("torch.distributed")
    return bool(getattr(distributed, "is_initialized", bool)())


def rank_and_count() -> tuple[int, int]:
    """Returns this process's rank, and how many ranks there are at the least."""
    if is_in_process_group():
        distributed = sys.modules["torch.distributed"]
        return distributed.get_rank(), distributed.get_world_size()
    for names in RANK_VARIABLES:
        rank, count = (os.environ.get(name, "") for name in names)
        if rank.isdigit() and count.isdigit():
            return int(rank), int(count)
    return int(os.environ["SWEEP_PROFILE_RANK"]), 1


def does_the_work() -> bool:
    """Judges a process that has made no step."""
    if is_in_process_group():
        return True
    module = getattr(getattr(sys.modules["__main__"], "__spec__", None), "name", "")
    if LAUNCHERS & {module, os.path.basename(getattr(sys, "argv", [""])[0])}:
        return False
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is None or not hasattr(multiprocessing, "active_children"):
        return True
    # A data loader's workers are daemons, and the ranks of torch.multiprocessing.spawn are not.
    return not multiprocessing.current_process().daemon and all(
        child.daemon for child in multiprocessing.active_children()
    )
