"""Models small enough to enumerate in float64, against which kernels and samplers are audited."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import softmax

from rbmjax.likelihood.enumeration import binary_digits
from rbmjax.model import RBM

_VISIBLE, _HIDDEN, _ENTROPIC_HIDDEN = 6, 5, 12


def small_models() -> dict[str, RBM]:
    """Three spin glasses of growing coupling, a ferromagnet, and a model whose modes differ in entropy."""
    generator = np.random.RandomState(7)
    weights = {
        "weak": 0.5 * generator.randn(_VISIBLE, _HIDDEN),
        "moderate": 1.5 * generator.randn(_VISIBLE, _HIDDEN),
        "strong": 2.5 * generator.randn(_VISIBLE, _HIDDEN),
        "two modes": 1.4 + 0.3 * generator.randn(_VISIBLE, _HIDDEN),
    }
    models = {}
    for name, W in weights.items():
        # Biases that nearly cancel the mean field keep several states probable at any coupling.
        b, c = -W.sum(1) / 2 + 0.4 * generator.randn(_VISIBLE), -W.sum(0) / 2 + 0.4 * generator.randn(_HIDDEN)
        models[name] = RBM(*(jnp.asarray(x, jnp.float32) for x in (W, b, c)))
    # h is free when v is off and pinned when v is on. Faults that mistake a free energy for an energy, such as
    # tempering with β·F(v), pass on all the models above.
    W = 1 + 0.1 * generator.randn(_VISIBLE, _ENTROPIC_HIDDEN)
    b = _ENTROPIC_HIDDEN * np.log(2) / _VISIBLE - W.sum(1)
    return models | {"entropic": RBM(*(jnp.asarray(x, jnp.float32) for x in (W, b, np.zeros(_ENTROPIC_HIDDEN))))}


def visible_probabilities(rbm: RBM) -> np.ndarray:
    """p(v) in float64, indexed by v read as a binary number, lowest bit first."""
    W, b, c = (np.asarray(x, np.float64) for x in (rbm.W, rbm.b, rbm.c))
    v = (np.arange(2**rbm.visible)[:, None] >> np.arange(rbm.visible)) & 1
    return softmax(v @ b + np.logaddexp(0, c + v @ W).sum(1))


def draw_exactly(key: Array, rbm: RBM, count: int) -> Array:
    """Exact visible rows, as a pure function that also takes tempered models."""
    states = binary_digits(jnp.arange(2**rbm.visible), rbm.visible)
    return jax.random.choice(key, states, (count,), p=jax.nn.softmax(-rbm.free_energy(states)))
