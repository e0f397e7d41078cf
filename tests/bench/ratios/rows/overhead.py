"""overhead per trial, 4 hosts, fresh containers"""

from collections.abc import Iterator

from .. import trial_overhead
from ..figure import Figure
from ..lab import Lab


def measure(lab: Lab) -> Iterator[Figure]:
    return trial_overhead.compare(lab, flags=[], trials=6, target=3)
