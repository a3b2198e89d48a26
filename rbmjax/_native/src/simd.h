// Vectors as wide as the processor's, and the functions of them that the kernels need.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>

#if defined(__AVX2__)
// GCC 12 takes the undefined vectors inside its own intrinsics for a mistake.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

namespace rbmjax {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

using Size = int64_t;
using Floats = float __attribute__((vector_size(4 * kLanes)));
typedef float Unaligned __attribute__((vector_size(4 * kLanes), aligned(4)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Words = uint32_t __attribute__((vector_size(4 * kLanes)));

inline Size ceil_div(Size count, Size size) { return (count + size - 1) / size; }
inline Floats all(float value) { return value - Floats{}; }
#if defined(__AVX512F__)  // Left to itself, GCC compares and blends.
inline Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
inline Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
#elif defined(__AVX2__)
inline Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
#else
inline Floats min(Floats a, Floats b) { return a < b ? a : b; }
inline Floats max(Floats a, Floats b) { return a > b ? a : b; }
#endif
inline Floats abs(Floats x) { return (Floats)((Ints)x & 0x7FFFFFFF); }

inline Ints lane_numbers() {
  Ints numbers{};
  for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = lane;
  return numbers;
}

// Combines the lanes in pairs, so that few operations wait for one another.
template <int kCount, class Value, class Combine>
Value fold(const Value* values, Combine combine) {
  if constexpr (kCount == 1) {
    return values[0];
  } else {
    typedef Value Half __attribute__((vector_size(kCount / 2 * sizeof(Value))));
    const Half folded = combine(*(const Half*)values, *(const Half*)(values + kCount / 2));
    return fold<kCount / 2>((const Value*)&folded, combine);
  }
}

inline float sum_lanes(Floats x) { return fold<kLanes>((const float*)&x, std::plus<>()); }
inline int32_t sum_lanes(Ints x) { return fold<kLanes>((const int32_t*)&x, std::plus<>()); }
inline float multiply_lanes(Floats x) { return fold<kLanes>((const float*)&x, std::multiplies<>()); }

// Vector number `place` of a row of `length` values. Lanes past its end hold `padding`.
inline Floats load(const float* row, Size place, Size length, float padding = 0) {
  const Size first = place * kLanes;
  if (first + kLanes <= length) return *(const Unaligned*)(row + first);
  Floats part = all(padding);
  if (first < length) std::memcpy(&part, row + first, (length - first) * sizeof(float));
  return part;
}

inline Floats load(const uint8_t* row, Size place, Size length) {
  uint8_t __attribute__((vector_size(kLanes))) bytes{};
  const Size first = place * kLanes;
  if (first + kLanes <= length) {
    std::memcpy(&bytes, row + first, sizeof bytes);
  } else if (first < length) {
    std::memcpy(&bytes, row + first, length - first);
  }
#if defined(__AVX512F__)
  return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32((__m128i)bytes));
#else
  return __builtin_convertvector(__builtin_convertvector(bytes, Ints), Floats);
#endif
}

inline void store(Floats x, float* row, Size place, Size length) {
  const Size first = place * kLanes;
  if (first + kLanes <= length) {
    *(Unaligned*)(row + first) = x;
  } else if (first < length) {
    const Floats part = x;
    std::memcpy(row + first, &part, (length - first) * sizeof(float));
  }
}

constexpr float kLog2E = 1.44269504f;

// 2^x to two units in the last place. x is held within ±125, where the result is a normal number.
inline Floats exp2(Floats x) {
  constexpr float kRounder = 12582912.0f + 127;  // Adding it leaves round(x) + 127 in the lowest bits.
  x = max(min(x, all(125)), all(-125));
  const Floats shifted = x + kRounder, r = x - (shifted - kRounder);
  const Floats tail = 0.240222420f + r * (0.055507338f + r * (0.009671518f + r * 0.001326474f));
  return (1 + r * (0.693146978f + r * tail)) * (Floats)((Words)shifted << 23);
}

inline Floats exp(Floats x) { return exp2(kLog2E * x); }

inline Floats sigmoid(Floats x) { return x == x ? 1 / (1 + exp(-x)) : x; }

// One bit for each lane where a < b.
inline uint32_t lanes_below(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps((Floats)(a < b));
#else
  return sum_lanes((a < b) & (1 << lane_numbers()));
#endif
}

// Writes the numbers of the lanes in `mask`, counted from `first`, and returns their end.
// It may write up to a whole vector past that.
inline int32_t* append_lanes(uint32_t mask, int32_t first, int32_t* end) {
#if defined(__AVX512F__)
  const Ints numbers = (Ints)_mm512_maskz_compress_epi32(mask, (__m512i)(lane_numbers() + first));
#else
  static constexpr struct Table {
    int32_t lanes[1 << kLanes][kLanes]{};
    constexpr Table() {
      for (int mask = 0; mask < 1 << kLanes; ++mask)
        for (int lane = 0, count = 0; lane < kLanes; ++lane)
          if (mask >> lane & 1) lanes[mask][count++] = lane;
    }
  } kSetLanes;
  Ints numbers;
  std::memcpy(&numbers, kSetLanes.lanes[mask], sizeof numbers);
  numbers += first;
#endif
  std::memcpy(end, &numbers, sizeof numbers);
  return end + __builtin_popcount(mask);
}

// Turns a square of vectors about its diagonal, by interleaving its halves once for each bit of kLanes.
inline void transpose(Floats (&square)[kLanes]) {
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    Floats next[kLanes];
#pragma GCC unroll 8
    for (int row = 0; row < kLanes / 2; ++row) {
      const Floats a = square[row], b = square[row + kLanes / 2];
#if defined(__clang__)
      for (int lane = 0; lane < 2 * kLanes; ++lane)
        next[2 * row + lane / kLanes][lane % kLanes] = (lane % 2 ? b : a)[lane / 2];
#else
      const Ints low = lane_numbers() / 2 + lane_numbers() % 2 * kLanes;
      next[2 * row] = __builtin_shuffle(a, b, low);
      next[2 * row + 1] = __builtin_shuffle(a, b, low + kLanes / 2);
#endif
    }
#pragma GCC unroll 16
    for (int row = 0; row < kLanes; ++row) square[row] = next[row];
  }
}

// Memory that is kept from call to call, since fresh pages cost more than the work that is done in them.
template <class Value>
class Scratch {
 public:
  Value* reserve(Size count) {
    if (count > capacity_) {
      values_.reset(new Value[count]);
      capacity_ = count;
    }
    return values_.get();
  }

 private:
  std::unique_ptr<Value[]> values_;
  Size capacity_ = 0;
};

}  // namespace rbmjax
