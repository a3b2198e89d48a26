// Categorical sites, each a run of units of which one is on. Lanes are rows here, so a site may have any size.
#pragma once

#include <numeric>

#include "batched.h"
#include "threads.h"

namespace rbmjax {

struct Sites {
  Size items, rows, units, count;
  Batched<const uint32_t> sizes;
  Input fields;
};

// Up to kLanes rows, as one vector for each unit.
inline Floats* turned_rows(const float* rows, Size count, Size units) {
  thread_local Scratch<Floats> room;
  Floats* turned = room.reserve(units + kLanes);
  for (Size place = 0; place * kLanes < units; ++place) {
    Floats square[kLanes];
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes; ++lane)
      square[lane] = lane < count ? load(rows + lane * units, place, units) : all(0);
    transpose(square);
    std::copy_n(square, kLanes, turned + place * kLanes);
  }
  return turned;
}

// Replaces a site's fields with the running totals of exp(field - peak), and returns that peak.
inline Floats accumulate(Floats* fields, Size size) {
  Floats peak = fields[0], total{};
  for (Size value = 1; value < size; ++value) peak = max(peak, fields[value]);
  for (Size value = 0; value < size; ++value) {
    const Floats below = fields[value] - peak;
    fields[value] = total += below == below ? exp(below) : below;
  }
  return peak;
}

// The first value whose running total reaches these `shares` of the whole.
inline Ints reached(const Floats* totals, Size size, Floats shares) {
  const Floats reach = shares * totals[size - 1];
  Ints passed{};
  for (Size value = 0; value < size - 1; ++value) passed -= totals[value] < reach;
  return passed;
}

inline void require_sites(const Batched<const uint32_t>& all_sizes, Size count, Size units) {
  for (Size place = 0; place < all_sizes.count(); ++place) {
    const uint32_t *sizes = all_sizes.at(place), *end = sizes + count;
    if (std::accumulate(sizes, end, Size{0}) != units || std::count(sizes, end, 0u))
      throw std::invalid_argument("The sizes of the sites do not add up to the units.");
  }
}

// Calls use(item, first row, rows, site, first unit, size, peak, totals) for each site of each block of rows.
template <class Use>
void for_each_site(const Threads& threads, const Sites& sites, Use use) {
  require_sites(sites.sizes, sites.count, sites.units);
  const Size blocks = ceil_div(sites.rows, kLanes);
  threads.run(sites.items * blocks, sites.items * blocks * sites.units * 30, [&](Size task) {
    const Size item = task / blocks, first = task % blocks * kLanes, rows = std::min<Size>(kLanes, sites.rows - first);
    Floats* fields = turned_rows(sites.fields[item] + first * sites.units, rows, sites.units);
    const uint32_t* sizes = sites.sizes[item];
    for (Size site = 0, unit = 0; site < sites.count; unit += sizes[site++])
      use(item, first, rows, site, unit, Size{sizes[site]}, accumulate(fields + unit, sizes[site]), fields + unit);
  });
}

// One-hot states. Each site takes the first value whose running total reaches the share `noise` of the whole.
inline void choose(const Threads& threads, const Sites& sites, const Input& noise, const Output& states) {
  for_each_site(threads, sites,
                [&](Size item, Size first, Size rows, Size site, Size unit, Size size, Floats, const Floats* totals) {
                  float* own_states = states[item] + first * sites.units;
                  const float* own_noise = noise[item] + first * sites.count + site;
                  if (site == 0) std::fill_n(own_states, rows * sites.units, 0.f);
                  Floats shares{};
                  for (Size row = 0; row < rows; ++row) shares[row] = own_noise[row * sites.count];
                  const Ints passed = reached(totals, size, shares);
                  for (Size row = 0; row < rows; ++row) own_states[row * sites.units + unit + passed[row]] = 1;
                });
}

// For each row, the sum over its sites of log Σ exp(field).
inline void site_sums(const Threads& threads, const Sites& sites, const Output& sums) {
  constexpr float kLargestProduct = 1e25f;
  for_each_site(threads, sites,
                [&](Size item, Size first, Size rows, Size site, Size, Size size, Floats peak, const Floats* totals) {
                  thread_local Floats linear, product;
                  if (site == 0) linear = all(0), product = all(1);
                  linear += peak;
                  product *= totals[size - 1];
                  if (site + 1 < sites.count && !lanes_below(all(kLargestProduct), product)) return;
                  for (Size row = 0; row < rows; ++row) sums[item][first + row] = linear[row] += std::log(product[row]);
                  product = all(1);
                });
}

}  // namespace rbmjax
