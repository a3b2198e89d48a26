// Sweeps of Gibbs sampling, and of the flip-the-state kernel.
#pragma once

#include "products.h"
#include "random.h"

namespace rbmjax {

// Chains on a model whose weights are scaled by `gain`. They are numbered from `first_chain`, and end in v and h.
struct Move {
  Sizes size;
  Batched<const uint32_t> first_chain, key;
  Input W, b, c, gain, first_h;
  Output v, h;
};

// W as each layer reads it.
class Weights {
 public:
  Weights(const Threads& threads, const Move& move, Size steps)
      : move_(move), down_(transposed(threads, move.W, move.size.visible, move.size.hidden)) {
    const Size uses = steps * move.size.rows * move.size.items / move.W.count();
    if (move.size.hidden % kLanes && uses >= kUsesToRepayCopy)
      up_.emplace(copied(threads, move.W, move.size.visible, move.size.hidden));
  }

  Panels down(Size item) const { return down_.at(move_.W.place(item)); }
  Panels up(Size item) const {
    return up_ ? up_->at(move_.W.place(item)) : Panels(move_.W[item], move_.size.visible, move_.size.hidden);
  }

 private:
  static constexpr Size kUsesToRepayCopy = 100;
  const Move& move_;
  Panels down_;
  std::optional<Panels> up_;
};

// One layer of a tile of chains. Their states are lists, and are written as rows only where someone reads those.
class Layer {
 public:
  Tile states;

  Layer(Panels incoming, const float* biases, float gain, Size chains, Scratch<int32_t>& room)
      : states(chains, incoming.columns, room), incoming_(incoming), biases_(biases), gain_(gain) {}

  // Draws the layer given the `other`, into `rows` too unless that is null. To flip, `rows` must hold the last state.
  // The other layer's product with W goes to `inputs`, unless that is null.
  template <bool kFlips>
  void draw(const Layer& other, Stream* streams, float* rows, float* inputs) {
    const Size width = incoming_.width, units = incoming_.columns;
    const float gain = gain_;
    Floats biases[kWidest];
    for (Size chain = 0; chain < states.count; ++chain)
      states.lists[chain] = {states.lists[chain].begin, states.lists[chain].begin};
    other.states.multiply(incoming_, [&](Size chain, Size panel, const Floats* sums) {
      for (Size n = 0; chain == 0 && n < width; ++n) biases[n] = load(biases_, panel * width + n, units, kNeverOn);
      Stream stream = streams[chain];
      int32_t* end = states.lists[chain].end;
      Floats tests[kWidest];  // A unit is on where its test is below 1.
      for (Size n = 0; n < width; ++n) {
        const Floats field = biases[n] + gain * sums[n], noise = stream.uniform();
        tests[n] = kFlips ? flip_test(field, noise, load(rows + chain * units, panel * width + n, units))
                          : noise + noise * exp2(-kLog2E * field);
        end = append_lanes(lanes_below(tests[n], all(1)), (panel * width + n) * kLanes, end);
      }
      streams[chain] = stream;
      for (Size n = 0; inputs && n < width; ++n) store(sums[n], inputs + chain * units, panel * width + n, units);
      states.lists[chain].end = end;
      for (Size n = 0; rows && n < width; ++n)
        store(tests[n] < 1 ? all(1) : all(0), rows + chain * units, panel * width + n, units);
    });
    for (Size chain = 0; chain < states.count; ++chain) {  // Infinite weights could have turned padding on.
      List& list = states.lists[chain];
      while (list.end > list.begin && list.end[-1] >= units) --list.end;
    }
  }

 private:
  static constexpr float kNeverOn = -1e30f, kWeakField = 0.1f;

  static Floats flip_test(Floats field, Floats noise, Floats state) {
    const Floats damping = min(0.5f + abs(field) * (0.5f / kWeakField), all(1));
    return noise < damping * exp(min((1 - 2 * state) * field, all(0))) ? state : 1 - state;
  }

  Panels incoming_;
  const float* biases_;
  float gain_;
};

inline Size sweep_work(Sizes size) { return size.visible * (4 + ceil_div(size.hidden, kLanes)); }

// `steps` times, for the chains from `first` to `end` of one item: v given h, then h given v. Flips need `first_v`.
// The last v W goes to `inputs`.
template <bool kFlips>
void sweep_tile(const Move& move, const Weights& weights, const Input* first_v, Size steps, Size item, Size first,
                Size end, float* inputs) {
  thread_local Scratch<int32_t> visible_room, hidden_room;
  const Sizes size = move.size;
  const Size chains = end - first;
  const float gain = *move.gain[item], *first_h = move.first_h[item] + first * size.hidden;
  Layer visible(weights.down(item), move.b[item], gain, chains, visible_room);
  Layer hidden(weights.up(item), move.c[item], gain, chains, hidden_room);
  float *v = move.v[item] + first * size.visible, *h = move.h[item] + first * size.hidden;
  Stream streams[kTile];
  for (Size chain = 0; chain < chains; ++chain)
    streams[chain] = Stream(move.key[item], *move.first_chain[item] + first + chain);
  hidden.states.read(first_h);
  if (kFlips) {
    std::copy_n((*first_v)[item] + first * size.visible, chains * size.visible, v);
    std::copy_n(first_h, chains * size.hidden, h);
  }
  for (Size step = 1; step <= steps; ++step) {
    const bool is_read = kFlips || step == steps;
    visible.draw<kFlips>(hidden, streams, is_read ? v : nullptr, nullptr);
    hidden.draw<kFlips>(visible, streams, is_read ? h : nullptr, step == steps ? inputs : nullptr);
  }
}

template <bool kFlips>
void sweeps(const Threads& threads, const Move& move, const Input* first_v, Size steps, const Output& inputs) {
  const Sizes size = move.size;
  const Weights weights(threads, move, steps);
  threads.run_rows(
      size.items, size.rows, tile_rows(size), steps * sweep_work(size), [&](Size item, Size first, Size end) {
        sweep_tile<kFlips>(move, weights, first_v, steps, item, first, end, inputs[item] + first * size.hidden);
      });
}

}  // namespace rbmjax
