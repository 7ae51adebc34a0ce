"""A solution to softmax_problem.py, the same as functions, and a function whose time is known."""

import torch
import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def softmax_row(x, out, cols, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    col = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + col
    row = tl.load(x + at, col < cols, other=float("-inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers), col < cols)


def fused(x: torch.Tensor) -> torch.Tensor:
    x = x.contiguous()
    out = torch.empty_like(x)
    rows, cols = x.shape
    softmax_row[(rows,)](x, out, cols, triton.next_power_of_2(cols))
    return out


def eager(x: torch.Tensor) -> torch.Tensor:
    return torch.softmax(x, dim=1)


class ModelNew(torch.nn.Module):  # type: ignore[misc]
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return fused(x)


@triton.jit  # type: ignore[untyped-decorator]
def spin_kernel(x, out, NANOSECONDS: tl.constexpr):  # type: ignore[no-untyped-def]
    end = tl.extra.cuda.globaltimer() + NANOSECONDS
    value = tl.load(x)
    while tl.extra.cuda.globaltimer() < end:
        pass
    tl.store(out, value)


def spin(x: torch.Tensor) -> torch.Tensor:
    out = x.new_empty(1)
    spin_kernel[(1,)](x, out, 10_000, num_warps=1)
    return out
