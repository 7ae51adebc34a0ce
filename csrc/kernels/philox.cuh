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

// Philox is nearly all 32 x 32 -> 64-bit products, and there are two ways to form one.
enum class Multiplier { kInteger, kDouble };

// On Hopper a wide integer product takes four issue cycles, and the idle FP64 unit gives its high
// half in one. Most other GPUs have too few FP64 units for that to pay.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900
inline constexpr Multiplier kFastestMultiplier = Multiplier::kDouble;
#else
inline constexpr Multiplier kFastestMultiplier = Multiplier::kInteger;
#endif

// A word that is to be multiplied. With a zero word above it, it is a subnormal double.
struct Factor {
  std::uint32_t value, zero = 0;
};

struct Product {
  std::uint32_t low;
  Factor high;
};

template <Multiplier With, std::uint32_t M>
CK_DEVICE Product multiply(Factor a) {
  Product p;
#ifdef __CUDA_ARCH__
  if constexpr (With == Multiplier::kDouble) {
    // Subnormals are evenly spaced, so a * (M / 2^32) rounded down is exactly the high half. It
    // comes with its zero in the next register, ready for the next round: nothing is converted or
    // moved.
    const double high = __dmul_rz(__hiloint2double(a.zero, a.value), M * 0x1p-32);
    p.low = a.value * M;
    p.high.value = __double2loint(high);
    p.high.zero = __double2hiint(high);
  } else {
    // Left to itself the compiler may form the two halves with two multiplications.
    asm("{ .reg .b64 p; mul.wide.u32 p, %2, %3; mov.b64 {%0, %1}, p; }"
        : "=r"(p.low), "=r"(p.high.value)
        : "r"(a.value), "n"(M));
  }
#else
  const std::uint64_t wide = std::uint64_t{a.value} * M;
  p.low = static_cast<std::uint32_t>(wide);
  p.high.value = static_cast<std::uint32_t>(wide >> 32);
#endif
  return p;
}

template <Multiplier With = Multiplier::kInteger>
CK_DEVICE Bytes16 philox(std::uint32_t counter_low, std::uint32_t counter_high,
                         const PhiloxKeys& keys) {
  Factor a{counter_low}, c{0};
  std::uint32_t b = counter_high, d = 0;
  CK_UNROLL
  for (int i = 0; i < kPhiloxRounds; ++i) {
    const Product first = multiply<With, 0xd2511f53u>(a);
    const Product second = i == 0 ? Product{0, {0}} : multiply<With, 0xcd9e8d57u>(c);
    a = {second.high.value ^ b ^ keys.round[i][0], second.high.zero};
    b = second.low;
    c = {first.high.value ^ d ^ keys.round[i][1], first.high.zero};
    d = first.low;
  }
  return {{a.value, b, c.value, d}};
}

}  // namespace CK_NAMESPACE
