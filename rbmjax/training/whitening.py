"""Taking the correlations within a layer out of a gradient."""

from typing import Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rbmjax._core.numerics import contract
from rbmjax._core.pytree import PyTree

RANK = 64
# A full inverse would be 1. Less than that is kinder to the gradient's noise.
POWER = 0.75


class Whitener(PyTree):
    """A running estimate of the `RANK` largest `variances` of a layer's features, along orthonormal `directions`.

    Every other direction is taken to vary like the least of these. With C the covariance that results, it applies
    C^-POWER at the cost of two thin products.
    """

    directions: Array
    variances: Array
    # What C^-POWER takes off along each direction, as rows. Kept, since a CPU is slow at a transposed product.
    cuts: Array

    @classmethod
    def blank(cls, size: int) -> Self:
        # Any start will do that is at no right angle to the data, and the first lesson makes it orthonormal.
        directions = jax.random.normal(jax.random.key(0), (size, min(size, RANK)), jnp.float32) / size**0.5
        return cls(directions, jnp.ones(min(size, RANK), jnp.float32), jnp.zeros_like(directions.T))

    def taught(self, rows: Array, share: ArrayLike, damping: ArrayLike) -> Self:
        """One step of subspace iteration, on a covariance of which this `share` is that of `rows` plus `damping`."""
        rows = rows - rows.mean(0)
        seen = contract(rows, contract(rows, self.directions), left_axis=0) / len(rows) + damping * self.directions
        directions, triangle = jnp.linalg.qr((1 - share) * self.variances * self.directions + share * seen)
        variances = jnp.maximum(jnp.abs(jnp.diag(triangle)), damping)
        cuts = directions * (variances.min() ** -POWER - variances**-POWER)
        return self.replace(directions=directions, variances=variances, cuts=cuts.T)

    def whitened(self, x: Array, axis: int = 0) -> Array:
        """C^-POWER, applied along the first or the last `axis` of `x`."""
        rest, (size, rank) = self.variances.min() ** -POWER, self.directions.shape
        if axis == 0:
            return rest * x - contract(self.directions, contract(self.cuts, x))
        if size <= 2 * rank:  # One square product is then cheaper.
            return contract(x, rest * jnp.eye(size) - contract(self.directions, self.cuts))
        return rest * x - contract(contract(x, self.directions), self.cuts)
