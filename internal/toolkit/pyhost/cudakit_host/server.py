"""Serves package pyhost, whose types describe the messages.

Requests come on descriptor 3 and replies go to 4. Each is a line of JSON, and then the raw bytes of
the arrays that are not shared on the GPU. The stack at a crash or a hang goes to descriptor 5.
"""

# Running the user's code, and reporting whatever it raises, is the purpose of this file.
# ruff: noqa: BLE001

from __future__ import annotations

import base64
import contextlib
import ctypes
import faulthandler
import gc
import importlib
import json
import math
import os
import pickle
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .arguments import Argument
from .arrays import Bytes, DeviceMemory, Json, host_view, map_arrays, size_of
from .calls import Call, compile_each_shape, libc, seed_generators
from .errors import LIBRARY_FOLDERS, OTHER_PYTHON, Refused, explain
from .files import File, Redirect, ignore_own_bytecode, own_modules, path_of
from .functions import Function, usual_name
from .inputs import POISON, Inputs, Placeholder, copy_containers

if TYPE_CHECKING:
    from .gpu import Gpu

# A file that imports only these needs no context on the GPU.
HOST_PACKAGES = {"numpy", "scipy", "ml_dtypes", "math", *getattr(sys, "stdlib_module_names", ())}
# Inputs that were made earlier are kept up to this size, and the latest two at any size.
KEPT_INPUT_BYTES = 1 << 30
PR_SET_PDEATHSIG = 1


def key_of(request: Json) -> str:
    return json.dumps(request, sort_keys=True)


def import_torch() -> None:
    gc.disable()  # which makes it a sixth quicker
    try:
        with contextlib.suppress(ImportError):  # that is for the user's file to report
            importlib.import_module("torch")
    finally:
        gc.freeze()
        gc.enable()


