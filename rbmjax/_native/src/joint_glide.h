// Gibbs sweeps on a model that moves. Few units change in a sweep, so each layer keeps its product with W, and adds
// only the rows of those that did.
#pragma once

#include "glide.h"
#include "random.h"
#include "short_panels.h"
#include "sites.h"
#include "softplus.h"

namespace rbmjax {

// One layer of a tile of chains, while the model moves from time 0 to time 1.
class GlidingLayer {
 public:
  struct Room {
    Scratch<Floats> floats;
    Scratch<int32_t> lists;
  };

  GlidingLayer(const ShortPanels& incoming, const float* gains, const float* biases, Size chains, Room& room)
      : incoming_(incoming),
        units_(incoming.columns),
        vectors_(incoming.vectors()),
        gain_(gains[0]),
        gain_slope_(gains[1] - gains[0]),
        changes_(chains, units_, room.lists),
        biases_(room.floats.reserve(2 * (chains + 1) * vectors_)),
        slopes_(biases_ + vectors_),
        products_(slopes_ + vectors_),
        spins_(products_ + chains * vectors_) {
    for (Size n = 0; n < vectors_; ++n) {
      biases_[n] = load(biases, n, units_, kAbsent);
      slopes_[n] = load(biases + units_, n, units_) - load(biases, n, units_);
    }
    std::fill_n(products_, chains * vectors_, all(0));
    std::fill_n(spins_, chains * vectors_, all(-1));
    for (Size chain = 0; chain < chains; ++chain) changes_.lists[chain].values = spins(chain);
  }

  void read(const float* rows) {
    for (Size chain = 0; chain < changes_.count; ++chain)
      for (Size unit = 0; unit < units_; ++unit)
        if (rows[chain * units_ + unit] != 0) change(chain, unit);
  }

  void write(float* rows) const {
    for (Size chain = 0; chain < changes_.count; ++chain)
      for (Size unit = 0; unit < units_; ++unit) rows[chain * units_ + unit] = spins(chain)[unit] > 0;
  }

  // Takes in the changes of the `other` layer, and adds what that one's biases gain from time `then` to `now`.
  void follow(GlidingLayer& other, float then, float now, double* log_weights) {
    for (Size panel = 0; panel < incoming_.count; ++panel)
      for (Size chain = 0; chain < changes_.count; ++chain)
        incoming_.add(panel, other.changes_.lists[chain], products_ + chain * vectors_ + panel * ShortPanels::kWidth);
    for (Size chain = 0; chain < changes_.count; ++chain) {
      List& list = other.changes_.lists[chain];
      float rise = 0;
      for (; list.end > list.begin; --list.end) rise += list.values[list.end[-1]] * other.slope(list.end[-1]);
      log_weights[chain] += (now - then) * (other.slope_sums_[chain] += rise);
    }
  }

  // Adds the change in log Σ exp(field · x) from time `then` to `now`, and draws the layer at `now`.
  void draw_bits(float then, float now, Stream* streams, double* log_weights) {
    const float old_gain = gain_ + then * gain_slope_, gain = gain_ + now * gain_slope_;
    const Floats *biases = biases_, *slopes = slopes_;
    for (Size chain = 0; chain < changes_.count; ++chain) {
      const Floats* products = products_ + chain * vectors_;
      Floats* spins = spins_ + chain * vectors_;
      int32_t* end = changes_.lists[chain].end;
      Stream stream = streams[chain];
      Floats linear{};
      Product ratios;
      for (Size n = 0, vectors = ceil_div(units_, kLanes); n < vectors;) {
        Floats old_factors = all(1), factors = all(1);
        for (const Size last = std::min(n + kFactors, vectors); n < last; ++n) {
          const Floats old_field = biases[n] + then * slopes[n] + old_gain * products[n];
          const Floats field = biases[n] + now * slopes[n] + gain * products[n];
          const Floats total = 1 + exp(-abs(field));
          linear += max(field, all(0)) - max(old_field, all(0));
          old_factors *= 1 + exp(-abs(old_field));
          factors *= total;
          const Floats likelier = field > 0 ? all(1) : all(-1);
          const Floats drawn = stream.uniform() * total <= 1 ? likelier : -likelier;
          end = append_lanes(lanes_below(drawn * spins[n], all(0)), n * kLanes, end);
          spins[n] = drawn;
        }
        ratios.multiply(factors / old_factors);
      }
      streams[chain] = stream;
      changes_.lists[chain].end = end;
      log_weights[chain] += sum_lanes(linear) + ratios.log();
    }
  }

