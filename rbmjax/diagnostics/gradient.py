"""How far a sampler's gradient is from the exact one."""

import dataclasses
from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.random import seed_key
from rbmjax.diagnostics.small_models import draw_exactly, small_models
from rbmjax.errors import InputError, require_instance, whole_number
from rbmjax.likelihood.exact import ROUTINE_UNITS, require_enumerable
from rbmjax.missing.conditionals import completed
from rbmjax.model import RBM, checked_model, rows_for
from rbmjax.samplers.base import Phase, Sampler
from rbmjax.samplers.exact import exact_moments
from rbmjax.samplers.names import require_fitting

_BATCH = 100
_BIAS_P_VALUE = 0.001
_ROUNDING = 1e-5


@dataclasses.dataclass(frozen=True)
class GradientQuality:
    """Euclidean norms over all parameters.

    `bias` has its own noise subtracted; `bias_resolution` is the size of that noise. `variance` is that of one
    estimate, summed over parameters. `biased` says that some parameter's bias is significant at 0.001.
    """

    k: int | None
    sweeps: float
    bias: float
    bias_resolution: float
    biased: bool
    variance: float
    gradient_norm: float


def audit_gradient(
    sampler: Sampler,
    rbm: RBM | None = None,
    data: ArrayLike | None = None,
    *,
    ks: Sequence[int] = (1, 2, 5, 10),
    repeats: int = 32,
    estimates: int = 50,
    seed: int = 0,
    visible_units: str = "binary",
    hidden_units: str = "binary",
) -> list[GradientQuality]:
    """The error of `sampler` at each k in `ks`, on the rows of `data`, with the model `rbm` held fixed.

    Each of `repeats` independent samplers warms up for `estimates` updates and is measured for as many more.
    The default is a small, strongly coupled model, with data from the same model at twice the temperature:
    on the model's own samples, even CD-1 would have no bias. It has these `visible_units` and `hidden_units`.
    `seed` fixes every draw.
    """
    from scipy.special import stdtr

    require_instance("sampler", sampler, Sampler, "Wrap a kernel in rbmjax.Persistent.")
    repeats, estimates = whole_number("repeats", repeats, 4), whole_number("estimates", estimates, 1)
    data_key, key = jax.random.split(seed_key(seed))
    if (rbm is None) != (data is None):
        raise InputError("A gradient needs both a model and data. Pass both, or neither.")
    if rbm is None or data is None:
        models = small_models(visible_units, hidden_units)
        rbm = models.get("strong", models["moderate"])
        data = rbm.visible_units.rows(draw_exactly(data_key, jax.tree.map(lambda x: x / 2, rbm), 5000))
    rbm = checked_model(rbm)
    require_fitting(sampler, rbm)
    require_enumerable(rbm, ROUTINE_UNITS, "The gradient audit", "Leave the model out to use a small one.")
    rows = completed(rbm, rows_for(rbm, data))
    sampler, exact = (
        sampler.with_marginals(jnp.asarray(rbm.visible_units.feature_means(rows))),
        _flat(jax.jit(exact_moments)(rbm)),
    )
    gradient_norm = float(jnp.linalg.norm(_flat(rbm.moments(jnp.asarray(rows[:20_000]))) - exact))

    results = []
    for k in ks if hasattr(sampler, "k") else [None]:
        variant = sampler if k is None else sampler.replace(k=k)
        errors = _errors(jax.random.split(key, repeats), variant, rbm, rows, exact, estimates)
        means, squares = (np.asarray(x, np.float64) for x in errors)
        bias, noise = means.mean(0), means.var(0, ddof=1) / repeats
        p_values = 2 * stdtr(repeats - 1, -np.abs(bias) / np.sqrt(noise + _ROUNDING**2))
        results.append(
            GradientQuality(
                k=k,
                sweeps=variant.sweeps(rbm, _BATCH),
                bias=float(np.sqrt(np.maximum((bias**2 - noise).sum(), 0))),
                bias_resolution=float(np.sqrt(noise.sum())),
                biased=not p_values.min() >= _BIAS_P_VALUE / len(bias),
                variance=float(np.maximum(squares.mean() - (bias**2).sum(), 0)),
                gradient_norm=gradient_norm,
            )
        )
    return results


def _flat(moments: RBM) -> Array:
    return jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(moments)])


@partial(jax.jit, static_argnames="estimates")
def _errors(keys: Array, sampler: Sampler, rbm: RBM, rows: Array, exact: Array, estimates: int) -> tuple[Array, Array]:
    """Per repeat: the mean error, and the mean of its squared norm."""

    def draw_batch(key: Array) -> Array:
        return rbm.visible_units.states(jax.random.choice(key, rows, (_BATCH,)))

    def repeat(key: Array) -> tuple[Array, Array]:
        def estimate(update: Array, carry: tuple[object, Array, Array]) -> tuple[object, Array, Array]:
            state, total, squares = carry
            batch_key, sampler_key = jax.random.split(jax.random.fold_in(run_key, update))
            batch = draw_batch(batch_key)
            moments, state, _ = sampler.estimate(sampler_key, rbm, state, Phase(batch, rbm.moments(batch), update))
            error = jnp.where(update >= estimates, _flat(moments) - exact, 0)
            return state, total + error / estimates, squares + (error**2).sum() / estimates

        batch_key, init_key, run_key = jax.random.split(key, 3)
        start = (sampler.init(init_key, rbm, draw_batch(batch_key)), jnp.zeros_like(exact), jnp.float32(0))
        return jax.lax.fori_loop(0, 2 * estimates, estimate, start)[1:]

    return jax.lax.map(repeat, keys, batch_size=len(keys) if rbm.W.size <= 1000 else None)
