"""The samplers by name, with the settings that the commands give them."""

from rbmjax.errors import InputError
from rbmjax.kernels.adaptive_tempering import AdaptiveTempering
from rbmjax.kernels.gibbs import Flip
from rbmjax.kernels.langevin import Langevin
from rbmjax.kernels.leapfrog import LeapfrogHMC
from rbmjax.kernels.tempering import Tempering
from rbmjax.kernels.wall_crossing import WallCrossingHMC
from rbmjax.model import RBM, kinds_of
from rbmjax.samplers.base import Sampler
from rbmjax.samplers.coupled import UnbiasedContrastive
from rbmjax.samplers.exact import Exact
from rbmjax.samplers.jumping import Jumping
from rbmjax.samplers.persistent import FastWeights, Persistent
from rbmjax.samplers.restarting import Contrastive, Fresh
from rbmjax.samplers.retreating import Retreating

SAMPLERS: dict[str, Sampler] = {
    "gibbs": Fresh(k=50, chains=20),
    "cd": Contrastive(),
    "ucd": UnbiasedContrastive(chains=32),
    "pcd": Persistent(chains=100),
    "fpcd": FastWeights(chains=100),
    "flip": Persistent(Flip(), chains=100),
    "jump": Jumping(chains=100),
    "langevin": Persistent(Langevin(), chains=100),
    "pt": Persistent(Tempering(), chains=50),
    "pt_adaptive": Persistent(AdaptiveTempering(), chains=20),
    "ptt": Retreating(chains=100, witnesses=0, rungs=10),
    "ptt_reservoir": Retreating(chains=100),
    "hmc": Persistent(WallCrossingHMC(), chains=50),
    "hmc_leapfrog": Persistent(LeapfrogHMC(), chains=100),
    "exact": Exact(),
}
# The default is the first of these that fits the units.
AUTO_SAMPLERS = ("jump", "pcd")


def named_sampler(sampler: Sampler | str) -> Sampler:
    if isinstance(sampler, str) and sampler not in SAMPLERS:
        raise InputError(f"``sampler`` must be an rbmjax.Sampler or one of {', '.join(SAMPLERS)}, not {sampler!r}.")
    return SAMPLERS[sampler] if isinstance(sampler, str) else sampler


def require_fitting(sampler: Sampler, rbm: RBM) -> None:
    if not sampler.supports(rbm):
        fitting = ", ".join(name for name, other in SAMPLERS.items() if other.supports(rbm))
        name = type(sampler.markov_kernel or sampler).__name__
        raise InputError(f"{name} is not defined for {kinds_of(rbm)}. These samplers are: {fitting}.")
