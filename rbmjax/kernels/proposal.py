"""A small autoregressive distribution over bits, which learns to imitate one layer of a model."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.numerics import contract, sum_softplus
from rbmjax._core.pytree import PyTree
from rbmjax._core.random import uniform
from rbmjax._native.backend import operation


class Proposal(PyTree):
    """q(h) = Π_j q(h_j | the bits before j): a MADE (Germain et al. 2015). It is normalized, and its draws independent.

    Each bit has a group of features, which see that bit and the earlier ones. A bit's log-odds are linear in the
    earlier bits (`direct`) and in their features (`readout`). The arrays are stored whole, and masked on use.
    """

    encoder: Array
    feature_bias: Array
    readout: Array
    direct: Array
    bias: Array

    @classmethod
    def uniform(cls, key: Array, bits: int, features_per_bit: int) -> "Proposal":
        """Fair coins, with random features to learn from."""
        features = bits * features_per_bit
        seen = np.repeat(np.arange(1, bits + 1, dtype=np.float32), features_per_bit)
        encoder = (2 * uniform(key, (bits, features)) - 1) * np.sqrt(3 / seen)
        zeros = (jnp.zeros(shape, jnp.float32) for shape in (features, (features, bits), (bits, bits), bits))
        return cls(encoder, *zeros)

    def log_probability(self, h: Array) -> Array:
        encoder, readout, direct = self._masked()
        spins = 2 * h - 1
        features = jax.nn.relu(contract(spins, encoder) + self.feature_bias)
        log_odds = contract(features, readout) + contract(spins, direct) + self.bias
        return -sum_softplus(-spins * log_odds)

    def sample(self, key: Array, count: int) -> Array:
        return self.completed(key, jnp.zeros((count, len(self.bias)), jnp.float32), jnp.zeros(count, jnp.int32))

    def completed(self, key: Array, h: Array, kept: Array) -> Array:
        """Each row of `h` with its first `kept` bits as they are, and the others drawn given those."""
        bits, noise = h.shape[1], uniform(key, h.shape[::-1])
        forced = jnp.where(h.T > 0, -jnp.inf, jnp.inf)
        thresholds = jnp.where(jnp.arange(bits)[:, None] < kept, forced, jnp.log(noise) - jnp.log1p(-noise))
        return self._drawn(thresholds)

    @operation("completed")
    def _drawn(self, thresholds: Array) -> Array:
        bits, count = thresholds.shape
        encoder, readout, direct = self._masked()
        encoders, readouts = encoder.T.reshape(bits, -1, bits), readout.reshape(bits, -1, bits)
        feature_biases = self.feature_bias.reshape(bits, -1, 1)

        # Draws lie along the last axis, so that each bit is one contiguous row.
        def draw_bit(bit: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            spins, log_odds = carry
            spin = jnp.where(log_odds[bit] > thresholds[bit], 1.0, -1.0)
            spins = spins.at[bit].set(spin)
            features = jax.nn.relu(contract(encoders[bit], spins) + feature_biases[bit])
            log_odds += direct[bit][:, None] * spin
            for weights, feature in zip(readouts[bit], features, strict=True):
                log_odds += weights[:, None] * feature
            return spins, log_odds

        start = jnp.zeros((bits, count), jnp.float32), jnp.broadcast_to(self.bias[:, None], (bits, count))
        return (jax.lax.fori_loop(0, bits, draw_bit, start)[0].T + 1) / 2

    def _masked(self) -> tuple[Array, Array, Array]:
        bit = jnp.arange(len(self.bias))
        owner = jnp.arange(len(self.feature_bias)) // (len(self.feature_bias) // len(self.bias))
        return (
            jnp.where(bit[:, None] <= owner, self.encoder, 0),
            jnp.where(owner[:, None] < bit, self.readout, 0),
            jnp.where(bit[:, None] < bit, self.direct, 0),
        )
