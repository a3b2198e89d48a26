"""The table of operations: what each platform has in place of JAX, and for which arguments.

Each name belongs to one function in JAX, the reference, which is marked `@operation(name)` where it is used.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp

from rbmjax._core.pytree import is_ours, operation_of
from rbmjax._core.sharding import is_sharded
from rbmjax._native import cpu


class Entry(NamedTuple):
    """Both get the reference's arguments, but `accepts` only the traced ones."""

    run: Callable[..., Any]
    accepts: Callable[..., bool] = lambda *_: True


def _has_bits(rbm: Any, *_: object) -> bool:
    return rbm.is_binary and is_ours(rbm) and (rbm.gain is None or jnp.ndim(rbm.gain) == 0)


def _is_sweep(rbm: Any, kernel: Any, *_: object) -> bool:
    return _has_bits(rbm) and operation_of(kernel) in ("gibbs", "flip")


def _has_bit_states(rbm: Any, *_: object) -> bool:
    """One-hot states are bits too."""
    has_bits = rbm.visible_units.name in ("binary", "categorical") and rbm.hidden_units.name == "binary"
    return has_bits and is_ours(rbm) and rbm.gain is None and not is_sharded()


def _sums_bytes(rbm: Any, *arguments: Any) -> bool:
    """The batch is the last argument but one."""
    return _has_bit_states(rbm) and arguments[-2].dtype == "uint8"


# Keyed as `jax.lax.platform_dependent` names platforms: "cpu", "cuda" or "tpu".
TABLE: dict[str, dict[str, Entry]] = {
    "cpu": {
        "weighted": Entry(cpu.weighted, lambda _, W: jnp.ndim(W) == 2),
        "moments": Entry(cpu.moments),
        "chosen": Entry(cpu.chosen),
        "site_sums": Entry(cpu.site_sums),
        "shifted_sums": Entry(cpu.shifted_sums),
        "completed": Entry(cpu.completed),
        "visible_terms": Entry(cpu.visible_terms, _has_bits),
        "free_energy_change": Entry(cpu.free_energy_change, lambda rbm, *_: _has_bits(rbm) and rbm.gain is None),
        "gibbs": Entry(partial(cpu.step, "gibbs"), _has_bits),
        "flip": Entry(partial(cpu.step, "flip"), _has_bits),
        "scan": Entry(partial(cpu.step, "scan"), _has_bits),
        "run": Entry(cpu.run, _is_sweep),
        "tempered_step": Entry(cpu.tempered_step, _is_sweep),
        "joint_glide": Entry(cpu.joint_glide, lambda rbm, *_: _has_bit_states(rbm) and rbm.W.dtype == "bfloat16"),
        "collapsed_glide": Entry(cpu.collapsed_glide, lambda rbm, *_: _has_bit_states(rbm) and rbm.is_binary),
        "gradient": Entry(cpu.gradient, _sums_bytes),
        "run_with_gradient": Entry(cpu.run_with_gradient, lambda *given: _is_sweep(*given) and _sums_bytes(*given)),
    }
}
