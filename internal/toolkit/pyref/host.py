"""Imports a user's reference and calls it for package pyref.

The arguments are the file, the function and a CUDA device, which is negative for none. Requests
come on descriptor 3 and replies go to 4. Each is a line of JSON, and then the raw little-endian
bytes of the arrays that it lists. The first reply, which no request asks for, is the signature.
"""

# Running the user's code, and reporting whatever it raises, is the purpose of this file.
# ruff: noqa: S102, BLE001

import ast
import contextlib
import inspect
import json
import os
import site
import sys
import sysconfig
import time
import traceback
import types
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
np: Any = None
torch: Any = None  # only for a reference that uses it

# From cudakit's names to those that NumPy, ml_dtypes and PyTorch share.
TYPES = {
    "f16": "float16", "f32": "float32", "f64": "float64", "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2", "bool": "bool",
    "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
    "u8": "uint8", "u16": "uint16", "u32": "uint32", "u64": "uint64",
}  # fmt: skip
SHORT_NAMES = {name: short for short, name in TYPES.items()}
MAX_OUTPUTS = 256
# The kernel that holds the GPU is PyTorch's spin kernel, which counts clocks.
CLOCKS_PER_SECOND = 2e9
LONGEST_HOLD_SECONDS = 0.025
OTHER_PYTHON = "or set CUDAKIT_PYTHON to a Python that has it"


class Refused(Exception):
    """A mistake that needs no traceback."""


