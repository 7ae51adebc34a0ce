"""The goals for functions in Python."""

import os
import shutil
from collections.abc import Iterator

from .harness import Cudakit, Outcome
from .true_times import SOURCES


def python_functions(cudakit: Cudakit) -> Iterator[Outcome]:
    shutil.copytree(SOURCES, ".", dirs_exist_ok=True)
    os.environ["TRITON_CACHE_DIR"] = os.path.abspath("triton")

    solution = "bench in_triton.py --reference softmax_problem.py"
    first, again = (cudakit(solution).seconds for _ in range(2))
    took = f"{first:.1f} s from empty caches, and then {again:.1f}"
    yield f"a Triton softmax and its reference take {took}", "6 s", first <= 6

    # These sizes all use the kernels that are compiled by now.
    pair = "bench in_triton.py --call fused --reference eager --arg 'x=random:rows x 1000'"
    one, many = (
        cudakit(f"{pair} --arg rows={','.join(str(1024 + 16 * i) for i in range(sizes))}")
        for sizes in (1, 11)
    )
    extra = many.seconds - one.seconds
    each = extra / (len(many.results()) - len(one.results()))
    measured = f"a further case adds {each:.2f} s; a size, with the reference, {extra / 10:.2f}"
    yield measured, "0.3 s a case", each < 0.3

    time = cudakit("bench in_triton.py --call spin --arg x=random:1").results()[0]["time_us"]
    yield f"a 10 µs spin in Triton reads {time:.2f} µs", "within 1 µs", abs(time - 10) <= 1
