// Arrays whose element type is known only at run time. One kernel then serves every pair of types,
// and all its threads take the same branch.
#pragma once

#include "scalar.cuh"

namespace CK_NAMESPACE {

// Go builds this struct in workload.AnyArray.
struct AnyArray {
  enum Kind : std::int32_t { kUnsigned, kF64, kF32, kF16, kBF16, kE4M3, kE5M2, kSigned };
  void* data;
  Kind kind;
  std::int32_t size;  // of an element

  CK_DEVICE std::uint64_t bits(Index i) const {
    if (size == 4) return static_cast<const std::uint32_t*>(data)[i];
    if (size == 2) return static_cast<const std::uint16_t*>(data)[i];
    if (size == 8) return static_cast<const std::uint64_t*>(data)[i];
    return static_cast<const std::uint8_t*>(data)[i];
  }

  CK_DEVICE void set_bits(Index i, std::uint64_t bits) const {
    if (size == 4) static_cast<std::uint32_t*>(data)[i] = static_cast<std::uint32_t>(bits);
    if (size == 2) static_cast<std::uint16_t*>(data)[i] = static_cast<std::uint16_t>(bits);
    if (size == 8) static_cast<std::uint64_t*>(data)[i] = bits;
    if (size == 1) static_cast<std::uint8_t*>(data)[i] = static_cast<std::uint8_t>(bits);
  }

  CK_DEVICE bool is_float() const { return kind != kUnsigned && kind != kSigned; }

  CK_DEVICE bool is_poison(std::uint64_t bits) const { return bits == ~0ull >> (64 - 8 * size); }

  // The value of an element's bits.
  CK_DEVICE double decode(std::uint64_t bits) const {
    const auto low = static_cast<std::uint16_t>(bits);
    if (kind == kF32) return bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (kind == kF64) return bit_cast<double>(bits);
    if (kind == kUnsigned) return static_cast<double>(bits);
    if (kind == kSigned) {
      const int unused = 64 - 8 * size;
      return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
    }
    if (kind == kF16) return widen(half{low});
    if (kind == kBF16) return widen(bfloat16{low});
    // e5m2 is the upper byte of a half. e4m3 has no infinity, and a bias that is 8 less.
    if (kind == kE5M2) return widen(half{static_cast<std::uint16_t>(low << 8)});
    if ((low & 0x7f) == 0x7f) return bit_cast<float>(0x7fffffffu);
    return 256 * widen(half{static_cast<std::uint16_t>((low & 0x80) << 8 | (low & 0x7f) << 7)});
  }

  CK_DEVICE double value(Index i) const { return decode(bits(i)); }

  // For floating-point types of 16 bits or more.
  CK_DEVICE void set_value(Index i, double v) const {
    const auto single = static_cast<float>(v);
    if (kind == kF64) set_bits(i, bit_cast<std::uint64_t>(v));
    if (kind == kF32) set_bits(i, bit_cast<std::uint32_t>(single));
    if (kind == kF16) set_bits(i, round_to_half(single).bits);
    if (kind == kBF16) set_bits(i, round_to_bfloat16(single).bits);
  }
};

// SplitMix64 of an index: 64 random bits that depend on the key and the index alone.
CK_DEVICE std::uint64_t random_bits(std::uint64_t key, Index i) {
  std::uint64_t h = key + static_cast<std::uint64_t>(i) * 0x9e3779b97f4a7c15u;
  h = (h ^ h >> 30) * 0xbf58476d1ce4e5b9u;
  h = (h ^ h >> 27) * 0x94d049bb133111ebu;
  return h ^ h >> 31;
}

// Uniform in (0, 1].
CK_DEVICE double random_unit(std::uint64_t key, Index i) {
  return static_cast<double>((random_bits(key, i) >> 11) + 1) * 0x1p-53;
}

}  // namespace CK_NAMESPACE
