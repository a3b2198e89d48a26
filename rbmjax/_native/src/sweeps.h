// Sweeps of Gibbs sampling, and of the flip-the-state kernel.
#pragma once

#include "products.h"
#include "random.h"

namespace rbmjax {

// A model whose weights are scaled by `gain`, and the key of its chains, the first of which has number `first_chain`.
struct Model {
  Input W, b, c, gain;
  Batched<const uint32_t> key, first_chain;
};

// One layer of a tile of chains. Their states are lists; as rows they are only written where someone reads them.
class Layer {
 public:
  Layer(Panels incoming, const float* biases, float gain, Scratch<int32_t>& room)
      : incoming_(incoming), biases_(biases), gain_(gain), room_(room.reserve(kTile * list_room(incoming.columns))) {}

  void read(const float* rows, Size chains) {
    for (Size chain = 0; chain < chains; ++chain) lists_[chain] = list_of(rows + chain * units(), units(), room_of(chain));
  }

  // Draws the layer given the `other`, into `rows` too unless that is null. To flip, `rows` must hold the last state.
  template <bool kFlips>
  void draw(const Layer& other, Stream* streams, Size chains, float* rows) {
    const Size width = incoming_.width, count = units();
    const float gain = gain_;
    for (Size chain = 0; chain < chains; ++chain) lists_[chain] = {room_of(chain), room_of(chain)};
    for (Size panel = 0; panel < incoming_.count; ++panel) {
      Floats biases[kWidest], sums[kWidest];
      for (Size n = 0; n < width; ++n) biases[n] = load(biases_, panel * width + n, count, kNeverOn);
      for (Size chain = 0; chain < chains; ++chain) {
        incoming_.sum(panel, other.lists_[chain], sums);
        Stream stream = streams[chain];
        int32_t* end = lists_[chain].end;
        for (Size n = 0, place = panel * width; n < width; ++n, ++place) {
          const Floats field = biases[n] + gain * sums[n], noise = stream.uniform();
          // The unit is on where this is below 1.
          const Floats test = kFlips ? flip_test(field, noise, load(rows + chain * count, place, count))
                                     : noise * (1 + exp(-field));
          end = append_below(test, all(1), place * kLanes, end);
          if (rows) store(test < 1 ? all(1) : all(0), rows + chain * count, place, count);
        }
        streams[chain] = stream;
        lists_[chain].end = end;
      }
    }
    for (Size chain = 0; chain < chains; ++chain) {  // Infinite weights could have turned padding on.
      List& list = lists_[chain];
      while (list.end > list.begin && list.end[-1] >= count) --list.end;
    }
  }

 private:
  static constexpr float kNeverOn = -1e30f, kWeakField = 0.1f;

  static Floats flip_test(Floats field, Floats noise, Floats state) {
    const Floats damping = min(0.5f + abs(field) * (0.5f / kWeakField), all(1));
    return noise < damping * exp(min((1 - 2 * state) * field, all(0))) ? state : 1 - state;
  }

  Size units() const { return incoming_.columns; }
  int32_t* room_of(Size chain) const { return room_ + chain * list_room(units()); }

  Panels incoming_;
  const float* biases_;
  float gain_;
  int32_t* room_;
  List lists_[kTile];
};

// `steps` times: v given h, then h given v. Gibbs sampling has no use for the first v.
template <bool kFlips>
void sweeps(const Threads& threads, Sizes size, const Model& model, Size steps, const Input* first_v,
            const Input& first_h, const Output& v, const Output& h) {
  thread_local Scratch<Floats> up_room, down_room;
  const Panels up = packed(threads, model.W, size.visible, size.hidden, up_room);
  const Panels down = packed_transposed(threads, model.W, size.visible, size.hidden, down_room);
  const Size work = steps * (up.size() / 4 + down.size() / 2 + 30 * (up.vectors() + down.vectors()));
  threads.run_rows(size.items, size.rows, kTile, work, [&](Size item, Size first, Size end) {
    thread_local Scratch<int32_t> visible_room, hidden_room;
    const Size chains = end - first, place = model.W.place(item);
    Layer visible(down.at(place), model.b[item], *model.gain[item], visible_room);
    Layer hidden(up.at(place), model.c[item], *model.gain[item], hidden_room);
    float *own_v = v[item] + first * size.visible, *own_h = h[item] + first * size.hidden;
    Stream streams[kTile];
    for (Size chain = 0; chain < chains; ++chain) streams[chain] = {model.key[item], uint32_t(*model.first_chain[item] + first + chain)};
    hidden.read(first_h[item] + first * size.hidden, chains);
    if (kFlips) {
      std::copy_n((*first_v)[item] + first * size.visible, chains * size.visible, own_v);
      std::copy_n(first_h[item] + first * size.hidden, chains * size.hidden, own_h);
    }
    for (Size step = 1; step <= steps; ++step) {
      const bool is_read = kFlips || step == steps;
      visible.draw<kFlips>(hidden, streams, chains, is_read ? own_v : nullptr);
      hidden.draw<kFlips>(visible, streams, chains, is_read ? own_h : nullptr);
    }
  });
}

}  // namespace rbmjax
