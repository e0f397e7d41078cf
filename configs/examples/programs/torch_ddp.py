"""Data-parallel training in PyTorch, to be started by torchrun."""

import contextlib
import io
import os
import sys

import torch
from benchmark import CLASSES, HIDDEN, LEARNING_RATE, PIXELS, Images, measure, parse_flags
from torch import distributed, nn


def main() -> None:
    flags = parse_flags()
    on_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpu else "cpu")
    distributed.init_process_group("nccl" if on_gpu else "gloo")

    network = nn.Sequential(nn.Linear(PIXELS, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, CLASSES))
    model = nn.parallel.DistributedDataParallel(network.to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=LEARNING_RATE)
    images = Images(distributed.get_rank())

    def step() -> float:
        inputs, labels = (torch.from_numpy(x).to(device) for x in images.batch(flags.batch_size))
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()
        return float(loss)

    # A node's ranks share one stream, where their lines would run into each other.
    with contextlib.redirect_stdout(sys.stdout if distributed.get_rank() == 0 else io.StringIO()):
        print(f"ranks: {distributed.get_world_size()}")
        measure(step, flags, flags.batch_size, distributed.get_world_size())
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
