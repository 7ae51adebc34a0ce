// The table's lines for the kernels that fill and check buffers.
#include "../kernels/compare.cuh"
#include "../kernels/support.cuh"
#include "table.h"

namespace CK_NAMESPACE {

template <typename T>
void add_fill(Table& table) {
  CK_TYPED("support", "fill-random", fill_random);
}

void add_support(Table& table) {
  add_fill<float>(table);
  add_fill<double>(table);
  add_fill<half>(table);
  add_fill<bfloat16>(table);
  CK_KERNEL("support", "empty", empty);
  CK_KERNEL("support", "count-filled-1", count_filled<std::uint8_t>);
  CK_KERNEL("support", "count-filled-2", count_filled<std::uint16_t>);
  CK_KERNEL("support", "count-filled-4", count_filled<std::uint32_t>);
  CK_KERNEL("support", "count-filled-8", count_filled<std::uint64_t>);
  CK_KERNEL("support", "mark-changes-1", mark_changes<std::uint8_t>);
  CK_KERNEL("support", "mark-changes-2", mark_changes<std::uint16_t>);
  CK_KERNEL("support", "mark-changes-4", mark_changes<std::uint32_t>);
  CK_KERNEL("support", "mark-changes-8", mark_changes<std::uint64_t>);
  CK_KERNEL("support", "fill-random-integers", fill_random_integers);
  CK_KERNEL("support", "copy-bytes", copy_bytes);
  CK_KERNEL("support", "longest-pause", longest_pause);
  CK_KERNEL("support", "compare", compare);
  CK_KERNEL("support", "digest", digest);
  CK_KERNEL("support", "fingerprint", fingerprint);
  CK_KERNEL("support", "perturb", perturb);
  CK_KERNEL("support", "raise-sensitivity", raise_sensitivity);
}

}  // namespace CK_NAMESPACE
