"""Finds the function that the user means, and describes it."""

from __future__ import annotations

import copy
import functools
import inspect
import re
import sys
from typing import Any

from . import models
from .arrays import LIBRARIES, TYPES, Json
from .errors import Refused
from .files import File

# What KernelBench and GPU MODE call their functions, by role.
CONVENTIONS = {
    "candidate": ("ModelNew", "custom_kernel"),
    "reference": ("Model", "ref_kernel"),
    "inputs": ("get_inputs", "generate_input"),
}


def usual_name(file: File, role: str, taken: list[str]) -> str:
    """Returns the function that is meant when none is named. taken have other roles."""
    for name in CONVENTIONS[role]:
        if hasattr(file.module, name):
            return name
    if role == "inputs":
        return ""
    own = [name for name in file.functions() if name not in taken]
    if len(own) == 1:
        return own[0]
    flag = "--call NAME" if role == "candidate" else "--reference FILE.py:NAME"
    if not own:
        raise Refused(f"the file defines no function; name one that it imports, with {flag}")
    raise Refused(f"the file has several functions; choose with {flag} from {', '.join(own)}")


def kind_of(param: inspect.Parameter) -> str:
    """Says what a parameter takes, if its annotation or its default shows that."""
    if param.annotation is not param.empty:
        text = getattr(param.annotation, "__name__", "")
        if "Tensor" in str(param.annotation) or "ndarray" in str(param.annotation):
            takes_number = re.search(r"(^|Union\[|[,|] )(float|int)\b", str(param.annotation))
            return "" if takes_number else "array"
        for kind in ("int", "float", "bool", "str"):
            if kind in (text, param.annotation):
                return kind
    if takes_dtype(param):
        return "str"
    kind = type(param.default).__name__
    return kind if kind in ("float", "bool", "str") else ""


def takes_dtype(param: inspect.Parameter) -> bool:
    is_text = isinstance(param.default, str) or param.annotation in (str, "str")
    return type(param.default).__name__ == "dtype" or param.name == "dtype" and not is_text


class Function:
    def __init__(self, file: File, name: str, problem: File | None, device: str) -> None:
        self.file, self.name = file, name
        self.target = file.find(name)
        torch = sys.modules.get("torch")
        if isinstance(self.target, type):
            self.target = models.build(self.target, (problem or file).module)
        self.is_layer = torch is not None and isinstance(self.target, torch.nn.Module)
        if self.is_layer:
            self.target.to(device)
        called = self.target.forward if self.is_layer else self.target
        try:
            self.params = list(inspect.signature(called).parameters.values())
        except ValueError:  # a function of an extension
            self.params = [inspect.Parameter("arguments", inspect.Parameter.VAR_POSITIONAL)]
        self.library = LIBRARIES[self.library_of(inspect.unwrap(called))]()

    def library_of(self, inner: Any) -> str:
        """Chooses the library whose arrays the function gets."""
        names = getattr(inner, "__globals__", {})
        modules = {
            key: getattr(v, "__name__", "") for key, v in names.items() if inspect.ismodule(v)
        }
        used = {
            modules.get(name) for name in getattr(getattr(inner, "__code__", 0), "co_names", ())
        }
        known = self.file.imports | set(modules.values())
        has_torch = "torch" in sys.modules and (self.is_layer or {"torch", "triton"} & known)
        if "cupy" in known and (not has_torch or "cupy" in used and "torch" not in used):
            return "cupy"
        # A file that imports no library can only mean the arrays of those beside it.
        follows_torch = "torch" in sys.modules and not {"numpy", "scipy"} & known
        return "torch" if has_torch or follows_torch else "numpy"

    @functools.cached_property
    def widened(self) -> Any:
        """The function for arguments in f64."""
        return copy.deepcopy(self.target).double() if self.is_layer else self.target

    def describe(self) -> Json:
        kinds = {param.kind for param in self.params}
        return {
            "name": self.name,
            "params": [
                {
                    "name": p.name,
                    "kind": kind_of(p),
                    "optional": p.default is not p.empty,
                    "keyword_only": p.kind is p.KEYWORD_ONLY,
                    "default": p.default
                    if type(p.default) is int and abs(p.default) < 2**62
                    else 0,
                }
                for p in self.params
                if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
            ],
            "varargs": inspect.Parameter.VAR_POSITIONAL in kinds,
            "kwargs": inspect.Parameter.VAR_KEYWORD in kinds,
            "library": self.library.name,
            "has_weights": self.is_layer and bool(self.target.state_dict()),
        }

    def scalar(self, argument: Json) -> Any:
        """Reads a pyhost.Argument that is no array. JSON could not hold a NaN or an infinity."""
        kind, text = argument["type"], argument.get("text", "")
        if kind != "str":
            parse: Json = {"int": int, "float": float, "bool": "true".__eq__, "": lambda _: None}
            return parse[kind](text)
        for param in self.params:
            if param.name == argument["param"] and takes_dtype(param):
                return getattr(self.library.module, TYPES.get(text) or str(text), text)
        return text

    def prepare(self, named: Json, rest: list[Any], widen: bool = False) -> functools.partial[Any]:
        """Returns the call. It passes by position what it can, as wrappers may not take names."""
        positional = []
        for param in self.params:
            if param.kind not in (param.POSITIONAL_ONLY, param.POSITIONAL_OR_KEYWORD):
                break
            if param.name not in named and param.kind is not param.POSITIONAL_ONLY and not rest:
                break
            positional.append(named.pop(param.name, param.default))
        return functools.partial(
            self.widened if widen else self.target, *positional, *rest, **named
        )
