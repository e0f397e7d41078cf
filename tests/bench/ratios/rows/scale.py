"""the driver with 200 hosts, each printing 10 lines a second"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..figure import Figure
from ..lab import Lab, Sweep
from ..processes import Process

PRINTING = 10
SETTLING = 16  # by then the polls have slowed down
SILENT = 12


@contextmanager
def named_pipe(path: Path) -> Iterator[int]:
    os.mkfifo(path, 0o644)
    descriptor = os.open(path, os.O_RDWR)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
        path.unlink()


def watch_driver(lab: Lab, count: int) -> tuple[Sweep, float]:
    """Returns the run, and its share of a core while the hosts were silent."""
    flags = ["-s", lab.light_hosts(count), "--launcher", "each", "--cpu"]
    with (
        named_pipe(lab.light_mnt / "print") as may_print,
        named_pipe(lab.light_mnt / "finish") as may_finish,
        lab.start("scale", *flags, "-c", f"bash /mnt/chatter.sh {PRINTING}") as sweep,
    ):
        driver = Path(f"/proc/{sweep.process.pid}")
        sweep.wait_until(lambda: sum("ready" in log for log in sweep.logs("")) == count)
        os.write(may_print, b"\n" * count)
        time.sleep(PRINTING)
        sweep.wait_until(lambda: sum("silent" in log for log in sweep.logs("")) == count)
        time.sleep(SETTLING)
        began, before = time.monotonic(), Process(driver).cpu_seconds
        time.sleep(SILENT)
        share = (Process(driver).cpu_seconds - before) / (time.monotonic() - began)
        os.write(may_finish, b"\n" * count)
        sweep.finish()
    return sweep, share


def measure(lab: Lab) -> Iterator[Figure]:
    few, _ = watch_driver(lab, 20)
    many, silent_share = watch_driver(lab, 200)
    yield Figure("peak memory", many.megabytes, " MB", ("under", 200))
    yield Figure("CPU time with 20 hosts", few.cpu_seconds, " s")
    yield Figure("CPU time with 200 hosts", many.cpu_seconds, " s")
    yield Figure("more CPU time", many.cpu_seconds / few.cpu_seconds, "x", ("at most", 12))
    yield Figure("of a core while all are silent", 100 * silent_share, "%", ("under", 2))
