import torch


def halve(x: torch.Tensor) -> torch.Tensor:
    return x / 2
