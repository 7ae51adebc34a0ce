"""The GPU, as the process that runs the user's Python sees it. It needs no CUDA toolkit."""

from __future__ import annotations

import ctypes
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from . import libraries
from .cupti import Activity, Cupti
from .guards import Guards
from .libraries import CudaError, MachineError, check

__all__ = ["CudaError", "Gpu", "MachineError", "Trace"]

T = TypeVar("T")

LAZY_PEER_ACCESS = 1


class IpcHandle(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 64),)


class Trace(NamedTuple):
    activities: list[Activity]  # with cudakit_hold and cudakit_marker
    broken: bool  # some of the work was not queued behind the hold
    after_release_us: float  # how long the host then waited for the work


class Gpu:
    """One device, which this process sees as device 0, so that "cuda:0" is right on any machine.

    Make it before anything uses CUDA. Its methods raise CudaError or MachineError.
    """

    def __init__(self, ordinal: int, cache: Path) -> None:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        os.environ["CUDA_VISIBLE_DEVICES"] = (
            visible.split(",")[ordinal] if visible else str(ordinal)
        )
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes most memory
        self._driver = ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
        self._library = libraries.load(cache)
        self._guards = Guards(self._library)
        # Beside the user's imports. The first method to need the context waits, and gets any error.
        threading.Thread(target=self._library.cudakit_enter).start()

    def _enter(self) -> None:
        check(self._library.cudakit_enter())

    @cached_property
    def _cupti(self) -> Cupti:
        version = ctypes.c_int()
        check(self._driver.cuDriverGetVersion(ctypes.byref(version)))
        return Cupti(self._library, version.value // 1000)

    def open(self, handle: bytes) -> int:
        """Returns the address here of an allocation that the worker has shared."""
        self._enter()
        address = ctypes.c_uint64()
        by_value = IpcHandle.from_buffer_copy(handle)
        check(self._driver.cuIpcOpenMemHandle_v2(ctypes.byref(address), by_value, LAZY_PEER_ACCESS))
        return address.value

    def close(self, address: int) -> None:
        self.synchronize()
        check(self._driver.cuIpcCloseMemHandle(ctypes.c_uint64(address)))

    def copy(self, dst: int, src: int, size: int) -> None:
        """Queues a copy on the default stream. Either address may be the host's."""
        self._enter()
        if size > 0:
            check(self._driver.cuMemcpyAsync(*map(ctypes.c_uint64, (dst, src, size)), None))

    def synchronize(self) -> None:
        self._enter()
        check(self._driver.cuCtxSynchronize())

    def take_over(self) -> None:
        """Has the GPU switch to this process from the worker, which takes longer than many calls."""
        self._enter()
        check(self._library.cudakit_mark())
        self.synchronize()

    def checked(self, call: Callable[[], T], poison: int) -> tuple[T, list[str]]:
        """Fills what call allocates with a byte, waits, and describes each store outside it.

        Blocks that are kept from earlier checked calls are looked at too. call may use held.
        """
        self._guards.start(poison)
        try:
            result = call()
        finally:
            self._guards.stop()
        self.synchronize()
        return result, self._guards.overruns()

    def trace(self, call: Callable[[], object], hold: bool) -> Trace:
        """Records call's work on every stream. With hold, none starts until all of it is queued."""
        self._enter()
        self._guards.reclaim()
        for _ in range(2):
            trace = self._trace_once(call, hold)
            if not self._cupti.mend_clock(trace.activities):
                return trace
        raise MachineError("a profiler has changed CUPTI's clock; run without torch.profiler")

    def _trace_once(self, call: Callable[[], object], hold: bool) -> Trace:
        self._cupti.start()
        try:
            # Even an empty hold takes the cost of a trace's first launch, which is far the highest.
            broken, after_release_us = self._hold_device(call if hold else lambda: None)
            if not hold:
                call()
                self.synchronize()
        except BaseException:
            with suppress(MachineError):
                self._cupti.stop()
            raise
        return Trace(self._cupti.stop(), broken or not hold, after_release_us)

    def _hold_device(self, queue: Callable[[], object]) -> tuple[bool, float]:
        broken = ctypes.c_int()
        check(self._library.cudakit_hold_device())
        try:
            queue()
        finally:
            queued = time.perf_counter()
            code = self._library.cudakit_release_device(ctypes.byref(broken))
        waited = time.perf_counter() - queued
        check(code)
        return bool(broken.value), waited * 1e6

    def held(
        self,
        call: Callable[[], T],
        own: bool,
        microseconds: int,
        before: Callable[[], None],
        after: Callable[[T], None],
    ) -> None:
        """Runs before, call and after while the default stream, or else every other, is held."""
        self._enter()
        nanoseconds = ctypes.c_uint64(microseconds * 1000)
        if own:
            check(self._library.cudakit_hold_default_stream(nanoseconds))
            before()
            after(call())
        else:
            before()
            self._library.cudakit_start_pauses(nanoseconds)
            try:
                with self._cupti.calling(self._library.cudakit_on_driver_call):
                    result = call()
                    after(result)  # at once, as leaving CUPTI takes time
            finally:
                code = self._library.cudakit_end_pauses()
            check(code)
        self.synchronize()

    def profile(self, on: bool) -> None:
        """Tells a profiler to start or stop collecting."""
        self.synchronize()
        check(self._driver.cuProfilerStart() if on else self._driver.cuProfilerStop())
