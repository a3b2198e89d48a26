// States are bits, so their product with a matrix is the sum of the rows that they name. Every kernel rests on that.
#pragma once

#include <algorithm>

#include "batched.h"
#include "simd.h"
#include "threads.h"

namespace rbmjax {

// The most vectors of a sum that stay in registers.
constexpr int kWidest = 8;

// The places of a row's values that are not 0, in order. `values` is the row itself, or null if they are all 1.
struct List {
  int32_t *begin, *end;
  const float* values = nullptr;
  Size stride = 1;

  float value(int32_t place) const { return values ? values[place * stride] : 1; }
};

// The room that a list of a row of `length` values needs.
inline Size list_room(Size length) { return length + 2 * kWidest * kLanes; }

// NaN counts as set, and so spreads.
inline uint32_t set_lanes(Floats x) { return ~lanes_below(abs(x), all(1e-37f)) & ((1 << kLanes) - 1); }

template <class Value>
List list_of(const Value* row, Size length, int32_t* room) {
  List list{room, room};
  Floats others{};
  for (Size place = 0; place * kLanes < length; ++place) {
    const Floats x = load(row, place, length);
    list.end = append_lanes(set_lanes(x), place * kLanes, list.end);
    others += abs(x * x - x);
  }
  if constexpr (std::is_same_v<Value, float>)
    list.values = lanes_below(others, all(1e-37f)) + 1 == 1 << kLanes ? nullptr : row;
  return list;
}

template <int kWidth>
void sum_rows(const float* rows, Size stride, const List& list, Floats* result) {
  // A narrow sum is split, so that an addition need not wait for the one before it.
  constexpr int kParts = kWidth <= 2 ? 4 / kWidth : 1;
  const auto part = [=](int32_t row, int n) -> Floats { return *(const Unaligned*)(rows + row * stride + n * kLanes); };
  Floats sums[kParts * kWidth] = {};
  const int32_t* next = list.begin;
  for (; !list.values && list.end - next >= kParts; next += kParts) {
#pragma GCC unroll 8
    for (int n = 0; n < kParts * kWidth; ++n) sums[n] += part(next[n / kWidth], n % kWidth);
  }
  for (; next < list.end; ++next) {
#pragma GCC unroll 8
    for (int n = 0; n < kWidth; ++n) sums[n] += list.value(*next) * part(*next, n);
  }
#pragma GCC unroll 8
  for (int n = kParts * kWidth - 1; n >= 0; --n) (n < kWidth ? result[n] = sums[n] : sums[n % kWidth] += sums[n]);
}

// A matrix, seen as panels of a few vectors' width. One panel stays in cache while many lists use it.
class Panels {
 public:
  const Size rows, columns, count, width;

  // In place. A sum's lanes past the last column then hold other weights.
  Panels(const float* matrix, Size rows, Size columns)
      : rows(rows),
        columns(columns),
        count(ceil_div(columns, kWidest * kLanes)),
        width(ceil_div(columns, count * kLanes)),
        data_(const_cast<float*>(matrix)),
        row_stride_(columns),
        panel_stride_(width * kLanes),
        whole_rows_(rows - ceil_div(vectors() * kLanes - columns, columns)) {}

  // In `room`, for `matrices` of them to be filled. Each panel is contiguous.
  Panels(Scratch<Floats>& room, Size rows, Size columns, Size matrices) : Panels(nullptr, rows, columns) {
    data_ = (float*)room.reserve(matrices * size());
    row_stride_ = width * kLanes;
    panel_stride_ = rows * row_stride_;
    whole_rows_ = rows;
  }

  // Of one row with its padding, and of the whole.
  Size vectors() const { return count * width; }
  Size size() const { return rows * vectors(); }
  Floats* row(Size panel, Size number) const { return (Floats*)(data_ + panel * panel_stride_ + number * row_stride_); }

  // Matrix number `place` of those in a room.
  Panels at(Size place) const {
    Panels other = *this;
    other.data_ += place * size() * kLanes;
    return other;
  }

  void sum(Size panel, const List& list, Floats* result) const {
    static constexpr decltype(&sum_rows<1>) kSums[kWidest] = {sum_rows<1>, sum_rows<2>, sum_rows<3>, sum_rows<4>,
                                                              sum_rows<5>, sum_rows<6>, sum_rows<7>, sum_rows<8>};
    List whole = list;
    while (whole.end > whole.begin && whole.end[-1] >= whole_rows_) --whole.end;
    kSums[width - 1](data_ + panel * panel_stride_, row_stride_, whole, result);
    for (const int32_t* last = whole.end; last < list.end; ++last)
      for (Size n = 0; n < width; ++n)
        result[n] += list.value(*last) * load(data_ + *last * columns, panel * width + n, columns);
  }

 private:
  float* data_;
  Size row_stride_, panel_stride_;
  // Those that can be read in whole vectors without leaving the matrix.
  Size whole_rows_;
};

// Aligned copies of all distinct `matrices`. In place, most loads straddle two cache lines if rows are no whole
// vectors.
inline Panels copied(const Threads& threads, const Input& matrices, Size rows, Size columns) {
  thread_local Scratch<Floats> room;
  const Panels all_panels(room, rows, columns, matrices.count());
  threads.run_rows(matrices.count(), rows, rows, 8 * all_panels.vectors(), [&](Size place, Size first, Size end) {
    const Panels panels = all_panels.at(place);
    for (Size row = first; row < end; ++row)
      for (Size panel = 0; panel < panels.count; ++panel)
        for (Size n = 0; n < panels.width; ++n)
          panels.row(panel, row)[n] = load(matrices.at(place) + row * columns, panel * panels.width + n, columns);
  });
  return all_panels;
}

// The transposes of all distinct `matrices`, each of `rows` × `columns`.
inline Panels transposed(const Threads& threads, const Input& matrices, Size rows, Size columns) {
  thread_local Scratch<Floats> room;
  const Panels all_panels(room, columns, rows, matrices.count());
  threads.run(matrices.count() * all_panels.count, matrices.count() * 16 * all_panels.size(), [&](Size task) {
    const Size panel = task % all_panels.count;
    const Panels panels = all_panels.at(task / all_panels.count);
    const float* matrix = matrices.at(task / all_panels.count);
    for (Size n = 0; n < panels.width; ++n) {
      for (Size place = 0, first = (panel * panels.width + n) * kLanes; place * kLanes < columns; ++place) {
        Floats square[kLanes];
#pragma GCC unroll 16
        for (int lane = 0; lane < kLanes; ++lane)
          square[lane] = first + lane < rows ? load(matrix + (first + lane) * columns, place, columns) : all(0);
        transpose(square);
#pragma GCC unroll 16
        for (int lane = 0; lane < kLanes; ++lane)
          if (place * kLanes + lane < columns) panels.row(panel, place * kLanes + lane)[n] = square[lane];
      }
    }
  });
  return all_panels;
}

}  // namespace rbmjax
