"""A Triton solution of problem.py.

cudakit bench examples/solution.py --reference examples/problem.py
"""

# mypy: allow-subclassing-any, allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import torch
import triton
import triton.language as tl


@triton.jit
def bias_relu(x, bias, y, n, features, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.load(x + i, mask=i < n) + tl.load(bias + i % features)
    tl.store(y + i, tl.maximum(total, 0), mask=i < n)


class ModelNew(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.bias = torch.nn.Parameter(torch.randn(features))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous()
        y = torch.empty_like(x)
        n = x.numel()
        bias_relu[(triton.cdiv(n, 1024),)](x, self.bias, y, n, len(self.bias), BLOCK=1024)
        return y
