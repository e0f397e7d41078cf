"""search for the largest of 64 batch sizes, under 7 memory limits"""

import math
from collections.abc import Iterator

from ..figure import Figure
from ..lab import Lab

COMMAND = "bash /mnt/train.sh --seconds=0 --lines=1"
CANDIDATES = range(8, 513, 8)
LIMITS = [8, 16, 168, 256, 376, 504, 512]


def measure(lab: Lab) -> Iterator[Figure]:
    first, last, step = CANDIDATES[0], CANDIDATES[-1], CANDIDATES.step
    trials = lab.run(
        "search",
        servers=lab.hosts(1),
        command=COMMAND + " --fits={{fits}} --batch_size={{batch_size}}",
        parameters={
            "fits": LIMITS,
            "batch_size": {"search": "largest", "from": first, "to": last, "step": step},
        },
    ).trials()
    most, wrong = 0, 0
    for limit in LIMITS:
        tried = [
            each for each in trials if each["parameters"]["fits"] == limit and each["attempts"]
        ]
        fitted = [each["parameters"]["batch_size"] for each in tried if each["status"] == "ok"]
        most = max(most, len(tried))
        wrong += max(fitted, default=None) != limit
    allowed = math.log2(len(CANDIDATES)) + 2
    yield Figure("trials of the longest search", most, "", ("at most", allowed))
    yield Figure("searches that did not find the limit", wrong, "", ("at most", 0))
