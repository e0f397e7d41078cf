"""ratios PROGRAM FOLDER ROW...: runs on the test cluster's driver, and keeps its runs in FOLDER."""

from __future__ import annotations

import importlib
import os
import re
import sys
import time
from pathlib import Path

from .lab import Lab, NotMeasured


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else os.uname().machine}), "
        f"{memory:.0f} GiB, load {os.getloadavg()[0]:.1f} at the start"
    )


def main(program: str, folder: str, *rows: str) -> int:
    print(f"{program} on {describe_machine()}", flush=True)
    began = time.monotonic()
    missed, broken = [], []
    with Lab(program, Path(folder)) as lab:
        for name in rows:
            row = importlib.import_module(f".rows.{name}", __package__)
            print(f"\n{name}: {str(row.__doc__).splitlines()[0]}", flush=True)
            try:
                for figure in row.measure(lab):
                    print(figure.line(), flush=True)
                    if figure.is_missed() and name not in missed:
                        missed.append(name)
            except NotMeasured as error:
                print(f"  NOT MEASURED: {error}", flush=True)
                broken.append(name)
    print(f"\n{time.monotonic() - began:.0f} s; the runs are in {lab.folder}")
    for title, names in ("missed", missed), ("not measured", broken):
        if names:
            print(f"{title}: {' '.join(names)}")
    return 2 if broken else 1 if missed else 0


sys.exit(main(*sys.argv[1:]))
