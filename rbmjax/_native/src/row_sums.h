// States are bits, so their product with a matrix is the sum of the rows that they name. Every kernel rests on that.
#pragma once

#include <algorithm>

#include "batched.h"
#include "simd.h"
#include "threads.h"

namespace rbmjax {

// The most vectors of a sum that stay in registers.
constexpr int kWidest = 8;

// The places of a row's values that are not 0. `values` is the row itself, or null if they are all 1.
struct List {
  int32_t *begin, *end;
  const float* values = nullptr;
  Size stride = 1;
};

// The room that a list of a row of `length` values needs.
inline Size list_room(Size length) { return length + 2 * kWidest * kLanes; }

inline List list_of(const float* row, Size length, int32_t* room) {
  int32_t* end = room;
  Ints others{};
  for (Size place = 0; place * kLanes < length; ++place) {
    const Floats x = load(row, place, length);
    end = append_below(all(0), x == x ? abs(x) : all(1), place * kLanes, end);  // NaN is listed, and so spreads.
    others |= (x != 0) & (x != 1);
  }
  return {room, end, sum_lanes(others) ? row : nullptr};
}

template <int kWidth>
void sum_rows(const Floats* rows, const List& list, Floats* result) {
  // A narrow sum is split, so that an addition need not wait for the one before it.
  constexpr int kParts = kWidth <= 2 ? 4 / kWidth : 1;
  Floats sums[kParts * kWidth] = {};
  const int32_t* next = list.begin;
  for (; !list.values && list.end - next >= kParts; next += kParts) {
#pragma GCC unroll 8
    for (int n = 0; n < kParts * kWidth; ++n) sums[n] += rows[Size{next[n / kWidth]} * kWidth + n % kWidth];
  }
  for (; next < list.end; ++next) {
    const float value = list.values ? list.values[*next * list.stride] : 1;
#pragma GCC unroll 8
    for (int n = 0; n < kWidth; ++n) sums[n] += value * rows[Size{*next} * kWidth + n];
  }
#pragma GCC unroll 8
  for (int n = kParts * kWidth - 1; n >= 0; --n) (n < kWidth ? result[n] = sums[n] : sums[n % kWidth] += sums[n]);
}

// A matrix cut into panels of a few vectors' width. Each is contiguous, and stays in cache while many lists use it.
struct Panels {
  Size rows, columns, count, width;
  Floats* data = nullptr;

  Panels(Size rows, Size columns)
      : rows(rows),
        columns(columns),
        count(ceil_div(columns, kWidest * kLanes)),
        width(ceil_div(columns, count * kLanes)) {}

  // Of one row with its padding, and of the whole.
  Size vectors() const { return count * width; }
  Size size() const { return rows * vectors(); }
  Floats* row(Size panel, Size row) const { return data + (panel * rows + row) * width; }

  // The same layout, for matrix number `place` of several that lie one after another.
  Panels at(Size place) const {
    Panels other = *this;
    other.data += place * size();
    return other;
  }

  void sum(Size panel, const List& list, Floats* result) const {
    static constexpr decltype(&sum_rows<1>) kSums[kWidest] = {sum_rows<1>, sum_rows<2>, sum_rows<3>, sum_rows<4>,
                                                              sum_rows<5>, sum_rows<6>, sum_rows<7>, sum_rows<8>};
    kSums[width - 1](row(panel, 0), list, result);
  }

  void fill(const float* matrix, Size first_row, Size end_row) const {
    for (Size number = first_row; number < end_row; ++number)
      for (Size panel = 0; panel < count; ++panel)
        for (Size n = 0; n < width; ++n) row(panel, number)[n] = load(matrix + number * columns, panel * width + n, columns);
  }

  // One panel, from a matrix of `columns` × `rows`.
  void fill_transposed(const float* matrix, Size panel) const {
    for (Size place = 0; place * kLanes < rows; ++place) {
      for (Size n = 0; n < width; ++n) {
        Floats square[kLanes];
#pragma GCC unroll 16
        for (int lane = 0; lane < kLanes; ++lane) {
          const Size column = (panel * width + n) * kLanes + lane;
          square[lane] = column < columns ? load(matrix + column * rows, place, rows) : all(0);
        }
        transpose(square);
        for (Size lane = 0; lane < std::min<Size>(kLanes, rows - place * kLanes); ++lane)
          row(panel, place * kLanes + lane)[n] = square[lane];
      }
    }
  }
};

// Every distinct matrix of `matrices`, as panels in `room`.
inline Panels packed(const Threads& threads, const Input& matrices, Size rows, Size columns, Scratch<Floats>& room) {
  Panels panels(rows, columns);
  panels.data = room.reserve(matrices.count() * panels.size());
  threads.run_rows(matrices.count(), rows, rows, 8 * panels.vectors(),
                   [&](Size place, Size first, Size end) { panels.at(place).fill(matrices.at(place), first, end); });
  return panels;
}

inline Panels packed_transposed(const Threads& threads, const Input& matrices, Size rows, Size columns, Scratch<Floats>& room) {
  Panels panels(columns, rows);
  panels.data = room.reserve(matrices.count() * panels.size());
  threads.run(matrices.count() * panels.count, matrices.count() * 12 * panels.size(), [&](Size n) {
    panels.at(n / panels.count).fill_transposed(matrices.at(n / panels.count), n % panels.count);
  });
  return panels;
}

}  // namespace rbmjax
