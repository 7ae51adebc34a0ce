"""Describes what went wrong in the user's code."""

from __future__ import annotations

import os
import site
import sys
import sysconfig
import traceback
from typing import Any

OTHER_PYTHON = "or set CUDAKIT_PYTHON to a Python that has it"

# Files under these are not the user's own.
LIBRARY_FOLDERS = (
    "<",
    os.path.join(os.path.dirname(os.path.dirname(__file__)), ""),
    os.path.join(sysconfig.get_path("stdlib"), ""),
    site.getusersitepackages(),
    *site.getsitepackages(),
)


class Refused(Exception):
    """A mistake that needs no traceback."""


def is_users(path: str) -> bool:
    return os.path.isabs(path) and not path.startswith(LIBRARY_FOLDERS) and "-packages/" not in path


def explain(error: BaseException) -> str:
    """Describes an error in a line, and adds the frames that are the user's own."""
    if isinstance(error, Refused):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    link: Any = report
    while link:
        link.stack[:] = [frame for frame in link.stack if is_users(frame.filename)]
        link = link.__cause__ or link.__context__
    summary = f"{type(error).__name__}: {error}".removesuffix(": ").splitlines()[0]
    if isinstance(error, SystemExit):
        summary = (
            f"it called sys.exit({error.code!r}); return its result, "
            "and keep a script's work under `if __name__ == '__main__':`"
        )
    elif isinstance(error, ModuleNotFoundError):
        summary += f"; install it for {sys.executable}, {OTHER_PYTHON}"
    elif "does not require grad" in summary:
        summary += "; cudakit turns autograd off, so give the function @torch.enable_grad()"
    if not report.stack and not isinstance(error, SyntaxError):
        return summary
    return summary + "\n" + "".join(report.format()).rstrip()
