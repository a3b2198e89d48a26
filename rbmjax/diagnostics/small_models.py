"""Models small enough to enumerate, against which kernels and samplers are audited."""

from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtr, softmax

from rbmjax.likelihood.exact import weighed_states
from rbmjax.model import RBM
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical
from rbmjax.units.gaussian import Gaussian
from rbmjax.units.kinds import VISIBLE, hidden_layer, require_pair

_VISIBLE, _HIDDEN, _ENTROPIC_HIDDEN = 6, 5, 12
# Of the intervals of a real column, in its standard deviations.
_EDGES = np.array([-np.inf, -1, 0, 1, np.inf])


def small_models(visible_units: str = "binary", hidden_units: str = "binary") -> dict[str, RBM]:
    require_pair(visible_units, hidden_units)
    if visible_units == hidden_units == "binary":
        return _binary_models()
    strengths = {"weak": 0.4, "moderate": 0.8}
    return {name: random_model(visible_units, hidden_units, strength) for name, strength in strengths.items()}


def random_model(visible_units: str, hidden_units: str, strength: float, hidden: int = 3, seed: int = 7) -> RBM:
    """No two of its parameters are alike, and its columns differ in their scales or their numbers of values."""
    generator = np.random.RandomState(seed)
    visible, size = VISIBLE[visible_units], _VISIBLE
    if visible is Categorical:
        units, size = cast(Units, Categorical(((0, 1, 2), (2, 5), (0, 1, 2, 3), (0, 1)))), 11
    elif visible is Gaussian:
        units, size = Gaussian(jnp.zeros(3), (10.0, -0.5, 0.0), (4.0, 0.125, 1.0)), 3
    else:
        units = visible()
    # A spin moves twice as far as a bit.
    strength /= np.sqrt(2) ** [visible_units, hidden_units].count("spin")
    zeros = RBM(*map(jnp.zeros, ((size, hidden), size, hidden)), visible_units=units)
    zeros = zeros.replace(hidden_units=hidden_layer(hidden_units, hidden))
    rbm = jax.tree.map(lambda x: jnp.asarray(0.4 * generator.randn(*x.shape), jnp.float32), zeros)
    return rbm.replace(W=rbm.W * np.float32(strength / 0.4))


def _binary_models() -> dict[str, RBM]:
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


def cell_probabilities(rbm: RBM) -> np.ndarray:
    """Of each visible state, by its number. Real values are cut into intervals, which are numbered likewise."""
    units = rbm.visible_units
    if rbm.is_binary:
        W, b, c = (np.asarray(x, np.float64) for x in (rbm.W, rbm.b, rbm.c))
        v = (np.arange(2**rbm.visible)[:, None] >> np.arange(rbm.visible)) & 1
        return softmax(v @ b + np.logaddexp(0, c + v @ W).sum(1))
    states, log_weights = _discrete_layer(rbm)
    shares = softmax(np.asarray(log_weights, np.float64))
    if not isinstance(units, Gaussian):
        return shares
    means, root = np.asarray(units.features(rbm.visible_given(states)), np.float64), np.exp(units.log_precision / 2)
    intervals = np.diff(ndtr((_EDGES - means[..., None]) * np.asarray(root)[:, None]))
    return np.einsum("h,ha,hb,hc->cba", shares, *intervals.swapaxes(0, 1)).ravel()


def cell_numbers(rbm: RBM, v: np.ndarray) -> np.ndarray | None:
    """The cell of each of the states `v`, or None if one is no state of this model."""
    units = rbm.visible_units
    if not units.is_discrete:
        intervals = np.digitize(units.features(v), _EDGES[1:-1])
        return intervals @ (len(_EDGES) - 1) ** np.arange(rbm.visible) if np.isfinite(v).all() else None
    matches = v @ (states := np.asarray(_discrete_layer(rbm)[0])).T - (states**2).sum(1) / 2
    numbers = matches.argmax(1)
    return numbers if np.array_equal(states[numbers], v) else None


def exact_marginals(rbm: RBM) -> np.ndarray:
    states, log_weights = _discrete_layer(rbm)
    means = states if rbm.visible_units.is_discrete else rbm.visible_units.features(rbm.visible_given(states))
    return softmax(np.asarray(log_weights, np.float64)) @ np.asarray(means)


def draw_exactly(key: Array, rbm: RBM, count: int) -> Array:
    """Exact visible states, as a pure function that also takes tempered models."""
    states, log_weights = _discrete_layer(rbm)
    drawn = jax.random.choice(key, states, (count,), p=jax.nn.softmax(log_weights))
    return drawn if rbm.visible_units.is_discrete else rbm.sample_visible(jax.random.fold_in(key, 1), drawn)


def _discrete_layer(rbm: RBM) -> tuple[Array, Array]:
    """Every visible state or, if those are real, every hidden one; and their unnormalised log-probabilities."""
    if (units := rbm.visible_units).is_discrete:
        v = units.numbered(jnp.arange(units.count(rbm.visible)), rbm.visible)
        return v, -rbm.free_energy(v)
    return weighed_states(rbm, jnp.arange(2**rbm.hidden))
