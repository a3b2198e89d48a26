// Metropolis scans of the hidden bits, on a power of p(h) that moves.
#pragma once

#include "collapsed.h"
#include "glide.h"

namespace rbmjax {

inline void collapsed_glide(const Threads& threads, const Glide& glide) {
  const Sizes size = glide.size;
  const Panels all_down = transposed(threads, glide.W, size.visible, size.hidden);
  for (Size item = 0; item < size.items; ++item) {
    const Panels down = all_down.at(glide.W.place(item));
    const float *betas = glide.betas[item], *c = glide.c[item], *last_c = c + size.hidden;
    const Size steps = *glide.steps[item];
    const std::vector<Shift> shifts = unit_shifts(threads, down, 1);
    const std::vector<Size> order = random_order(glide.key[item], size.hidden);
    std::copy_n(glide.first_states[item], size.rows * size.hidden, glide.states[item]);
    threads.run_rows(1, size.rows, scanned_rows(size), 8 * steps * down.size(), [&](Size, Size first, Size end) {
      float* h = glide.states[item] + first * size.hidden;
      std::vector<ScannedChain> chains = scanned_chains(down, glide.b[item], 1, h, end - first, glide.key[item], first);
      double log_weights[kTile] = {}, then = 0;
      for (Size step = 0; step <= steps; ++step) {
        const double now = std::min((step + 0.5) / steps, 1.);
        for (Size row = 0; row < end - first; ++row) {
          double slope = (double{betas[1]} - betas[0]) * chains[row].total();
          for (Size unit = 0; unit < size.hidden; ++unit)
            slope += h[row * size.hidden + unit] * (last_c[unit] - c[unit]);
          log_weights[row] += (now - then) * slope;
          chains[row].renew_noise(size.hidden);
        }
        if ((then = now) == 1) break;
        const float beta = betas[0] + now * (betas[1] - betas[0]);
        for (Size unit : order)
          for (ScannedChain& chain : chains)
            chain.offer_flip(unit, c[unit] + now * (last_c[unit] - c[unit]), shifts, beta);
      }
      std::copy_n(log_weights, end - first, glide.log_weights[item] + first);
    });
  }
}

}  // namespace rbmjax
