// One random stream for each chain, which depends on the key and the chain's number alone.
#pragma once

#include "simd.h"

namespace rbmjax {

inline Words rotate(Words x, int bits) { return x << bits | x >> (32 - bits); }

// Threefry-2x32 (Salmon et al. 2011) turns two counters into two random words.
inline void threefry(const uint32_t* key, Words& first, Words& second) {
  constexpr int kRotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  const uint32_t words[3] = {key[0], key[1], key[0] ^ key[1] ^ 0x1BD11BDA};
  first += words[0];
  second += words[1];
#pragma GCC unroll 5
  for (uint32_t group = 1; group <= 5; ++group) {
#pragma GCC unroll 4
    for (int bits : kRotations[(group - 1) % 2]) {
      first += second;
      second = rotate(second, bits) ^ first;
    }
    first += words[group % 3];
    second += words[(group + 1) % 3] + group;
  }
}

// Each lane is a xoshiro128+ generator (Blackman and Vigna 2021) with a seed of its own.
class Stream {
 public:
  Stream() = default;

  Stream(const uint32_t* key, uint32_t chain) {
    // JAX's own counters start with 0, so these never repeat a key that it splits off.
    a_ = (Words)lane_numbers() + 1;
    c_ = a_ + kLanes;
    b_ = d_ = Words{} + chain;
    threefry(key, a_, b_);
    threefry(key, c_, d_);
  }

  // On the midpoints of 2^23 equal cells of (0, 1), as in the JAX kernels.
  Floats uniform() {
    const Words result = a_ + d_, shifted = b_ << 9;
    c_ ^= a_;
    d_ ^= b_;
    b_ ^= c_;
    a_ ^= d_;
    c_ ^= shifted;
    d_ = rotate(d_, 11);
    return (Floats)(result >> 9 | 0x3F800000) - (1 - 0x1p-24f);
  }

 private:
  Words a_, b_, c_, d_;
};

}  // namespace rbmjax
