"""Triton kernels, and the PyTorch functions to compare them with.

cudakit bench examples/ops.py --call fused,compiled --reference eager \
    --arg 'x=random:4096 x 1000' --dtype bf16
cudakit tune examples/ops.py --call matmul --inputs operands --arg BLOCK=32..256 --arg warps=4,8
"""

# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import torch
import triton
import triton.language as tl


def eager(x: torch.Tensor) -> torch.Tensor:
    """A softmax of scaled scores, in two kernels."""
    return torch.softmax(x * 0.125, dim=-1)


compiled = torch.compile(eager)


@triton.jit
def softmax_row(x, y, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    at = tl.program_id(0).to(tl.int64) * cols + col
    row = tl.load(x + at, mask=col < cols, other=-float("inf")).to(tl.float32) * 0.125
    weights = tl.exp(row - tl.max(row))
    tl.store(y + at, weights / tl.sum(weights), mask=col < cols)


def fused(x: torch.Tensor) -> torch.Tensor:
    x = x.contiguous()
    y = torch.empty_like(x)
    rows, cols = x.shape
    softmax_row[(rows,)](x, y, cols, BLOCK=triton.next_power_of_2(cols))
    return y


@triton.jit
def matmul_tile(a, b, c, m, n, k, BLOCK: tl.constexpr):
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    col = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, k, 32):
        inner = start + tl.arange(0, 32)
        left = tl.load(a + row * k + inner[None, :], (row < m) & (inner[None, :] < k), other=0.0)
        right = tl.load(b + inner[:, None] * n + col, (inner[:, None] < k) & (col < n), other=0.0)
        total += tl.dot(left, right)
    tl.store(c + row * n + col, total, (row < m) & (col < n))


def matmul(a: torch.Tensor, b: torch.Tensor, BLOCK: int = 64, warps: int = 4) -> torch.Tensor:
    (m, k), n = a.shape, b.shape[1]
    c = a.new_empty(m, n)
    grid = (triton.cdiv(m, BLOCK), triton.cdiv(n, BLOCK))
    matmul_tile[grid](a.contiguous(), b.contiguous(), c, m, n, k, BLOCK=BLOCK, num_warps=warps)
    return c


def operands(m: int = 2048, n: int = 2048, k: int = 2048) -> tuple[torch.Tensor, torch.Tensor]:
    a = torch.randn(m, k, dtype=torch.float16, device="cuda")
    b = torch.randn(k, n, dtype=torch.float16, device="cuda")
    return a, b
