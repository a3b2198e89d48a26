"""Hidden units that are -1, 0 or 1."""

import jax
import jax.numpy as jnp
import numpy as np

import rbmjax

VALUES = np.float32([-1, 0, 1])


@rbmjax.hidden_kind
class Ternary(rbmjax.Units):
    name, span = "ternary", (-1, 1)

    def log_partition(self, field):
        return jax.nn.logsumexp(field[..., None] * VALUES, axis=-1).sum(-1)

    def mean(self, field):
        return (jax.nn.softmax(field[..., None] * VALUES) * VALUES).sum(-1)

    def sample(self, key, field):
        return jax.random.categorical(key, field[..., None] * VALUES).astype(jnp.float32) - 1
