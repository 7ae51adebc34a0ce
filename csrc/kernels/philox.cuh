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

inline constexpr std::uint32_t kFirstMultiplier = 0xd2511f53u, kSecondMultiplier = 0xcd9e8d57u;

// A counter whose low word has had its first multiplication. Wide products are the dearest part of
// Philox, and this one a later counter can get by adding.
struct PhiloxCounter {
  std::uint64_t low_product;
  std::uint32_t high;

  CK_DEVICE explicit PhiloxCounter(std::uint64_t counter)
      : low_product((counter & 0xffffffffu) * kFirstMultiplier),
        high(static_cast<std::uint32_t>(counter >> 32)) {}

  // The low word must not pass 2^32.
  CK_DEVICE PhiloxCounter plus(std::uint32_t steps) const {
    PhiloxCounter later = *this;
    later.low_product += std::uint64_t{steps} * kFirstMultiplier;
    return later;
  }
};

CK_DEVICE Bytes16 philox(PhiloxCounter counter, const PhiloxKeys& keys) {
  // The counter's other two words are zero, which leaves little of the first round.
  std::uint32_t a = counter.high ^ keys.round[0][0], b = 0;
  std::uint32_t c = static_cast<std::uint32_t>(counter.low_product >> 32) ^ keys.round[0][1];
  std::uint32_t d = static_cast<std::uint32_t>(counter.low_product);
  CK_UNROLL
  for (int i = 1; i < kPhiloxRounds; ++i) {
    const WideProduct first = multiply_wide(a, kFirstMultiplier);
    const WideProduct second = multiply_wide(c, kSecondMultiplier);
    a = second.high ^ b ^ keys.round[i][0];
    b = second.low;
    c = first.high ^ d ^ keys.round[i][1];
    d = first.low;
  }
  return {{a, b, c, d}};
}

}  // namespace CK_NAMESPACE
