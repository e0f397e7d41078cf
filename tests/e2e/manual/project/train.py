"""Stands in for the reader's own trainer: it takes any flags, and prints rates at once."""

import argparse
import signal

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--batch_size", "--batch-size", "--batch", type=int, default=32)
parser.add_argument("--job_name")
parser.add_argument("--worker_hosts", default="")
flags, _ = parser.parse_known_args()
if flags.job_name == "ps":
    signal.pause()

rate = 1000 * flags.batch_size / (flags.batch_size + 32)
for step in range(10, 110, 10):
    print(f"{step}\timages/sec: {rate:.1f} +/- 0.1 (jitter = 0.1)\t7.000")
    print(f"samples/s: {rate:.1f}")
workers = flags.worker_hosts.count(",") + 1
print(f"total images/sec: {rate * workers:.2f}")
