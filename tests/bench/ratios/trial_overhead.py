"""Times trials that do nothing on 4 hosts, the old way and sweep's by turns."""

from __future__ import annotations

import time
from collections.abc import Iterator
from statistics import median

from . import baseline
from .figure import Figure
from .lab import Lab, NotMeasured, old_flags

COMMAND = "sh /mnt/instant.sh"
ROUNDS = 7
BASELINE_TRIALS = 2


def time_baseline(hosts: list[str]) -> float:
    with baseline.cleared_afterwards(hosts):
        began = time.monotonic()
        for batch_size in range(1, BASELINE_TRIALS + 1):
            if baseline.run_trial(hosts, COMMAND, batch_size) is None:
                raise NotMeasured("a trial of the baseline printed no total")
        return (time.monotonic() - began) / BASELINE_TRIALS


def compare(lab: Lab, flags: list[str], trials: int, target: float) -> Iterator[Figure]:
    hosts = lab.hosts(4)
    old, new, once = [], [], []
    for _ in range(ROUNDS):
        old.append(time_baseline(hosts))
        sweep = lab.run("overhead", *old_flags(hosts, COMMAND, range(1, trials + 1)), *flags)
        # From start to start, so that nothing between two trials is left out. The first trial
        # counts as part of the run's start, since it may create containers for all.
        starts = [trial["started"] for trial in sweep.trials()][1:]
        new.append((starts[-1] - starts[0]) / (len(starts) - 1))
        once.append(sweep.seconds - trials * new[-1])
    yield Figure("the baseline, per trial", 1000 * median(old), " ms")
    yield Figure("sweep, per trial", 1000 * median(new), " ms")
    yield Figure("sweep, once per run", 1000 * median(once), " ms")
    yield Figure("less overhead per trial", median(old) / median(new), "x", ("at least", target))
