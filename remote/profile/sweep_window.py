"""Opens and closes the profile's window in one Python process, and notes how that went.

The notes are for the driver; sweep/session/profile_notes.h lists them. The program goes on after
its window, since other ranks may still need it, until the driver stops the trial.
"""

from __future__ import annotations

import atexit
import os
import sys
import time

from sweep_ranks import does_the_work, rank_and_count
from sweep_steps import StepCounter
from sweep_tools import Missing, Tool, chosen_tool, setting

UNKNOWN, WAITING, WARM, OPEN, OVER = range(5)
# So long, a window by time waits for the end of a step, which is the safest place to act.
TIME_TO_END_STEP = 10.0


def note(*words: object) -> None:
    with open(setting("FOLDER") + "/notes", "a", errors="replace") as notes:
        notes.write(" ".join(" ".join(map(str, words)).split())[:500] + "\n")


def claim(name: str) -> bool:
    """Succeeds for the first to ask among all that one command has started."""
    try:
        os.close(os.open(setting("HOOK") + "/" + name, os.O_CREAT | os.O_EXCL))
    except OSError:
        return False
    return True


class Window:
    def __init__(self) -> None:
        import _thread

        self.state = UNKNOWN
        self.busy = _thread.allocate_lock()
        self.counter = StepCounter(self.on_step)
        self.after_steps = int(setting("AFTER_STEPS") or 0)
        self.length = int(setting("STEPS") or 0)
        self.opens_at = time.monotonic() + float(setting("AFTER_TIME") or "inf")
        self.closes_at = float("inf")
        self.first_step = 0
        self.rank = 0
        self.tool = Tool("")

    def on_step(self) -> None:
        self.advance(at_step=True)

    def advance(self, at_step: bool = False, at_exit: bool = False) -> None:
        # A signal's handler may come while this very thread is in here.
        if self.state == OVER or not self.busy.acquire(at_exit):
            return
        try:
            if at_exit:
                self.cut_short()
            else:
                self.do_what_is_due(at_step)
        except Missing:
            self.end("missing", self.rank)
        except Exception as error:
            self.end("failed", self.rank, error)
        finally:
            self.busy.release()

    def do_what_is_due(self, at_step: bool) -> None:
        steps, now = self.counter.steps, time.monotonic()
        if self.state == UNKNOWN:
            self.become_a_rank()
        if self.state == OPEN:
            if now >= self.closes_at or 0 < self.length <= steps - self.first_step:
                self.close()
            elif at_step:
                self.tool.step()
            return
        is_due = now >= self.opens_at or 0 < self.after_steps <= steps
        # A profiler takes a while to get going, and not equally long on all ranks.
        if self.state == WAITING and (is_due or steps + 1 == self.after_steps):
            self.tool.warm_up()
            self.state = WARM
        if self.state == WARM and is_due:
            self.open()

    def become_a_rank(self) -> None:
        self.rank, count = rank_and_count()
        self.state = OVER
        if not claim(f"rank-{self.rank}"):
            return
        note("rank", self.rank, count)
        kind = chosen_tool()
        is_chosen = not setting("RANKS") or str(self.rank) in setting("RANKS").split(",")
        if not is_chosen or (kind.is_shared and not claim("tool")):
            note("passed", self.rank)
            return
        name = "all" if kind.is_shared else f"rank-{self.rank}"
        self.tool = kind(setting("HOOK") + "/" + name + setting("SUFFIX"))
        self.state = WAITING

    def open(self) -> None:
        self.tool.start()
        note("opened", self.rank, f"{time.time():.6f}")
        self.state = OPEN
        self.first_step = self.counter.steps
        self.closes_at = time.monotonic() + float(setting("DURATION") or "inf")
        # Handlers run last to first, and those that the framework has added may shut it down.
        atexit.register(self.advance, at_exit=True)

    def close(self) -> None:
        self.tool.stop()
        if self.tool.origin:
            note("opened", self.rank, f"{self.tool.origin:.6f}")
        name = os.path.basename(self.tool.path)
        os.rename(self.tool.path, setting("FOLDER") + "/" + name)
        self.end("wrote", self.rank, name)

    def cut_short(self) -> None:
        if self.state == OPEN:
            note("cut", self.rank)
            self.close()
        elif self.state in (WAITING, WARM):
            note("ended", self.rank, self.counter.steps)
            self.state = OVER

    def end(self, *words: object) -> None:
        self.state = OVER
        note(*words)

    # A rank's child, such as a data loader's worker, is none. A launcher's child may become one.
    def after_fork(self) -> None:
        if self.state != UNKNOWN:
            self.state = OVER

    def is_overdue(self) -> bool:
        due = self.closes_at if self.state == OPEN else self.opens_at
        if time.monotonic() < due + (TIME_TO_END_STEP if self.counter.steps else 0):
            return False
        if self.state != UNKNOWN:
            return True
        module = sys.modules.get(setting("MODULE") or "sys")
        is_loading = getattr(getattr(module, "__spec__", None), "_initializing", False)
        return module is not None and not is_loading and does_the_work()

    def keep_time(self) -> None:
        """Serves the programs that make no steps, or slow ones."""
        import signal
        import threading

        main_thread, wake = threading.get_ident(), signal.SIGRTMAX - 3
        needs_main_thread = chosen_tool().needs_main_thread

        def on_signal(*_: object) -> None:
            if self.is_overdue():
                self.advance()

        def watch() -> None:
            while self.state != OVER:
                time.sleep(0.05)
                if not self.is_overdue():
                    continue
                if needs_main_thread:
                    signal.pthread_kill(main_thread, wake)
                    time.sleep(0.5)
                else:
                    self.advance()

        if needs_main_thread:
            signal.signal(wake, on_signal)
        threading.Thread(target=watch, name="sweep-profile", daemon=True).start()


def install() -> None:
    if claim("python"):
        note("python")
    window = Window()
    window.counter.watch_imports()
    os.register_at_fork(after_in_child=window.after_fork)
    atexit.register(window.advance, at_exit=True)
    if setting("AFTER_TIME") or setting("DURATION"):
        window.keep_time()
