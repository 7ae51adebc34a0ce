"""Runs cudakit, and measures its time and memory."""

import json
import os
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Result = dict[str, Any]
# What was measured, its goal, and whether it was met.
Outcome = tuple[str, str, bool]


@dataclass
class Run:
    code: int
    seconds: float
    peak_mib: float
    output: str

    def json(self) -> Any:
        return json.loads(self.output)

    def results(self) -> list[Result]:
        return list(self.json()["results"])


class CommandError(Exception):
    pass


class Cudakit:
    def __init__(self, path: str) -> None:
        self.path = str(Path(path).resolve())

    def __call__(self, arguments: str, allowed: tuple[int, ...] = (0,)) -> Run:
        command = [self.path, "--backend=cuda", "--format=json", "-q", *shlex.split(arguments)]
        start = time.perf_counter()
        with (
            tempfile.TemporaryFile("w+") as errors,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as child,
        ):
            assert child.stdout is not None
            output = child.stdout.read().decode()
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode not in allowed:
                errors.seek(0)
                raise CommandError(f"{arguments} exited {child.returncode}: {errors.read()[-500:]}")
        return Run(child.returncode, time.perf_counter() - start, usage.ru_maxrss / 1024, output)
