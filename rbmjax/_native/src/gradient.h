// Both phases of an update in one call, which reads W once and writes one gradient.
#pragma once

#include <optional>

#include "sweeps.h"

namespace rbmjax {

// The chains' moments less the batch's, and the batch's mean of p(h | v).
struct Gradient {
  Output W, b, c, hidden_mean;
};

// Chains that are yet to take `steps` sweeps, or else rows that they have ended at.
struct Negative {
  const Move* move;
  const Input* v;
  Size steps;
};

// The batch's rows come first and the chains' after them, each with its p(h | v) as a row of one matrix.
class Phases {
 public:
  Phases(const Threads& threads, Sizes size, Size batch)
      : size_(size),
        batch_(batch),
        chain_tiles_(threads.tiles(size.rows, kTile)),
        batch_tiles_(threads.tiles(batch, kTile)),
        p_(room(), batch + size.rows, size.hidden),
        columns_(chain_tiles_ + batch_tiles_, size.visible) {}

  // The chains' tiles are the longer tasks, so they come first.
  Size tasks() const { return chain_tiles_ + batch_tiles_; }
  bool is_of_chains(Size task) const { return task < chain_tiles_; }
  std::pair<Size, Size> rows_of(Size task) const {
    return is_of_chains(task) ? stretch(task, chain_tiles_, size_.rows) : stretch(task - chain_tiles_, batch_tiles_, batch_);
  }

  void set(Size task, Size row, Size panel, Size n, Floats field) const {
    p_.row(panel, is_of_chains(task) ? batch_ + row : row)[n] = sigmoid(field) * (is_of_chains(task) ? 1.f / size_.rows : -1.f / batch_);
  }

  template <class Value>
  void mark(Size task, const Value* rows) {
    const auto [first, end] = rows_of(task);
    const bool is_late = is_of_chains(task);
    columns_.mark(is_late ? batch_tiles_ + task : task - chain_tiles_, first + is_late * batch_, end - first, rows + first * size_.visible);
  }

  // For rows whose hidden fields no sweep has found.
  template <class Value>
  void add(Size task, const Value* rows, const Panels& W, const float* c) {
    thread_local Scratch<int32_t> room;
    const Size first = rows_of(task).first;
    Tile tile(rows_of(task).second - first, size_.visible, room);
    tile.read(rows + first * size_.visible);
    tile.multiply(W, [&](Size row, Size panel, const Floats* sums) {
      for (Size n = 0; n < W.width; ++n) set(task, first + row, panel, n, load(c, panel * W.width + n, size_.hidden) + sums[n]);
    });
    mark(task, rows);
  }

  void write(const Threads& threads, const Gradient& gradient, Size item) const {
    float* b = gradient.b[item];
    sum_columns(threads, columns_, p_, size_.visible, false, gradient.W[item], [&](Size unit, const List& list) {
      const Size in_batch = columns_.count(unit, batch_tiles_);
      b[unit] = float(list.end - list.begin - in_batch) / size_.rows - float(in_batch) / batch_;
    });
    for (Size place = 0; place < p_.vectors(); ++place) {
      Floats sums[2] = {};
      for (Size row = 0; row < batch_; ++row) sums[0] += p_.row(place / p_.width, row)[place % p_.width];
      for (Size row = batch_; row < p_.rows; ++row) sums[1] += p_.row(place / p_.width, row)[place % p_.width];
      store(-sums[0], gradient.hidden_mean[item], place, size_.hidden);
      store(sums[0] + sums[1], gradient.c[item], place, size_.hidden);
    }
  }

 private:
  static Scratch<Floats>& room() {
    thread_local Scratch<Floats> room;
    return room;
  }

  Sizes size_;
  Size batch_, chain_tiles_, batch_tiles_;
  Panels p_;
  Columns columns_;
};

// size.rows counts the chains, and `batch_rows` the rows of the batch.
template <bool kFlips>
void gradient(const Threads& threads, Sizes size, const Input& weights, const Input& c, const Batched<const uint8_t>& batch,
              Size batch_rows, const Negative& negative, const Gradient& result) {
  std::optional<Panels> down;
  if (negative.move) down.emplace(transposed(threads, weights, size.visible, size.hidden));
  for (Size item = 0; item < size.items; ++item) {
    const Panels W(weights[item], size.visible, size.hidden);
    Phases phases(threads, size, batch_rows);
    const Size work = (batch_rows + size.rows) * product_work(size) + size.rows * negative.steps * sweep_work(size);
    threads.run(phases.tasks(), work, [&](Size task) {
      if (!phases.is_of_chains(task)) return phases.add(task, batch[item], W, c[item]);
      if (!negative.move) return phases.add(task, (*negative.v)[item], W, c[item]);
      const Size first = phases.rows_of(task).first, end = phases.rows_of(task).second;
      sweep_tile<kFlips>(*negative.move, *down, negative.v, negative.steps, item, first, end,
                         [&](Size chain, Size panel, Size n, Floats field) { phases.set(task, first + chain, panel, n, field); });
      phases.mark(task, negative.move->v[item]);
    });
    phases.write(threads, result, item);
  }
}

}  // namespace rbmjax
