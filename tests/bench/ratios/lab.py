"""What every row works with: the program, the hosts, and a folder for its runs."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent.parent
CLUSTER = str(BENCH.parent / "cluster" / "cluster")
IMAGE = "sweep-test-bash"
PATIENCE = 900  # seconds, for any one command


class NotMeasured(Exception):
    """What was to be timed did not do its work, so its time means nothing."""


def output_of(*command: str, text: str = "") -> str:
    try:
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=PATIENCE)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NotMeasured(str(error)) from error
    if done.returncode != 0:
        raise NotMeasured(f"{command[0]} exited with {done.returncode}: {done.stderr[-500:]}")
    return done.stdout


class Sweep:
    """One run of the program."""

    def __init__(self, program: str, folder: Path, arguments: Sequence[str]) -> None:
        self.program = program
        self.folder = folder / "run"
        self.messages = folder / "messages"
        self.seconds = self.cpu_seconds = self.megabytes = 0.0  # known once it has finished
        with self.messages.open("w") as messages:
            self.began = time.monotonic()
            self.process = subprocess.Popen(
                [program, *arguments, "-o", str(self.folder)],
                stdin=subprocess.DEVNULL,
                stdout=messages,
                stderr=messages,
            )

    def failure(self, what: str) -> NotMeasured:
        last_lines = self.messages.read_text().splitlines()[-5:]
        return NotMeasured("\n    ".join([f"{what}; see {self.messages}", *last_lines]))

    def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self.process.poll() is not None or time.monotonic() > self.began + PATIENCE:
                raise self.failure("the trial did not get under way")
            time.sleep(0.5)

    def finish(self, status: int = 0) -> None:
        _, ending, usage = os.wait4(self.process.pid, 0)
        self.seconds = time.monotonic() - self.began
        self.cpu_seconds = usage.ru_utime + usage.ru_stime
        self.megabytes = usage.ru_maxrss * 1024 / 1e6
        self.process.returncode = os.waitstatus_to_exitcode(ending)
        if self.process.returncode != status:
            raise self.failure(f"sweep exited with {self.process.returncode}, not {status}")

    def logs(self, role: str) -> list[str]:
        return [path.read_text() for path in self.folder.rglob(f"*{role}-*.stdout")]

    def trials(self) -> list[dict[str, Any]]:
        report = output_of(self.program, "report", str(self.folder), "--format", "json")
        return list(json.loads(report)["trials"])


class Lab(ExitStack):
    def __init__(self, program: str, parent: Path) -> None:
        super().__init__()
        self.program = program
        parent.mkdir(parents=True, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))
        self.light_mnt = self.folder / "mnt"
        self._has_workloads: set[str] = set()
        self._light: subprocess.Popen[bytes] | None = None

    def hosts(self, count: int) -> list[str]:
        """Hosts with Docker, and with the workloads in /mnt."""
        hosts = output_of(CLUSTER, "hosts").split()[:count]
        if len(hosts) < count:
            raise NotMeasured(f"this needs {count} hosts; take the cluster down, or start more")
        for host in set(hosts) - self._has_workloads:
            for script in (BENCH / "workloads").iterdir():
                output_of(
                    CLUSTER, "on", host, "tee", f"/mnt/{script.name}", text=script.read_text()
                )
            self._has_workloads.add(host)
        return hosts

    def light_hosts(self, count: int) -> str:
        """A range of hosts without Docker, which share `light_mnt` as /mnt."""
        if self._light is None:
            shutil.copytree(BENCH / "workloads", self.light_mnt)
            command = [BENCH / "light-hosts", self.light_mnt]
            self._light = self.enter_context(
                subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
        assert self._light.stdin and self._light.stdout
        if self._light.poll() is None:
            self._light.stdin.write(b"%d\n" % count)
        if self._light.stdout.readline() != b"ready\n":
            raise NotMeasured("the light hosts did not start")
        return f"10.78.0.[1-{count}]"

    @contextmanager
    def start(self, name: str, *flags: str, **experiment: object) -> Iterator[Sweep]:
        """Starts the program; keywords make an experiment file."""
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))
        if experiment:
            (folder / f"{name}.yaml").write_text(json.dumps(experiment, indent=2))
            flags = (str(folder / f"{name}.yaml"), *flags)
        sweep = Sweep(self.program, folder, flags)
        try:
            yield sweep
        finally:
            sweep.process.terminate()
            sweep.process.wait()

    def run(self, name: str, *flags: str, status: int = 0, **experiment: object) -> Sweep:
        with self.start(name, *flags, **experiment) as sweep:
            sweep.finish(status)
        return sweep


def old_flags(hosts: Sequence[str], command: str, batch_sizes: Sequence[int]) -> list[str]:
    """What a user of the old script would type."""
    return ["-s", *hosts, "-c", command, "-g", "1", "-d", IMAGE, "-b", *map(str, batch_sizes)]
