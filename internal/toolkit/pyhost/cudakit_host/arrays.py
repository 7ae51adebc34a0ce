"""Turns cudakit's buffers into the arrays of a library, and any library's arrays into bytes."""

from __future__ import annotations

import copy
import ctypes
import dataclasses
import enum
import importlib
import math
import operator
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

from .errors import Refused

Json = dict[str, Any]

# From cudakit's names to those that NumPy, CuPy and PyTorch share.
TYPES = {
    "f16": "float16", "f32": "float32", "f64": "float64", "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2", "bool": "bool",
    "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
    "u8": "uint8", "u16": "uint16", "u32": "uint32", "u64": "uint64",
}  # fmt: skip
SHORT_NAMES = {name: short for short, name in TYPES.items()}
NARROW_FLOATS = ("f32", "f16", "bf16")
DLPACK_CUDA = 2
MAX_NESTING = 6


def size_of(short: str) -> int:
    return 1 if short in ("e4m3", "e5m2", "bool") else int(short.lstrip("bfiu")) // 8


def is_from(library: str, array: object) -> bool:
    kind = "Tensor" if library == "torch" else "ndarray"
    return isinstance(array, getattr(sys.modules.get(library), kind, ()))


def is_array(value: object) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, type)


def version_of(array: Any) -> int:
    """Returns PyTorch's count of the writes to a tensor, or 0 where there is none."""
    return array._version if is_from("torch", array) and not array.is_inference() else 0


def contiguous_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


@dataclasses.dataclass
class Bytes:
    """An array's elements in row-major order, on the host or the GPU. A complex one is a pair."""

    type: str
    shape: list[int]
    address: int
    on_gpu: bool
    owner: Any
    is_complex: bool

    @property
    def size(self) -> int:
        return math.prod(self.shape) * size_of(self.type)

    def describe(self) -> Json:
        return {
            "type": self.type, "shape": self.shape,
            "on_gpu": self.on_gpu, "is_complex": self.is_complex,
        }  # fmt: skip


def adopt(value: Any) -> Any:
    """Returns anything that speaks DLPack, or a number, as an array of PyTorch, CuPy or NumPy."""
    if any(is_from(library, value) for library in ("torch", "cupy", "numpy")):
        return value
    if is_array(value) and value.__dlpack_device__()[0] == DLPACK_CUDA:
        library = "cupy" if "cupy" in sys.modules and "torch" not in sys.modules else "torch"
        return importlib.import_module(library).from_dlpack(value)
    numpy = importlib.import_module("numpy")
    if is_array(value) and not hasattr(value, "__array__"):
        return numpy.from_dlpack(value)
    return numpy.asarray(value)


def to_bytes(value: Any, what: str) -> Bytes:
    """Queues a copy only if the array is not contiguous."""
    array = adopt(value)
    if is_from("torch", array):
        torch = sys.modules["torch"]
        array = array.detach().resolve_conj().resolve_neg()
        if array.layout != torch.strided or array.is_meta:
            raise Refused(f"{what} has no plain memory; return a dense tensor")
        is_complex = array.is_complex()
        array = (torch.view_as_real(array) if is_complex else array).contiguous()
        name = str(array.dtype).removeprefix("torch.")
        address, on_gpu = array.data_ptr(), array.is_cuda
    else:
        on_gpu = is_from("cupy", array)
        library = sys.modules["cupy" if on_gpu else "numpy"]
        is_complex = array.dtype.kind == "c"
        if is_complex:
            array = library.stack([array.real, array.imag], axis=-1)
        name = array.dtype.name.replace("float128", "float64")
        if name in SHORT_NAMES:
            native = "f8" if name == "float64" else array.dtype.newbyteorder("=")
            array = array.astype(native, order="C", copy=False)
        address = array.data.ptr if on_gpu else array.ctypes.data
    if name not in SHORT_NAMES:
        found = type(value).__name__ + (f" of {name}" if is_array(value) else "")
        raise Refused(f"{what} is a {found}; return arrays of floats, integers or bools")
    return Bytes(SHORT_NAMES[name], list(array.shape), address, on_gpu, array, is_complex)


def host_view(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_ubyte * size).from_address(address))


