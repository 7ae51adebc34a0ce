"""Finds and loads the native libraries: the driver, CUPTI, and our own, which it first compiles."""

from __future__ import annotations

import ctypes
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).parent / "c"


class MachineError(Exception):
    """The machine lacks something, and the user's code is not at fault."""


class CudaError(Exception):
    """A call to the driver failed. The codes that matter are the same as the runtime's."""

    def __init__(self, code: int) -> None:
        super().__init__(f"CUDA error {code}")
        self.code = code


def check(code: int) -> None:
    if code != 0:
        raise CudaError(code)


def load(cache: Path) -> ctypes.CDLL:
    """Returns our library, which leaves the driver's functions undefined."""
    digest = hashlib.sha256(repr((platform.machine(), os.confstr("CS_GNU_LIBC_VERSION"))).encode())
    for source in sorted(SOURCES.iterdir()):
        digest.update(source.read_bytes())
    path = cache / f"gpu-{digest.hexdigest()[:16]}.so"
    if not path.exists():
        compile_to(path)
    return ctypes.CDLL(str(path))


def compile_to(path: Path) -> None:
    commands = [shlex.split(os.environ.get("CC", "")), ["cc"], ["gcc"], ["clang"]]
    compiler = next((words for words in commands if words and shutil.which(words[0])), None)
    if compiler is None:
        raise MachineError(
            "running a Python function on a GPU needs a C compiler, as Triton does; "
            "install gcc, or name one in CC"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        built = Path(folder, path.name)
        # PyTorch's exceptions pass through our allocator.
        flags = ["-std=gnu11", "-O1", "-shared", "-fPIC", "-fexceptions", "-pthread"]
        sources = sorted(SOURCES.glob("*.c"))
        result = subprocess.run(
            [*compiler, *flags, "-o", built, *sources, "-ldl"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if result.returncode != 0:
            raise MachineError(
                f"{compiler[0]} cannot build a small C library; install the C library's headers, "
                f"or name another compiler in CC:\n{result.stderr.strip()}"
            )
        built.replace(path)


def cupti_folders() -> Iterator[Path]:
    """Where pip, conda and the CUDA toolkit put CUPTI."""
    for packages in sys.path:
        yield from Path(packages).glob("nvidia/cu*/lib")
    toolkits = [sys.prefix, os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    nvcc = shutil.which(os.environ.get("CUDAKIT_NVCC") or "nvcc")
    if nvcc:
        toolkits.append(str(Path(nvcc).resolve().parent.parent))
    for toolkit in filter(None, [*toolkits, "/usr/local/cuda", "/usr"]):
        for folder in ("lib64", "lib", "extras/CUPTI/lib64", f"lib/{platform.machine()}-linux-gnu"):
            yield Path(toolkit, folder)


def find_cupti(driver_major: int) -> str:
    """Prefers the copy that PyTorch has loaded. One that is newer than the driver cannot work."""
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        for line in maps:
            path = line.rstrip("\n").split(maxsplit=5)[-1]
            if os.path.basename(path).startswith("libcupti") and os.path.exists(path):
                return path
    for folder in cupti_folders():
        for major in range(driver_major, 11, -1):
            library = folder / f"libcupti.so.{major}"
            if library.exists():
                return str(library)
    package = (
        "nvidia-cuda-cupti-cu12" if driver_major == 12 else f"'nvidia-cuda-cupti=={driver_major}.*'"
    )
    raise MachineError(
        f"timing a Python function and checking its streams need CUPTI; run {sys.executable} -m pip install {package}"
    )
