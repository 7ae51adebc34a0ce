// A warp runs one instruction at a time. If its threads disagree at a branch it runs both sides,
// each with some threads idle.
#pragma once

#include "../kernels/bounds.cuh"

namespace CK_NAMESPACE {

// Hashes each element in one of two ways, chosen by one bit of its index: bit 0 splits every warp,
// and bit 5 splits none. Both ways cost a shift, an xor and a multiplication a round. They are
// loops of unknown length, so the compiler has to branch and cannot compute both and select.
static __global__ void hash_either_way(const float* x, float* out, Index count, int bit,
                                       int rounds) {
  for_own_element(LinearBounds{count}, [=](Index i) {
    const float value = x[i];
    auto h = bit_cast<std::uint32_t>(value);
    if ((i >> bit & 1) == 0) {
      for (int round = 0; round < rounds; ++round) h = (h ^ h >> 15) * 0x2c1b3c6du;
    } else {
      for (int round = 0; round < rounds; ++round) {
        h *= 0x297a2d39u;
        h ^= h >> 13;
      }
    }
    out[i] = static_cast<float>(h >> 8);  // the 24 bits that a float holds exactly
  });
}

}  // namespace CK_NAMESPACE
