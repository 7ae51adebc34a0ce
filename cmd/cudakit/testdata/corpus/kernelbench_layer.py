"""A problem in KernelBench's layout, whose own inputs are positive and small."""

# needs: torch
# mypy: allow-subclassing-any

import torch
from torch import Tensor

# check: --call right_clamped,wrong_identity,wrong_relu6,wrong_no_gain --reference Model


class Model(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.gain = torch.nn.Parameter(torch.rand(features) + 0.5)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x * self.gain)


def get_inputs() -> list[Tensor]:
    return [torch.rand(16, 1000)]


def get_init_inputs() -> list[int]:
    return [1000]


class right_clamped(Model):
    def forward(self, x: Tensor) -> Tensor:
        return x.clamp(min=0) / self.gain.reciprocal()


class wrong_identity(Model):
    def forward(self, x: Tensor) -> Tensor:
        return x * self.gain


class wrong_relu6(Model):
    def forward(self, x: Tensor) -> Tensor:
        return (x * self.gain).clamp(0, 6)


class wrong_no_gain(Model):
    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x)
