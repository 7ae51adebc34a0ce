"""A PyTorch reference whose five kernels take far less time than launching them does."""

from typing import Any

import torch


def doubled(x: Any) -> Any:
    return torch.neg(torch.neg(x + x) * 4) / 4
