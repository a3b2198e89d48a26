"""What kernels share that move h with v summed out."""

from collections.abc import Callable
from typing import cast

from rbmjax.kernels.base import Chains, Kernel, State
from rbmjax.model import RBM, with_hidden_bits
from rbmjax.units.kinds import VISIBLE
from rbmjax.units.two_valued import TwoValued


class Collapsed(Kernel[State]):
    """These are written for hidden bits. Spins are bits in other coordinates."""

    def supports(self, rbm: RBM) -> bool:
        return rbm.visible_units.name in VISIBLE and isinstance(rbm.hidden_units, TwoValued)


def in_bits(rbm: RBM, chains: Chains) -> tuple[RBM, Chains, Callable[[Chains], Chains]]:
    """The model and the chains with hidden bits, and the way back for chains."""
    units = cast(TwoValued, rbm.hidden_units)
    return with_hidden_bits(rbm), Chains(chains.v, units.bits(chains.h)), lambda x: Chains(x.v, units.from_bits(x.h))
