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
        chain_tiles_(threads.tiles(size.rows, tile_rows(size))),
        batch_tiles_(threads.tiles(batch, tile_rows(size))),
        p_(room(), batch + size.rows, size.hidden, 1),
        columns_(chain_tiles_ + batch_tiles_, size.visible) {}

  // The chains' tiles are the longer tasks, so they come first.
  Size tasks() const { return chain_tiles_ + batch_tiles_; }
  bool is_of_chains(Size task) const { return task < chain_tiles_; }
  std::pair<Size, Size> rows_of(Size task) const {
    return is_of_chains(task) ? stretch(task, chain_tiles_, size_.rows)
                              : stretch(task - chain_tiles_, batch_tiles_, batch_);
  }

  // Room for the v W of a task's rows.
  float* inputs() const {
    thread_local Scratch<float> room;
    return room.reserve(kTile * size_.hidden);
  }

  template <class Value>
  void find_inputs(Size task, const Value* rows, const Panels& W) const {
    const auto [first, end] = rows_of(task);
    weigh_tile(rows + first * size_.visible, end - first, W, inputs());
  }

  // Once their `inputs` are there.
  template <class Value>
  void add(Size task, const Value* rows, const float* c) {
    const auto [first, end] = rows_of(task);
    const bool is_negative = is_of_chains(task);
    const Size place_in_p = first + is_negative * batch_;
    const float *input = inputs(), share = is_negative ? 1.f / size_.rows : -1.f / batch_;
    for (Size panel = 0; panel < p_.count; ++panel)
      for (Size row = 0; row < end - first; ++row)
        for (Size n = 0, place = panel * p_.width; n < p_.width; ++n, ++place)
          p_.row(panel, place_in_p + row)[n] =
              share * sigmoid(load(c, place, size_.hidden) + load(input + row * size_.hidden, place, size_.hidden));
    columns_.mark(is_negative ? batch_tiles_ + task : task - chain_tiles_, place_in_p, end - first,
                  rows + first * size_.visible);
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
void gradient(const Threads& threads, Sizes size, const Input& weights, const Input& c,
              const Batched<const uint8_t>& batch, Size batch_rows, const Negative& negative, const Gradient& result) {
  std::optional<Weights> both_ways;
  if (negative.move) both_ways.emplace(threads, *negative.move, negative.steps);
  for (Size item = 0; item < size.items; ++item) {
    const Panels W = both_ways ? both_ways->up(item) : Panels(weights[item], size.visible, size.hidden);
    Phases phases(threads, size, batch_rows);
    const Size work = (batch_rows + size.rows) * product_work(size) + size.rows * negative.steps * sweep_work(size);
    threads.run(phases.tasks(), work, [&](Size task) {
      if (!phases.is_of_chains(task)) {
        phases.find_inputs(task, batch[item], W);
        phases.add(task, batch[item], c[item]);
      } else if (negative.move) {
        const auto [first, end] = phases.rows_of(task);
        sweep_tile<kFlips>(*negative.move, *both_ways, negative.v, negative.steps, item, first, end, phases.inputs());
        phases.add<float>(task, negative.move->v[item], c[item]);
      } else {
        phases.find_inputs(task, (*negative.v)[item], W);
        phases.add(task, (*negative.v)[item], c[item]);
      }
    });
    phases.write(threads, result, item);
  }
}

}  // namespace rbmjax
