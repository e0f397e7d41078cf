"""8 hosts, nodes 1 2 4 8 x 4 batch sizes, equal trials"""

import math
from collections.abc import Iterator
from statistics import mean

from ..figure import Figure
from ..lab import Lab, old_flags

HOSTS = 8
NODES = [1, 2, 4, 8]
BATCH_SIZES = [16, 32, 64, 128]
SECONDS = 6


def measure(lab: Lab) -> Iterator[Figure]:
    command = f"bash /mnt/train.sh --seconds={SECONDS} --lines=10"
    flags = old_flags(lab.hosts(HOSTS), command, BATCH_SIZES)
    trials = lab.run("pack", *flags, "-n", *map(str, NODES), "--pack").trials()
    span = max(trial["started"] + trial["seconds"] for trial in trials) - trials[0]["started"]
    # Some host must run this many trials, one after the other.
    rounds = math.ceil(sum(NODES) * len(BATCH_SIZES) / HOSTS)
    shortest = rounds * mean(trial["seconds"] for trial in trials)
    yield Figure(f"{rounds} times the workload alone", float(rounds * SECONDS), " s")
    yield Figure(f"shortest schedule: {rounds} times a trial's seconds", shortest, " s")
    yield Figure("sweep, from the first start to the last end", span, " s")
    yield Figure("longer than the shortest", 100 * (span / shortest - 1), "%", ("at most", 10))
