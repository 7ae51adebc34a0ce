// Philox4x32-10. It has no state: it turns a counter into four random words, so any thread can make
// any element of the stream.
#pragma once

#include "scalar.cuh"

namespace CK_NAMESPACE {

inline constexpr int kPhiloxRounds = 10;

// Every thread would derive the same round keys from the seed, so the host does it once.
struct PhiloxKeys {
  std::uint32_t round[kPhiloxRounds][2];
};

struct WideProduct {
  std::uint32_t low, high;
};

CK_DEVICE WideProduct multiply_wide(std::uint32_t a, std::uint32_t b) {
  WideProduct p;
#ifdef __CUDA_ARCH__
  // Left to itself the compiler may form the two halves with two multiplications.
  asm("{ .reg .b64 p; mul.wide.u32 p, %2, %3; mov.b64 {%0, %1}, p; }"
      : "=r"(p.low), "=r"(p.high)
      : "r"(a), "r"(b));
#else
  const std::uint64_t wide = std::uint64_t{a} * b;
  p = {static_cast<std::uint32_t>(wide), static_cast<std::uint32_t>(wide >> 32)};
#endif
  return p;
}

CK_DEVICE Bytes16 philox(std::uint32_t counter_low, std::uint32_t counter_high,
                         const PhiloxKeys& keys) {
  std::uint32_t a = counter_low, b = counter_high, c = 0, d = 0;
  CK_UNROLL
  for (int i = 0; i < kPhiloxRounds; ++i) {
    const WideProduct first = multiply_wide(a, 0xd2511f53u);
    const WideProduct second = i == 0 ? WideProduct{0, 0} : multiply_wide(c, 0xcd9e8d57u);
    a = second.high ^ b ^ keys.round[i][0];
    b = second.low;
    c = first.high ^ d ^ keys.round[i][1];
    d = first.low;
  }
  return {{a, b, c, d}};
}

}  // namespace CK_NAMESPACE
