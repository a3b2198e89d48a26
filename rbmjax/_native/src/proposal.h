// Draws from the autoregressive proposal of kernels/proposal.py, a bit at a time, with one draw in each lane.
#pragma once

#include "batched.h"
#include "threads.h"

namespace rbmjax {

// Row f of `encoder` gives feature f, and row j of `direct` and of `readout` gives the log-odds of bit j.
struct Proposal {
  Size bits, features;
  Input encoder, feature_bias, readout, direct, bias;
};

inline Floats dot(const float* weights, const Floats* values, Size count) {
  Floats sums[4] = {};
  Size n = 0;
  for (; n + 4 <= count; n += 4) {
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) sums[part] += weights[n + part] * values[n + part];
  }
  for (; n < count; ++n) sums[0] += weights[n] * values[n];
  return sums[0] + sums[1] + (sums[2] + sums[3]);
}

// A bit is on where its log-odds exceed its threshold.
inline void complete(const Threads& threads, Size items, Size rows, const Proposal& q, const Input& thresholds,
                     const Output& h) {
  const Size blocks = ceil_div(rows, kLanes), per_bit = q.features / q.bits;
  threads.run(items * blocks, items * blocks * q.bits * (q.bits + 2 * q.features), [&](Size task) {
    thread_local Scratch<Floats> room;
    Floats *spins = room.reserve(q.bits + q.features), *features = spins + q.bits;
    const Size item = task / blocks, first = task % blocks * kLanes, count = std::min<Size>(kLanes, rows - first);
    const float *encoder = q.encoder[item], *feature_bias = q.feature_bias[item], *readout = q.readout[item];
    const float *direct = q.direct[item], *bias = q.bias[item], *limits = thresholds[item] + first * q.bits;
    float* result = h[item] + first * q.bits;
    for (Size bit = 0; bit < q.bits; ++bit) {
      const Floats log_odds =
          bias[bit] + dot(direct + bit * q.bits, spins, bit) + dot(readout + bit * q.features, features, bit * per_bit);
      Floats limit{};
      for (Size lane = 0; lane < count; ++lane) limit[lane] = limits[lane * q.bits + bit];
      spins[bit] = log_odds > limit ? all(1) : all(-1);
      for (Size lane = 0; lane < count; ++lane) result[lane * q.bits + bit] = spins[bit][lane] > 0;
      for (Size own = bit * per_bit; own < (bit + 1) * per_bit; ++own)
        features[own] = max(all(0), feature_bias[own] + dot(encoder + own * q.bits, spins, bit + 1));
    }
  });
}

}  // namespace rbmjax
