"""A problem in KernelBench's layout. solution.py solves it."""

# mypy: allow-subclassing-any

import torch


class Model(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.bias = torch.nn.Parameter(torch.randn(features))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(x + self.bias)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(1024, 4096)]


def get_init_inputs() -> list[int]:
    return [4096]
