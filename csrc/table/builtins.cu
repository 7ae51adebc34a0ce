// The table's lines for the built-in kernels.
#include "../kernels/add.cuh"
#include "../kernels/mat_gen.cuh"
#include "../kernels/scale.cuh"
#include "../kernels/spin.cuh"
#include "../kernels/support.cuh"
#include "shapes.h"

namespace CK_NAMESPACE {

template <typename T, Index Rows, Index Cols>
struct ShapedLines {
  static void add_to(Table& table) {
    CK_SHAPED("mat-gen", "tuned", mat_gen);
    CK_SHAPED("mat-gen", "grid-stride", mat_gen_grid_stride);
    CK_SHAPED("mat-gen", "per-element", mat_gen_per_element);
    CK_SHAPED("add", "tuned", add);
    CK_SHAPED("add", "grid-stride", add_grid_stride);
    CK_SHAPED("add", "per-element", add_per_element);
    CK_SHAPED("scale", "tuned", scale);
    CK_SHAPED("scale", "grid-stride", scale_grid_stride);
    CK_SHAPED("scale", "per-element", scale_per_element);
  }
};

template <typename T>
void add_dtype(Table& table) {
  add_each_shape<ShapedLines, T>(table);
  CK_TYPED("support", "fill-random", fill_random);
}

void add_builtins(Table& table) {
  add_dtype<float>(table);
  add_dtype<double>(table);
  add_dtype<half>(table);
  add_dtype<bfloat16>(table);

  CK_KERNEL("spin", "tuned", spin);
  CK_KERNEL("support", "empty", empty);
  CK_KERNEL("support", "count-filled-1", count_filled<std::uint8_t>);
  CK_KERNEL("support", "count-filled-2", count_filled<std::uint16_t>);
  CK_KERNEL("support", "count-filled-4", count_filled<std::uint32_t>);
  CK_KERNEL("support", "count-filled-8", count_filled<std::uint64_t>);
  CK_KERNEL("support", "mark-changes-1", mark_changes<std::uint8_t>);
  CK_KERNEL("support", "mark-changes-2", mark_changes<std::uint16_t>);
  CK_KERNEL("support", "mark-changes-4", mark_changes<std::uint32_t>);
  CK_KERNEL("support", "mark-changes-8", mark_changes<std::uint64_t>);
}

}  // namespace CK_NAMESPACE
