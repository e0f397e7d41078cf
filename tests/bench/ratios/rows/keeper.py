"""the keeper on a host during a trial that prints 5 lines a second"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from pathlib import Path

from ..figure import Figure
from ..lab import Lab, NotMeasured, old_flags
from ..processes import Process, read_processes

WINDOW = 12
COMMAND = "bash /mnt/train.sh --seconds=30 --lines=135"


def cpu_seconds(host: str) -> float:
    """Of all that runs on the host but the engine, the workload and the stand-in for nvidia-smi.

    So sshd, the engine's clients and the telemetry count as the keeper's.
    """
    # Read from outside, so that reading costs the host nothing.
    first_pid = Path(os.environ["SWEEP_CLUSTER"], f"{host}.pid").read_text().split()[0]
    processes = read_processes(Path(f"/proc/{first_pid}/root/proc"))

    def is_left_out(process: Process) -> bool:
        program = [word.rpartition("/")[2] for word in process.arguments[:2]]
        parent = processes.get(process.parent)
        return bool({"train.sh", "nvidia-smi"} & set(program)) or (
            parent is not None and is_left_out(parent)
        )

    return sum(
        process.cpu_seconds
        for process in processes.values()
        if not process.name.startswith(("dockerd", "containerd")) and not is_left_out(process)
    )


def share_of_a_core(lab: Lab, flags: list[str]) -> float:
    (host,) = lab.hosts(1)
    with lab.start("keeper", *old_flags([host], COMMAND, [64]), *flags) as sweep:
        sweep.wait_until(lambda: any("images/sec" in log for log in sweep.logs("worker")))
        began, before = time.monotonic(), cpu_seconds(host)
        time.sleep(WINDOW)
        share = (cpu_seconds(host) - before) / (time.monotonic() - began)
        if sweep.process.poll() is not None:
            raise NotMeasured("the trial ended while the keeper was being watched")
    return 100 * share


def measure(lab: Lab) -> Iterator[Figure]:
    yield Figure("of a core, fresh containers", share_of_a_core(lab, []), "%", ("under", 1))
    yield Figure("of a core, with reuse", share_of_a_core(lab, ["--reuse"]), "%", ("under", 1))
