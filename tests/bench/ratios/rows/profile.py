"""`sweep profile` on a large trace, against Holistic Trace Analysis"""

import json
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import big_trace
from ..figure import Figure
from ..lab import BENCH, Lab, NotMeasured, output_of


@dataclass(frozen=True)
class Reading:
    seconds: float
    megabytes: float
    answer: dict[str, Any]


def timed(messages: Path, *command: str) -> Reading:
    with messages.open("w") as errors, tempfile.TemporaryFile("w+") as out:
        began = time.monotonic()
        process = subprocess.Popen(command, stdout=out, stderr=errors)
        _, ending, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        process.returncode = os.waitstatus_to_exitcode(ending)
        if process.returncode != 0:
            raise NotMeasured(f"{command[0]} exited with {process.returncode}; see {messages}")
        out.seek(0)
        return Reading(seconds, usage.ru_maxrss * 1024 / 1e6, json.load(out))


def check_agreement(ours: Reading, theirs: Reading) -> None:
    rank = ours.answer["ranks"][0]
    rank["overlapped"] = 1 - rank["exposed_communication"] / rank["communication"]
    for name, value in theirs.answer.items():
        if not math.isclose(rank[name], value, rel_tol=1e-3 if name == "overlapped" else 1e-9):
            raise NotMeasured(f"{name} is {rank[name]} for sweep, and {value} for HTA")


def compare(lab: Lab, trace: Path, form: str) -> Iterator[Figure]:
    ours = (lab.folder / "sweep-messages", lab.program, "profile", str(trace), "--json")
    script = str(BENCH / "ratios" / "hta_breakdown.py")
    before = timed(*ours)
    theirs = timed(lab.folder / "hta-messages", os.environ["HTA_PYTHON"], script, str(trace.parent))
    after = timed(*ours)
    check_agreement(after, theirs)
    seconds = (before.seconds + after.seconds) / 2
    yield Figure(f"{form}: sweep", seconds, " s")
    yield Figure(f"{form}: Holistic Trace Analysis", theirs.seconds, " s")
    yield Figure(f"{form}: times faster", theirs.seconds / seconds, "x", ("at least", 10))
    yield Figure(f"{form}: sweep's memory", after.megabytes, " MB", ("under", 300))
    yield Figure(f"{form}: Holistic Trace Analysis's memory", theirs.megabytes, " MB")


def measure(lab: Lab) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory(dir=lab.folder) as folder:
        trace = Path(folder) / "rank0.json"
        big_trace.write(trace, int(os.environ.get("SWEEP_TRACE_MB") or 1000) * 10**6)
        yield Figure("size of the trace", trace.stat().st_size / 1e6, " MB")
        yield from compare(lab, trace, "plain")
        output_of("gzip", str(trace))
        yield from compare(lab, trace.with_suffix(".json.gz"), "gzipped")
