"""The goals for a user's file: `tune`, `explain` and long sweeps."""

import os
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from .harness import Cudakit, Outcome

EXAMPLES = Path("examples").resolve()

PRODUCTS = (
    "matmul.cu -D BX=16,32 -D BY=1..32 -D TX=1..8 -D TY=1..8 --where 'BX == BY*TY' "
    "--block 'BX x BY' --grid '4096/BX/TX x 4096/BY/TY' --n 2^24"
)


def tuning(cudakit: Cudakit) -> Iterator[Outcome]:
    shutil.copy(EXAMPLES / "matmul.cu", ".")
    runs = []
    for _ in range(10):
        shutil.rmtree(os.environ["CUDAKIT_CACHE_DIR"], ignore_errors=True)
        runs.append(cudakit(f"tune {PRODUCTS}"))
    times = {r["variant"]: r["time_us"] for r in cudakit(f"bench {PRODUCTS}").results()}
    least, *_, most = seconds = sorted(run.seconds for run in runs)
    median = statistics.median(seconds)
    took = f"{median:.2f} s ({least:.2f} to {most:.2f})"
    yield f"tune of {len(times)} settings from an empty cache takes {took}", "4.5 s", median <= 4.5
    winners = [run.results()[run.json()["tuning"]["best"]]["variant"] for run in runs]
    worst = 100 * (max(times[winner] for winner in winners) / min(times.values()) - 1)
    yield f"the worst of its ten winners is {worst:.2f}% behind bench's best", "2%", worst <= 2


def explaining(cudakit: Cudakit) -> Iterator[Outcome]:
    """Each is compiled afresh, profiled, and has its remedies tried."""
    for file, flags, remedies, most in (
        ("matmul.cu", "-D BY=4 -D TX=4 -D TY=4 --block 16x4 --grid 64x256 --n 2^24", 0, 10),
        ("slow.cu", "--kernel attract_exactly --n 5*2^24", 3, 15),
    ):
        shutil.copy(EXAMPLES / file, f"explained_{file}")
        run = cudakit(f"explain explained_{file} {flags}")
        result = run.results()[0]
        ms = result["time_us"] / 1000
        tried = len(result.get("tried", []))
        yield (
            f"explain of a {ms:.1f} ms kernel, with {tried} remedies, takes {run.seconds:.1f} s",
            f"{most} s, with counters",
            run.seconds < most and result["explanation"]["counters"] and tried >= remedies,
        )


def long_sweep(cudakit: Cudakit) -> Iterator[Outcome]:
    shutil.copy(EXAMPLES / "saxpy.cu", ".")
    runs = []
    for count in (1, 200, 2000):  # the first fills the cache
        sizes = ",".join(str(2**16 + i) for i in range(count))
        runs.append(cudakit(f"bench saxpy.cu --arg a=2 --n {sizes} --rounds 6"))
    _, few, many = runs
    few_took, many_took = (f"{run.seconds:.1f} s in {run.peak_mib:.0f} MiB" for run in (few, many))
    yield (
        f"200 cases take {few_took}, and 2,000 take {many_took}",
        "linear time, flat memory",
        many.seconds <= 11 * few.seconds and many.peak_mib < 1.25 * few.peak_mib,
    )
