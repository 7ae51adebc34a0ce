"""Makes the arrays that one call gets, and finds what it did to them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from .arrays import NARROW_FLOATS, Json, NumPy, contiguous_strides, is_from, to_bytes, version_of
from .errors import Refused
from .inputs import Placeholder


class Layout(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


def layout_of(array: Any) -> Layout:
    if is_from("torch", array):
        return Layout(array.data_ptr(), tuple(array.shape), array.stride())
    address = array.data.ptr if is_from("cupy", array) else array.ctypes.data
    return Layout(address, array.shape, array.strides)


class Argument:
    """A buffer as a function sees it. pyhost.Array describes the request."""

    def __init__(
        self, library: NumPy, raw: Any, request: Json, like: Placeholder | None, widen: bool
    ) -> None:
        self.library, self.request = library, request
        self.path = ""  # for an array of --inputs, its place in them
        self.storage = library.storage(raw, request["type"])
        widen = widen and request["type"] in NARROW_FLOATS
        if widen:
            self.storage = library.copy(self.storage, widen)
        self.before = None
        if request["private"]:
            self.before, self.storage = self.storage, library.copy(self.storage)

        shape, elements = request["shape"], self.storage
        strides = contiguous_strides(shape)
        if like and like.stored_shape == shape:  # unless the user has given it another
            shape, strides = like.shape, like.strides
            elements = library.as_complex(elements) if like.is_complex else elements
        # The function gets value, and may point that at other memory. in_buffer stays as it is.
        self.in_buffer = library.view(elements, shape, strides)
        if request["strided"]:
            self.value = self.scattered(elements, shape)
            self.value[...] = self.in_buffer
        else:
            self.value = library.view(elements, shape, strides)
        if like and like.requires_grad and library.name == "torch":
            self.value.requires_grad_()
        self.version, self.layout = version_of(self.value), layout_of(self.value)

    def scattered(self, elements: Any, shape: list[int]) -> Any:
        """Returns a new array that is transposed or, if that changes nothing, has gaps."""
        step = 1 if sum(extent > 1 for extent in shape) > 1 else 2
        strides = [step * stride for stride in reversed(contiguous_strides(shape[::-1]))]
        storage = self.library.zeros_like(elements, step * math.prod(shape))
        return self.library.view(storage, shape, strides)

    def was_reshaped(self) -> bool:
        """Says whether the function changed the view itself, as `x.t_()` does."""
        now, before = layout_of(self.value), self.layout
        return now != before if now.address == before.address else now.shape != before.shape

    def contents_elsewhere(self, results: list[Any]) -> Any:
        """Returns the elements if they are not in the buffer, as after `x.data = y`, or else None."""
        address, now, _ = layout_of(self.value)
        has_moved, before = address != self.layout.address, self.layout.shape
        if not has_moved and not self.request["strided"]:
            return None
        if math.prod(before) == math.prod(now):
            plain = self.value.detach() if self.library.name == "torch" else self.value
            # It may now lie in another argument's buffer, which is about to be written.
            return (self.library.copy(plain) if has_moved else plain).reshape(before)
        if any(result is self.value for result in results):
            return None
        raise Refused(
            f"it replaced an argument of shape {before} with one of shape {now}, "
            "which cannot be compared; return the new array too"
        )

    def was_changed(self, is_reference: bool) -> bool:
        """PyTorch counts every write, even one that changed no bit. Others need a private copy."""
        was_written = version_of(self.value) != self.version
        if self.before is None:  # the worker sees for itself what a candidate did to its buffer
            return was_written and is_reference
        return was_written or not self.library.same_bits(self.before, self.storage)

    def address(self) -> int:
        return to_bytes(self.storage, "an argument").address
