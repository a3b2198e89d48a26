// The arguments of a glide, as likelihood/glides.py defines it.
#pragma once

#include "products.h"

namespace rbmjax {

// What moves is given at the start and at the end.
struct Glide {
  Sizes size;
  Batched<const uint32_t> key, steps;
  Input W, betas, b, c, first_states;
  Output states, log_weights;
};

}  // namespace rbmjax
