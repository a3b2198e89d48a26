"""Binary units of which some are held fixed."""

import jax.numpy as jnp
from jax import Array

from rbmjax.units.binary import Binary

# Log-odds whose sigmoid is exactly 0 or 1 in float32.
_CERTAIN = 1e4


class Clamped(Binary):
    """A model with these has p(the unknown v, h | the known v). Both arrays are (chains, units)."""

    known: Array
    values: Array

    def log_odds(self, field: Array) -> Array:
        return jnp.where(self.known, (2 * self.values - 1) * _CERTAIN, field)

    def log_partition(self, field: Array) -> Array:
        free = super().log_partition(jnp.where(self.known, -_CERTAIN, field))
        return free + jnp.where(self.known, self.values * field, 0).sum(-1)
