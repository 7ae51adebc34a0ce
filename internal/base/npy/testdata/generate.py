"""Rewrites the fixtures in this folder with NumPy, PyTorch and safetensors.

Each good-* file, and each array in one, holds 0 to 23 in shape (2, 3, 4).
"""

import os

import numpy as np
import torch
from safetensors.torch import save_file

os.chdir(os.path.dirname(os.path.abspath(__file__)))
ramp = np.arange(24).reshape(2, 3, 4)


def save(name: str, array: np.ndarray, version: tuple[int, int] = (1, 0)) -> None:
    with open(name + ".npy", "wb") as file:
        np.lib.format.write_array(file, array, version)


save("good-f32", ramp.astype("<f4"))
save("good-f16-big-version2", ramp.astype(">f2"), (2, 0))
save("good-f64-big-fortran-version3", ramp.astype(">f8", order="F"), (3, 0))
save("good-u8-fortran", ramp.astype("u1", order="F"))
save("good-i32-big", ramp.astype(">i4"))
save("good-bf16", (ramp.astype("<f4").view("<u4") >> 16).astype("<u2").view("V2"))
save("scalar", np.array(True))
save("bad-complex", np.zeros(1, "c8"))
save("bad-dates", np.zeros(1, "M8[s]"))
save("bad-empty", np.zeros((2, 0), "f4"))
save("bad-objects", np.array([None]))
save("bad-strings", np.array(["a"]))
save("bad-structured", np.zeros(1, [("x", "f4")]))

arrays = {"f32": ramp.astype("<f4"), "i16": ramp.astype(">i2", order="F")}
np.savez("good-stored.npz", **arrays)
np.savez_compressed("good-deflated.npz", **arrays)

TORCH_TYPES = {
    "f32": "float32", "f64": "float64", "f16": "float16", "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2", "bool": "bool",
    "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
    "u8": "uint8", "u16": "uint16", "u32": "uint32", "u64": "uint64",
}  # fmt: skip
tensors = {name: torch.tensor(ramp).to(getattr(torch, t)) for name, t in TORCH_TYPES.items()}
save_file(tensors, "good.safetensors", metadata={"format": "pt"})
torch.save(torch.zeros(1), "bad-checkpoint.pt")
