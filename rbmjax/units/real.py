"""What units with real values share."""

import math
from typing import Self

from jax import Array

from rbmjax.units.base import Units


class Real(Units):
    """As a hidden layer, these have a free scale: dividing x by s and multiplying its field by s changes no p(v)."""

    is_discrete, span = False, (-math.inf, math.inf)

    def mean_square(self, statistics: Self) -> Array:
        """The mean of x² that lies behind these `statistics`."""
        raise NotImplementedError

    def shrunk(self, log_factor: Array) -> Self:
        """The layer of x / exp(`log_factor`)."""
        raise NotImplementedError
