"""An estimate of log Z that says when it cannot be trusted."""

import dataclasses
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import softmax
from tqdm.auto import tqdm

from rbmjax._core.memory import require_memory
from rbmjax._core.random import bernoulli, coin_flips, uniform
from rbmjax.errors import whole_number
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.likelihood.annealing import Pass, anneal, base_log_z, base_samples, refined_schedule
from rbmjax.model import RBM
from rbmjax.units.binary import independent_biases

_FIRST_STEPS = 1000
_GROWTH = 4
_BOOTSTRAP_DRAWS = 1000
_SETTLING_SWEEPS = 200
_MIN_EFFECTIVE_SHARE = 0.4
_MIN_EFFECTIVE_CHAINS = 30
_GAP_ERRORS = 3.0
_MAX_GAP = 0.5
_SCOUT_MARGIN = 1.5


@dataclasses.dataclass(frozen=True)
class AISRound:
    """One schedule, run both ways. All figures but the counts are in nats."""

    steps: int
    chains: int
    log_z_forward: float
    forward_error: float
    effective_sample_size: float
    log_z_reverse: float
    reverse_error: float
    gap: float
    scout_excess: float

    def doubt(self) -> str | None:
        """Why this round cannot be trusted, or None if it passed every check."""
        needed = max(_MIN_EFFECTIVE_SHARE * self.chains, _MIN_EFFECTIVE_CHAINS)
        if not abs(self.gap) <= min(_MAX_GAP, _GAP_ERRORS * np.hypot(self.forward_error, self.reverse_error) + 1e-3):
            return f"forward and reverse AIS differ by {abs(self.gap):.2f} nats"
        if not self.effective_sample_size >= needed:
            return (
                f"the effective sample size is {self.effective_sample_size:.0f} of {self.chains} chains, "
                f"below {needed:.0f}"
            )
        if not self.scout_excess <= _SCOUT_MARGIN:
            return (
                f"a chain from another start came back {self.scout_excess:.1f} nats above every other, "
                "so forward AIS may be missing a mode"
            )
        return None


def ais_rounds(
    rbm: RBM, marginals: np.ndarray, rows: np.ndarray | None, chains: int, max_steps: int, seed: int, progress: bool
) -> list[AISRound]:
    """Run ever longer schedules until one passes its checks or has `max_steps` steps.

    Half of the reverse chains start where the forward ones ended, resampled by weight, and give the reverse
    estimate. A mode that forward AIS never finds would escape them too. So the other half are scouts, which
    start from data and noise: one that sits in a heavier mode returns with an outlying weight.
    """
    chains, max_steps = whole_number("chains", chains, 8), whole_number("max_steps", max_steps, 1)
    require_memory(40 * chains * (rbm.visible + rbm.hidden), "AIS", "Lower ``chains``.")
    base, generator = independent_biases(marginals), np.random.default_rng(seed)
    scout_key, key = jax.random.split(jax.random.key(seed))
    scouts = _scouts(scout_key, generator, rbm, rows, chains)
    betas = np.linspace(0, 1, min(_FIRST_STEPS, max_steps) + 1)
    rounds: list[AISRound] = []
    while True:
        steps = len(betas) - 1
        key, start_key, forward_key, settle_key, reverse_key = jax.random.split(key, 5)
        with tqdm(
            total=2 * steps, desc=f"AIS, {steps:,} steps each way", unit="step", disable=not progress, leave=False
        ) as bar:
            forward = anneal(forward_key, rbm, base, base_samples(start_key, base, chains), betas, bar.update)
            survivors = generator.choice(chains, chains - len(scouts), p=softmax(forward.log_weights))
            starts = _settle(settle_key, rbm, np.concatenate([np.asarray(forward.v)[survivors], scouts]))
            reverse = anneal(reverse_key, rbm, base, starts, betas[::-1], bar.update)
        rounds.append(_summarize(generator, steps, base_log_z(rbm, base), forward, reverse, len(survivors)))
        if rounds[-1].doubt() is None or steps >= max_steps:
            return rounds
        betas = refined_schedule(betas, forward, min(_GROWTH * steps, max_steps))


def _summarize(
    generator: np.random.Generator, steps: int, log_z_base: float, forward: Pass, reverse: Pass, survivors: int
) -> AISRound:
    # Each chain's own opinion of log Z.
    ahead, behind = log_z_base + forward.log_weights, log_z_base - reverse.log_weights
    returned, scouts = behind[:survivors], behind[survivors:]
    log_z_forward, forward_error = _log_mean_exp(generator, ahead)
    minus_log_z_reverse, reverse_error = _log_mean_exp(generator, -returned)
    return AISRound(
        steps=steps,
        chains=len(ahead),
        log_z_forward=log_z_forward,
        forward_error=forward_error,
        effective_sample_size=float(1 / (softmax(ahead) ** 2).sum()),
        log_z_reverse=-minus_log_z_reverse,
        reverse_error=reverse_error,
        gap=-minus_log_z_reverse - log_z_forward,
        scout_excess=float(scouts.max() - max(ahead.max(), returned.max())),
    )


def _log_mean_exp(generator: np.random.Generator, values: np.ndarray) -> tuple[float, float]:
    """The estimate and its bootstrap standard error."""
    resampled = [
        np.logaddexp.reduce(generator.choice(values, (10, len(values))), axis=1) for _ in range(_BOOTSTRAP_DRAWS // 10)
    ]
    return float(np.logaddexp.reduce(values) - np.log(len(values))), float(np.std(resampled))


@jax.jit
def _settle(key: Array, rbm: RBM, v: Array) -> Array:
    start_key, run_key = jax.random.split(key)
    return Gibbs().run(run_key, rbm, Gibbs().init(start_key, rbm, v), _SETTLING_SWEEPS)[0].v


@partial(jax.jit, static_argnames="chains")
def _wild_starts(key: Array, rbm: RBM, chains: int) -> tuple[Array, Array]:
    """Visible noise of every density, and the visible states of random hidden ones."""
    density_key, noise_key, hidden_key, visible_key = jax.random.split(key, 4)
    noise = bernoulli(noise_key, jnp.broadcast_to(uniform(density_key, (chains, 1)), (chains, rbm.visible)))
    return noise, rbm.sample_visible(visible_key, coin_flips(hidden_key, (chains, rbm.hidden)))


def _scouts(key: Array, generator: np.random.Generator, rbm: RBM, rows: np.ndarray | None, chains: int) -> np.ndarray:
    """`chains // 2` settled states from unlike starts: of each kind, the deepest and some at random."""
    start_key, *settle_keys = jax.random.split(key, 4)
    kinds: list = list(_wild_starts(start_key, rbm, chains))
    if rows is not None:
        kinds.append(rows[generator.choice(len(rows), chains)].astype(np.float32))
    chosen = []
    for settle_key, starts, places in zip(
        settle_keys, kinds, np.array_split(range(chains // 2), len(kinds)), strict=False
    ):
        settled = _settle(settle_key, rbm, starts)
        deepest = np.argsort(_free_energy(rbm, settled))[: -(-len(places) // 2)]
        chosen.append(np.asarray(settled)[np.concatenate([deepest, np.arange(len(places) // 2)])])
    return np.concatenate(chosen)


_free_energy = jax.jit(RBM.free_energy)
