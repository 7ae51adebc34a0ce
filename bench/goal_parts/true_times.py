"""The goals for times that a simpler timer would get wrong."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from .harness import Cudakit, Outcome, Result

SOURCES = Path("cmd/cudakit/testdata/timing").resolve()


def bench(cudakit: Cudakit, arguments: str, allowed: tuple[int, ...] = (0,)) -> list[Result]:
    shutil.copytree(SOURCES, ".", dirs_exist_ok=True)
    return cudakit(f"bench {arguments}", allowed).results()


def calls(cudakit: Cudakit, names: str) -> Iterator[tuple[str, Result]]:
    for result in bench(cudakit, f"calls.cu --call {names} --arg done=out:1"):
        read = f"{result['time_us']:.2f} µs, and {result['host_us']:.0f} on the host"
        yield f"`{result['kernel']}` reads {read}", result


def functions(cudakit: Cudakit) -> Iterator[Outcome]:
    for read, result in calls(cudakit, "plain,waits,allocates"):
        yield f"a 10 µs spin in {read}", "within 0.7 µs", abs(result["time_us"] - 10) <= 0.7
    for read, result in calls(cudakit, "eight,eight_on_given_stream,eight_on_own_stream"):
        yield f"eight launches of 1 µs in {read}", "30 µs", result["time_us"] < 30
    for read, result in calls(cudakit, "one_in_2,one_in_12,one_in_50"):
        yield f"a mean of 100 µs in {read}", "within 2 µs", abs(result["time_us"] - 100) <= 2
    _, result = next(calls(cudakit, "leaks"))
    leaked = result.get("metrics", {}).get("leaked_bytes_per_call", 0) / 2**20
    yield f"a leak of 8 MiB in each call is named as {leaked:.2f}", "8", abs(leaked - 8) < 0.1


def unseen_work(cudakit: Cudakit) -> Iterator[Outcome]:
    names = "while_node,while_node_and_wait,device_graph,child_kernel"
    arguments = f"unseen.cu --call {names} --arg done=out:1 --nvcc-flag=-rdc=true"
    for result in bench(cudakit, arguments, (0, 1, 3, 6)):
        time = result["time_us"]
        read = f"reads {time:.0f} µs" if time else f"gets no time: {result['reason']}"
        is_true = time >= 200 if time else result["verified"] != "failed"
        yield f"200 µs in `{result['kernel']}` {read}", "all of it, or none", is_true


def left_behind(cudakit: Cudakit) -> Iterator[Outcome]:
    shape = "--n 2^24 --grid 4*sms --reference double_cpu"
    variable, buffer = (
        bench(cudakit, f"state.cu --kernel {kernel} {shape}")[0]["time_us"]
        for kernel in (
            "counts_in_variable --arg claimed=0",
            "counts_in_buffer --arg next_row=zeros:1",
        )
    )
    yield (
        f"a kernel reads {variable:.1f} µs with its counter in a variable, and {buffer:.1f} in a buffer",
        "within 2 µs",
        abs(variable - buffer) <= 2,
    )

    shape = "--n 2^21 --arg y=out:16384"
    alone = bench(cudakit, f"state.cu --call unpinned {shape}")[0]["time_us"]
    beside, pinned = (
        r["time_us"] for r in bench(cudakit, f"state.cu --call unpinned,pinned {shape}")
    )
    read = f"{alone:.1f} µs alone, and {beside:.1f} beside one that pins its input in L2"
    is_cold = all(abs(time / alone - 1) <= 0.05 for time in (beside, pinned))
    yield f"a function reads {read} and reads {pinned:.1f}", "within 5%", is_cold


def pytorch_baseline(cudakit: Cudakit) -> Iterator[Outcome]:
    arguments = "state.cu --kernel borrows --reference five_operations.py:doubled --n 2^16"
    reference = bench(cudakit, arguments)[0]
    time, host = reference["time_us"], reference["host_us"]
    measured = f"five small PyTorch operations read {time:.1f} µs, and {host:.0f} on the host"
    yield measured, "15 µs", reference["role"] == "reference" and time < 15
