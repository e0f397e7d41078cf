"""connect and run a command on 64 hosts"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from statistics import median

from ..figure import Figure
from ..lab import Lab, NotMeasured, output_of

HOSTS = 64
ROUNDS = 3
# A run needs a result to count as a success.
COMMAND = "echo total images/sec: 1"
# What libssh agrees on with these hosts. OpenSSH's own choice is a slower, post-quantum one.
SAME_EXCHANGE = "-oKexAlgorithms=curve25519-sha256"


def time_shell(*command: str) -> float:
    began = time.monotonic()
    answers = output_of(*command, COMMAND).count("total images/sec")
    if answers != HOSTS:
        raise NotMeasured(f"{command} had an answer from {answers} of {HOSTS} hosts")
    return time.monotonic() - began


def measure(lab: Lab) -> Iterator[Figure]:
    hosts = lab.light_hosts(HOSTS)
    flags = ["-s", hosts, "--launcher", "each", "--cpu", "-c", COMMAND]
    pdsh, clush = ["pdsh", "-R", "ssh", "-w", hosts], ["clush", "-n", "-w", hosts]

    def time_check() -> float:
        began = time.monotonic()
        output_of(lab.program, "check", *flags)
        return time.monotonic() - began

    ways: dict[str, Callable[[], float]] = {
        "pdsh": lambda: time_shell(*pdsh),
        "clush": lambda: time_shell(*clush),
        "pdsh, curve25519": lambda: time_shell(
            "env", f"PDSH_SSH_ARGS_APPEND={SAME_EXCHANGE}", *pdsh
        ),
        "clush, curve25519": lambda: time_shell(*clush, f"--options={SAME_EXCHANGE}"),
        "sweep check": time_check,
        "sweep run": lambda: lab.run("connect", *flags).seconds,
    }
    time_check()  # fills the caches
    rounds = [{name: way() for name, way in ways.items()} for _ in range(ROUNDS)]
    seconds = {name: median(each[name] for each in rounds) for name in ways}
    for name, value in seconds.items():
        yield Figure(name, value, " s")
    shipped = min(seconds["pdsh"], seconds["clush"])
    alike = min(seconds["pdsh, curve25519"], seconds["clush, curve25519"])
    for name in "sweep check", "sweep run":
        own = seconds[name]
        yield Figure(f"{name}: faster than both as shipped", shipped / own, "x", ("at least", 3))
        yield Figure(f"{name}: faster than both with curve25519", alike / own, "x", ("at least", 1))
