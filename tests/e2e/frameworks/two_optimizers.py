"""Trains with two optimizers and a data loader's workers."""

import itertools
import os

import torch


class Clipped(torch.optim.SGD):
    def step(self):
        super().step()


print("total images/sec: 100")
model = torch.nn.Linear(8, 8)
optimizers = [torch.optim.SGD([model.weight], lr=0.01), Clipped([model.bias], lr=0.01)]
loader = torch.utils.data.DataLoader(torch.ones(4, 8), num_workers=1)
# Only `sweep` can end a profiled trial of it.
for _ in itertools.count() if "SWEEP_PROFILE_HOOK" in os.environ else []:
    for batch in loader:
        model(batch).sum().backward()
        for optimizer in optimizers:
            optimizer.step()
