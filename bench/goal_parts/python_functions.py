"""The goals for functions in Python."""

import shutil
import statistics
from collections.abc import Iterator

from .harness import Cudakit, Outcome
from .true_times import SOURCES


def python_functions(cudakit: Cudakit) -> Iterator[Outcome]:
    shutil.copytree(SOURCES, ".", dirs_exist_ok=True)

    def seconds_of(arguments: str) -> tuple[float, float]:
        """The first run compiles. The other time is the median of three more."""
        runs = [cudakit(f"bench in_triton.py {arguments}") for _ in range(4)]
        return runs[0].seconds, statistics.median(run.seconds for run in runs[1:])

    first, later = seconds_of("--reference softmax_problem.py")
    measured = (
        f"a Triton softmax is checked and timed in {later:.1f} s, and {first:.1f} the first time"
    )
    yield measured, "6 s", later <= 6

    # Triton specializes a kernel on its integers, and the number of rows is not one of them.
    pair = "--call fused --reference eager --arg 'x=random:rows x 1000' --arg rows="
    _, one = seconds_of(pair + "1024")
    _, eleven = seconds_of(pair + ",".join(str(1024 + 16 * i) for i in range(11)))
    each = (eleven - one) / 10
    yield f"each further size, with its reference, adds {each:.2f} s", "0.3 s", each < 0.3

    time = cudakit("bench in_triton.py --call spin --arg x=random:1").results()[0]["time_us"]
    yield f"a 10 µs spin in Triton reads {time:.2f} µs", "within 1 µs", abs(time - 10) <= 1
