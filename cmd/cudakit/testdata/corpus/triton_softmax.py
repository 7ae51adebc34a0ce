"""A softmax in Triton, and the ways in which a Python function can seem to be one."""

# needs: triton
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import torch
import triton
import triton.language as tl
from torch import Tensor


def softmax(x: Tensor) -> Tensor:
    return torch.softmax(x, dim=-1)


@triton.jit
def softmax_row(x, y, cols, stored, SHIFT: tl.constexpr, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + col
    row = tl.load(x + at, mask=col < cols, other=-float("inf"))
    if SHIFT:
        row -= tl.max(row)
    weights = tl.exp(row)
    tl.store(y + at, weights / tl.sum(weights), mask=col < stored)


def launch(x: Tensor, y: Tensor, extra: int = 0, shift: bool = True) -> Tensor:
    """Stores `extra` more elements of each row than it has."""
    rows, cols = x.shape
    softmax_row[(rows,)](x, y, cols, cols + extra, shift, triton.next_power_of_2(cols + 1))
    return y


def new_output(x: Tensor) -> Tensor:
    return x.new_empty(x.shape)


# check: --call right_triton,right_in_double,limited_ignores_strides,wrong_no_maximum,
#   wrong_through_half,wrong_shape,wrong_dtype,wrong_device,wrong_scales_input
#   --reference softmax --arg 'x=random:37 x 1000'
# assumes: limited_ignores_strides contiguous


def right_triton(x: Tensor) -> Tensor:
    return launch(x.contiguous(), new_output(x))


def right_in_double(x: Tensor) -> Tensor:
    return softmax(x.double()).float()


def limited_ignores_strides(x: Tensor) -> Tensor:
    return launch(x, new_output(x))


def wrong_no_maximum(x: Tensor) -> Tensor:
    return launch(x.contiguous(), new_output(x), shift=False)


def wrong_through_half(x: Tensor) -> Tensor:
    return right_triton(x).half().float()


def wrong_shape(x: Tensor) -> Tensor:
    return right_triton(x).flatten()


def wrong_dtype(x: Tensor) -> Tensor:
    return right_triton(x).double()


def wrong_device(x: Tensor) -> Tensor:
    return right_triton(x).cpu()


def wrong_scales_input(x: Tensor) -> Tensor:
    y = right_triton(x)
    x *= 2
    return y


# check: --call right_own_scratch,wrong_only_allocates,wrong_skips_last_row,wrong_adds_to_empty,
#   wrong_stores_past_output,wrong_stores_past_scratch
#   --reference softmax --arg 'x=random:37 x 1000'


def right_own_scratch(x: Tensor) -> Tensor:
    """The last row's extra element lands in room that was made for it."""
    y = right_triton(x)
    scratch = x.new_empty(x.shape[1] + 1)
    y[-1] = launch(x[-1:].contiguous(), scratch, extra=1)[:-1]
    return y


def wrong_only_allocates(x: Tensor) -> Tensor:
    """PyTorch's own allocator would hand it the reference's answer."""
    return new_output(x)


def wrong_skips_last_row(x: Tensor) -> Tensor:
    return launch(x[:-1].contiguous(), new_output(x))


def wrong_adds_to_empty(x: Tensor) -> Tensor:
    return new_output(x).add_(right_triton(x))


def wrong_stores_past_output(x: Tensor) -> Tensor:
    y = right_triton(x)
    launch(x[-1:].contiguous(), y[-1:], extra=1)
    return y


def wrong_stores_past_scratch(x: Tensor) -> Tensor:
    y = right_triton(x)
    y[-1] = launch(x[-1:].contiguous(), x.new_empty(x.shape[1]), extra=1)
    return y


# check: --call right_joins_stream,right_keeps_workspace,wrong_leaves_stream,wrong_starts_early,
#   wrong_remembers_shape,wrong_remembers_address,unproven_raises
#   --reference softmax --arg 'x=random:37 x 1000'

side = torch.cuda.Stream()
workspaces: dict[object, Tensor] = {}
remembered: dict[object, Tensor] = {}


def on_side_stream(x: Tensor, waits: bool, joins: bool) -> Tensor:
    x, y = x.contiguous(), new_output(x)
    if waits:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        launch(x, y)
    if joins:
        torch.cuda.current_stream().wait_stream(side)
    return y


def right_joins_stream(x: Tensor) -> Tensor:
    return on_side_stream(x, waits=True, joins=True)


def wrong_leaves_stream(x: Tensor) -> Tensor:
    return on_side_stream(x, waits=True, joins=False)


def wrong_starts_early(x: Tensor) -> Tensor:
    return on_side_stream(x, waits=False, joins=True)


def right_keeps_workspace(x: Tensor) -> Tensor:
    if x.shape not in workspaces:
        workspaces[x.shape] = new_output(x)
    return launch(x.contiguous(), workspaces[x.shape]).clone()


def remember(key: object, x: Tensor) -> Tensor:
    if key not in remembered:
        remembered[key] = right_triton(x)
    return remembered[key].clone()


def wrong_remembers_shape(x: Tensor) -> Tensor:
    return remember(x.shape, x)


def wrong_remembers_address(x: Tensor) -> Tensor:
    return remember((x.data_ptr(), x.shape), x)


def unproven_raises(x: Tensor) -> Tensor:
    return right_triton(x[0])


# check: --call right_compiled --reference softmax --arg 'x=random:37 x 1000'

right_compiled = torch.compile(softmax)
