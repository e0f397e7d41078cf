"""Times training steps that load only the GPUs and the fabric. Start it by torchrun."""

import argparse
import os
import time

import torch
from torch import distributed, nn

LAYERS, WARM_UP_STEPS = 8, 10


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in "--batch_size", "--width", "--steps":
        parser.add_argument(name, type=int, required=True)
    flags = parser.parse_args()
    on_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpu else "cpu")
    distributed.init_process_group("nccl" if on_gpu else "gloo")

    blocks = [nn.Sequential(nn.Linear(flags.width, flags.width), nn.GELU()) for _ in range(LAYERS)]
    model = nn.parallel.DistributedDataParallel(nn.Sequential(*blocks).to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    inputs = torch.randn(flags.batch_size, flags.width, device=device)

    def train(steps: int) -> None:
        for _ in range(steps):
            optimizer.zero_grad()
            nn.functional.mse_loss(model(inputs), inputs).backward()
            optimizer.step()
        if on_gpu:
            torch.cuda.synchronize(device)

    train(WARM_UP_STEPS)
    start = time.perf_counter()
    train(flags.steps)
    samples = flags.steps * flags.batch_size * distributed.get_world_size()
    if distributed.get_rank() == 0:
        print(f"total samples/sec: {samples / (time.perf_counter() - start):.1f}")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
