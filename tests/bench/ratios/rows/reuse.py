"""overhead per trial, 4 hosts, with reuse"""

from collections.abc import Iterator

from .. import trial_overhead
from ..figure import Figure
from ..lab import Lab, old_flags


def measure(lab: Lab) -> Iterator[Figure]:
    yield from trial_overhead.compare(lab, flags=["--reuse"], trials=22, target=10)
    flags = old_flags(lab.hosts(4), "sh /mnt/strays.sh", [1, 2, 3])
    sweep = lab.run("strays", *flags, "--reuse", "--timeout", "2m")
    survivors = sum(log.count("survivor") for log in sweep.logs("worker"))
    yield Figure("stray processes that survived into a later trial", survivors, "", ("at most", 0))
