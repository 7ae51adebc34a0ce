"""Tests cudakit_host.gpu on a GPU, with PyTorch, Triton and CuPy. gpu_test.go runs this."""

import tempfile
import unittest
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from cudakit_host.gpu import Gpu

cache = tempfile.TemporaryDirectory()
gpu = Gpu(0, Path(cache.name))

import cupy
import torch
import triton
import triton.language as tl

N = 4096
Function = Callable[[Any], Any]


@triton.jit  # type: ignore[untyped-decorator]
def store(out, first, COUNT: tl.constexpr):  # type: ignore[no-untyped-def]
    tl.store(out + first + tl.arange(0, COUNT), 1.0)


def checked(call: Callable[[], Any]) -> tuple[Any, list[str]]:
    return gpu.checked(call, 0xFF)


class Allocator(unittest.TestCase):
    def test_new_memory_is_poisoned(self) -> None:
        for stream in (None, torch.cuda.Stream()):
            with torch.cuda.stream(stream):
                torch.ones(N, device="cuda")
                checked(lambda: torch.ones(N, device="cuda").sum().item())
                out, overruns = checked(lambda: torch.empty(N, device="cuda"))
                self.assertTrue(out.isnan().all())
                self.assertEqual(overruns, [])

    def test_overrun_of_a_temporary(self) -> None:
        def call(first: int) -> None:
            store[(1,)](torch.empty(N, device="cuda"), first, 2)

        for first, place in ((N - 1, "past the end"), (-1, "before the start")):
            _, overruns = checked(partial(call, first))
            self.assertEqual(overruns, [f"4 bytes {place} of an allocation of 16,384 bytes"])

    def test_overrun_of_a_kept_block_is_reported_once(self) -> None:
        kept, _ = checked(lambda: torch.empty(N, device="cuda"))
        self.assertEqual(len(checked(lambda: store[(1,)](kept, N - 1, 2))[1]), 1)
        self.assertEqual(checked(lambda: store[(1,)](kept, N - 2, 2))[1], [])

    def test_cupy(self) -> None:
        self.assertTrue(cupy.isnan(checked(lambda: cupy.empty(N, "f"))[0]).all())

        def overrun() -> None:
            cupy.lib.stride_tricks.as_strided(cupy.empty(N, "f"), (N + 2,), (4,)).fill(1)

        self.assertEqual(
            checked(overrun)[1], ["8 bytes past the end of an allocation of 16,384 bytes"]
        )

    def test_running_out_is_an_exception(self) -> None:
        with self.assertRaises(torch.cuda.OutOfMemoryError):
            checked(lambda: torch.empty(1 << 40, device="cuda"))
        with self.assertRaises(cupy.cuda.memory.OutOfMemoryError):
            checked(lambda: cupy.empty(1 << 40, "f"))

    def test_temporaries_may_add_up_to_more_than_the_memory(self) -> None:
        def call() -> None:
            for _ in range(200):
                torch.empty(1 << 28, device="cuda")

        self.assertEqual(checked(call)[1], [])

    def test_the_rest_of_pytorchs_allocator_works(self) -> None:
        def call() -> Any:
            x = torch.ones(8, 8, 32, 32, device="cuda")
            x.record_stream(torch.cuda.Stream())
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
            torch.cuda.memory_allocated()
            with torch.backends.cudnn.flags(enabled=True, benchmark=True):
                y = torch.nn.functional.conv2d(x, torch.ones(8, 8, 3, 3, device="cuda"))
            return (y @ y).max().item()

        self.assertEqual(checked(call), (72 * 72 * 30, []))

    def test_graph_capture(self) -> None:
        graph = torch.cuda.CUDAGraph()

        def capture() -> Any:
            x = torch.ones(N, device="cuda")
            with torch.cuda.graph(graph):
                return x, (x + 1) * 2

        (x, y), _ = checked(capture)
        x.fill_(2)
        self.assertEqual(checked(graph.replay)[1], [])
        self.assertTrue((y == 6).all())


