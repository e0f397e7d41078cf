"""What the example trainers share: tf_cnn_benchmarks' flags and output, and a task to learn."""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

PIXELS, HIDDEN, CLASSES = 28 * 28, 128, 10
LEARNING_RATE = 0.05

Floats = NDArray[np.float32]
Labels = NDArray[np.int64]


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--batch_size", type=int, default=32, help="per device")
    parser.add_argument("--num_gpus", type=int, default=1, help="devices per worker")
    parser.add_argument("--num_batches", type=int, default=100)
    parser.add_argument("--num_warmup_batches", type=int, default=10)
    parser.add_argument("--job_name", choices=["ps", "worker"], default="worker")
    parser.add_argument("--task_index", type=int, default=0)
    for hosts in "--ps_hosts", "--worker_hosts":
        parser.add_argument(hosts, type=lambda text: text.split(","), default=[])
    return parser.parse_args()


class Images:
    """Noisy copies of ten patterns. Every worker has the same patterns, but its own samples."""

    def __init__(self, rank: int, count: int = 2048) -> None:
        patterns = np.random.default_rng(0).normal(scale=0.2, size=(CLASSES, PIXELS))
        self.random = np.random.default_rng(rank + 1)
        self.labels = self.random.integers(CLASSES, size=count)
        noise = self.random.normal(size=(count, PIXELS))
        self.images = (patterns[self.labels] + noise).astype(np.float32)

    def batch(self, size: int) -> tuple[Floats, Labels]:
        chosen = self.random.integers(len(self.labels), size=size)
        return self.images[chosen], self.labels[chosen]


def measure(step: Callable[[], float], flags: argparse.Namespace, batch: int, workers: int) -> None:
    """Times `step`, which trains on `batch` images and returns the loss.

    Step lines give this worker's rate. The total is the whole cluster's, which holds because no
    worker finishes a step before all have done theirs.
    """
    for _ in range(flags.num_warmup_batches):
        step()
    print("Done warm up\nStep\tImg/sec\ttotal_loss", flush=True)
    rates = []
    start = previous = time.perf_counter()
    for number in range(1, flags.num_batches + 1):
        loss = step()
        now = time.perf_counter()
        rates.append(batch / (now - previous))
        previous = now
        if number == 1 or number % 10 == 0:
            error = statistics.pstdev(rates) / number**0.5
            middle = statistics.median(rates)
            jitter = 1.4826 * statistics.median(abs(rate - middle) for rate in rates)
            mean = batch * number / (now - start)
            rate = f"images/sec: {mean:.1f} +/- {error:.1f} (jitter = {jitter:.1f})"
            print(f"{number}\t{rate}\t{loss:.3f}", flush=True)
    total = workers * batch * flags.num_batches / (previous - start)
    print(f"{'-' * 64}\ntotal images/sec: {total:.2f}\n{'-' * 64}", flush=True)
