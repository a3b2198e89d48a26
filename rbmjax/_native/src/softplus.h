// Σ log(1 + e^(field + shift)) for many shifts of one field, with no exponential in the inner loop.
//
// With on = e^min(field, 0) and off = e^-max(field, 0), each term is max(field, 0) + log(off + on e^shift).
// One of the two is 1, so that factor lies within e^±|shift| or twice that, and many can share a logarithm.
#pragma once

#include <vector>

#include "simd.h"

namespace rbmjax {

// The field of a lane past the end of a layer. Its term is 0.
constexpr float kAbsent = -1e30f;

// A product of positive numbers whose exponent is kept apart, so that it cannot overflow.
class Product {
 public:
  void multiply(Floats factor) {
    const Words bits = (Words)(mantissa_ * factor);
    exponent_ += (Ints)(bits >> 23) - 127;
    mantissa_ = (Floats)((bits & 0x007FFFFF) | 0x3F800000);
  }

  double log() const {
    float whole = 1;
    for (int lane = 0; lane < kLanes; ++lane) whole *= mantissa_[lane];
    return std::log(whole) + 0.6931471805599453 * sum_lanes(exponent_);
  }

 private:
  Floats mantissa_ = all(1);
  Ints exponent_{};
};

// Σ log(1 + e^x), as its terms come.
class SoftplusSum {
 public:
  // Returns e^-|x|.
  Floats add(Floats x) {
    const Floats small = exp(-abs(x));
    linear_ += max(all(0), x);
    factors_.multiply(1 + small);
    return small;
  }

  double logs() const { return factors_.log(); }
  double linear() const { return sum_lanes(linear_); }
  double total() const { return linear() + logs(); }

 private:
  Floats linear_{};
  Product factors_;
};

// sign × a row of `values`, with its exponentials in `powers`.
struct Shift {
  const Floats *values, *powers;
  float sign;
  // How many factors can be multiplied without overflow. 0 if one alone could lose its digits.
  Size group;

  static Shift of(const Floats* values, float sign, Size vectors, Floats* powers) {
    Floats widest{};
    for (Size n = 0; n < vectors; ++n) {
      widest = max(widest, abs(values[n]));
      powers[n] = exp(sign * values[n]);
    }
    float largest = 0;
    for (int lane = 0; lane < kLanes; ++lane) largest = std::max(largest, widest[lane]);
    return {values, powers, sign, largest < 60 ? Size(80 / (largest + 0.7f)) : 0};
  }
};

// A layer's field, in three arrays of `vectors` vectors. Call `refresh` after changing `values`.
struct Field {
  Size vectors;
  Floats *values, *on, *off;
  SoftplusSum sum;

  void refresh() {
    SoftplusSum fresh;
    for (Size n = 0; n < vectors; ++n) {
      const Floats x = values[n], small = fresh.add(x);
      on[n] = x < 0 ? small : all(1);
      off[n] = x < 0 ? all(1) : small;
    }
    sum = fresh;
    logs_ = fresh.logs();
  }

  // How much the sum rises if the field is shifted.
  double rise(const Shift& shift) const {
    if (shift.group == 0) {
      SoftplusSum shifted;
      for (Size n = 0; n < vectors; ++n) shifted.add(values[n] + shift.sign * shift.values[n]);
      return shifted.total() - sum.total();
    }
    Product factors;
    for (Size n = 0; n < vectors;) {
      Floats even = all(1), odd = all(1);
      const Size end = std::min(n + shift.group, vectors);
      for (; n + 1 < end; n += 2) {
        even *= off[n] + on[n] * shift.powers[n];
        odd *= off[n + 1] + on[n + 1] * shift.powers[n + 1];
      }
      for (; n < end; ++n) even *= off[n] + on[n] * shift.powers[n];
      factors.multiply(even * odd);
    }
    return factors.log() - logs_;
  }

  double logs_ = 0;
};

}  // namespace rbmjax
