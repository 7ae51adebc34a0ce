"""The goals of `trace`."""

import os
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .harness import Cudakit, Outcome

SOURCE = Path("cmd/cudakit/testdata/programs/traced.cu").resolve()


def tracing(cudakit: Cudakit) -> Iterator[Outcome]:
    nvcc = os.environ.get("CUDAKIT_NVCC", "nvcc")
    subprocess.run([nvcc, "-arch=native", "-O2", "-o", "traced", SOURCE], check=True)
    cudakit("trace -- true")  # compiles the tracer

    def loop_seconds(command: str) -> float:
        runs = (
            subprocess.run(command.split(), check=True, stdout=subprocess.PIPE) for _ in range(3)
        )
        return statistics.median(float(run.stdout.split()[0]) for run in runs)

    for work, how in (
        ("queued", "in a queue"),
        ("waited", "with a wait after each"),
        ("scale", "of 163,840 blocks"),
    ):
        program = f"./traced {work} 5000"
        added = loop_seconds(f"{cudakit.path} trace -- {program}") / loop_seconds(program) - 1
        yield f"tracing adds {added:.1%} to 100 µs kernels {how}", "5%", added <= 0.05

    one, ten = (cudakit(f"trace -- ./traced empty {count}") for count in (10**6, 10**7))
    seen = ten.json()["trace"]["kernels"][0]["count"]
    yield (
        f"{seen:,} launches are traced in {ten.peak_mib:.0f} MiB, and a tenth in {one.peak_mib:.0f}",
        "10,000,000, in flat memory",
        seen == 10**7 and ten.peak_mib <= 1.1 * one.peak_mib,
    )

    for work, kernel in (
        ("queued", "spin<100> --grid 1 --block 1"),
        ("scale", "scale --n 40*2^20 --block 256"),
    ):
        traced = cudakit(f"trace -- ./traced {work} 2000").json()["trace"]["kernels"][0]
        ours = traced["median_us"]
        theirs = cudakit(f"bench {SOURCE} --cache hot --kernel {kernel}").results()[0]["time_us"]
        measured = f"`{traced['name']}` takes {ours:.1f} µs in trace, and {theirs:.1f} in bench"
        yield measured, "within 3%", abs(ours / theirs - 1) <= 0.03
