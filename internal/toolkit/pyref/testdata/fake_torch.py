"""Enough of PyTorch to run host.py with no GPU. Each operation is one record on a made-up clock."""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace as Namespace
from typing import Any

import numpy as np

float32, uint8 = np.dtype("f4"), np.dtype("u1")
records: list[Namespace] = []
streams = [7]
unfinished_events: list["Event"] = []


def launch(name: str, microseconds: float) -> None:
    start = records[-1].time_range.end + 1 if records else 0
    record = Namespace(name=name, device_type="cuda", is_user_annotation=False)
    record.device_resource_id = streams[-1]
    record.time_range = Namespace(start=start, end=start + microseconds)
    records.append(record)


class Tensor:
    def __init__(self, array: Any, device: str = "cpu") -> None:
        self.array, self.device, self.shape, self.dtype = array, device, array.shape, array.dtype

    def __getattr__(self, name: str) -> Any:
        if name in ("view", "reshape"):
            return lambda argument: Tensor(getattr(self.array, name)(argument))
        return {"is_complex": lambda: False, "numpy": lambda: self.array}.get(name, lambda *_: self)

    def to(self, device: str, copy: bool) -> "Tensor":
        return Tensor(self.array.copy(), device)

    def clone(self) -> "Tensor":
        launch("copy", 100)
        return self.to(self.device, True)

    def zero_(self) -> None:
        launch(f"fill {self.array.size}", 100)


class Event:
    """Ends only when the host waits."""

    def record(self) -> None:
        unfinished_events.append(self)

    def query(self) -> bool:
        return self not in unfinished_events


@contextlib.contextmanager
def use_stream(stream: int) -> Iterator[None]:
    streams.append(stream)
    yield
    streams.pop()


def profile(activities: Any) -> Any:
    records.clear()
    return contextlib.nullcontext(Namespace(events=lambda: reversed(records)))


def empty(size: int, dtype: Any, device: str) -> Tensor:
    return Tensor(np.empty(size, dtype), device)


from_numpy, no_grad = Tensor, contextlib.nullcontext
backends = Namespace(cudnn=Namespace(allow_tf32=True))
nn = Namespace(Module=())
autograd = Namespace(DeviceType=Namespace(CUDA="cuda"))
profiler = Namespace(profile=profile, ProfilerActivity=Namespace(CUDA="cuda"))
cuda = Namespace(
    is_available=lambda: True,
    set_device=lambda _: None,
    synchronize=lambda _=None: unfinished_events.clear(),
    empty_cache=lambda: None,
    get_device_properties=lambda _: Namespace(L2_cache_size=10),
    Stream=lambda _, priority: 13,
    stream=use_stream,
    Event=Event,
    _sleep=lambda cycles: launch("at::cuda::spin_kernel(long)", cycles),
)
