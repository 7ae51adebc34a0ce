"""Checks and times PyTorch on the contests given as JSON on standard input.

The method is the engine's: a graph of launches over rotating buffers, queued behind a kernel that
holds the stream. The inputs are the engine's too, bit for bit.
"""

import json
import statistics
import sys
import time
from typing import Any

NO_PYTORCH = 3

try:
    import torch
except ImportError:
    sys.exit(NO_PYTORCH)

DTYPES = {"f32": torch.float32, "f64": torch.float64, "f16": torch.float16, "bf16": torch.bfloat16}
SEED, ALPHA = 42, 2.0
WARMUP_ROUNDS, ROUNDS = 8, 11
# The hold lasts about 0.3 ms, and is doubled until the host can queue a round within it.
HOLD_CYCLES, MOST_HOLD_CYCLES = 600_000, 600_000_000
GAMMA = 0x9E3779B97F4A7C15

Contest = dict[str, Any]


def signed(word: int) -> int:
    return (word + 2**63) % 2**64 - 2**63


def shifted(words: torch.Tensor, bits: int) -> torch.Tensor:
    """A logical right shift, which int64 lacks."""
    return (words >> bits) & (2 ** (64 - bits) - 1)


def split_mix(words: torch.Tensor) -> torch.Tensor:
    words = (words ^ shifted(words, 30)) * signed(0xBF58476D1CE4E5B9)
    words = (words ^ shifted(words, 27)) * signed(0x94D049BB133111EB)
    return words ^ shifted(words, 31)


def random_input(position: int, count: int, dtype: torch.dtype) -> torch.Tensor:
    """The twin of kernels.RandomInput."""
    key = split_mix(split_mix(torch.tensor([signed(SEED + GAMMA)], device="cuda")) + position)
    words = split_mix(key + torch.arange(count, device="cuda") * signed(GAMMA))
    values = (shifted(words, 11) + 1).double() * 2.0**-52 - 1
    return values if dtype == torch.float64 else values.float().to(dtype)


def launch(op: str, inputs: list[torch.Tensor], out: torch.Tensor) -> None:
    if op == "normal":
        out.normal_()
    elif op == "uniform":
        out.uniform_()
    elif op == "add":
        torch.add(inputs[0], inputs[1], out=out)
    else:
        torch.mul(inputs[0], ALPHA, out=out)


def is_right(op: str, inputs: list[torch.Tensor], out: torch.Tensor) -> bool:
    """Random values by their moments, and the rest by a sample recomputed on the host."""
    if not inputs:
        mean, stddev = (0.0, 1.0) if op == "normal" else (0.5, 12**-0.5)
        wide, allowed = out.double(), 7 / out.numel() ** 0.5 + 1e-4
        return bool(abs(wide.mean() - mean) < allowed and abs(wide.std() - stddev) < allowed)
    x, *y = (values[::1021].cpu().double() for values in inputs)
    return bool(torch.equal(out[::1021].cpu(), (x + y[0] if y else x * ALPHA).to(out.dtype)))


def microseconds(contest: Contest) -> float:
    op, count, dtype = contest["op"], contest["count"], DTYPES[contest["dtype"]]
    sampling, in_place = contest["sampling"], contest["in_place"]
    first = [random_input(i, count, dtype) for i in range({"add": 2, "scale": 1}.get(op, 0))]
    sets = []
    for _ in range(sampling["buffer_sets"]):
        inputs = [values.clone() for values in first]
        out = inputs[0] if in_place else torch.full((count,), torch.nan, dtype=dtype, device="cuda")
        sets.append((inputs, out))

    launch(op, *sets[0])
    if not is_right(op, first, sets[0][1]):
        sys.exit(f"PyTorch's {op} of {count} {contest['dtype']} elements is wrong")

    graph, launches = torch.cuda.CUDAGraph(), sampling["launches_per_round"]
    with torch.cuda.graph(graph):
        for i in range(launches):
            launch(op, *sets[i % len(sets)])
    l2_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    eviction = torch.empty(2 * l2_bytes, dtype=torch.uint8, device="cuda")
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    rounds: list[float] = []
    hold_cycles = HOLD_CYCLES
    while len(rounds) < WARMUP_ROUNDS + ROUNDS:
        for _, out in sets if in_place else []:
            out.copy_(first[0])
        if sampling["evicts"]:
            eviction.fill_(0x5A)
        torch.cuda._sleep(hold_cycles)
        start.record()
        graph.replay()
        stop.record()
        hold_ended_early = start.query()
        stop.synchronize()
        if not hold_ended_early:
            rounds.append(start.elapsed_time(stop) * 1e3 / launches)
        elif (hold_cycles := 2 * hold_cycles) > MOST_HOLD_CYCLES:
            sys.exit("launches block here, so PyTorch cannot be timed; unset CUDA_LAUNCH_BLOCKING")
    return statistics.median(rounds[WARMUP_ROUNDS:])


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit(NO_PYTORCH)
    times = []
    for contest in json.load(sys.stdin):
        time.sleep(contest["count"] / 2**30)  # as `rest` in main.go
        times.append(microseconds(contest))
    json.dump(times, sys.stdout)


if __name__ == "__main__":
    main()
