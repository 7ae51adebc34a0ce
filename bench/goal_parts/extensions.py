"""The time from saving a PyTorch extension to its verdict, beside PyTorch's own build of it."""

import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from .edit_loop import KERNELS, output_of, save
from .harness import Cudakit, Outcome

EXTENSION = f"""
#include <torch/extension.h>
{KERNELS}
torch::Tensor forward(torch::Tensor x) {{
  x = x.contiguous();
  torch::Tensor y = torch::empty_like(x);
  fused<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.numel());
  return y;
}}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ m.def("forward", &forward); }}
"""

REFERENCE = """
import torch
def forward(x):
    return 2 * x + {edit}
"""

# It prints the time of the build alone, without Python's start.
PYTORCH_BUILD = """
import time, torch.utils.cpp_extension as extension
start = time.perf_counter()
extension.load("edited", ["edited.cu"], build_directory=".")
print(time.perf_counter() - start)
"""

CHECK = "check edited.cu --call forward --reference edited.py:forward --arg x=random:2^20"


def extension(cudakit: Cudakit, edits: int = 3) -> Iterator[Outcome]:
    python = os.environ.get("CUDAKIT_PYTHON", "python3")
    ours, theirs = [], []
    for edit in range(edits):
        save(EXTENSION, edit)
        Path("edited.py").write_text(REFERENCE.format(edit=edit))
        ours.append(cudakit(CHECK).seconds)
        theirs.append(float(output_of(python, "-c", PYTORCH_BUILD).split()[-1]))
    seconds, pytorch = statistics.median(ours), statistics.median(theirs)
    took = f"{seconds:.1f} s, and PyTorch's build {pytorch:.1f} s"
    yield f"check of an edited extension takes {took}", "1.2 times", seconds <= 1.2 * pytorch
    cached = statistics.median(cudakit(CHECK).seconds for _ in range(3))
    yield f"with no edit it takes {cached:.1f} s", "5 s", cached < 5
