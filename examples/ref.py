"""The reference and the inputs for rms_norm.cu, whose first comment has the command."""

import torch


def rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float = 1e-6) -> torch.Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * weight


def inputs(rows: int = 4096, cols: int = 1000) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.randn(rows, cols, device="cuda"), torch.rand(cols, device="cuda") + 0.5
