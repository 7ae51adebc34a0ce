"""One call of a function: checked, timed or traced. pyhost.Call describes the request."""

from __future__ import annotations

import contextlib
import ctypes
import random
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from .arguments import Argument
from .arrays import (
    LIBRARIES,
    Bytes,
    Json,
    adopt,
    attributes,
    is_array,
    is_from,
    map_arrays,
    to_bytes,
)
from .errors import Refused
from .inputs import POISON

if TYPE_CHECKING:
    from .gpu import Gpu

MOST_RESULTS = 256
M_PERTURB = -6  # for mallopt
libc = ctypes.CDLL(None)


def seed_generators(seed: int) -> None:
    seed %= 2**32
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)
    torch = sys.modules.get("torch")
    if torch:  # torch.manual_seed also visits every kind of device, which takes a millisecond
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_available():
            torch.cuda.manual_seed(seed)


def compile_each_shape() -> None:
    """Keeps the sizes that cudakit tries from making torch.compile dynamic, or from turning it off."""
    config = sys.modules.get("torch._dynamo.config")
    if config and config.automatic_dynamic_shapes:
        limits = {"cache_size_limit": 1 << 16, "accumulated_cache_size_limit": 1 << 16}
        for name, value in {"automatic_dynamic_shapes": False, **limits}.items():
            setattr(config, name, value)


@contextlib.contextmanager
def poisoned_heap() -> Iterator[None]:
    """Has malloc fill what it returns with 0xFF, which is the inverse of this value's low byte."""
    libc.mallopt(M_PERTURB, 0x100)
    try:
        yield
    finally:
        libc.mallopt(M_PERTURB, 0)


def flatten(result: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each array or number that was returned, with its place: "[0]", or ".name" in a dict."""
    if isinstance(result, dict) or attributes(result):
        for name, item in (result if isinstance(result, dict) else attributes(result)).items():
            yield from flatten(item, f"{key}.{name}")
    elif isinstance(result, (tuple, list)):
        for i, item in enumerate(result):
            yield from flatten(item, f"{key}[{i}]")
    elif result is not None:
        yield key or "[0]", result


def is_plain_array(value: object) -> bool:
    return type(value).__name__ in ("Tensor", "ndarray") and type(value).__module__ in LIBRARIES


def settled(array: Any) -> Any:
    """Returns an array whose elements are in memory, or queued to be."""
    if is_plain_array(array) or getattr(array, "is_sparse", False):
        return array
    plain = to_bytes(array, "its result").owner
    return plain if list(plain.shape) == list(adopt(array).shape) else array


class Call:
    def __init__(
        self,
        run: Callable[[], Any],
        arguments: list[Argument],
        items: dict[str, Any],
        gpu: Gpu | None,
        request: Json,
    ) -> None:
        """items are the containers from --inputs, each by the start of its arrays' paths."""
        self.run, self.arguments, self.items = run, arguments, items
        self.gpu, self.request = gpu, request
        # What it returned, and then the arguments that it changed.
        self.outputs: list[Bytes] = []
        self.reply: Json = {"results": [], "changed": [], "reshaped": []}
        self.returned: Any = None

    def finish(self) -> None:
        if self.gpu:
            self.gpu.synchronize()

    def start(self) -> None:
        self.returned = self.run()
        # An array of another class could put off its work until it is read, which no timer would see.
        if not is_plain_array(self.returned):
            self.returned = map_arrays(self.returned, "", lambda _, array: settled(array))

    def time(self) -> None:
        if self.gpu:
            self.gpu.take_over()
        start = time.perf_counter()
        self.start()
        self.finish()
        self.reply["microseconds"] = 1e6 * (time.perf_counter() - start)

    def trace(self, hold: bool) -> None:
        assert self.gpu
        self.finish()
        self.reply["trace"] = self.gpu.trace(self.start, hold)._asdict()

    def profile(self) -> None:
        assert self.gpu
        self.gpu.profile(True)
        self.start()
        self.gpu.profile(False)

    def check(self, locate: Callable[[Json], int]) -> None:
        """Poisons and guards what the function allocates. locate gives a buffer's address here."""
        seed_generators(0)  # so that dropout drops the same elements in every function
        gpu, hold = self.gpu, self.request.get("hold")
        targets = [{**target, "address": locate(target)} for target in self.request["targets"]]
        if not gpu:
            with poisoned_heap():
                self.start()
            self.collect(targets)
        elif hold:
            copies = [(locate(c["dst"]), locate(c["src"]), c["bytes"]) for c in hold["copies"]]

            def copy_if(now: bool) -> None:
                for copy in copies if now else ():
                    gpu.copy(*copy)

            def after(_: None) -> None:
                self.collect(targets)
                copy_if(not hold["own"])

            own, duration = hold["own"], hold["microseconds"]
            gpu.checked(
                lambda: gpu.held(self.start, own, duration, lambda: copy_if(own), after), POISON
            )
        else:
            _, self.reply["overruns"] = gpu.checked(self.start, POISON)
            self.collect(targets)
        self.finish()

    def refer(self) -> None:
        seed_generators(0)
        self.start()
        self.finish()
        self.collect([])
        self.finish()

    def collect(self, targets: list[Json]) -> None:
        """Describes the outputs, and queues a copy of each to its target."""
        results = list(flatten(self.returned))
        if len(results) > MOST_RESULTS:
            raise Refused(f"it returned over {MOST_RESULTS} values; make one array of them")
        self.write_back([value for _, value in results])
        for key, value in results:
            self.collect_result(key, value, targets)
        for i, argument in enumerate(self.arguments):
            if argument.was_reshaped():
                self.reply["reshaped"].append(i)
            if argument.was_changed(self.request["mode"] == "refer"):
                output = to_bytes(argument.storage, "an argument")
                output.shape = argument.request["shape"]
                self.outputs.append(output)
                self.reply["changed"].append({**output.describe(), "argument": i})

    def write_back(self, results: list[Any]) -> None:
        """Puts in each buffer what a caller would now see there, even after `state["m"] = new`."""
        seen: Json = {}
        for path, item in self.items.items():
            map_arrays(item, path, seen.setdefault)
        for argument in self.arguments:
            if is_from(argument.library.name, seen.get(argument.path)):
                argument.value = seen[argument.path]
        moved = {argument: argument.contents_elsewhere(results) for argument in self.arguments}
        for argument, contents in moved.items():
            if contents is not None:
                argument.in_buffer[...] = contents

    def collect_result(self, key: str, value: Any, targets: list[Json]) -> None:
        output = to_bytes(
            adopt(value) if is_array(value) else value, f"its result {key.strip('.')}"
        )
        self.outputs.append(output)
        is_same = [
            a.address() == output.address and a.request["shape"] == output.shape
            for a in self.arguments
        ]
        argument = is_same.index(True) if any(is_same) else -1
        self.reply["results"].append(
            {
                **output.describe(),
                "key": key,
                "argument": argument,
                "is_number": not is_array(value),
            }
        )
        wanted = key, output.type, output.shape
        for target in targets:
            fits = (target["key"], target["type"], target["shape"]) == wanted
            if self.gpu and fits and target["address"] != output.address:
                self.gpu.copy(target["address"], output.address, output.size)
