"""Functions with several results, narrow types and structured inputs."""

# needs: torch

import torch
from torch import Tensor

# check: --call right_moments_by_hand,wrong_moments_swapped,wrong_moments_unbiased,
#   wrong_moments_missing --reference moments --arg 'x=random:33 x 250'


def moments(x: Tensor) -> tuple[Tensor, Tensor]:
    return x.mean(-1), x.var(-1, correction=0)


def right_moments_by_hand(x: Tensor) -> tuple[Tensor, Tensor]:
    mean = x.double().mean(-1)
    return mean.float(), (x - mean[:, None]).square().mean(-1).float()


def wrong_moments_swapped(x: Tensor) -> tuple[Tensor, Tensor]:
    mean, variance = moments(x)
    return variance, mean


def wrong_moments_unbiased(x: Tensor) -> tuple[Tensor, Tensor]:
    return x.mean(-1), x.var(-1)


def wrong_moments_missing(x: Tensor) -> tuple[Tensor]:
    return (x.mean(-1),)


# check: --call right_step_reordered,wrong_step_forgets_state,wrong_step_stale_norm
#   --reference step --arg state=random:5003 --arg grad=random:5003


def step(state: Tensor, grad: Tensor) -> dict[str, Tensor]:
    """Changes an argument, and returns a dict."""
    state.mul_(0.9).add_(grad)
    return {"update": -0.1 * state, "largest": state.abs().max()}


def right_step_reordered(state: Tensor, grad: Tensor) -> dict[str, Tensor]:
    torch.add(grad, state, alpha=0.9, out=state)
    return {"largest": state.abs().max(), "update": state / -10}


def wrong_step_forgets_state(state: Tensor, grad: Tensor) -> dict[str, Tensor]:
    return step(state.clone(), grad)


def wrong_step_stale_norm(state: Tensor, grad: Tensor) -> dict[str, Tensor]:
    largest = state.abs().max()
    return {**step(state, grad), "largest": largest}


# check: --call right_total_in_float,wrong_total_drops_tail --reference running_total
#   --arg 'x=random:600 x 64' --dtype bf16


def running_total(x: Tensor) -> Tensor:
    """In bf16 this stops growing at 256, so only its run in f64 can judge a better function."""
    total = torch.zeros_like(x[0])
    for row in x:
        total += row
    return total


def right_total_in_float(x: Tensor) -> Tensor:
    return x.float().sum(0).to(x.dtype)


def wrong_total_drops_tail(x: Tensor) -> Tensor:
    return right_total_in_float(x[: len(x) // 64 * 64])


# check: --call right_bags_by_loop,wrong_bags_overwrite,wrong_bags_skip_last --reference bag_sums
#   --inputs bags


def bags(items: int = 400, count: int = 30) -> dict[str, object]:
    """Each item belongs to one of the bags, and is a row of the table."""
    return {
        "table": torch.randn(50, 16, device="cuda"),
        "rows": torch.randint(50, (items,), device="cuda"),
        "bag": torch.randint(count, (items,), device="cuda").sort().values,
        "count": count,
    }


def bag_sums(table: Tensor, rows: Tensor, bag: Tensor, count: int) -> Tensor:
    return table.new_zeros(count, table.shape[1]).index_add_(0, bag, table[rows])


def right_bags_by_loop(table: Tensor, rows: Tensor, bag: Tensor, count: int) -> Tensor:
    return torch.stack([table[rows[bag == i]].sum(0) for i in range(count)])


def wrong_bags_overwrite(table: Tensor, rows: Tensor, bag: Tensor, count: int) -> Tensor:
    return table.new_zeros(count, table.shape[1]).index_copy_(0, bag, table[rows])


def wrong_bags_skip_last(table: Tensor, rows: Tensor, bag: Tensor, count: int) -> Tensor:
    return bag_sums(table, rows[:-1], bag[:-1], count)
