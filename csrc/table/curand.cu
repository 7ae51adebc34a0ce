// The table's lines for the kernels that use cuRAND. Its header declares __constant__ data, and
// that slows the launch of every kernel in the same file, so no other file may include it.
#include "../experiments/rng_state.cuh"
#include "../kernels/mat_gen_textbook.cuh"
#include "shapes.h"

namespace CK_NAMESPACE {

template <typename T, Index Rows, Index Cols>
struct TextbookLine {
  static void add_to(Table& table) {
    CK_GPU_SHAPED("cuRAND state", "mat-gen", "textbook", mat_gen_textbook);
  }
};

void add_curand(Table& table) {
  add_each_shape<TextbookLine, float>(table);
  add_each_shape<TextbookLine, double>(table);
  add_each_shape<TextbookLine, half>(table);
  add_each_shape<TextbookLine, bfloat16>(table);

  CK_GPU_KERNEL("cuRAND state", "rng", "seeding-threads", normal_seeding_threads);
  CK_GPU_KERNEL("cuRAND state", "rng", "seed-states", seed_states);
  CK_GPU_KERNEL("cuRAND state", "rng", "from-states", normal_from_states);
}

}  // namespace CK_NAMESPACE
