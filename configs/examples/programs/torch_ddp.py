"""Data-parallel training in PyTorch, to be started by torchrun."""

import os

import torch
from benchmark import CLASSES, HIDDEN, LEARNING_RATE, PIXELS, Images, measure, parse_flags
from torch import distributed, nn


def main() -> None:
    flags = parse_flags()
    on_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpu else "cpu")
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    print(f"ranks: {distributed.get_world_size()}")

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

    measure(step, flags, flags.batch_size, distributed.get_world_size())
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