class Server:
    def __init__(self, ordinal: int, cache: Path) -> None:
        self.ordinal, self.cache = ordinal, cache
        self.requests = os.fdopen(3, "rb")
        self.gpu: Gpu | None = None
        self.files: dict[str, File] = {}
        self.functions: dict[str, Function] = {}
        self.made: dict[str, Inputs] = {}  # the one that was used last comes last
        self.structures: dict[str, list[Any]] = {}
        self.opened: dict[int, int] = {}  # our address of each allocation, by the worker's
        self.views: dict[tuple[str, int, int], Any] = {}
        # Kept through the next timed call, so that this cannot reuse memory that is still in L2.
        self.latest: Call | None = None
        self.payload: memoryview | None = None
        self.output = {fd: os.dup(fd) for fd in (1, 2)}
        self.nowhere, self.is_shown = os.open(os.devnull, os.O_WRONLY), True

    def show_output(self, shown: bool) -> None:
        libc.fflush(None)
        if shown != self.is_shown:
            for fd, copy in self.output.items():
                os.dup2(copy if shown else self.nowhere, fd)
        self.is_shown = shown

    def start_for(self, imports: set[str]) -> None:
        if self.ordinal >= 0 and not self.gpu and imports - HOST_PACKAGES:
            from .gpu import Gpu

            self.gpu = Gpu(self.ordinal, self.cache)
        if {"torch", "triton"} & imports:  # first, so that a file can turn TF32 on again
            import_torch()

    def on_torch(self, _: Json) -> Json:
        self.start_for({"torch"})
        return {}

    def file(self, path: str) -> File:
        if path not in self.files:
            file = File(path)
            self.start_for(file.imports)
            file.enter()
            file.set_tf32()
            had_torch = "torch" in sys.modules
            with file.noting_patches():
                if self.gpu:  # so that what it allocates now has guards too
                    self.gpu.checked(file.run, POISON)
                else:
                    file.run()
            if not had_torch:
                file.set_tf32()
            self.files[path] = file
            gc.freeze()  # or a collection, which then visits all that it imports, could outlast a hold
        self.files[path].enter()
        return self.files[path]

    def function(self, request: Json) -> Function:
        key = key_of(request)
        if key not in self.functions:
            problem = self.file(request["problem"]) if request.get("problem") else None
            file = self.file(request["file"])
            if problem:
                file.follow(problem)
            self.functions[key] = Function(file, request["name"], problem, self.device())
        self.functions[key].file.enter()
        return self.functions[key]

    def device(self) -> str:
        torch = sys.modules.get("torch")
        if self.gpu and torch and not torch.cuda.is_available():
            raise Refused(
                f"PyTorch {torch.__version__} in {sys.executable} cannot use the GPU; "
                f"install a build for CUDA, {OTHER_PYTHON}"
            )
        return "cuda" if self.gpu else "cpu"

    def on_hello(self, request: Json) -> Json:
        if request["snapshot"]:
            Redirect(request["root"], request["snapshot"]).install()
        return {"libraries": LIBRARY_FOLDERS}

    def on_describe(self, request: Json) -> Json:
        wanted = request["function"]
        if not wanted["name"]:
            wanted["name"] = usual_name(
                self.file(wanted["file"]), request["role"], request["taken"]
            )
        if not wanted["name"]:
            return {}
        function = self.function(wanted)
        return {
            **function.describe(),
            "on_gpu": bool(self.gpu) and function.library.name != "numpy",
            "has_context": bool(self.gpu),
            "imports": sorted({path_of(module) for module in own_modules().values()}),
        }

    def inputs(self, request: Json) -> Inputs:
        key = key_of(request)
        made = self.made.pop(key, None)
        if not made:
            while len(self.made) > 1 and sum(m.size for m in self.made.values()) > KEPT_INPUT_BYTES:
                del self.made[next(iter(self.made))]
            function = self.function(request["function"])
            named = {a["param"]: function.scalar(a) for a in request["arguments"]}
            seed_generators(request["seed"])
            if self.gpu and "cupy" in sys.modules:
                sys.modules["cupy"].random.seed(request["seed"])
            with contextlib.ExitStack() as stack:
                if request["guesses"]:  # KernelBench's are made on the CPU, which takes seconds
                    stack.enter_context(sys.modules["torch"].device(self.device()))
                made = Inputs(function.prepare(named, []), request["whole"], request["guesses"])
            self.structures[key] = made.items
            if self.gpu:
                self.gpu.synchronize()
        self.made[key] = made
        return made

    def on_inputs(self, request: Json) -> Json:
        made = self.inputs(request["inputs"])
        if request["pickled"]:
            return {
                **made.description,
                "pickled": base64.b64encode(pickle.dumps(made.items)).decode(),
            }
        return made.description

    def locate(self, place: Json) -> int:
        if not self.gpu or not place.get("base"):
            return 0
        return int(self.opened[place["base"]] + place["offset"])

    def on_close(self, request: Json) -> Json:
        self.views.clear()
        if self.gpu and request["base"] in self.opened:
            self.gpu.close(self.opened.pop(request["base"]))
        return {}

    def receive(self, request: Json) -> None:
        """Takes a request's bytes from the pipe, before anything can go wrong."""
        for array in request.get("arrays", ()):
            array["bytes"] = math.prod(array["shape"]) * size_of(array["type"])
            if not array.get("base"):
                array["raw"] = bytearray(array["bytes"])
                self.requests.readinto(array["raw"])

    def raw(self, function: Function, array: Json) -> Any:
        if "raw" in array:
            return function.library.raw(array["raw"])
        key = function.library.name, self.locate(array), array["bytes"]
        if key not in self.views:
            self.views[key] = function.library.raw(DeviceMemory(*key[1:]))
        return self.views[key]

    def prepare(self, request: Json) -> Call:
        function, widen = self.function(request["function"]), request["widen"]
        arguments: dict[int, Argument] = {}

        def argument(i: int, like: Placeholder | None = None) -> Any:
            array = request["arrays"][i]
            arguments[i] = Argument(function.library, self.raw(function, array), array, like, widen)
            return arguments[i].value

        def supplied(path: str, like: Placeholder) -> Any:
            i = [array["supplied"] for array in request["arrays"]].index(like.index)
            value = argument(i, like)
            arguments[i].path = path
            return value

        named, rest, items = {}, [], {}
        for given in request["arguments"]:
            if given["type"] == "array":
                value = argument(given["index"])
            elif given["type"] == "item":
                item, path = self.structure(request)[given["index"]], str(given["index"])
                value = items[path] = map_arrays(copy_containers(item), path, supplied, Placeholder)
            else:
                value = function.scalar(given)
            if given["param"]:
                named[given["param"]] = value
            else:
                rest.append(value)
        gpu = self.gpu if function.library.name != "numpy" else None
        in_order = [arguments[i] for i in range(len(arguments))]
        return Call(function.prepare(named, rest, widen), in_order, items, gpu, request)

    def structure(self, request: Json) -> list[Any]:
        key = key_of(request["inputs"])
        if key not in self.structures:  # another process has made them
            self.structures[key] = pickle.loads(base64.b64decode(request["pickled"]))
        return self.structures[key]

    def on_call(self, request: Json) -> Json:
        mode = request["mode"]
        if mode in ("check", "refer") and self.gpu:
            self.latest = None
        compile_each_shape()
        torch = sys.modules.get("torch")
        with torch.no_grad() if torch else contextlib.nullcontext():
            call = self.prepare(request)
            if mode == "check":
                call.check(self.locate)
            elif mode == "refer":
                call.refer()
            elif mode == "time":
                call.time()
            elif mode == "profile":
                call.profile()
            else:
                call.trace(hold=mode == "trace-held")
        self.latest = call
        return call.reply

    def source(self, request: Json) -> Bytes:
        if request.get("inputs"):
            array = self.inputs(request["inputs"]).arrays[request["index"]]
        else:
            array = self.latest.outputs[request["index"]] if self.latest else None
        if not array or array.size < request["offset"] + request["bytes"]:
            raise Refused(
                "its arrays differ from those of an earlier call; seed its random numbers"
            )
        return array

    def on_read(self, request: Json) -> Json:
        array, size = self.source(request), request["bytes"]
        address = array.address + request["offset"]
        if self.gpu and request.get("to"):
            self.gpu.copy(self.locate(request["to"]), address, size)
            self.gpu.synchronize()
        elif self.gpu and array.on_gpu:
            on_host = (ctypes.c_ubyte * size)()
            self.gpu.copy(ctypes.addressof(on_host), address, size)
            self.gpu.synchronize()
            self.payload = memoryview(on_host)
        elif array.on_gpu:
            raise Refused("it gave an array on the GPU, and cudakit is running on the CPU")
        else:
            self.payload = host_view(address, size)
        return {}

    def answer(self, request: Json) -> Json:
        self.payload = None
        self.receive(request)
        self.show_output(request.get("shown", False))
        try:
            for shared in request.get("opens", ()):
                assert self.gpu
                self.opened[shared["base"]] = self.gpu.open(base64.b64decode(shared["handle"]))
            reply: Json = getattr(self, "on_" + request["op"])(request)
            return reply
        except BaseException as error:
            return self.failure(error)
        finally:
            libc.fflush(None)

    def failure(self, error: BaseException) -> Json:
        kind = type(error).__name__
        reply: Json = {
            "error": str(error) if kind in ("MachineError", "CudaError") else explain(error),
            "is_machines": kind in ("MachineError", "CudaError") or "MemoryError" in kind,
        }
        try:
            if self.gpu:
                self.gpu.synchronize()
        except Exception as fault:  # as after a bad index: no later call could work
            reply["cuda"] = getattr(fault, "code", 0)
        return reply


def main() -> None:
    libc.prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))  # even a hung call must end
    for fd in (3, 4, 5):
        os.set_inheritable(fd, False)
    faulthandler.enable(5, all_threads=False)
    faulthandler.register(signal.SIGUSR1, 5, all_threads=False)
    os.environ.pop("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", None)  # NVIDIA's containers set it
    # For `explain`. It is always there, so that an extension is built only once.
    os.environ["NVCC_APPEND_FLAGS"] = os.environ.get("NVCC_APPEND_FLAGS", "") + " -lineinfo"
    # An environment that is not active has its ninja there.
    os.environ["PATH"] = os.environ.get("PATH", "") + os.pathsep + os.path.dirname(sys.executable)
    ignore_own_bytecode()
    server, replies = Server(int(sys.argv[1]), Path(sys.argv[2]).absolute()), os.fdopen(4, "wb")
    for line in server.requests:
        reply = server.answer(json.loads(line))
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.write(server.payload or b"")
        replies.flush()
    os._exit(0)  # PyTorch takes a second to shut down
