"""CUPTI's records of the GPU's work, and its callbacks on the driver's functions."""

from __future__ import annotations

import ctypes
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .libraries import MachineError, find_cupti

DRIVER_DOMAIN = 1
DAY_NS = 86_400 * 10**9


class Activity(NamedTuple):
    name: str  # a kernel's, mangled, or "copy" or "fill"
    start_ns: int
    end_ns: int
    is_transfer: bool


class Record(ctypes.Structure):
    """Activity in c/tracer.c."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("start", ctypes.c_uint64),
        ("end", ctypes.c_uint64),
        ("is_transfer", ctypes.c_int),
    )


def check(error: bytes | None) -> None:
    if error is None:
        return
    remedy = "check that the driver is as new as the CUDA that Python's packages were built for"
    if b"MULTIPLE_SUBSCRIBERS" in error:
        remedy = "a profiler or sanitizer already uses CUPTI, so run without it"
    raise MachineError(f"CUPTI gave {os.fsdecode(error)}; {remedy}")


class Cupti:
    def __init__(self, library: ctypes.CDLL, driver_major: int) -> None:
        self.library = library
        for name in ("open", "start", "stop"):
            getattr(library, f"cudakit_trace_{name}").restype = ctypes.c_char_p
        path = find_cupti(driver_major)
        check(library.cudakit_trace_open(os.fsencode(path)))
        self.cupti = ctypes.CDLL(path)

    def start(self) -> None:
        check(self.library.cudakit_trace_start())

    def stop(self) -> list[Activity]:
        """Returns the work since start, which must have finished, in the order that it started."""
        first = ctypes.POINTER(Record)()
        count, lost = ctypes.c_size_t(), ctypes.c_size_t()
        check(self.library.cudakit_trace_stop(*map(ctypes.byref, (first, count, lost))))
        if lost.value > 0:
            raise MachineError(
                f"CUPTI lost the times of {lost.value} kernels or copies; "
                "free some memory, or time a function that launches fewer"
            )
        activities = [
            Activity(r.name.decode(errors="replace"), r.start, r.end, bool(r.is_transfer))
            for r in first[: count.value]
        ]
        return sorted(activities, key=lambda activity: activity.start_ns)

    def mend_clock(self, activities: list[Activity]) -> bool:
        """Reports whether the times are by another clock, and if so puts the usual one back.

        torch.profiler leaves CUPTI counting the processor's cycles in place of nanoseconds.
        """
        if not activities or abs(activities[0].start_ns - time.time_ns()) < DAY_NS:
            return False
        self.require(self.cupti.cuptiActivityRegisterTimestampCallback(self.library.cudakit_now_ns))
        return True

    @contextmanager
    def calling(self, callback: object) -> Iterator[None]:
        """Calls a C function before and after each call to the driver."""
        subscriber = ctypes.c_void_p()
        self.require(self.cupti.cuptiSubscribe(ctypes.byref(subscriber), callback, None))
        try:
            self.require(self.cupti.cuptiEnableDomain(1, subscriber, DRIVER_DOMAIN))
            yield
        finally:
            self.cupti.cuptiUnsubscribe(subscriber)

    def require(self, result: int) -> None:
        if result != 0:
            text = ctypes.c_char_p(b"an unknown error")
            self.cupti.cuptiGetResultString(result, ctypes.byref(text))
            check(text.value)
