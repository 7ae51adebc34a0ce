"""The goals of the two regression gates, `compare` and `test --against`."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .harness import Cudakit, Outcome

PAIRS = 20

# Two passes over the first EXTRA percent of the array make the kernel that much slower.
GATED_KERNEL = """
constexpr long long EXTRA = {extra};
__global__ void twice(const float* x, float* y, long long n) {{
  const long long stride = 1LL * gridDim.x * blockDim.x, end = n + n * EXTRA / 100;
  for (long long i = 1LL * blockIdx.x * blockDim.x + threadIdx.x; i < end; i += stride) {{
    const long long at = i < n ? i : i - n;
    y[at] = 2 * x[at];
  }}
}}
"""

# The last block to finish waits for EXTRA percent of `ns`, the kernel's own time. That makes a kernel
# with real work, and real noise, slower by a known amount.
SUITE_KERNELS = """
{unrelated}
constexpr long long EXTRA = {extra};
__device__ long long now() {{
  long long ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}}
__device__ void finish(unsigned* done, long long ns) {{
  __syncthreads();
  if (threadIdx.x != 0 || atomicInc(done, gridDim.x - 1) != gridDim.x - 1) return;
  for (const long long end = now() + 500 + ns * EXTRA / 100; now() < end;) {{}}
}}
template <int Steps>
__global__ void work(const float* x, float* y, unsigned* done, int n, long long ns) {{
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {{
    float v = x[i];
    for (int step = 0; step < Steps; ++step) v = fmaf(v, 0.999f, 0.0005f);
    y[i] = v;
  }}
  finish(done, ns);
}}
"""


def gate(cudakit: Cudakit) -> Iterator[Outcome]:
    alarms = 0
    for _ in range(PAIRS):
        cudakit("bench add --n 2^16,2^20,2^24 --save old.json")
        cudakit("bench --from old.json --save new.json")
        alarms += cudakit("compare old.json new.json --strict", allowed=(0, 4)).code != 0
    yield f"{PAIRS} pairs of unchanged runs raise {alarms} alarms", "none", alarms == 0

    kernel, caught, slowdowns = Path("gated.cu"), 0, []
    kernel.write_text(GATED_KERNEL.format(extra=0))
    old = cudakit(f"bench {kernel} --n 2^26 --grid 1024 --block 256 --save old.json").results()[0]
    kernel.write_text(GATED_KERNEL.format(extra=10))
    for _ in range(PAIRS):
        new = cudakit("bench --from old.json --save new.json").results()[0]
        slowdowns.append(100 * (new["time_us"] / old["time_us"] - 1))
        caught += cudakit("compare old.json new.json", allowed=(0, 4, 6)).code == 4
    slower = f"{min(slowdowns):.1f} to {max(slowdowns):.1f}% slower"
    yield (
        f"a kernel with 10% more work ({slower}) is caught {caught} times of {PAIRS}",
        "all",
        caught == PAIRS,
    )


def suite_case(name: str, file: str, number: int, ns: int = 0) -> str:
    """Even cases are bound by memory and odd ones by arithmetic. Each has a size of its own."""
    steps, n = (1024, 2_000_000) if number % 2 else (1, 24_000_000)
    return f"""[[case]]
name = "{name}"
file = "{file}"
kernel = "work<{steps}>"
n = {n + n * number // 50}
grid = 2048
arg = {{ done = "scratch:1", ns = {ns} }}
"""


def suites(cudakit: Cudakit) -> Iterator[Outcome]:
    def write_kernels(file: str, extra: int = 0, unrelated: str = "") -> None:
        Path(file).write_text(SUITE_KERNELS.format(extra=extra, unrelated=unrelated))

    suite = Path("cudakit.toml")
    for file in ("same.cu", "moved.cu", "slowed.cu"):
        write_kernels(file)
    slowed = range(0, 100, 5)
    suite.write_text("".join(suite_case(f"slowed-{i}", "slowed.cu", i) for i in slowed))
    times = [r["time_us"] for r in cudakit("test").results()]
    suite.write_text(
        "".join(
            suite_case(f"same-{i}", "moved.cu" if i % 4 < 2 else "same.cu", i) for i in range(100)
        )
        + "".join(
            suite_case(f"slowed-{i}", "slowed.cu", i, round(1000 * us))
            for i, us in zip(slowed, times, strict=True)
        )
    )
    author = "-c user.name=goals -c user.email=goals@example.com -c commit.gpgsign=false"
    for command in ("init -q", "add *.cu cudakit.toml", f"{author} commit -qm old"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    # Half of the unchanged kernels get a new neighbour, and so another binary and another address.
    write_kernels("moved.cu", unrelated="__global__ void other(float* x) { *x = sinf(*x); }")
    write_kernels("slowed.cu", extra=2)
    cudakit("test --against HEAD --max-slowdown 1% --save gate.json", allowed=(0, 4, 6))
    compared = json.loads(Path("gate.json").read_text())["comparison"]["cases"]
    for name, what, total, goal, allowed in (
        ("same", "unchanged cases", 100, "none", range(1)),
        ("slowed", "cases slowed by 2%", 20, "19", range(19, 21)),
    ):
        cases = [c for c in compared if c["case"].startswith(name)]
        changes, old = [100 * (c["ratio"] - 1) for c in cases], [c["old_us"] for c in cases]
        # Exit code 6 stops a job too, so it is a false alarm. It does not count as a catch.
        failed = sum(c["fails"] or (name == "same" and "in_doubt" in c) for c in cases)
        times_read = f"{min(old):.0f} to {max(old):.0f} µs"
        read = f"{times_read}, read as {min(changes):+.2f} to {max(changes):+.2f}%"
        yield (
            f"test --against at a limit of 1% fails {failed} of {len(cases)} {what} ({read})",
            goal,
            failed in allowed and len(cases) == total and min(old) > 50,
        )


def small_suite(cudakit: Cudakit) -> Iterator[Outcome]:
    cases = ""
    for i in range(20):
        Path(f"small{i}.cu").write_text(GATED_KERNEL.format(extra=i))
        cases += f'[[case]]\nname = "small-{i}"\nfile = "small{i}.cu"\nn = "2^20"\n'
    Path("small.toml").write_text(cases)
    first, *cached = (cudakit("test --file small.toml").seconds for _ in range(3))
    yield (
        f"test of 20 small files takes {max(cached):.2f} s, and {first:.1f} s with their compiles",
        "5 s",
        max(cached) < 5,
    )
