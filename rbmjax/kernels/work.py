"""Counting work in a way that no machine changes. The unit is one Gibbs sweep of one chain."""

from rbmjax.model import RBM

# An exponential, a logarithm or a random number counts as this many multiply-adds, about its cost on a CPU.
_FUNCTION = 64


def in_sweeps(rbm: RBM, *, products: float = 0, functions: float = 0) -> float:
    """The work of `products` of one row with W, and of `functions` such as exponentials."""
    weights = rbm.visible * rbm.hidden
    # Drawing a unit takes an exponential and a random number.
    sweep = 2 * weights + 2 * _FUNCTION * (rbm.visible + rbm.hidden)
    return (products * weights + functions * _FUNCTION) / sweep