def imports_torch(node: ast.AST) -> bool:
    if isinstance(node, ast.Import):
        return any(alias.name.split(".")[0] == "torch" for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        return node.level == 0 and (node.module or "").split(".")[0] == "torch"
    if isinstance(node, ast.If) and "'__main__'" in ast.dump(node.test):
        return False
    return any(map(imports_torch, ast.iter_child_nodes(node)))


def use_torch(device: int) -> None:
    global torch
    # A missing PyTorch is for the file's own import to report, or to do without.
    with contextlib.suppress(ImportError):
        torch = __import__("torch")
    if not torch:
        return
    torch.backends.cudnn.allow_tf32 = False  # for matrix products it is off already
    if device >= 0:
        if not torch.cuda.is_available():
            raise Refused(
                f"PyTorch {torch.__version__} in {sys.executable} cannot use the GPU; "
                f"install a build for CUDA, {OTHER_PYTHON}"
            )
        torch.cuda.set_device(device)


def load_function(path: str, name: str, device: int) -> Any:
    with open(path, "rb") as file:
        source = file.read()
    if imports_torch(ast.parse(source, path)):
        use_torch(device)  # first, so that the file can turn TF32 on again
    stem = os.path.splitext(os.path.basename(path))[0]
    module = types.ModuleType("cudakit_reference" if stem in sys.modules else stem)
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path.insert(0, os.path.dirname(path))
    sys.argv = [path]
    exec(compile(source, path, "exec"), vars(module))
    function = getattr(module, name, None)
    if not callable(function):
        own = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        remedy = f"choose from {', '.join(own)}" if own else "define it at the top level"
        raise Refused(f"the file has no function named {name!r}; {remedy}")
    # The file may only pass on a function from another one.
    if not torch and "torch" in getattr(inspect.unwrap(function), "__globals__", {}):
        use_torch(device)
    return function


def own_imports(path: str) -> list[str]:
    """Lists the modules that came from the file's folder, but not from a Python installed there."""
    folder = os.path.join(os.path.dirname(path), "")
    library = os.path.join(os.path.dirname(os.__file__), "")
    modules = list(sys.modules.values())
    files = [getattr(module, "__dict__", {}).get("__file__") for module in modules]
    return [
        file
        for file in files
        if isinstance(file, str)
        and file.startswith(folder)
        and not file.startswith(library)
        and "-packages/" not in file.removeprefix(folder)
    ]


def to_array(value: Json, device: str) -> Any:
    """Makes a fresh array from an input's bytes."""
    raw, short, shape = value["raw"], value["type"], value["shape"]
    if torch:
        tensor = torch.from_numpy(raw).view(getattr(torch, TYPES[short]))
        return tensor.reshape(shape).to(device, copy=True)
    if short == "bf16":
        array = (raw.view("u2").astype("u4") << 16).view("f4")
    elif short == "e5m2":
        array = (raw.astype("u2") << 8).view("f2").astype("f4")
    elif short == "e4m3":  # an f16 with one bit less of exponent, and so a bias that is 8 less
        bits = raw.astype("u2")
        array = ((bits & 0x80) << 8 | (bits & 0x7F) << 7).view("f2").astype("f4") * 256
        array[bits & 0x7F == 0x7F] = np.nan
    else:
        array = raw.view(TYPES[short]).copy()
    return array.reshape(shape)


def to_bytes(result: Any, what: str) -> tuple[Json, Any]:
    """Returns an array's type and shape, and its bytes. A complex number becomes a pair."""
    is_tensor = isinstance(result, getattr(sys.modules.get("torch"), "Tensor", ()))
    if is_tensor:
        array = result.detach().resolve_conj().resolve_neg().cpu()
        if array.is_complex():
            array = sys.modules["torch"].view_as_real(array)
        name = str(array.dtype).removeprefix("torch.")
    else:
        array = np.asarray(result)
        if array.dtype.kind == "c":
            array = np.stack([array.real, array.imag], axis=-1)
        name = array.dtype.name.replace("float128", "float64")
    if name not in SHORT_NAMES:
        found = f"{type(result).__name__} of {name}".removesuffix(" of object")
        raise Refused(f"{what} is a {found}; return arrays of floats, integers or bools")
    if 0 in array.shape:
        raise Refused(f"{what} is empty, with shape {tuple(array.shape)}; check the sizes")
    if is_tensor:  # a copy, since contiguous() can leave a lone element with any stride
        raw = array.new_empty(array.shape).copy_(array).reshape(-1)
        raw = raw.view(sys.modules["torch"].uint8).numpy()
    else:
        native = "f8" if name == "float64" else array.dtype.newbyteorder("=")
        raw = np.ascontiguousarray(array, native).ravel().view("u1")
    return {"type": SHORT_NAMES[name], "shape": list(array.shape)}, raw


class Reference:
    def __init__(self, path: str, name: str, device: int) -> None:
        self.function = load_function(path, name, device)
        self.on_gpu = bool(torch) and device >= 0
        self.device = f"cuda:{device}" if self.on_gpu else "cpu"
        is_layer = torch and isinstance(self.function, torch.nn.Module)
        try:
            signature = inspect.signature(self.function.forward if is_layer else self.function)
        except ValueError:
            raise Refused("its parameters have no names; wrap it in a def") from None
        self.params = list(signature.parameters.values())
        self.inputs: list[Json] = []

    def describe(self) -> Json:
        named = [p for p in self.params if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        return {
            "params": [{"name": p.name, "optional": p.default is not p.empty} for p in named],
            "kwargs": any(p.kind is p.VAR_KEYWORD for p in self.params),
            "torch": bool(torch),
            "imports": own_imports(sys.argv[0]),
        }

    def arguments(self) -> Json:
        parse: Json = {"int": int, "float": float, "bool": "true".__eq__}
        return {
            v["param"]: to_array(v, self.device) if "raw" in v else parse[v["type"]](v["text"])
            for v in self.inputs
        }

    def start(self, arguments: Json) -> Any:
        """Calls the function, and does not wait for its work on the GPU."""
        named = dict(arguments)
        positional = [
            named.pop(p.name, p.default) for p in self.params if p.kind is p.POSITIONAL_ONLY
        ]
        with torch.no_grad() if torch else contextlib.nullcontext():
            return self.function(*positional, **named)

    def finish(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize(self.device)

    def changed(self, arguments: Json) -> list[Json]:
        """Returns the inputs whose arrays no longer hold the same bits."""

        def bits(array: Any) -> Any:
            return to_bytes(array, "an argument")[1]

        return [
            v
            for v in self.inputs
            if "raw" in v
            and not np.array_equal(bits(arguments[v["param"]]), bits(to_array(v, "cpu")))
        ]

    def call(self) -> tuple[Json, list[Any]]:
        arguments = self.arguments()
        result = self.start(arguments)
        self.finish()
        if result is None:
            named = [(v["name"], arguments[v["param"]]) for v in self.changed(arguments)]
        elif isinstance(result, dict):
            named = [(str(key), item) for key, item in result.items()]
        else:
            named = [
                ("", item) for item in (result if isinstance(result, (tuple, list)) else [result])
            ]
        if not named:
            raise Refused("it returned nothing and changed no argument; return its result")
        if len(named) > MAX_OUTPUTS:
            raise Refused(f"it returned over {MAX_OUTPUTS} values; make one array of them")
        outputs, data = [], []
        for i, (name, item) in enumerate(named, 1):
            output, raw = to_bytes(item, f"its result {name or i}")
            outputs.append({"name": name, **output})
            data.append(raw)
        return {"outputs": outputs}, data


class Batch:
    """Times consecutive calls of a PyTorch function. pyref/time.go describes the request."""

    def __init__(self, reference: Reference, request: Json) -> None:
        self.reference, self.request = reference, request
        self.arguments = reference.arguments()
        arrays = [v["param"] for v in reference.inputs if "raw" in v]
        originals = {name: self.arguments[name].clone() for name in arrays}
        reference.start(self.arguments)
        reference.finish()
        changed = [v["param"] for v in reference.changed(self.arguments)]
        l2_bytes = torch.cuda.get_device_properties(reference.device).L2_cache_size
        self.restored = {name: originals[name] for name in changed}
        filler_bytes = 4 * l2_bytes if request["cold"] else 1
        self.filler = torch.empty(filler_bytes, dtype=torch.uint8, device=reference.device)
        self.marker_stream = torch.cuda.Stream(reference.device, priority=-1)
        self.queueing_seconds = 0.0  # the least that the host has needed for a call

    def mark(self) -> None:
        """Runs a marker kernel alone, so that the trace can be cut into calls."""
        self.reference.finish()
        if self.request["traced"]:
            with torch.cuda.stream(self.marker_stream):
                torch.cuda._sleep(1)
            self.reference.finish()

    def one_call(self) -> Json:
        self.arguments.update({name: array.clone() for name, array in self.restored.items()})
        self.filler.zero_()
        self.mark()
        hold_ended = torch.cuda.Event()
        if self.request["held"]:
            seconds = min(0.001 + 4 * self.queueing_seconds, LONGEST_HOLD_SECONDS)
            torch.cuda._sleep(int(seconds * CLOCKS_PER_SECOND))
            hold_ended.record()
        start = time.perf_counter()
        result = self.reference.start(self.arguments)
        queueing = time.perf_counter() - start
        if self.request["held"]:
            torch.cuda._sleep(1)  # shows when the work has ended, recorded or not
        broken = self.request["held"] and hold_ended.query()
        self.reference.finish()
        microseconds = 1e6 * (time.perf_counter() - start)
        del result  # only now, as freeing it is no part of the call
        self.queueing_seconds = min(self.queueing_seconds or queueing, queueing)
        self.mark()
        return {"microseconds": microseconds, "broken": broken}

    def calls(self) -> list[Json]:
        self.one_call()  # warms up the profiler
        calls: list[Json] = []
        start = time.perf_counter()
        while len(calls) < self.request["calls"]:
            calls.append(self.one_call())
            # Reading the trace takes several times as long as queueing its operations did.
            reading = 5 * len(calls) * self.queueing_seconds
            if 0 < self.request["seconds"] < time.perf_counter() - start + reading:
                break
            if self.request["seconds"] and len(calls) == 3 and all(c["broken"] for c in calls):
                break  # the function waits for the GPU, and will be timed again with no hold
        return calls

    def run(self) -> Json:
        if not self.request["traced"]:
            return {"calls": self.calls()}
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
            # The profiler drops what seems, by the GPU's drifting clock, to be outside its window.
            time.sleep(0.05)
            calls = self.calls()
            time.sleep(0.05)
        events = [
            {
                "name": e.name,
                "stream": e.device_resource_id,
                "start": e.time_range.start,
                "end": e.time_range.end,
            }
            for e in profiler.events()
            if e.device_type == torch.autograd.DeviceType.CUDA and not e.is_user_annotation
        ]
        return {"events": events, "calls": calls}


@contextlib.contextmanager
def silence() -> Iterator[None]:
    """Drops what repeated calls print, and the profiler's own messages."""
    saved = {fd: os.dup(fd) for fd in (1, 2)}
    try:
        with open(os.devnull, "wb") as nowhere:
            for fd in saved:
                os.dup2(nowhere.fileno(), fd)
        yield
    finally:
        for fd, copy in saved.items():
            os.dup2(copy, fd)
            os.close(copy)


def explain(error: BaseException, path: str) -> str:
    """Describes an error in a line, and adds the frames that are the user's own."""
    if isinstance(error, Refused):
        return str(error)
    libraries = (
        "<",
        sysconfig.get_path("stdlib"),
        site.getusersitepackages(),
        *site.getsitepackages(),
    )
    report = traceback.TracebackException.from_exception(error)
    link: Any = report
    while link:
        link.stack[:] = [
            f for f in link.stack if f.filename == path or not f.filename.startswith(libraries)
        ]
        link = link.__cause__ or link.__context__
    summary = f"{type(error).__name__}: {error}".removesuffix(": ").splitlines()[0]
    if isinstance(error, SystemExit):
        summary = f"it called sys.exit({error.code!r}); return its result, and keep a script's work under `if __name__ == '__main__':`"
    elif isinstance(error, ModuleNotFoundError):
        summary += f"; install it for {sys.executable}, {OTHER_PYTHON}"
    if not report.stack and not isinstance(error, SyntaxError):
        return summary
    return summary + "\n" + "".join(report.format()).rstrip()


def main() -> None:
    global np
    path, name, device = sys.argv[1], sys.argv[2], int(sys.argv[3])
    requests, replies = os.fdopen(3, "rb"), os.fdopen(4, "wb")
    for pipe in (requests, replies):
        os.set_inheritable(pipe.fileno(), False)
    os.environ.pop("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", None)  # NVIDIA's containers set it

    def reply(message: Json, data: list[Any]) -> None:
        replies.write(json.dumps(message).encode() + b"\n")
        replies.writelines(data)
        replies.flush()

    try:
        np = __import__("numpy")
        reference = Reference(path, name, device)
        reply(reference.describe(), [])
    except BaseException as error:
        reply({"error": explain(error, path)}, [])
        return
    for line in requests:
        request = json.loads(line)
        if "inputs" in request:
            reference.inputs = request["inputs"]
            for value in reference.inputs:
                if "bytes" in value:
                    value["raw"] = np.empty(value["bytes"], "u1")
                    requests.readinto(value["raw"])
        try:
            if "inputs" in request:
                message, data = reference.call()
            else:
                with silence():
                    message, data = Batch(reference, request).run(), []
        except BaseException as error:
            message, data = {"error": explain(error, path)}, []
        if reference.on_gpu:  # cudakit needs the memory next
            try:
                torch.cuda.synchronize(device)
                torch.cuda.empty_cache()
            except RuntimeError:  # as after a bad index: no later call could work
                message["lost"] = True
        reply(message, data)
        del data


if __name__ == "__main__":
    main()
