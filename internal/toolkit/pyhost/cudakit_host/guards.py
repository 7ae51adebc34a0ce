"""Gives PyTorch and CuPy the allocator of c/guards.c for the length of a checked call."""

from __future__ import annotations

import ctypes
import importlib.util
import re
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any

from .libraries import check

# Beyond this, a framework's cache gives its memory back before a checked call, which cannot use it.
MOST_CACHED_BYTES = 1 << 30


class Overrun(ctypes.Structure):
    _fields_ = (
        ("allocation_bytes", ctypes.c_uint64),
        ("reach", ctypes.c_uint64),
        ("is_before", ctypes.c_int),
    )

    def __str__(self) -> str:
        side = "before the start" if self.is_before else "past the end"
        return (
            f"{in_bytes(self.reach)} {side} of an allocation of {in_bytes(self.allocation_bytes)}"
        )


def in_bytes(count: int) -> str:
    return "1 byte" if count == 1 else f"{count:,} bytes"


class AfterImport:
    """An entry of sys.meta_path that hands some modules to a function once they are imported."""

    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self.hooks = hooks
        self.is_searching = False

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.hooks or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec is None or spec.loader is None:
            return spec
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_hook(module: Any) -> None:
            execute(module)
            if module.__name__ in self.hooks:
                self.hooks.pop(module.__name__)(module)

        loader.exec_module = execute_and_hook
        return spec


class Allocation:
    """Owns a guarded block for as long as CuPy refers to it."""

    def __init__(self, address: int, free: Callable[[int], None]) -> None:
        self.address = address
        self.free = free

    def __del__(self) -> None:
        self.free(self.address)


class Guards:
    def __init__(self, library: ctypes.CDLL) -> None:
        self.library = library
        library.cudakit_allocate.argtypes = [ctypes.c_size_t]
        library.cudakit_allocate.restype = ctypes.c_void_p
        library.cudakit_free.argtypes = [ctypes.c_void_p]
        self.poison = ctypes.c_int.in_dll(library, "cudakit_poison")
        self.count = ctypes.c_int.in_dll(library, "cudakit_overrun_count")
        self.trimmers: list[Callable[[], None]] = []
        hooks: dict[str, Callable[[Any], None]] = {"torch": self.hook_torch, "cupy": self.hook_cupy}
        for name in hooks.keys() & sys.modules.keys():
            hooks.pop(name)(sys.modules[name])
        sys.meta_path.insert(0, AfterImport(hooks))

    def start(self, poison: int) -> None:
        for trim in self.trimmers:
            trim()
        # What an unchecked call did to a kept block is not this call's doing.
        check(self.library.cudakit_sweep(False))
        self.count.value = 0
        self.poison.value = poison

    def stop(self) -> None:
        self.poison.value = -1

    def overruns(self) -> list[str]:
        check(self.library.cudakit_sweep(False))
        found = (Overrun * self.count.value).in_dll(self.library, "cudakit_overruns")
        return list(dict.fromkeys(map(str, found)))

    def reclaim(self) -> None:
        """Regains the memory of the blocks that have been freed since the last checked call."""
        check(self.library.cudakit_sweep(True))

    def hook_torch(self, torch: Any) -> None:
        if torch.version.cuda is None:
            return
        # A library's handle also finds the symbols of those that it needs.
        symbols = ctypes.CDLL(torch._C.__file__)
        allocator = ctypes.c_void_p.in_dll(symbols, "_ZN3c104cuda20CUDACachingAllocator9allocatorE")
        self.library.cudakit_hook_torch(allocator, symbols.aoti_torch_get_current_cuda_stream)

        # torch.compile warms a CUDA graph up in its pool, with no capture to tell that by.
        in_pool = ctypes.c_int.in_dll(self.library, "cudakit_in_pool")

        def marking(function: Callable[..., object], begins: bool) -> Callable[..., object]:
            def call(*args: object) -> object:
                in_pool.value = begins
                return function(*args)

            return call

        for name in dir(torch._C):
            match = re.fullmatch(r"_cuda_(begin|end)Allocate\w*ToPool", name)
            if match:
                setattr(torch._C, name, marking(getattr(torch._C, name), match[1] == "begin"))

        def trim() -> None:
            if torch.cuda.memory_reserved() > MOST_CACHED_BYTES:
                torch.cuda.empty_cache()

        self.trimmers.append(trim)

    def hook_cupy(self, cupy: Any) -> None:
        cuda, pool = cupy.cuda, cupy.get_default_memory_pool()

        def allocate(size: int) -> object:
            if self.poison.value < 0 or size == 0 or cuda.get_current_stream().is_capturing():
                return pool.malloc(size)
            address = self.library.cudakit_allocate(size)
            if address is None:
                return pool.malloc(size)  # which raises the usual error
            owner = Allocation(address, self.library.cudakit_free)
            return cuda.MemoryPointer(cuda.UnownedMemory(address, size, owner, 0), 0)

        def trim() -> None:
            if pool.free_bytes() > MOST_CACHED_BYTES:
                pool.free_all_blocks()

        cuda.set_allocator(allocate)
        self.trimmers.append(trim)
