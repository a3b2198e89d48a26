// The model with v summed out: the weights of hidden states, and the Metropolis scan that `hmc` amounts to.
#pragma once

#include <numeric>

#include "softplus.h"
#include "sweeps.h"

namespace rbmjax {

// Σ log(1 + e^(b + gain W h)) for each row h.
inline void visible_sums(const Threads& threads, Sizes size, const Input& h, const Input& weights, const Input& b,
                         const Input& gain, const Output& result) {
  const Panels down = transposed(threads, weights, size.visible, size.hidden);
  threads.run_rows(size.items, size.rows, tile_rows(size), sweep_work(size), [&](Size item, Size first, Size end) {
    thread_local Scratch<int32_t> room;
    const Panels W = down.at(weights.place(item));
    const float *own_b = b[item], own_gain = *gain[item];
    SoftplusSum totals[kTile];
    Floats biases[kWidest];
    Tile tile(end - first, size.hidden, room);
    tile.read(h[item] + first * size.hidden);
    tile.multiply(W, [&](Size row, Size panel, const Floats* sums) {
      for (Size n = 0; row == 0 && n < W.width; ++n)
        biases[n] = load(own_b, panel * W.width + n, size.visible, kAbsent);
      SoftplusSum total = totals[row];
      for (Size n = 0; n < W.width; ++n) total.add(biases[n] + own_gain * sums[n]);
      totals[row] = total;
    });
    for (Size row = 0; row < tile.count; ++row) result[item][first + row] = totals[row].total();
  });
}

// Σ log(1 + e^(field + shift)) for each of size.rows fields and each of size.hidden shifts.
inline void shifted_sums(const Threads& threads, Sizes size, const Input& fields, const Input& shifts,
                         const Output& result) {
  constexpr Size kFields = 4;
  thread_local Scratch<Floats> table_room;
  const Size vectors = ceil_div(size.visible, kLanes), count = size.hidden;
  Floats* tables = table_room.reserve(2 * count * vectors);
  std::vector<Shift> prepared(count);
  for (Size item = 0; item < size.items; ++item) {
    for (Size number = 0; number < count; ++number) {
      Floats* values = tables + number * vectors;
      for (Size n = 0; n < vectors; ++n) values[n] = load(shifts[item] + number * size.visible, n, size.visible);
      prepared[number] = Shift::of(values, 1, vectors, values + count * vectors);
    }
    const float* own_fields = fields[item];
    float* own_result = result[item];
    threads.run_rows(1, size.rows, kFields, 3 * count * vectors, [&](Size, Size first, Size end) {
      thread_local Scratch<Floats> room;
      Floats* memory = room.reserve(3 * vectors);
      for (Size row = first; row < end; ++row) {
        for (Size n = 0; n < vectors; ++n) memory[n] = load(own_fields + row * size.visible, n, size.visible, kAbsent);
        const Field field(vectors, memory);
        for (Size number = 0; number < count; ++number)
          own_result[row * count + number] = field.total() + field.rise(prepared[number]);
      }
    });
  }
}

// The shifts of one model: 2j turns hidden unit j on, and 2j + 1 turns it off.
inline std::vector<Shift> unit_shifts(const Threads& threads, const Panels& down, float gain) {
  thread_local Scratch<Floats> room;
  const Size vectors = down.vectors();
  Floats* tables = room.reserve(3 * down.size());
  std::vector<Shift> shifts(2 * down.rows);
  threads.run_rows(1, down.rows, down.rows, 40 * vectors, [&](Size, Size first, Size end) {
    for (Size unit = first; unit < end; ++unit) {
      Floats* values = tables + 3 * unit * vectors;
      for (Size panel = 0; panel < down.count; ++panel)
        for (Size n = 0; n < down.width; ++n) values[panel * down.width + n] = gain * down.row(panel, unit)[n];
      shifts[2 * unit] = Shift::of(values, 1, vectors, values + vectors);
      shifts[2 * unit + 1] = Shift::of(values, -1, vectors, values + 2 * vectors);
    }
  });
  return shifts;
}

// All chains share one order, so that they can share a unit's tables while those are in cache.
inline std::vector<Size> random_order(const uint32_t* key, Size units) {
  Stream stream(key, UINT32_MAX);
  std::vector<Size> order(units);
  std::iota(order.begin(), order.end(), 0);
  for (Size last = units - 1; last > 0; --last)
    std::swap(order[last], order[Size(double{stream.uniform()[0]} * (last + 1))]);
  return order;
}

// One chain's part in a scan. `memory` begins with its field, and has room for two more and for a hidden layer.
class ScannedChain {
 public:
  ScannedChain(Stream stream, Size vectors, Size hidden, float* h, Floats* memory)
      : stream_(stream), h_(h), field_(vectors, memory), noise_(memory + 3 * vectors) {
    renew_noise(hidden);
  }

