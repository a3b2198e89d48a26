// An argument with the leading axes that `vmap` adds. Along each of them, it either varies or is shared.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "simd.h"

namespace rbmjax {

using Shape = std::vector<Size>;

inline Size product(const Shape& shape) {
  Size cells = 1;
  for (Size length : shape) cells *= length;
  return cells;
}

template <class Value>
class Batched {
 public:
  // Refuses a `shape` that is not `batch` followed by `own`. With `may_be_shared`, a leading axis may also be 1.
  Batched(const char* name, Value* data, const Shape& shape, const Shape& batch, const Shape& own, bool may_be_shared)
      : data_(data), batch_(batch), cells_(product(own)) {
    bool fits = shape.size() == batch.size() + own.size() && product(shape) > 0;
    for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
      if (axis < batch.size()) leading_.push_back(shape[axis]);
      fits = axis < batch.size() ? shape[axis] == batch[axis] || (may_be_shared && shape[axis] == 1)
                                 : shape[axis] == own[axis - batch.size()] && shape[axis] < kLongest;
    }
    if (!fits) throw std::invalid_argument(std::string("The shape of ") + name + " does not fit the other arguments.");
  }

  // How many distinct arrays it holds, which of them belongs to an item of the batch, and where that one lies.
  Size count() const { return product(leading_); }
  Size place(Size item) const {
    Size place = 0, stride = 1;
    for (size_t axis = batch_.size(); axis-- > 0; item /= batch_[axis], stride *= leading_[axis])
      place += item % batch_[axis] % leading_[axis] * stride;
    return place;
  }
  Value* at(Size place) const { return data_ + place * cells_; }
  Value* operator[](Size item) const { return at(place(item)); }

 private:
  static constexpr Size kLongest = Size{1} << 30;  // Lists number rows and units in 32 bits.
  Value* data_;
  Shape batch_, leading_;
  Size cells_;
};

using Input = Batched<const float>;
using Output = Batched<float>;

}  // namespace rbmjax
