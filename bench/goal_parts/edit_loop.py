"""The time from saving a file to its verdict, beside the compile that cudakit cannot avoid."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from .harness import CommandError, Cudakit, Outcome

# The second kernel is checked against the first, so every check of a verdict runs.
KERNELS = """
__global__ void plain(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i] + EDIT;
}
__global__ void fused(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = fmaf(2, x[i], EDIT);
}
"""

# Its two arrays are random, so that the capture hardly compresses. An edit changes the code, and not the result.
PROGRAM = """
#include <cstdlib>
#include <vector>
__global__ void blend(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && n > EDIT) y[i] = 0.25f * x[i] + 0.75f * y[i];
}
int main() {
  const int n = 12500000;
  std::vector<float> values(n);
  float* arrays[2];
  for (float*& array : arrays) {
    for (float& value : values) value = drand48();
    cudaMalloc(&array, n * sizeof(float));
    cudaMemcpy(array, values.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  }
  blend<<<(n + 255) / 256, 256>>>(arrays[0], arrays[1], n);
  return cudaDeviceSynchronize();
}
"""

CASE = "edited.cu --kernel plain,fused --n 2^20"
REPLAY = "edited.cu --replay k.capture"


def save(source: str, edit: int) -> None:
    Path("edited.cu").write_text(source.replace("EDIT", str(edit)))


def output_of(*command: str) -> str:
    try:
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise CommandError(f"cannot be judged: {error}") from error


def compile_seconds() -> float:
    start = time.perf_counter()
    output_of(os.environ.get("CUDAKIT_NVCC", "nvcc"), "-cubin", "-arch=native", "edited.cu")
    return time.perf_counter() - start


def edit_and_compile_seconds(
    cudakit: Cudakit, source: str, edits: int, case: str = CASE
) -> tuple[float, float]:
    """Medians of turns, because a shared host's speed drifts."""
    ours, alone = [], []
    for edit in range(edits):
        save(source, edit + 2)
        ours.append(cudakit(f"bench {case}").seconds)
        alone.append(compile_seconds())
    return statistics.median(ours), statistics.median(alone)


def edit_loop(cudakit: Cudakit) -> Iterator[Outcome]:
    seconds, nvcc = edit_and_compile_seconds(cudakit, KERNELS, 5)
    measured = f"bench of an edited file takes {seconds:.2f} s, and nvcc -cubin {nvcc:.2f} s"
    yield measured, "0.6 s more", seconds <= nvcc + 0.6
    for command in ("run edited.cu --kernel fused --n 2^20", f"check {CASE}"):
        seconds = statistics.median(cudakit(command).seconds for _ in range(5))
        yield f"a cached {command.split()[0]} takes {seconds:.2f} s", "0.6 s", seconds < 0.6


def replay(cudakit: Cudakit) -> Iterator[Outcome]:
    save(PROGRAM, 1)
    output_of(os.environ.get("CUDAKIT_NVCC", "nvcc"), "-arch=native", "edited.cu", "-o", "program")
    output_of(cudakit.path, "capture", "--kernel", "blend", "--out", "k.capture", "--", "./program")
    seconds, nvcc = edit_and_compile_seconds(cudakit, PROGRAM, 5, case=REPLAY)
    took = f"{seconds:.2f} s, and nvcc -cubin {nvcc:.2f} s"
    yield f"bench of an edit on a capture of 100 MB takes {took}", "1 s more", seconds <= nvcc + 1