  double total() const { return field_.total(); }

  void renew_noise(Size hidden) {
    for (Size n = 0; n * kLanes < hidden; ++n) noise_[n] = stream_.uniform();
  }

  void offer_flip(Size unit, float bias, const std::vector<Shift>& shifts, float power = 1) {
    const Shift& shift = shifts[2 * unit + (h_[unit] != 0)];
    const double rise = field_.rise(shift);
    if (std::log(((const float*)noise_)[unit]) < shift.sign * bias + power * rise) {
      h_[unit] = shift.sign > 0;
      field_.apply(shift, rise);
    }
  }

  void draw_visible(float* v, Size units) {
    for (Size n = 0; n * kLanes < units; ++n) store(field_.draw(n, stream_.uniform()) ? all(1) : all(0), v, n, units);
  }

 private:
  Stream stream_;
  float* h_;
  Field field_;
  Floats* noise_;
};

// A few fields fit the first cache. Tables that overflow the second are better shared among many.
inline Size scanned_rows(Sizes size) { return is_large(size) ? kTile : 4; }

// Chains on the `count` rows of `h`, numbered from `first`. They last until the thread's next call.
inline std::vector<ScannedChain> scanned_chains(const Panels& down, const float* b, float gain, float* h, Size count,
                                                const uint32_t* key, uint32_t first) {
  thread_local Scratch<Floats> room;
  thread_local Scratch<int32_t> list_memory;
  const Size hidden = down.rows, room_per_chain = 3 * down.vectors() + ceil_div(hidden, kLanes);
  Floats* memory = room.reserve(count * room_per_chain);
  Tile tile(count, hidden, list_memory);
  tile.read(h);
  tile.multiply(down, [&](Size row, Size panel, const Floats* sums) {
    for (Size n = 0, place = panel * down.width; n < down.width; ++n, ++place)
      memory[row * room_per_chain + place] = load(b, place, down.columns, kAbsent) + gain * sums[n];
  });
  std::vector<ScannedChain> chains;
  for (Size row = 0; row < count; ++row)
    chains.emplace_back(Stream(key, first + row), down.vectors(), hidden, h + row * hidden,
                        memory + row * room_per_chain);
  return chains;
}

// Offers each hidden unit one flip, in a random order, and then draws v.
inline void scan(const Threads& threads, const Move& move) {
  const Sizes size = move.size;
  const Panels all_down = transposed(threads, move.W, size.visible, size.hidden);
  for (Size item = 0; item < size.items; ++item) {
    const Panels down = all_down.at(move.W.place(item));
    const float gain = *move.gain[item], *c = move.c[item];
    const std::vector<Shift> shifts = unit_shifts(threads, down, gain);
    const std::vector<Size> order = random_order(move.key[item], size.hidden);
    std::copy_n(move.first_h[item], size.rows * size.hidden, move.h[item]);
    threads.run_rows(1, size.rows, scanned_rows(size), 8 * down.size(), [&](Size, Size first, Size end) {
      std::vector<ScannedChain> chains = scanned_chains(down, move.b[item], gain, move.h[item] + first * size.hidden,
                                                        end - first, move.key[item], *move.first_chain[item] + first);
      for (Size unit : order)
        for (ScannedChain& chain : chains) chain.offer_flip(unit, c[unit], shifts);
      for (Size row = first; row < end; ++row)
        chains[row - first].draw_visible(move.v[item] + row * size.visible, size.visible);
    });
  }
}

}  // namespace rbmjax
