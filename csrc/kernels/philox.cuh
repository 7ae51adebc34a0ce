// The random stream: Philox4x32-10, and the maps from its words to uniform and normal values.
// Philox has no state. It turns a counter into four words, so any thread can make any element.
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

// Both lie in (0, 1], so the logarithm is finite.
CK_DEVICE float unit_float(std::uint32_t word) {
  return fmaf(static_cast<float>(word), 0x1p-32f, 0x1p-33f);
}
CK_DEVICE double unit_double(std::uint32_t low, std::uint32_t high) {
  return static_cast<double>(((std::uint64_t{high} << 32 | low) >> 11) + 1) * 0x1p-53;
}

// A point of the Box-Muller transform: radius times sine and radius times cosine are independent
// normal values.
template <typename Real>
struct Polar {
  Real radius, sine, cosine;
};

// The f32 radius is sqrt(-log2 u), which the hardware has. This factor makes it sqrt(-2 ln u).
inline constexpr float kLog2RadiusScale = 1.17741002f;

CK_DEVICE Polar<float> polar_float(std::uint32_t radius_word, std::uint32_t angle_word) {
  const float u = unit_float(radius_word);
  // Read as signed, the word gives the same angle within [-pi, pi], where sin.approx is best.
  const float angle = static_cast<float>(static_cast<std::int32_t>(angle_word)) * 0x1.921fb6p-30f;
  Polar<float> p;
#ifdef __CUDA_ARCH__
  float log2_u;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(log2_u) : "f"(u));
  // Near 1 the logarithm is no bigger than lg2.approx's error, and the root magnifies that. There
  // a straight line through (1, 0) is closer; its slope is fitted to the interval.
  constexpr float kNearOne = 1.0f - 0x1p-10f, kSlope = 1.44322f;
  if (u > kNearOne) log2_u = fmaf(u, kSlope, -kSlope);
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(p.radius) : "f"(fabsf(log2_u)));
  asm("sin.approx.ftz.f32 %0, %1;" : "=f"(p.sine) : "f"(angle));
  asm("cos.approx.ftz.f32 %0, %1;" : "=f"(p.cosine) : "f"(angle));
#else
  p = {sqrtf(fabsf(log2f(u))), sinf(angle), cosf(angle)};
#endif
  return p;
}

CK_DEVICE Polar<double> polar_double(double u, double turns) {
  Polar<double> p;
  p.radius = sqrt(-2.0 * log(u));
#ifdef __CUDA_ARCH__
  sincospi(2.0 * turns, &p.sine, &p.cosine);
#else
  p.sine = sin(2.0 * M_PI * turns);
  p.cosine = cos(2.0 * M_PI * turns);
#endif
  return p;
}

// A distribution is offset + spread * value: mean and stddev, or low and high - low. Go builds this
// struct in kernels.Stream.
template <typename Real>
struct Stream {
  PhiloxKeys keys;
  Real offset, spread;
  Index normal;  // else uniform
};

// One counter yields this many values.
template <typename Real>
inline constexpr int kDrawn = sizeof(Bytes16) / sizeof(Real);

// The explicit fma calls keep the rounding, and so the bytes, the same in every variant.
template <bool Normal>
CK_DEVICE void draw(const Stream<float>& stream, Bytes16 random, float* values) {
  CK_UNROLL
  for (int i = 0; i < 4; i += 2) {
    if constexpr (Normal) {
      const Polar<float> p = polar_float(random.words[i], random.words[i + 1]);
      const float radius = p.radius * (stream.spread * kLog2RadiusScale);
      values[i] = fmaf(radius, p.sine, stream.offset);
      values[i + 1] = fmaf(radius, p.cosine, stream.offset);
    } else {
      values[i] = fmaf(unit_float(random.words[i]), stream.spread, stream.offset);
      values[i + 1] = fmaf(unit_float(random.words[i + 1]), stream.spread, stream.offset);
    }
  }
}

template <bool Normal>
CK_DEVICE void draw(const Stream<double>& stream, Bytes16 random, double* values) {
  const double u = unit_double(random.words[0], random.words[1]);
  const double v = unit_double(random.words[2], random.words[3]);
  if constexpr (Normal) {
    const Polar<double> p = polar_double(u, v);
    values[0] = fma(p.radius * stream.spread, p.sine, stream.offset);
    values[1] = fma(p.radius * stream.spread, p.cosine, stream.offset);
  } else {
    values[0] = fma(u, stream.spread, stream.offset);
    values[1] = fma(v, stream.spread, stream.offset);
  }
}

// Element i of the stream, at the price of drawing its neighbours too.
template <typename Real>
CK_DEVICE Real stream_element(const Stream<Real>& stream, Index i) {
  const auto counter = static_cast<std::uint64_t>(i) / kDrawn<Real>;
  const Bytes16 random = philox(static_cast<std::uint32_t>(counter),
                                static_cast<std::uint32_t>(counter >> 32), stream.keys);
  Real values[kDrawn<Real>];
  stream.normal ? draw<true>(stream, random, values) : draw<false>(stream, random, values);
  // Selecting, where values[i % n] would put the array in local memory.
  Real value = values[0];
  CK_UNROLL
  for (int k = 1; k < kDrawn<Real>; ++k) {
    if ((i & (kDrawn<Real> - 1)) == k) value = values[k];
  }
  return value;
}

}  // namespace CK_NAMESPACE
