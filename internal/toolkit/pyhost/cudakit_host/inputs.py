"""Calls an --inputs function, and splits its result into arrays and the structure around them."""

from __future__ import annotations

import contextlib
import copy
import inspect
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass
from typing import Any

from .arrays import (
    LIBRARIES,
    Bytes,
    Json,
    adopt,
    contiguous_strides,
    is_from,
    map_arrays,
    to_bytes,
    version_of,
)
from .errors import Refused

POISON = 0xFF


@dataclass
class Placeholder:
    """Stands for an array in the structure."""

    index: int
    shape: list[int]
    strides: list[int]
    is_complex: bool
    requires_grad: bool
    # The shape of its buffer, which is flat if the array is not contiguous.
    stored_shape: list[int]


@contextlib.contextmanager
def origins_of_tensors() -> Iterator[Callable[[Any], str]]:
    """Gives a function that says which tensors came straight from rand, randn or empty."""
    torch: Any = sys.modules.get("torch")
    if not torch:
        yield lambda _: ""
        return
    from torch.utils.weak import WeakIdKeyDictionary

    made: Any = WeakIdKeyDictionary()  # type: ignore[no-untyped-call, unused-ignore]

    def bytes_of(tensor: Any) -> Any:
        return tensor.detach().new_empty(0, dtype=torch.uint8).set_(tensor.untyped_storage())

    class Watch(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = func(*args, **(kwargs or {}))
            name = getattr(func, "__name__", "").removeprefix("new_").removesuffix("_like")
            if name in ("rand", "randn", "empty") and result.layout == torch.strided:
                made[result] = name, version_of(result)
                if name == "empty":
                    bytes_of(result).fill_(POISON)
            elif name in ("to", "cuda", "half", "bfloat16", "float") and origin(args[0]):
                if result.is_floating_point() and origin(args[0]) != "empty":
                    made[result] = origin(args[0]), version_of(result)
            return result

    def origin(tensor: Any) -> str:
        name, version = made.get(tensor, ("", 0)) if is_from("torch", tensor) else ("", 0)
        if name == "empty":
            return name if bool((bytes_of(tensor) == POISON).all()) else ""
        # An inference tensor does not count its writes, so its values may be the user's.
        is_untouched = name and not tensor.is_inference() and version_of(tensor) == version
        return str(name) if is_untouched else ""

    with Watch():
        yield origin


class Inputs:
    """What one call of an inputs function gave. pyhost.Inputs describes it."""

    def __init__(self, make: Callable[[], Any], whole: bool, guesses: bool) -> None:
        """With whole it is one argument. With guesses, cudakit will choose its random values."""
        self.arrays: list[Bytes | None] = []
        self.described: list[Json] = []
        with origins_of_tensors() as origin:
            data = make()
            data = tuple(data) if inspect.isgenerator(data) else data
        if data is None:
            raise Refused("it returned nothing; return the arguments, as a tuple or a dict")
        self.origin, self.guesses = origin, guesses
        is_named = isinstance(data, dict) and not whole
        if whole or not isinstance(data, (tuple, list, dict)):
            data = [data]
        self.items: list[Any] = []
        items = []
        for name, value in data.items() if is_named else (("", value) for value in data):
            self.items.append(map_arrays(value, "", self.take))
            items.append({"name": str(name), "number": number_text(value)})
        self.description = {
            "named": is_named, "structure": hash(repr(self.items)),
            "items": items, "arrays": self.described,
        }  # fmt: skip

    def take(self, path: str, value: Any) -> Any:
        array = adopt(value)
        shape = list(array.shape)
        if 0 in shape:
            return value
        is_tensor = is_from("torch", array)
        strides, stored = contiguous_strides(shape), array
        if is_scattered(array):
            strides = (
                list(array.stride()) if is_tensor else [s // array.itemsize for s in array.strides]
            )
            span = 1 + sum((extent - 1) * strides[axis] for axis, extent in enumerate(shape))
            library = LIBRARIES[
                "torch" if is_tensor else "cupy" if is_from("cupy", array) else "numpy"
            ]
            stored = library().view(array, [span], [1])
        raw = to_bytes(stored, f"input {len(self.items) + 1}{path}")
        origin = self.origin(value)
        if origin != "empty" and not self.guesses or raw.is_complex:
            origin = ""
        self.arrays.append(None if origin else raw)
        self.described.append(
            {
                **raw.describe(),
                "item": len(self.items), "path": path, "origin": origin,
                "scattered": stored is not array,
            }
        )  # fmt: skip
        requires_grad = is_tensor and array.requires_grad
        return Placeholder(
            len(self.arrays) - 1, shape, strides, raw.is_complex, requires_grad, raw.shape
        )

    @property
    def size(self) -> int:
        return sum(array.size for array in self.arrays if array)


def is_scattered(array: Any) -> bool:
    """Says whether it has strides worth keeping. PyTorch has none that go backwards."""
    if is_from("torch", array):
        return array.layout == sys.modules["torch"].strided and not array.is_contiguous()
    forwards = all(stride >= 0 and stride % array.itemsize == 0 for stride in array.strides)
    return forwards and not array.flags.c_contiguous


def copy_containers(value: Any) -> Any:
    """Keeps what one call does to a list or a dict, such as a pop, from reaching the next."""
    if type(value) in (tuple, list):
        return type(value)(map(copy_containers, value))
    if type(value) is dict:
        return {key: copy_containers(item) for key, item in value.items()}
    return copy.copy(value) if is_dataclass(value) else value


def number_text(value: object) -> str:
    """Returns a number as --arg would give it, and nothing for any other value."""
    if isinstance(value, getattr(sys.modules.get("numpy"), "generic", ())):
        value = value.item()  # type: ignore[attr-defined]
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and math.isfinite(value) or isinstance(value, int):
        return repr(value)
    return str(value) if isinstance(value, float) else ""
