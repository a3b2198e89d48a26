// The two matrix products of an update, for rows x that are mostly zeros: x W, and xᵀ p.
#pragma once

#include "row_sums.h"

namespace rbmjax {

// Rows that take turns on one panel.
constexpr Size kTile = 32;

struct Sizes {
  Size items, rows, visible, hidden;
};

inline void weighted(const Threads& threads, Sizes size, const Input& x, const Input& weights, const Output& result) {
  thread_local Scratch<Floats> room;
  const Panels all_weights = packed(threads, weights, size.visible, size.hidden, room);
  const Size work = size.visible * (4 + all_weights.vectors()) / 4;
  threads.run_rows(size.items, size.rows, kTile, work, [&](Size item, Size first, Size end) {
    thread_local Scratch<int32_t> list_memory;
    int32_t* memory = list_memory.reserve(kTile * list_room(size.visible));
    const Panels W = all_weights.at(weights.place(item));
    const float* rows = x[item] + first * size.visible;
    float* fields = result[item] + first * size.hidden;
    List lists[kTile];
    for (Size row = 0; row < end - first; ++row)
      lists[row] = list_of(rows + row * size.visible, size.visible, memory + row * list_room(size.visible));
    for (Size panel = 0; panel < W.count; ++panel) {
      for (Size row = 0; row < end - first; ++row) {
        Floats sums[kWidest];
        W.sum(panel, lists[row], sums);
        for (Size n = 0; n < W.width; ++n) store(sums[n], fields + row * size.hidden, panel * W.width + n, size.hidden);
      }
    }
  });
}

// For each column of `count` rows of x, the list of the rows where it is not 0.
inline std::vector<List> column_lists(const float* x, Size count, Size columns) {
  thread_local Scratch<int32_t> room;
  int32_t* memory = room.reserve(columns * count + list_room(columns));
  std::vector<List> lists(columns);
  for (Size column = 0; column < columns; ++column) lists[column] = {memory + column * count, memory + column * count};
  bool has_only_bits = true;
  for (Size row = 0; row < count; ++row) {
    const List own = list_of(x + row * columns, columns, memory + columns * count);
    has_only_bits &= !own.values;
    for (const int32_t* column = own.begin; column < own.end; ++column) *lists[*column].end++ = row;
  }
  for (Size column = 0; !has_only_bits && column < columns; ++column) {
    lists[column].values = x + column;
    lists[column].stride = columns;
  }
  return lists;
}

// xᵀ p, and the sums of x's columns.
inline void outer(const Threads& threads, Sizes size, const Input& x, const Input& p, const Output& pairs, const Output& totals) {
  constexpr Size kMostRows = 250;  // So many rows of a panel still fit the cache.
  thread_local Scratch<Floats> room;
  for (Size item = 0; item < size.items; ++item) {
    for (Size first = 0; first < size.rows; first += kMostRows) {
      Panels other(std::min(kMostRows, size.rows - first), size.hidden);
      other.data = room.reserve(other.size());
      other.fill(p[item] + first * size.hidden, 0, other.rows);
      const std::vector<List> lists = column_lists(x[item] + first * size.visible, other.rows, size.visible);
      float *own_pairs = pairs[item], *own_totals = totals[item];
      threads.run_rows(1, size.visible, 4 * kTile, other.size() / 4, [&](Size, Size first_unit, Size end_unit) {
        for (Size panel = 0; panel < other.count; ++panel) {
          for (Size unit = first_unit; unit < end_unit; ++unit) {
            Floats sums[kWidest];
            other.sum(panel, lists[unit], sums);
            float* row = own_pairs + unit * size.hidden;
            for (Size n = 0, place = panel * other.width; n < other.width; ++n, ++place)
              store(first ? sums[n] + load(row, place, size.hidden) : sums[n], row, place, size.hidden);
          }
        }
      });
      for (Size unit = 0; unit < size.visible; ++unit) {
        const List& list = lists[unit];
        float total = list.values ? 0 : list.end - list.begin;
        for (const int32_t* row = list.begin; list.values && row < list.end; ++row) total += list.values[*row * list.stride];
        own_totals[unit] = first ? own_totals[unit] + total : total;
      }
    }
  }
}

}  // namespace rbmjax
