"""Training on rows with missing cells.

A missing cell is one more latent variable, so the gradient of log p(the known cells) is that of the complete row,
averaged over p(the missing cells | the known ones). Each incomplete row has a Gibbs chain for that average, which
persists between its visits, and takes a few sweeps at each (Younes 1989). Samplers and optimizers see complete batches.
"""

import math
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rbmjax._core.pytree import PyTree, static
from rbmjax._core.sharding import split_rows
from rbmjax.kernels.heating import independent_states
from rbmjax.model import RBM
from rbmjax.units.clamped import Clamped

_FIRST_DRAWS = 1024
_FEWEST_SWEEPS, _MOST_SWEEPS = 2, 8


class Gaps(PyTree):
    """The `numbers` of the incomplete rows, each row's place among those in `slots`, and their `share` of a batch.

    A complete row's slot lies past the last. The chains' state, `fills`, has a row for each slot. Its known cells are
    0, so that a checkpoint holds no copy of the data.
    """

    numbers: Array
    slots: Array
    share: float = static()

    @classmethod
    def of(cls, missing: np.typing.ArrayLike, weights: np.ndarray | None = None) -> Self | None:
        """For rows with these `missing` cells and `weights`, or None if all are complete."""
        is_incomplete = np.any(missing, axis=1)
        if not (numbers := np.flatnonzero(is_incomplete)).size:
            return None
        slots = np.where(is_incomplete, np.cumsum(is_incomplete) - 1, len(numbers))
        share = float(np.average(is_incomplete, weights=weights))
        return cls(jnp.asarray(numbers, jnp.int32), jnp.asarray(slots, jnp.int32), share)

    def first_fills(self, key: Array, rbm: RBM, marginals: ArrayLike, rows: Array) -> Array:
        """Chains start from independent columns."""
        units = rbm.visible_units
        draws = units.rows(independent_states(key, rbm, units.field_for(marginals), _FIRST_DRAWS))
        return jnp.where(jnp.isnan(rows[self.numbers]), draws[jnp.arange(len(self.numbers)) % _FIRST_DRAWS], 0)

    def redrawn(self, key: Array, rbm: RBM, rows: Array, fills: Array, batch: Array) -> Array:
        """The `fills` after the chains of the rows numbered `batch` have moved."""
        slots = jnp.unique(self.slots[batch], size=self._room(len(batch)), fill_value=len(fills))
        numbers = split_rows(self.numbers.at[slots].get(mode="clip"))
        units, known = rbm.visible_units, ~jnp.isnan(own := rows[numbers])
        clamped = Clamped.of(units, self.filled(own, fills, numbers), known)

        def sweep(number: Array, v: Array) -> Array:
            hidden_key, visible_key = jax.random.split(jax.random.fold_in(key, number))
            return clamped.sample(visible_key, rbm.visible_field(rbm.sample_hidden(hidden_key, v)))

        v = jax.lax.fori_loop(0, self._sweeps(len(batch)), sweep, clamped.values)
        return fills.at[slots].set(jnp.where(known, 0, units.rows(v)), mode="drop")

    def filled(self, rows: Array, fills: Array, numbers: Array) -> Array:
        """The `rows` with these `numbers`, complete."""
        return jnp.where(jnp.isnan(rows), fills.at[self.slots[numbers]].get(mode="clip"), rows).astype(fills.dtype)

    def work(self, batch: int) -> int:
        """Of one update, in Gibbs sweeps."""
        return self._room(batch) * self._sweeps(batch)

    def _room(self, batch: int) -> int:
        """How many chains an update can move. Where a batch has more incomplete rows, some keep their last draws."""
        expected = batch * self.share
        return min(math.ceil(expected + 3 * math.sqrt(expected)) + 1, batch, len(self.numbers))

    def _sweeps(self, batch: int) -> int:
        """The more updates lie between a row's visits, the further its chain has fallen behind."""
        return min(max(round(math.log2(len(self.slots) / batch) - 4), _FEWEST_SWEEPS), _MOST_SWEEPS)
