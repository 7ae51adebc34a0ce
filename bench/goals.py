#!/usr/bin/env python3
"""Measures cudakit against its goals, on a GPU. docs/performance.md has the results.

Usage: goals.py PATH/TO/cudakit [PART...], in the folder that has examples/.
Exits 4 if a goal is missed.
"""

import os
import statistics
import sys
import tempfile
from collections.abc import Iterator

from goal_parts.edit_loop import edit_loop, replay
from goal_parts.extensions import extension
from goal_parts.gates import gate, small_suite, suites
from goal_parts.harness import CommandError, Cudakit, Outcome, Run
from goal_parts.python_functions import python_functions
from goal_parts.tracing import tracing
from goal_parts.true_times import functions, left_behind, pytorch_baseline, unseen_work
from goal_parts.user_code import explaining, long_sweep, tuning


def timer(cudakit: Cudakit) -> Iterator[Outcome]:
    for result in cudakit("bench spin --ns 10000,100000").results():
        asked, read = result["params"]["ns"] / 1000, result["time_us"]
        yield f"a {asked:g} µs spin reads {read:.2f} µs", "within 1.0 µs", abs(read - asked) <= 1


def sweeps(cudakit: Cudakit) -> Iterator[Outcome]:
    runs = [cudakit("bench add --n 2^16..2^28") for _ in range(5)]
    seconds = max(run.seconds for run in runs)
    yield f"13 sizes of add take {seconds:.2f} s, the slowest of 5 runs", "4 s", seconds <= 4

    by_size = [
        [r["time_us"] for r in rows] for rows in zip(*(run.results() for run in runs), strict=True)
    ]
    for name, limit, is_long in (("over", 1, True), ("under", 3, False)):
        chosen = [times for times in by_size if (statistics.median(times) > 50) == is_long]
        spread = max((100 * (max(times) / min(times) - 1) for times in chosen), default=0)
        yield (
            f"medians {name} 50 µs differ by {spread:.2f}% in 5 processes",
            f"{limit}%",
            spread <= limit,
        )

    runs += [
        cudakit(f"bench {kernel} --n 2^16..2^28")
        for kernel in ("scale", "scale --in-place", "mat-gen --dist uniform")
    ]
    most = max(r["percent_of_peak"] for run in runs for r in run.results())
    yield f"the fastest cold row is at {most:.1f}% of peak", "100%", most <= 100


def ceilings(cudakit: Cudakit) -> Iterator[Outcome]:
    rows = {r["variant"]: r for r in cudakit("bench ceilings").results()}
    for unit in ("f32", "f64"):
        row, clock = rows[unit], rows[unit]["conditions"]["sm_clock_mhz"]
        if "percent_of_compute_peak" not in row or not clock:
            yield f"the {unit} peak or the clock is unknown", "95 to 100%", False
            continue
        share = row["percent_of_compute_peak"] * row["metrics"]["rated_mhz"] / clock
        measured = f"{unit} multiply-adds reach {share:.1f}% of their peak at {clock:g} MHz"
        yield measured, "95 to 100%", 95 <= share <= 100


def commands(cudakit: Cudakit) -> Iterator[Outcome]:
    def median_run(arguments: str) -> Run:
        return sorted((cudakit(arguments) for _ in range(3)), key=lambda run: run.seconds)[1]

    seconds = median_run("run mat-gen --rows 1024 --cols 1024").seconds
    yield f"run mat-gen 1024x1024 takes {seconds:.2f} s", "0.7 s", seconds < 0.7
    one = median_run("run mat-gen --rows 16384 --cols 16384")
    yield f"16384x16384 takes {one.seconds:.2f} s in {one.peak_mib:.0f} MiB", "3 s", one.seconds < 3
    ten = cudakit("run mat-gen --rows 163840 --cols 16384 --out sink.bin")
    flat = ten.seconds <= 10 * one.seconds and ten.peak_mib < min(1024, 1.25 * one.peak_mib)
    yield (
        f"ten times that, with --out, takes {ten.seconds:.2f} s in {ten.peak_mib:.0f} MiB",
        "linear time, flat memory",
        flat,
    )
    seconds = median_run("smoke --device 0").seconds
    yield f"smoke takes {seconds:.2f} s", "1 s", seconds < 1
    milliseconds = 1000 * median_run("--help").seconds
    yield f"--help takes {milliseconds:.1f} ms", "20 ms", milliseconds < 20
    for experiment in cudakit("list").json()["experiments"]:
        seconds = cudakit(f"bench {experiment['name']}").seconds
        yield f"bench {experiment['name']} takes {seconds:.1f} s", "10 s", seconds < 10


PARTS = (
    *(timer, sweeps, gate, suites, small_suite, ceilings, commands),
    *(functions, unseen_work, left_behind, pytorch_baseline, python_functions),
    *(edit_loop, extension, replay, tuning, explaining, long_sweep, tracing),
)


def main() -> int:
    parts = {part.__name__: part for part in PARTS}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(f"{__doc__}The parts are {', '.join(parts)}.")
    cudakit, missed = Cudakit(sys.argv[1]), 0
    print(cudakit("info --device 0").json()["devices"][0]["name"])
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["CUDAKIT_CACHE_DIR"] = f"{scratch}/cache"
        os.symlink(os.devnull, "sink.bin")  # the disk's speed is not what is measured
        for name in sys.argv[2:] or parts:
            try:
                for measured, goal, met in parts[name](cudakit):
                    print(f"{'met   ' if met else 'MISSED'} {measured} (goal: {goal})", flush=True)
                    missed += not met
            except CommandError as error:
                print(f"MISSED {name}: cudakit {error}", flush=True)
                missed += 1
    return 4 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
