"""Starts and stops the profilers. Each leaves its file at the path that it is given."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen


def setting(name: str) -> str:
    return os.environ.get("SWEEP_PROFILE_" + name, "")


class Missing(Exception):
    """The program or the image lacks the tool."""


class Tool:
    needs_main_thread = False
    is_shared = False  # one rank works it for all that its launcher has started on the host

    def __init__(self, path: str) -> None:
        self.path = path
        self.origin = 0.0  # the Unix time from which its file counts, if the tool tells it

    def warm_up(self) -> None:
        pass

    def start(self) -> None:
        pass

    def step(self) -> None:
        pass

    def stop(self) -> None:
        pass


class Torch(Tool):
    needs_main_thread = True  # it records the operators of the thread that starts it

    def warm_up(self) -> None:
        if "torch" not in sys.modules:
            raise Missing
        import torch
        from torch.profiler import ProfilerAction, ProfilerActivity, profile

        activities = [ProfilerActivity.CPU]
        if torch.cuda.is_initialized():
            activities.append(ProfilerActivity.CUDA)
        self.profiler = profile(
            activities=activities,
            schedule=lambda step: ProfilerAction.RECORD if step else ProfilerAction.WARMUP,
        )
        self.profiler.start()

    def start(self) -> None:
        self.profiler.step()

    def step(self) -> None:
        self.profiler.step()

    def stop(self) -> None:
        import gzip
        import shutil
        import time

        # Gloo's thread records a collective's end only after it has let the program go on.
        time.sleep(0.5)
        self.profiler.stop()
        # PyTorch 1 without Kineto writes only the times since this one.
        results = getattr(self.profiler.profiler, "kineto_results", None)
        self.origin = getattr(results, "trace_start_us", int)() / 1e6
        plain = self.path + ".json"
        self.profiler.export_chrome_trace(plain)
        with open(plain, "rb") as source, gzip.open(self.path, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(source, packed)
        os.remove(plain)


class TensorFlow(Tool):
    def start(self) -> None:
        if "tensorflow" not in sys.modules:
            raise Missing
        sys.modules["tensorflow"].profiler.experimental.start(self.path + ".logs")

    def stop(self) -> None:
        import glob

        sys.modules["tensorflow"].profiler.experimental.stop()
        for found in glob.glob(glob.escape(self.path) + ".logs/plugins/profile/*/*.xplane.pb"):
            os.rename(found, self.path)


class Program(Tool):
    """A tool that is described by shell commands."""

    def spawn(self, command: str) -> Popen[str]:
        import shutil
        import subprocess

        # pip puts a program beside its Python, which need not be in PATH.
        path = os.environ.get("PATH", os.defpath) + ":" + os.path.dirname(sys.executable)
        if shutil.which(setting("PROGRAM"), path=path) is None:
            raise Missing
        env = dict(os.environ, PATH=path, pid=str(os.getpid()), file=self.path)
        return subprocess.Popen(
            ["/bin/sh", "-c", "exec " + command],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )

    def await_success(self, process: Popen[str], printed: str = "") -> None:
        printed += process.communicate()[0]
        if process.returncode != 0:
            raise RuntimeError(printed.strip() or f"exit status {process.returncode}")


class Recorder(Program):
    """It attaches to this process, says so in a line, and records until it is interrupted."""

    def start(self) -> None:
        self.allow_tracing()
        self.process = self.spawn(setting("RECORD"))
        self.printed = self.process.stdout.readline() if self.process.stdout else ""

    def stop(self) -> None:
        import signal

        self.process.send_signal(signal.SIGINT)
        self.await_success(self.process, self.printed)

    # With Yama, as on Ubuntu, a process may otherwise be read only by its ancestors.
    def allow_tracing(self) -> None:
        try:
            import ctypes
        except ImportError:
            return
        set_ptracer = 0x59616D61
        ctypes.CDLL(None).prctl(set_ptracer, ctypes.c_ulong(os.getpid()), 0, 0, 0)


class Session(Program):
    """It has launched the command, and is told when to start and to stop."""

    is_shared = True

    def start(self) -> None:
        self.await_success(self.spawn(setting("START")))

    def stop(self) -> None:
        self.await_success(self.spawn(setting("STOP")))


def chosen_tool() -> type[Tool]:
    if setting("PROGRAM"):
        return Recorder if setting("RECORD") else Session
    return {"torch": Torch, "tensorflow": TensorFlow}[setting("MODULE")]
