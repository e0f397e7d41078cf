"""Writes a trace of any size, with the layout and the mix of events of PyTorch's on a GPU."""

from __future__ import annotations

import json
import random
from pathlib import Path

OPERATORS_PER_STEP = 2000
HOST = {"pid": 4037, "tid": 4037}
KERNEL = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::Functor{}<float>, "
    "at::detail::Array<char*, 3> >(int, at::native::Functor<float>, at::detail::Array<char*, 3>)"
)
NCCL = "ncclKernel_AllReduce_RING_LL_Sum_float(ncclDevComm*, unsigned long, ncclWork*)"


def event(category: str, name: str, track: dict[str, int], time: range, **args: object) -> str:
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", '
        f'"pid": {track["pid"]}, "tid": {track["tid"]},\n'
        f'    "ts": {time.start}, "dur": {len(time)},\n'
        f'    "args": {{\n      {json.dumps(args)[1:-1]}\n    }}\n  }},\n'
    )


def flow(phase: str, number: int, track: dict[str, int], time: int) -> str:
    return (
        f'  {{\n    "ph": "{phase}", "id": {number}, "pid": {track["pid"]}, "tid": {track["tid"]}, '
        f'"ts": {time},\n    "cat": "ac2g", "name": "ac2g"\n  }},\n'
    )


def operator(number: int, now: int, chance: random.Random) -> str:
    """Three nested operators, a launch, its kernel, and the arrow between those two."""
    is_nccl = number % 100 == 99
    stream = {"pid": 0, "tid": 20 if is_nccl else 7}
    ids: dict[str, object] = {"External id": number}
    shapes = ids | {"Input Dims": [[64, 1024], [1024]], "Input type": ["float", "float"]}
    launch = ids | {"cbid": 211, "correlation": number}
    kernel = ids | {
        "queued": 0,
        "device": 0,
        "context": 1,
        "stream": stream["tid"],
        "correlation": number,
        "registers per thread": 32,
        "shared memory": 0,
        "blocks per SM": 1.185185,
        "warps per SM": 4.740741,
        "grid": [128, 1, 1],
        "block": [128, 1, 1],
        "est. achieved occupancy %": 7,
    }
    name = NCCL if is_nccl else KERNEL.format(number % 200)
    running = range(now + 30, now + 30 + chance.randint(5, 2000 if is_nccl else 45))
    return "".join(
        [
            event("cpu_op", "aten::linear", HOST, range(now, now + 40), **shapes),
            event("cpu_op", "aten::t", HOST, range(now + 2, now + 6), **shapes),
            event("cpu_op", "aten::addmm", HOST, range(now + 8, now + 38), **shapes),
            event("cuda_runtime", "cudaLaunchKernel", HOST, range(now + 10, now + 20), **launch),
            flow("s", number, HOST, now + 10),
            event("kernel", name, stream, running, **kernel),
            flow("f", number, stream, running.start),
        ]
    )


def write(path: Path, size: int) -> None:
    chance = random.Random(1)
    now = 1_700_000_000_000_000
    with path.open("w") as out:
        out.write(
            '{\n  "schemaVersion": 1,\n  "distributedInfo": {"backend": "nccl", "rank": 0},\n'
        )
        out.write('  "traceEvents": [\n')
        step = 0
        while out.tell() < size:
            time = range(now, now + 50 * OPERATORS_PER_STEP)
            out.write(event("user_annotation", f"ProfilerStep#{step}", HOST, time, step=step))
            for number, start in enumerate(time[::50], 1 + step * OPERATORS_PER_STEP):
                out.write(operator(number, start, chance))
            now, step = time.stop, step + 1
        out.write(event("Trace", "PyTorch Profiler (0)", HOST, range(now, now + 1), count=0)[:-2])
        out.write("\n  ]\n}\n")
