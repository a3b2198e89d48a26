// The matrix products of an update, for rows x that are mostly zeros: x W, and xᵀ p.
#pragma once

#include <optional>

#include "row_sums.h"

namespace rbmjax {

// The most rows that take turns on one panel.
constexpr Size kTile = 64;

struct Sizes {
  Size items, rows, visible, hidden;
};

// Whether the weights overflow the second cache, so that each pass over them is dear.
inline bool is_large(Sizes size) { return size.visible * size.hidden > 150'000; }

// Smaller tiles share the work more evenly.
inline Size tile_rows(Sizes size) { return is_large(size) ? kTile : kTile / 2; }

// The lists of up to kTile rows.
struct Tile {
  Size count, length;
  List lists[kTile];

  Tile(Size count, Size length, Scratch<int32_t>& room) : count(count), length(length) {
    int32_t* memory = room.reserve(kTile * list_room(length));
    for (Size row = 0; row < count; ++row, memory += list_room(length)) lists[row] = {memory, memory};
  }

  template <class Value>
  void read(const Value* rows) {
    for (Size row = 0; row < count; ++row) lists[row] = list_of(rows + row * length, length, lists[row].begin);
  }

  // Calls use(row, panel, sums) with each part of each row's product with W.
  template <class Use>
  void multiply(const Panels& W, Use use) const {
    for (Size panel = 0; panel < W.count; ++panel) {
      for (Size row = 0; row < count; ++row) {
        Floats sums[kWidest];
        W.sum(panel, lists[row], sums);
        use(row, panel, sums);
      }
    }
  }
};

inline Size product_work(Sizes size) { return size.visible * (12 + ceil_div(size.hidden, kLanes)) / 3; }

template <class Value>
void weigh_tile(const Value* rows, Size count, const Panels& W, float* result) {
  thread_local Scratch<int32_t> room;
  Tile tile(count, W.rows, room);
  tile.read(rows);
  tile.multiply(W, [&](Size row, Size panel, const Floats* sums) {
    for (Size n = 0; n < W.width; ++n) store(sums[n], result + row * W.columns, panel * W.width + n, W.columns);
  });
}

inline void weighted(const Threads& threads, Sizes size, const Input& x, const Input& weights, const Output& result) {
  threads.run_rows(size.items, size.rows, tile_rows(size), product_work(size), [&](Size item, Size first, Size end) {
    const Panels W(weights[item], size.visible, size.hidden);
    weigh_tile(x[item] + first * size.visible, end - first, W, result[item] + first * size.hidden);
  });
}

// For each row, the first-order rise of -F(v) under a step (dW, db, dc): v·db + p(h | v)·(dc + v dW).
inline void rises(const Threads& threads, Sizes size, const Input& x, const Input& weights, const Input& c,
                  const Input& dW, const Input& db, const Input& dc, const Output& result) {
  threads.run_rows(
      size.items, size.rows, tile_rows(size), 2 * product_work(size), [&](Size item, Size first, Size end) {
        thread_local Scratch<int32_t> room;
        const Panels W(weights[item], size.visible, size.hidden), step(dW[item], size.visible, size.hidden);
        const float *rows = x[item] + first * size.visible, *own_c = c[item], *own_db = db[item], *own_dc = dc[item];
        Floats totals[kTile] = {};
        Tile tile(end - first, size.visible, room);
        tile.read(rows);
        tile.multiply(W, [&](Size row, Size panel, const Floats* sums) {
          Floats changes[kWidest];
          step.sum(panel, tile.lists[row], changes);
          for (Size n = 0, place = panel * W.width; n < W.width; ++n, ++place) {
            const Floats term =
                sigmoid(load(own_c, place, size.hidden) + sums[n]) * (load(own_dc, place, size.hidden) + changes[n]);
            totals[row] += lane_numbers() < int32_t(size.hidden - place * kLanes) ? term : all(0);
          }
        });
        for (Size row = 0; row < tile.count; ++row) {
          for (Size place = 0; place * kLanes < size.visible; ++place)
            totals[row] += load(rows + row * size.visible, place, size.visible) * load(own_db, place, size.visible);
          result[item][first + row] = sum_lanes(totals[row]);
        }
      });
}

// Which cells of some rows are set, column by column, a bit each. Tiles of rows may be marked side by side.
class Columns {
 public:
  Columns(Size tiles, Size length) : vectors_(ceil_div(length, kLanes)), length_(length), parts_(kParts * tiles) {
    thread_local Scratch<Words> room;
    words_ = room.reserve(kParts * tiles * vectors_);
  }

  template <class Value>
  void mark(Size tile, Size first_row, Size count, const Value* rows) {
    for (Size part = kParts * tile; count > 0; ++part, count -= kBits, first_row += kBits, rows += kBits * length_) {
      parts_[part] = first_row;
      for (Size place = 0; place < vectors_; ++place) {
        Words word{};
        for (Size row = std::min(count, kBits); row-- > 0;)
          word += word - (Words)(load(rows + row * length_, place, length_) != 0);
        words_[part * vectors_ + place] = word;
      }
    }
  }

  // Of the set cells in the first so many `tiles`.
  Size count(Size column, Size tiles) const {
    Size cells = 0;
    for (Size part = 0; part < kParts * tiles; ++part)
      cells += parts_[part] ? __builtin_popcount(word(part, column)) : 0;
    return cells;
  }

  List list(Size column, int32_t* room) const {
    List list{room, room};
    for (size_t part = 0; part < parts_.size(); ++part) {
      if (!parts_[part]) continue;
      const uint32_t bits = word(part, column);
      const int32_t first = *parts_[part];
#pragma GCC unroll 8
      for (int bit = 0; bit < kBits; bit += kLanes)
        list.end = append_lanes(bits >> bit & ((1 << kLanes) - 1), first + bit, list.end);
    }
    return list;
  }

 private:
  static constexpr Size kBits = 32, kParts = kTile / kBits;

  uint32_t word(Size part, Size column) const { return ((const uint32_t*)(words_ + part * vectors_))[column]; }

  Size vectors_, length_;
  // The first row of each word that is in use.
  std::vector<std::optional<int32_t>> parts_;
  Words* words_;
};

// Row i of `pairs` becomes, or with `adds` gains, the sum of the rows of p in column i's list.
// `finish(i, list)` sees that list first, and may give it values.
template <class Finish>
void sum_columns(const Threads& threads, const Columns& columns, const Panels& p, Size visible, bool adds, float* pairs,
                 Finish finish) {
  threads.run_rows(1, visible, kTile, p.size() / 3 + p.rows, [&](Size, Size first, Size end) {
    thread_local Scratch<int32_t> room;
    Tile tile(end - first, p.rows, room);
    for (Size unit = first; unit < end; ++unit) {
      List& list = tile.lists[unit - first];
      finish(unit, list = columns.list(unit, list.begin));
    }
    tile.multiply(p, [&](Size unit, Size panel, const Floats* sums) {
      float* row = pairs + (first + unit) * p.columns;
      for (Size n = 0, place = panel * p.width; n < p.width; ++n, ++place)
        store(adds ? sums[n] + load(row, place, p.columns) : sums[n], row, place, p.columns);
    });
  });
}

// xᵀ p, and the sums of x's columns.
inline void outer(const Threads& threads, Sizes size, const Input& x, const Input& p, const Output& pairs,
                  const Output& totals) {
  constexpr Size kMostRows = 4 * kTile;  // So many rows of a panel still fit the cache.
  for (Size item = 0; item < size.items; ++item) {
    for (Size first = 0; first < size.rows; first += kMostRows) {
      const Size count = std::min(kMostRows, size.rows - first);
      const float* rows = x[item] + first * size.visible;
      Columns columns(ceil_div(count, kTile), size.visible);
      for (Size row = 0; row < count; row += kTile)
        columns.mark(row / kTile, row, std::min(kTile, count - row), rows + row * size.visible);
      Floats others{};
      for (Size place = 0; place * kLanes < count * size.visible; ++place) {
        const Floats cells = load(rows, place, count * size.visible);
        others += abs(cells * cells - cells);
      }
      const bool has_only_bits = sum_lanes(others) == 0;
      float* own_totals = totals[item];
      const Panels other(p[item] + first * size.hidden, count, size.hidden);
      sum_columns(threads, columns, other, size.visible, first > 0, pairs[item], [&](Size unit, List& list) {
        float total = has_only_bits ? list.end - list.begin : 0;
        if (!has_only_bits) list = {list.begin, list.end, rows + unit, size.visible};
        for (const int32_t* row = list.begin; !has_only_bits && row < list.end; ++row) total += list.value(*row);
        own_totals[unit] = first > 0 ? own_totals[unit] + total : total;
      });
    }
  }
}

}  // namespace rbmjax