def attributes(value: Any) -> Json:
    """Returns those of a plain object, such as a dataclass, and none of anything else."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    is_code = callable(value) or isinstance(value, (types.ModuleType, enum.Enum))
    return {} if is_code or is_array(value) else dict(getattr(value, "__dict__", {}))


def map_arrays(value: Any, path: str, change: Callable[[str, Any], Any], kind: Any = None) -> Any:
    """Rebuilds tuples, lists, dicts and plain objects, with each array (or each of a kind) changed."""
    if isinstance(value, kind) if kind else is_array(value):
        return change(path, value)
    is_sequence = isinstance(value, (tuple, list))
    if is_sequence:
        old = dict(enumerate(value))
    else:
        old = value if isinstance(value, dict) else attributes(value)  # type: ignore[assignment]
    if path.count(".") + path.count("[") > MAX_NESTING:  # as in objects that refer to each other
        return value
    form = "{}[{}]" if is_sequence else "{}.{}"
    new = {key: map_arrays(v, form.format(path, key), change, kind) for key, v in old.items()}
    if all(new[key] is old[key] for key in old):
        return value
    if is_sequence:
        items = new.values()
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    rebuilt = copy.copy(value)
    assign: Any = operator.setitem if isinstance(value, dict) else object.__setattr__
    for key, item in new.items():
        assign(rebuilt, key, item)
    return rebuilt


class DeviceMemory:
    """Shows PyTorch or CuPy some bytes on the GPU."""

    def __init__(self, address: int, size: int) -> None:
        self.__cuda_array_interface__ = {
            "shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2,
        }  # fmt: skip


class NumPy:
    """What cudakit needs of an array library. A storage is a flat array with its type."""

    name = "numpy"

    def __init__(self) -> None:
        self.module = importlib.import_module(self.name)

    def raw(self, source: bytearray | DeviceMemory) -> Any:
        return self.module.frombuffer(source, "u1")

    def storage(self, raw: Any, short: str) -> Any:
        """Widens the types that the library lacks to float32."""
        if short == "bf16":
            return (raw.view("u2").astype("u4") << 16).view("f4")
        if short == "e5m2":
            return (raw.astype("u2") << 8).view("f2").astype("f4")
        if short == "e4m3":  # an f16 with one bit less of exponent, and so a bias that is 8 less
            bits = raw.astype("u2")
            array = ((bits & 0x80) << 8 | (bits & 0x7F) << 7).view("f2").astype("f4") * 256
            array[bits & 0x7F == 0x7F] = math.nan
            return array
        return raw.view(TYPES[short])

    def copy(self, storage: Any, widen: bool = False) -> Any:
        return storage.astype("f8") if widen else storage.copy()

    def same_bits(self, a: Any, b: Any) -> bool:
        return bool(self.module.array_equal(a.view("u1"), b.view("u1")))

    def as_complex(self, storage: Any) -> Any:
        return storage.view(f"c{2 * storage.itemsize}")

    def view(self, storage: Any, shape: Sequence[int], strides: Sequence[int]) -> Any:
        in_bytes = [stride * storage.itemsize for stride in strides]
        return self.module.lib.stride_tricks.as_strided(storage, shape, in_bytes)

    def zeros_like(self, storage: Any, count: int) -> Any:
        return self.module.zeros(count, storage.dtype)


class CuPy(NumPy):
    name = "cupy"

    def raw(self, source: bytearray | DeviceMemory) -> Any:
        return self.module.asarray(source)


class Torch(NumPy):
    name = "torch"

    def raw(self, source: bytearray | DeviceMemory) -> Any:
        if isinstance(source, DeviceMemory):
            return self.module.as_tensor(source, device="cuda")
        return self.module.frombuffer(source, dtype=self.module.uint8)

    def storage(self, raw: Any, short: str) -> Any:
        return raw.view(getattr(self.module, TYPES[short]))

    def copy(self, storage: Any, widen: bool = False) -> Any:
        return storage.double() if widen else storage.clone()

    def same_bits(self, a: Any, b: Any) -> bool:
        return bool(a.view(self.module.uint8).equal(b.view(self.module.uint8)))

    def as_complex(self, storage: Any) -> Any:
        return self.module.view_as_complex(storage.view(-1, 2))

    def view(self, storage: Any, shape: Sequence[int], strides: Sequence[int]) -> Any:
        # Detached, so that torch.compile sees a tensor like any other, and no view.
        return storage.as_strided(shape, strides).detach()

    def zeros_like(self, storage: Any, count: int) -> Any:
        return storage.new_zeros(count)


LIBRARIES: dict[str, type[NumPy]] = {library.name: library for library in (NumPy, CuPy, Torch)}
