// The table's lines for the kernels that measure a GPU's peaks.
#include "../experiments/ceilings.cuh"

#include "../experiments/warpgroups.cuh"
#include "table.h"

namespace CK_NAMESPACE {

void add_ceilings(Table& table) {
  CK_KERNEL("ceilings", "f32", multiply_add<float>);
  CK_KERNEL("ceilings", "f64", multiply_add<double>);
  CK_KERNEL("ceilings", "global", read_global);
  CK_KERNEL("ceilings", "shared", read_shared);
  CK_GPU_KERNEL("tensor cores", "ceilings", "tensor", multiply_matrices);
  CK_GPU_KERNEL("tensor cores", "ceilings", "wgmma", multiply_in_warpgroups);
}

}  // namespace CK_NAMESPACE
