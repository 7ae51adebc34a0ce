"""CuPy's arrays, with no PyTorch in the process."""

# needs: cupy

import cupy

# check: --call right_stable,wrong_overflows,wrong_stores_past_end --reference softplus
#   --arg x=random:5003

KERNEL = cupy.RawKernel(
    """extern "C" __global__ void softplus(const float* x, float* y, int n, int stored) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      const float value = i < n ? x[i] : 0;
      if (i < stored) y[i] = fmaxf(value, 0) + log1pf(expf(-fabsf(value)));
    }""",
    "softplus",
)


def softplus(x: cupy.ndarray) -> cupy.ndarray:
    return cupy.logaddexp(x, cupy.zeros_like(x))


def launch(x: cupy.ndarray, stored: int) -> cupy.ndarray:
    y = cupy.empty(x.shape, x.dtype)
    counts = cupy.int32(x.size), cupy.int32(stored)
    KERNEL((stored // 256 + 1,), (256,), (cupy.ascontiguousarray(x), y, *counts))
    return y


def right_stable(x: cupy.ndarray) -> cupy.ndarray:
    return launch(x, x.size)


def wrong_overflows(x: cupy.ndarray) -> cupy.ndarray:
    return cupy.log1p(cupy.exp(x))


def wrong_stores_past_end(x: cupy.ndarray) -> cupy.ndarray:
    return launch(x, x.size + 1)
