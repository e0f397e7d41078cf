"""a whole study: 8 hosts, nodes 1 2 4 8 x 6 batch sizes of which 2 do not fit, 3 repeats"""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator

from .. import baseline
from ..figure import Figure
from ..lab import IMAGE, Lab, NotMeasured

NODES = [1, 2, 4, 8]
BATCH_SIZES = [16, 32, 64, 128, 256, 512]
FITS = 128
REPEATS = 3
SECONDS = 5
COMMAND = f"bash /mnt/train.sh --seconds={SECONDS} --fits={FITS} --seed="

Values = dict[tuple[int, int, int], float]  # by repeat, batch size and nodes


def run_baseline(hosts: list[str]) -> tuple[float, Values]:
    values = {}
    with baseline.cleared_afterwards(hosts):
        began = time.monotonic()
        for repeat, batch_size, nodes in itertools.product(range(REPEATS), BATCH_SIZES, NODES):
            value = baseline.run_trial(hosts[:nodes], f"{COMMAND}{repeat}", batch_size)
            if (value is None) != (batch_size > FITS):
                raise NotMeasured(f"the baseline gave {value} at batch size {batch_size}")
            if value is not None:
                values[repeat, batch_size, nodes] = value
        return time.monotonic() - began, values


def measure(lab: Lab) -> Iterator[Figure]:
    hosts = lab.hosts(8)
    sweep = lab.run(
        "study",
        status=1,  # some trials run out of memory
        servers=hosts,
        image=IMAGE,
        mounts=["/mnt:/mnt"],
        launcher="tf-ps",
        gpus_per_node=1,
        command=COMMAND + "{{repeat}}",
        parameters={"batch_size": BATCH_SIZES, "num_nodes": NODES},
        repeats=REPEATS,
        pack=True,
        reuse=True,
        # Counted from the first step, this is the end of the run's first fifth.
        steady={"after": f"{SECONDS / 10:g}s"},
    )
    trials = [trial for trial in sweep.trials() if trial["status"] == "ok"]
    values: Values = {}
    for trial in trials:
        point = trial["parameters"]
        key = trial["repeat"], point["batch_size"], point["num_nodes"]
        values[key] = trial["metrics"]["throughput"]
    yield Figure("sweep, with pack, reuse and steady", sweep.seconds, " s")
    early = sum(trial.get("stopped_early", False) for trial in trials)
    yield Figure(f"trials stopped early, of {len(trials)} with a result", early)

    seconds, full = run_baseline(hosts)
    yield Figure("the baseline", seconds, " s")
    yield Figure("less wall time", seconds / sweep.seconds, "x", ("at least", 5))
    # A missing value is 100% off.
    worst = max(abs(values.get(key, 0) / value - 1) for key, value in full.items())
    yield Figure("the value farthest from its full run's", 100 * worst, "%", ("at most", 2))