class Compile(unittest.TestCase):
    def test_cuda_graphs(self) -> None:
        f = torch.compile(lambda x: (x @ x).relu() + 1, mode="reduce-overhead")
        for i in range(5):
            x = torch.full((64, 64), float(i), device="cuda")
            out, overruns = checked(partial(f, x))
            self.assertEqual((out.max().item(), overruns), (64 * i * i + 1, []))
        self.assertFalse(gpu.trace(lambda: f(x), True).broken)


class Tracing(unittest.TestCase):
    def test_held_work_lies_between_the_two_kernels(self) -> None:
        x = torch.empty(N, device="cuda")
        store[(1,)](x, 0, 2)
        trace = gpu.trace(lambda: store[(1,)](x, 0, 2), True)
        names = [activity.name for activity in trace.activities]
        self.assertEqual(names, ["cudakit_hold", "store", "cudakit_marker"])

    def test_waiting_breaks_the_hold(self) -> None:
        trace = gpu.trace(lambda: torch.ones(N, device="cuda").cpu(), True)
        self.assertTrue(trace.broken)
        self.assertIn("copy", [a.name for a in trace.activities if a.is_transfer])

    def test_an_exception_ends_the_trace(self) -> None:
        with self.assertRaises(ZeroDivisionError):
            gpu.trace(lambda: 1 / 0, True)
        self.assertEqual(len(gpu.trace(lambda: None, False).activities), 2)


class WhenAProfilerHasRun(
    unittest.TestCase
):  # last by name, as the profiler keeps CUPTI's callbacks
    def test_times_are_still_in_nanoseconds(self) -> None:
        def duration() -> int:
            traces = [gpu.trace(lambda: torch.cuda._sleep(200_000), True) for _ in range(50)]
            return min(t.activities[1].end_ns - t.activities[1].start_ns for t in traces)

        before = duration()
        with torch.profiler.profile():
            torch.ones(N, device="cuda")
        self.assertAlmostEqual(duration() / before, 1, delta=0.4)


def on_side_stream(waits: bool, joins: bool) -> Function:
    def double(x: Any) -> Any:
        main, side = torch.cuda.current_stream(), torch.cuda.Stream()
        if waits:
            side.wait_stream(main)
        with torch.cuda.stream(side):
            out = x * 2
        if joins:
            main.wait_stream(side)
        return out

    return double


def joins_one_of_two(x: Any) -> Any:
    out = on_side_stream(True, False)(x)
    on_side_stream(True, True)(x)
    return out


def joins_too_soon(x: Any) -> Any:
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()
    side.wait_stream(main)
    with torch.cuda.stream(side):
        out = x.clone()
        main.wait_stream(side)
        return out.mul_(2)


class Streams(unittest.TestCase):
    def is_right(self, function: Function, own: bool, microseconds: int = 50_000) -> bool:
        ones = torch.ones(64, 64, device="cuda")
        want = function(ones)
        x, got = torch.zeros_like(ones), torch.zeros_like(want)
        gpu.synchronize()

        def copy(dst: Any, src: Any) -> None:
            gpu.copy(dst.data_ptr(), src.data_ptr(), src.nbytes)

        if not own:
            copy(x, ones)
        checked(
            lambda: gpu.held(
                lambda: function(x),
                own,
                microseconds,
                lambda: copy(x, ones),
                lambda y: copy(got, y),
            )
        )
        return bool(torch.equal(got, want))

    def test_right_functions(self) -> None:
        lstm = torch.nn.LSTM(64, 64, 3, bidirectional=True).cuda().requires_grad_(False)
        for function in (on_side_stream(True, True), lambda x: lstm(x)[0].contiguous()):
            self.assertTrue(self.is_right(function, True))
            self.assertTrue(self.is_right(function, False))

    def test_early_start(self) -> None:
        # Long enough for a GPU that other programs keep busy.
        self.assertFalse(self.is_right(on_side_stream(False, True), True, 1_000_000))

    def test_late_end(self) -> None:
        for function in (on_side_stream(True, False), joins_one_of_two, joins_too_soon):
            with self.subTest(function.__name__):
                self.assertFalse(self.is_right(function, False))


if __name__ == "__main__":
    unittest.main()