  // The same for categorical sites, with a chain in each lane.
  void draw_sites(const uint32_t* sizes, Size sites, float then, float now, Stream* streams, double* log_weights) {
    thread_local Scratch<Floats> room;
    const float old_gain = gain_ + then * gain_slope_, gain = gain_ + now * gain_slope_;
    const Size noise_vectors = ceil_div(sites, kLanes);
    Floats *old_fields = room.reserve(units_ + kLanes * noise_vectors), *noise = old_fields + units_;
    for (Size first = 0; first < changes_.count; first += kLanes) {
      const Size lanes = std::min<Size>(kLanes, changes_.count - first);
      for (Size n = 0; n < lanes * noise_vectors; ++n) noise[n] = streams[first + n / noise_vectors].uniform();
      Floats* fields = turned_rows((const float*)(products_ + first * vectors_), lanes, vectors_ * kLanes);
      for (Size unit = 0; unit < units_; ++unit) {
        old_fields[unit] = bias(unit, then) + old_gain * fields[unit];
        fields[unit] = bias(unit, now) + gain * fields[unit];
      }
      Floats linear{};
      Product ratios;
      for (Size site = 0, unit = 0; site < sites; unit += sizes[site++]) {
        const Size size = sizes[site];
        const Floats* totals = fields + unit;
        linear += accumulate(fields + unit, size) - accumulate(old_fields + unit, size);
        ratios.multiply(totals[size - 1] / old_fields[unit + size - 1]);
        Floats shares{};
        for (Size lane = 0; lane < lanes; ++lane) shares[lane] = ((const float*)(noise + lane * noise_vectors))[site];
        const Ints chosen = reached(totals, size, shares);
        for (Size lane = 0; lane < lanes; ++lane) choose(first + lane, unit, size, unit + chosen[lane]);
      }
      for (Size lane = 0; lane < lanes; ++lane) log_weights[first + lane] += linear[lane] + ratios.log(lane);
    }
  }

 private:
  // So many factors of at most 2 cannot overflow.
  static constexpr Size kFactors = 64;

  float* spins(Size chain) const { return (float*)(spins_ + chain * vectors_); }
  float slope(Size unit) const { return ((const float*)slopes_)[unit]; }
  float bias(Size unit, float time) const { return ((const float*)biases_)[unit] + time * slope(unit); }

  void change(Size chain, Size unit) {
    spins(chain)[unit] *= -1;
    *changes_.lists[chain].end++ = unit;
  }

  void choose(Size chain, Size first, Size size, Size chosen) {
    const float* own = spins(chain);
    if (own[chosen] > 0) return;
    if (const Size old = std::find(own + first, own + first + size, 1.f) - own; old < first + size) change(chain, old);
    change(chain, chosen);
  }

  const ShortPanels& incoming_;
  Size units_, vectors_;
  float gain_, gain_slope_;
  // A changed unit's new spin is the sign of its row.
  Tile changes_;
  Floats *biases_, *slopes_, *products_, *spins_;
  // Of the units that are on.
  double slope_sums_[kTile] = {};
};

inline void glide_tile(const Glide& glide, const ShortPanels& down, const ShortPanels& up, const uint32_t* site_sizes,
                       Size sites, Size item, Size first, Size end) {
  thread_local GlidingLayer::Room visible_room, hidden_room;
  const Size chains = end - first, steps = *glide.steps[item], offset = first * glide.size.visible;
  GlidingLayer visible(down, glide.betas[item], glide.b[item], chains, visible_room);
  GlidingLayer hidden(up, glide.betas[item], glide.c[item], chains, hidden_room);
  Stream streams[kTile];
  for (Size chain = 0; chain < chains; ++chain) streams[chain] = Stream(glide.key[item], first + chain);
  double log_weights[kTile] = {};
  visible.read(glide.first_states[item] + offset);
  float then = 0;
  for (Size half = 0; half <= 2 * steps; ++half) {
    const float now = std::min((half + 0.5f) / (2 * steps), 1.f);
    GlidingLayer &drawn = half % 2 ? visible : hidden, &given = half % 2 ? hidden : visible;
    drawn.follow(given, then, now, log_weights);
    if (half % 2 && sites) {
      drawn.draw_sites(site_sizes, sites, then, now, streams, log_weights);
    } else {
      drawn.draw_bits(then, now, streams, log_weights);
    }
    then = now;
  }
  visible.write(glide.states[item] + offset);
  std::copy_n(log_weights, chains, glide.log_weights[item] + first);
}

// Without `sites`, the visible units are bits.
inline void joint_glide(const Threads& threads, const Glide& glide, const Batched<const uint32_t>* sizes, Size sites) {
  const Sizes size = glide.size;
  if (sites) require_sites(*sizes, sites, size.visible);
  const Panels all_down = transposed(threads, glide.W, size.visible, size.hidden);
  const Panels all_up = copied(threads, glide.W, size.visible, size.hidden);
  for (Size item = 0; item < size.items; ++item) {
    thread_local Scratch<Words> down_room, up_room;
    const ShortPanels down(all_down.at(glide.W.place(item)), down_room), up(all_up.at(glide.W.place(item)), up_room);
    const Size work = (*glide.steps[item] + 1) * product_work(size);
    threads.run_rows(1, size.rows, kTile, work, [&](Size, Size first, Size end) {
      glide_tile(glide, down, up, sites ? (*sizes)[item] : nullptr, sites, item, first, end);
    });
  }
}

}  // namespace rbmjax
