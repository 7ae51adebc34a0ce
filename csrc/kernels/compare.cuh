// The kernels with which internal/engine/verify judges a user's output. docs/verdicts.md has the
// rules.
#pragma once

#include "any_array.cuh"
#include "bounds.cuh"

namespace CK_NAMESPACE {

using Total = unsigned long long;

CK_DEVICE bool is_finite(double v) { return fabs(v) <= 0x1.fffffffffffffp1023; }

// Every thread of a warp must make this call.
template <typename T>
CK_DEVICE void add_to_total(T* total, T value) {
#ifdef __CUDA_ARCH__
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(~0u, value, offset);
  if (threadIdx.x % 32 == 0 && value != 0) atomicAdd(total, value);
#else
  *total += value;  // the CPU executor runs these kernels on one thread
#endif
}

CK_DEVICE void raise_to(Total* greatest, Total value) {
  if (value <= *static_cast<volatile Total*>(greatest)) return;
#ifdef __CUDA_ARCH__
  atomicMax(greatest, value);
#else
  *greatest = value;
#endif
}

// The error allowed to one element.
struct Tolerance {
  double absolute, relative, per_sensitivity;
  AnyArray sensitivity;  // its data may be null

  CK_DEVICE double at(Index i, double expected) const {
    const double own = absolute + relative * fabs(expected);
    return sensitivity.data ? own + per_sensitivity * sensitivity.value(i) : own;
  }
};

struct Comparison {
  AnyArray actual, expected;
  Tolerance tolerance;
  const std::uint8_t* only;  // if not null, marks the elements to compare
  Index count, offset;       // offset is added to the indexes in the tally
  Index cols;
  double largest;  // of actual's type: anything larger rounds to infinity
  // If not 0, only the elements that are expected to be at most this large are compared.
  double largest_expected;
  // If not 0, only the elements that are expected to be smaller than this are compared, and only a
  // value that is as small and not 0 can be wrong.
  double below;
  std::int32_t equal_nan, excuse_non_finite;
};

// Starts as zeros. The rest are maxima, so a minimum is kept as its complement, and a double, which
// is never negative here, as its bits.
struct Tally {
  Total wrong, unwritten, non_finite;
  Total compared;  // without those that are expected to be 0
  Total not_first, last, not_first_col, last_col;
  Total absolute, relative, share;
};

static __global__ void compare(Comparison c, Tally* tally) {
  Total wrong = 0, unwritten = 0, non_finite = 0, compared = 0;
  Total first = ~0ull, last = 0, first_col = ~0ull, last_col = 0;
  double absolute = 0, relative = 0, share = 0;
  const auto agrees = [&](Index i, std::uint64_t actual, std::uint64_t expected) {
    const double is = c.actual.decode(actual), want = c.expected.decode(expected);
    if (c.largest_expected > 0 && !(fabs(want) <= c.largest_expected)) return true;
    if (c.below > 0 && !(fabs(want) < c.below && fabs(want) > c.tolerance.absolute)) return true;
    compared += want != 0;
    if (c.below > 0 && (is == 0 || fabs(is) >= c.below)) return true;
    if (c.actual.is_float() ? is == want : actual == expected) return true;
    if (want != want) {
      if (c.actual.is_poison(actual)) return c.expected.is_poison(expected);
      return is != is && c.equal_nan != 0;
    }
    if (!is_finite(is)) return c.excuse_non_finite || (fabs(want) > c.largest && is * want > 0);
    if (!is_finite(want)) return false;
    // Two 64-bit integers may differ and still be the same double.
    const double error = c.actual.is_float() ? fabs(is - want) : fmax(1., fabs(is - want));
    const double allowed = c.tolerance.at(i, want);
    absolute = fmax(absolute, error);
    // Dividing only for a new maximum spares the cards whose doubles are slow.
    if (want != 0 && error > relative * fabs(want)) relative = error / fabs(want);
    if (allowed > 0 && error > share * allowed) share = error / allowed;
    return error <= allowed;
  };
  for_each_strided({c.count}, [&](Index i) {
    const std::uint64_t actual = c.actual.bits(i), expected = c.expected.bits(i);
    if ((c.only && !c.only[i]) || agrees(i, actual, expected)) return;
    const Total index = c.offset + i, col = index % c.cols;
    if (wrong++ == 0) first = index;
    last = index;
    if (col < first_col) first_col = col;
    if (col > last_col) last_col = col;
    unwritten += c.actual.is_float() && c.actual.is_poison(actual);
    non_finite += !is_finite(c.actual.decode(actual)) || !is_finite(c.expected.decode(expected));
  });
  add_to_total(&tally->wrong, wrong);
  add_to_total(&tally->unwritten, unwritten);
  add_to_total(&tally->non_finite, non_finite);
  add_to_total(&tally->compared, compared);
  raise_to(&tally->not_first, ~first);
  raise_to(&tally->last, last);
  raise_to(&tally->not_first_col, ~first_col);
  raise_to(&tally->last_col, last_col);
  raise_to(&tally->absolute, bit_cast<Total>(absolute));
  raise_to(&tally->relative, bit_cast<Total>(relative));
  raise_to(&tally->share, bit_cast<Total>(share));
}

struct Digest {
  Total hash, non_finite, nans, unlike_first;
  Total not_least, greatest;  // of the finite elements' bits
};

// Saved records hold the hash, so it must never change.
static __global__ void digest(AnyArray array, Index count, Digest* digest) {
  Total hash = 0, non_finite = 0, nans = 0, unlike_first = 0, least = ~0ull, greatest = 0;
  const std::uint64_t first = array.bits(0);
  for_each_strided({count}, [&](Index i) {
    const std::uint64_t bits = array.bits(i);
    hash += random_bits(bits, i + 1);
    unlike_first += bits != first;
    const double value = array.decode(bits);
    non_finite += !is_finite(value);
    nans += value != value;
    if (is_finite(value) && bits < least) least = bits;
    if (is_finite(value) && bits > greatest) greatest = bits;
  });
  add_to_total(&digest->hash, hash);
  add_to_total(&digest->non_finite, non_finite);
  add_to_total(&digest->nans, nans);
  add_to_total(&digest->unlike_first, unlike_first);
  raise_to(&digest->not_least, ~least);
  raise_to(&digest->greatest, greatest);
}

// One sum of a record's fingerprint, and the square of its slack; it must never change either.
// asinh keeps a huge value from hiding the rest, and random signs keep errors from cancelling.
static __global__ void fingerprint(AnyArray array, Tolerance tolerance, Index first, Index count,
                                   double* totals) {
  double sum = 0, variance = 0;
  for_each_strided({count}, [&](Index k) {
    const Index i = first + k;
    const double v = array.value(i);
    if (!is_finite(v)) return;
    sum += random_bits(0, i + 1) >> 63 ? -asinh(v) : asinh(v);
    const double slack = asinh(fabs(v)) - asinh(fabs(v) - tolerance.at(i, v));
    variance += slack * slack;
  });
  add_to_total(&totals[0], sum);
  add_to_total(&totals[1], variance);
}

// Multiplies each element by 1 + delta * r, for a random r between -1 and 1.
static __global__ void perturb(AnyArray array, Index count, std::uint64_t key, double delta) {
  for_each_strided({count}, [&](Index i) {
    const double v = array.value(i), change = delta * (2 * random_unit(key, i) - 1);
    if (!is_finite(v) || fabs(v) == 1) return;  // a one may be a flag, which a kernel tests exactly
    if (array.size > 1) {
      array.set_value(i, v * (1 + change));
      return;
    }
    // Such a change would round away in 8 bits, so a few elements take a whole step instead.
    const std::uint64_t bits = array.bits(i), magnitude = bits & 0x7f;
    const double rare = array.kind == AnyArray::kE4M3 ? 0.96 : 0.99;
    if (fabs(change) > rare * fabs(delta) && magnitude > 0 && magnitude < 0x7b) {
      array.set_bits(i, change > 0 ? bits + 1 : bits - 1);
    }
  });
}

// Raises each sensitivity to the element's change over delta.
static __global__ void raise_sensitivity(AnyArray perturbed, AnyArray base, AnyArray sensitivity,
                                         Index count, double delta) {
  for_each_strided({count}, [&](Index i) {
    const double slope = fabs(perturbed.value(i) - base.value(i)) / delta;
    const double most = sensitivity.kind == AnyArray::kF32 ? 0x1p127 : 0x1p1023;
    if (is_finite(slope) && slope > sensitivity.value(i))
      sensitivity.set_value(i, fmin(slope, most));
  });
}

}  // namespace CK_NAMESPACE
