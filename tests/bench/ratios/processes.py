"""What /proc says of processes."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path


class Process:
    def __init__(self, folder: Path) -> None:
        name, _, rest = (folder / "stat").read_text().partition("(")[2].rpartition(")")
        fields = rest.split()
        self.name = name
        self.parent = int(fields[1])
        # With that of the children that it has waited for.
        self.cpu_seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        self.arguments = (folder / "cmdline").read_text(errors="replace").split("\0")


def read_processes(proc: Path) -> dict[int, Process]:
    processes = {}
    for folder in proc.glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError):
            processes[int(folder.name)] = Process(folder)
    return processes
