"""Makes the arrays that one call gets, and finds what it did to them."""

from __future__ import annotations

import math
from typing import Any

from .arrays import NARROW_FLOATS, Json, NumPy, contiguous_strides, to_bytes
from .inputs import Placeholder


class Argument:
    """A buffer as a function sees it. pyhost.Array describes the request."""

    def __init__(
        self, library: NumPy, raw: Any, request: Json, like: Placeholder | None, widen: bool
    ) -> None:
        self.library, self.request = library, request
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
        self.plain = self.value = library.view(elements, shape, strides)
        if request["strided"]:
            self.value = self.scattered(elements, shape)
            self.value[...] = self.plain
        if like and like.requires_grad and library.name == "torch":
            self.value.requires_grad_()
        self.version = getattr(self.value, "_version", 0)

    def scattered(self, elements: Any, shape: list[int]) -> Any:
        """Returns a new array that is transposed or, if that changes nothing, has gaps."""
        step = 1 if sum(extent > 1 for extent in shape) > 1 else 2
        strides = [step * stride for stride in reversed(contiguous_strides(shape[::-1]))]
        storage = self.library.zeros_like(elements, step * math.prod(shape))
        return self.library.view(storage, shape, strides)

    def write_back(self) -> None:
        if self.value is not self.plain:
            self.plain[...] = self.value.detach() if self.library.name == "torch" else self.value

    def was_changed(self) -> bool:
        """Only a private copy can tell. PyTorch also counts a write that changed no bit."""
        if self.before is None:
            return False
        was_written = getattr(self.value, "_version", 0) != self.version
        return was_written or not self.library.same_bits(self.before, self.storage)

    def address(self) -> int:
        return to_bytes(self.storage, "an argument").address
