"""Imports the user's files, and keeps them from disturbing each other."""

from __future__ import annotations

import ast
import contextlib
import importlib.machinery
import importlib.util
import os
import sys
import types
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from .errors import Refused, is_users

EXTENSION_MODULE = "cudakit_module"  # as in nvcc's cxx/extension.h


def imports_of(node: ast.AST) -> Iterator[str]:
    """Yields the packages that a file imports, except where it runs as a script."""
    if isinstance(node, ast.Import):
        yield from (alias.name.split(".")[0] for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield (node.module or "").split(".")[0] if node.level == 0 else "."
    elif not (isinstance(node, ast.If) and "'__main__'" in ast.dump(node.test)):
        for child in ast.iter_child_nodes(node):
            yield from imports_of(child)


def path_of(module: object) -> str:
    path = getattr(module, "__dict__", {}).get("__file__")
    return path if isinstance(path, str) else ""


def own_modules() -> dict[str, types.ModuleType]:
    """Returns the modules that are the user's own, and no installed library's."""
    return {name: m for name, m in list(sys.modules.items()) if is_users(path_of(m))}


def ignore_own_bytecode() -> None:
    """Compiles the user's modules afresh. A .pyc goes by whole seconds, so it can outlive an edit."""
    loader: Any = importlib.machinery.SourceFileLoader
    cached = loader.get_code

    def get_code(self: Any, name: str) -> Any:
        if is_users(self.path):
            return self.source_to_code(self.get_data(self.path), self.path)
        return cached(self, name)

    loader.get_code = get_code


class Redirect:
    """Finds the working tree's files in a commit, even through PYTHONPATH or an editable install."""

    def __init__(self, root: str, snapshot: str) -> None:
        self.root, self.snapshot = os.path.join(root, ""), os.path.join(snapshot, "")

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        folder = self.in_commit(os.getcwd())
        if os.path.isdir(folder):  # for relative paths, as in load(sources=["kernel.cu"])
            os.chdir(folder)

    def in_commit(self, path: str) -> str:
        """Returns the commit's counterpart of a path in the working tree, and any other as it is."""
        real = os.path.realpath(path) + os.sep
        if real.startswith(self.root) and not real.startswith(self.snapshot) and is_users(real):
            return os.path.normpath(self.snapshot + real.removeprefix(self.root))
        return path

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        others = (f for f in sys.meta_path[sys.meta_path.index(self) + 1 :])
        spec = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec:
            origin = spec.origin if spec.origin and spec.has_location else ""
            committed = origin and self.in_commit(origin)
            if committed == origin:
                return spec
            if os.path.exists(committed):
                return importlib.util.spec_from_file_location(name, committed)
        # The module may have been renamed since, or have become a package.
        folders = [self.in_commit(folder) for folder in (sys.path if path is None else path)]
        return importlib.machinery.PathFinder.find_spec(name, folders) or spec


def custom_ops() -> dict[str, object]:
    return dict(getattr(sys.modules.get("torch._library.custom_ops"), "OPDEFS", {}))


def library_functions() -> dict[tuple[str, str], object]:
    """Returns those that a file might replace, by module and name."""
    modules = {"numpy", "torch", "torch.nn", "torch.nn.functional"} & sys.modules.keys()
    return {
        (m, name): f for m in modules for name, f in vars(sys.modules[m]).items() if callable(f)
    }


def skip_triton_reports() -> None:
    """Files after Triton's tutorials end by timing and plotting a sweep, which takes minutes."""
    with contextlib.suppress(ImportError):  # which is for the file to report
        importlib.import_module("triton.testing").Mark.run = lambda *_, **__: None


class File:
    """One of the user's files. While it is entered, its own neighbours, patches and precision apply."""

    entered: ClassVar[File | None] = None
    # PyTorch refuses a mix of its two ways to set TF32, so a file that uses the newer one has its way.
    manages_tf32: ClassVar[bool] = True

    def __init__(self, path: str) -> None:
        self.path, self.folder = path, os.path.dirname(path)
        self.is_binary = path.endswith(".so")
        self.source = b""
        if not self.is_binary:
            with open(path, "rb") as file:
                self.source = file.read()
        self.imports = (
            {"torch"} if self.is_binary else set(imports_of(ast.parse(self.source, path)))
        )
        if b"fp32_precision" in self.source:
            File.manages_tf32 = False
        self.search_path = [self.folder]
        if {"task", "utils"} & self.imports:  # GPU MODE keeps utils.py in the folder above
            self.search_path.append(os.path.dirname(self.folder))
        self.modules: dict[str, types.ModuleType] = {}
        # For each library function that it replaced, the version that is not in use now.
        self.patches: dict[tuple[str, str], object] = {}
        self.tf32 = ("highest", False)  # for matrix products, and for cuDNN
        self.default_dtype: Any = None  # PyTorch's, once it has been entered and left
        self.module: Any = None

    def enter(self) -> None:
        before, File.entered = File.entered, self
        if before is self:
            return
        if before:
            before.swap_patches()
            if before.folder != self.folder:
                self.leave_neighbours_of(before)
        self.swap_patches()
        sys.path[:] = dict.fromkeys(self.search_path + sys.path)
        sys.argv = [self.path]
        torch = sys.modules.get("torch")
        if torch and before:
            before.default_dtype = torch.get_default_dtype()
            torch.set_default_dtype(self.default_dtype or torch.float32)
        if torch and File.manages_tf32:
            if before and before.module:
                before.tf32 = torch.get_float32_matmul_precision(), torch.backends.cudnn.allow_tf32
            self.set_tf32()

    def follow(self, problem: File) -> None:
        """Gives a solution, which has been entered, its problem's default type unless it has one."""
        torch = sys.modules.get("torch")
        if torch and problem is not self and torch.get_default_dtype() is torch.float32:
            torch.set_default_dtype(problem.default_dtype or torch.float32)

    @contextlib.contextmanager
    def noting_patches(self) -> Iterator[None]:
        """Finds what importing it replaces, as in `F.gelu = mine`. The reference must not see that."""
        originals = library_functions()
        try:
            yield
        finally:
            for place, now in library_functions().items():
                code = getattr(now, "__code__", None)
                if originals.get(place, now) is not now and (
                    not code or is_users(code.co_filename)
                ):
                    self.patches[place] = originals[place]

    def swap_patches(self) -> None:
        for (module, name), function in self.patches.items():
            self.patches[module, name] = getattr(sys.modules[module], name)
            setattr(sys.modules[module], name, function)

    def set_tf32(self) -> None:
        torch = sys.modules.get("torch")
        if torch and File.manages_tf32:
            if torch.get_float32_matmul_precision() != self.tf32[0]:
                torch.set_float32_matmul_precision(self.tf32[0])
            torch.backends.cudnn.allow_tf32 = self.tf32[1]

    def leave_neighbours_of(self, other: File) -> None:
        """Hides the modules that this file's folder has its own version of, such as a utils.py."""
        for name, module in own_modules().items():
            top = os.path.join(self.folder, name.split(".")[0])
            is_ours = path_of(module) == top + ".py" or path_of(module).startswith(top + os.sep)
            if not is_ours and (os.path.exists(top + ".py") or os.path.isdir(top)):
                other.modules[name] = sys.modules.pop(name)
        sys.modules.update(self.modules)

    def run(self) -> None:
        """Imports the file, which must have been entered."""
        stem = os.path.basename(self.path).split(".")[0]
        if path_of(sys.modules.get(stem)) == self.path:  # another of the files has imported it
            self.module = sys.modules[stem]
            return
        ops_before = custom_ops()
        if self.is_binary:
            spec: Any = importlib.util.spec_from_file_location(EXTENSION_MODULE, self.path)
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        else:
            if b"perf_report" in self.source:
                skip_triton_reports()
            module = self.new_module(stem)
            exec(compile(self.source, self.path, "exec"), vars(module))  # noqa: S102
        replaced = [op for op, now in custom_ops().items() if ops_before.get(op, now) is not now]
        if replaced:
            raise Refused(
                f"it defines the operator {replaced[0]}, which replaces that of another file; "
                "give one of them another name"
            )
        self.module = module

    def new_module(self, stem: str) -> types.ModuleType:
        package: list[str] = []
        root = self.folder
        while "." in self.imports and os.path.exists(os.path.join(root, "__init__.py")):
            root, name = os.path.split(root)
            package.insert(0, name)
        if package:  # for its relative imports
            self.search_path.append(root)
            sys.path.insert(1, root)
        name = ".".join([*package, stem])
        while name in sys.modules:
            name += "_"
        module = types.ModuleType(name)
        module.__file__, module.__package__ = self.path, ".".join(package)
        sys.modules[name] = module
        return module

    def functions(self) -> list[str]:
        """Names what the file defines that could be called, and is not plainly a helper."""
        return [
            name
            for name, value in vars(self.module).items()
            if callable(value)
            and not isinstance(value, type)
            and not name.startswith("_")
            and not type(value).__module__.startswith("triton")
            and getattr(value, "__module__", None) == self.module.__name__
        ]

    def find(self, name: str) -> Any:
        """Returns a function. Its name may have dots, as in extension.forward."""
        found = self.module
        for part in name.split("."):
            found = getattr(found, part, None)
        if type(found).__module__.startswith("triton"):
            raise Refused(f"{name} is a Triton kernel; name the function that launches it")
        if not callable(found):
            own = ", ".join(self.functions())
            remedy = f"choose from {own}" if own else "define it at the top level"
            raise Refused(f"the file has no function named {name!r}; {remedy}")
        return found
