"""Times MPI_Allreduce over all ranks, and checks its result."""

import argparse
import socket

import numpy as np
from mpi4py import MPI


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=20)
    flags = parser.parse_args()

    world = MPI.COMM_WORLD
    mine = np.full(flags.megabytes * 1_000_000 // 4, world.rank + 1, dtype=np.float32)
    total = np.empty_like(mine)
    world.Allreduce(mine, total)  # opens the connections
    start = MPI.Wtime()
    for _ in range(flags.rounds):
        world.Allreduce(mine, total)
    seconds = MPI.Wtime() - start
    if (total != world.size * (world.size + 1) / 2).any():
        raise SystemExit(f"rank {world.rank} got a wrong sum")

    hosts = set(world.allgather(socket.gethostname()))
    if world.rank == 0:
        print(f"ranks: {world.size}, hosts: {len(hosts)}")
        print(f"allreduce: {flags.megabytes * flags.rounds / seconds:.1f} MB/s")


if __name__ == "__main__":
    main()
