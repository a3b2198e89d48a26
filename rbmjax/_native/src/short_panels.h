// A matrix of bfloat16 numbers, two to a word. Summing its rows takes half the memory traffic of float32.
#pragma once

#include "row_sums.h"

namespace rbmjax {

class ShortPanels {
 public:
  // The vectors of a panel's row. A word holds a lane of vector 2n in its upper half, and of 2n + 1 in its lower.
  static constexpr Size kWidth = 8;
  const Size rows, columns, count;

  // Of the weights of `whole`, whose lower 16 bits are dropped.
  ShortPanels(const Panels& whole, Scratch<Words>& room)
      : rows(whole.rows),
        columns(whole.columns),
        count(ceil_div(columns, kWidth * kLanes)),
        words_(room.reserve(count * rows * kPairs)) {
    for (Size pair = 0; pair < count * kPairs; ++pair) {
      const auto column = [&](Size n) {
        return n < whole.vectors() ? whole.row(n / whole.width, 0) + n % whole.width : nullptr;
      };
      const Floats *upper = column(2 * pair), *lower = column(2 * pair + 1);
      Words* words = words_ + pair / kPairs * rows * kPairs + pair % kPairs;
      for (Size row = 0, place = 0; row < rows; ++row, place += whole.width)
        words[row * kPairs] =
            (upper ? (Words)upper[place] & kUpper : Words{}) | (lower ? (Words)lower[place] >> 16 : Words{});
    }
  }

  Size vectors() const { return count * kWidth; }

  // Adds to `result` one panel's part of the rows in `list`, each times its value.
  void add(Size panel, const List& list, Floats* result) const {
    const Words* words = words_ + panel * rows * kPairs;
    Floats sums[kWidth];
#pragma GCC unroll 8
    for (Size n = 0; n < kWidth; ++n) sums[n] = result[n];
    for (const int32_t* row = list.begin; row < list.end; ++row) {
      const float value = list.values[*row];
#pragma GCC unroll 4
      for (Size pair = 0; pair < kPairs; ++pair) {
        const Words both = words[*row * kPairs + pair];
        sums[2 * pair] += value * (Floats)(both & kUpper);
        sums[2 * pair + 1] += value * (Floats)(both << 16);
      }
    }
#pragma GCC unroll 8
    for (Size n = 0; n < kWidth; ++n) result[n] = sums[n];
  }

 private:
  static constexpr Size kPairs = kWidth / 2;
  static constexpr uint32_t kUpper = 0xFFFF0000;
  Words* words_;
};

}  // namespace rbmjax
