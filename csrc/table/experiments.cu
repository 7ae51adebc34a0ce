// The table's lines for the kernels of the experiments, with transpose and scan.
#include "../experiments/batch_transpose.cuh"
#include "../experiments/bounds_check.cuh"
#include "../experiments/coalescing.cuh"
#include "../experiments/divergence.cuh"
#include "../experiments/occupancy.cuh"
#include "../kernels/scan.cuh"
#include "../kernels/transpose.cuh"
#include "table.h"

namespace CK_NAMESPACE {

template <typename T>
void add_shared_memory_kernels(Table& table) {
  CK_TYPED("transpose", "naive", transpose_naive);
  CK_TYPED("transpose", "tiled", transpose_tiled);
  CK_TYPED("transpose", "padded", transpose_padded);
  CK_TYPED("transpose", "tuned", transpose);
  CK_TYPED("scan", "doubling", scan_doubling);
  CK_TYPED("scan", "tuned", scan);
}

template <typename T, Index Rows, Index Cols>
void add_batch_transpose(Table& table) {
  CK_SHAPED("batch-transpose", "per-element", batch_transpose);
}

void add_experiments(Table& table) {
  add_shared_memory_kernels<float>(table);
  add_shared_memory_kernels<double>(table);
  add_shared_memory_kernels<half>(table);
  add_shared_memory_kernels<bfloat16>(table);

  CK_KERNEL("bounds", "inline-1", double_inline_1d);
  CK_KERNEL("bounds", "inline-2", double_inline_2d);
  CK_KERNEL("bounds", "inline-3", double_inline_3d);
  CK_KERNEL("bounds", "template-1", double_by_value<LinearBounds>);
  CK_KERNEL("bounds", "template-2", double_by_value<RectBounds>);
  CK_KERNEL("bounds", "template-3", double_by_value<CubeBounds>);
  CK_KERNEL("bounds", "by-value", double_by_value<AnyBounds>);
  CK_KERNEL("bounds", "by-pointer", double_by_pointer);
  CK_KERNEL("bounds", "construct", construct_bounds);
  CK_KERNEL("bounds", "virtual", double_virtual);

  add_batch_transpose<float, kGeneric, kGeneric>(table);
  add_batch_transpose<float, 3, 5>(table);
  add_batch_transpose<float, 4, 8>(table);

  CK_KERNEL("coalescing", "stride", read_strided);
  CK_KERNEL("coalescing", "offset", read_offset);
  CK_KERNEL("coalescing", "row order", copy_by_rows);
  CK_KERNEL("coalescing", "column order", copy_by_columns);

  CK_KERNEL("occupancy", "live-1", double_or_stir<1>);
  CK_KERNEL("occupancy", "live-48", double_or_stir<48>);
  CK_KERNEL("occupancy", "live-96", double_or_stir<96>);
  CK_KERNEL("occupancy", "live-192", double_or_stir<192>);

  CK_KERNEL("divergence", "hash", hash_either_way);
}

}  // namespace CK_NAMESPACE
