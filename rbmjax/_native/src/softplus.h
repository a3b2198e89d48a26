// Σ log(1 + e^(field + shift)) for many shifts of one field, with no exponential in the inner loop.
//
// With on = e^min(field, 0) and off = e^-max(field, 0), each term is max(field, 0) + log(off + on e^shift).
// One of the two is 1, so that factor lies within e^±|shift| or twice that, and many can share a logarithm.
#pragma once

#include <algorithm>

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

  double log() const { return std::log(multiply_lanes(mantissa_)) + 0.6931471805599453 * sum_lanes(exponent_); }
  double log(Size lane) const { return std::log(mantissa_[lane]) + 0.6931471805599453 * exponent_[lane]; }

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
  float sign, largest;

  static Shift of(const Floats* values, float sign, Size vectors, Floats* powers) {
    Floats widest{};
    for (Size n = 0; n < vectors; ++n) {
      widest = max(widest, abs(values[n]));
      powers[n] = exp(sign * values[n]);
    }
    return {values, powers, sign, *std::max_element((const float*)&widest, (const float*)&widest + kLanes)};
  }
};

// A layer's field, which takes three arrays of `vectors` vectors in `room`. The first holds its values to begin with.
class Field {
 public:
  Field(Size vectors, Floats* room) : vectors_(vectors), values_(room), on_(room + vectors), off_(room + 2 * vectors) {
    refresh();
  }

  // Σ log(1 + e^field), and how much a shift would add to it.
  double total() const { return linear_ + logs_; }

  double rise(const Shift& shift) const {
    const float reach = shift.largest + drift_;
    if (reach > kLongestReach) {
      SoftplusSum shifted;
      for (Size n = 0; n < vectors_; ++n) shifted.add(values_[n] + shift.sign * shift.values[n]);
      return shifted.total() - total();
    }
    const Size group = 80 / (reach + 0.7f);  // So many factors cannot overflow.
    const Floats *on = on_, *off = off_, *powers = shift.powers;
    Product factors;
    for (Size n = 0; n < vectors_;) {
      Floats even = all(1), odd = all(1);
      const Size end = std::min(n + group, vectors_);
      for (; n + 1 < end; n += 2) {
        even *= off[n] + on[n] * powers[n];
        odd *= off[n + 1] + on[n + 1] * powers[n + 1];
      }
      for (; n < end; ++n) even *= off[n] + on[n] * powers[n];
      factors.multiply(even * odd);
    }
    return factors.log() - logs_;
  }

  // Small shifts are multiplied into `on`, which saves their exponentials until they add up.
  void apply(const Shift& shift, double rise) {
    Floats *values = values_, *on = on_;
    const float sign = shift.sign;
    for (Size n = 0, end = vectors_; n < end; ++n) values[n] += sign * shift.values[n];
    if ((drift_ += shift.largest) > kLongestDrift) return refresh();
    for (Size n = 0, end = vectors_; n < end; ++n) on[n] *= shift.powers[n];
    logs_ += rise;
  }

  Ints draw(Size n, Floats noise) const { return noise * (on_[n] + off_[n]) < on_[n]; }

 private:
  // Past the first, one factor alone could lose its digits.
  static constexpr float kLongestReach = 60, kLongestDrift = 8;

  void refresh() {
    SoftplusSum sum;
    Floats *values = values_, *on = on_, *off = off_;
    for (Size n = 0, end = vectors_; n < end; ++n) {
      const Floats x = values[n], small = sum.add(x);
      on[n] = x < 0 ? small : all(1);
      off[n] = x < 0 ? all(1) : small;
    }
    linear_ = sum.linear();
    logs_ = sum.logs();
    drift_ = 0;
  }

  Size vectors_;
  Floats *values_, *on_, *off_;
  double linear_, logs_;
  float drift_;
};

}  // namespace rbmjax
