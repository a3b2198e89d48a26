"""Two ways from independent units to a model. Which is the cheaper depends on the model."""

import dataclasses
import functools
from collections.abc import Callable
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.random import next_key
from rbmjax._core.sharding import is_on_cpu
from rbmjax.likelihood.glides import Knots, collapsed_glide, glided, joint_glide
from rbmjax.likelihood.weights import Weighted
from rbmjax.model import RBM, with_hidden_bits
from rbmjax.units.base import Units
from rbmjax.units.binary import Binary
from rbmjax.units.spin import Spin

STRETCHES = 32
# Longer glides would let rounding add up, and longer calls would keep Ctrl-C waiting.
_LONGEST_GLIDE, _STEPS_PER_CALL = 256, 512
_RAREST_START = 0.02
# Rounding errors whose squares add up to this move an energy by about a quarter of a nat.
_SQUARED_ROUNDING = 0.5
_sample_hidden, _sample_visible = jax.jit(RBM.sample_hidden), jax.jit(RBM.sample_visible)
_hidden_given = jax.jit(RBM.hidden_given)
_log_partition = jax.jit(lambda units, biases: units.log_partition(biases))


def block_size() -> int:
    """The chains in one call. One shape compiles once."""
    return 128 if is_on_cpu() else 1024


@dataclasses.dataclass(frozen=True)
class Schedule:
    """How chains take a `path`: `steps` steps, shared evenly among the stretches between `betas`.

    The biases begin at `start`. `tilt` is added to the hidden ones, and fades on the way. It steers chains toward the
    modes that they would visit too seldom.
    """

    path: str
    steps: int
    betas: np.ndarray
    start: np.ndarray
    tilt: np.ndarray


@dataclasses.dataclass(frozen=True)
class Journeys:
    """Chains that took a path. `states` are those at the model's end, and `log_z` is each chain's own estimate.

    `gains` are their log weights in each stretch.
    """

    states: np.ndarray
    log_z: np.ndarray
    gains: np.ndarray

    def __add__(self, other: "Journeys") -> "Journeys":
        return Journeys(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Path:
    """Models for β from 0 to 1. `rbm` is the last, with any spins written as bits."""

    name: ClassVar[str]
    _glide: ClassVar[Callable]

    def __init__(self, rbm: RBM, generator: np.random.Generator) -> None:
        self._units, self._generator = rbm.visible_units, generator
        turned, first_shift = _turned_to_bits(rbm)
        self.rbm, second_shift = _turned_to_bits(turned)
        self._shift = first_shift + second_shift

    def first_schedule(self, steps: int, marginals: np.ndarray, guides: np.ndarray) -> Schedule:
        """`guides` are visible states that probably lie in the model's modes."""
        start = self._start(self._in_bits(marginals), self._in_bits(guides))
        return Schedule(self.name, steps, np.linspace(0, 1, STRETCHES + 1), start, np.zeros(self.rbm.hidden))

    def forward(self, schedule: Schedule) -> Journeys:
        knots = self._knots(schedule)
        states, log_z = self._independent(knots[0])
        states, gains = self._along(knots, schedule.steps, states)
        return Journeys(states, log_z + self._offset(states) + gains.sum(1), gains)

    def backward(self, schedule: Schedule, v: np.ndarray, settling: int) -> Journeys:
        """From the visible states `v`, after `settling` steps on the model itself."""
        knots = self._knots(schedule)
        model = jax.tree.map(lambda values: values[[-1] * (STRETCHES + 1)], knots)
        states = self._along(model, settling, self._entered(self._in_bits(v)))[0]
        gains = -self._along(knots[::-1], schedule.steps, states)[1][:, ::-1]
        return Journeys(states, self._independent(knots[0])[1] + self._offset(states) + gains.sum(1), gains)

    def visible(self, journeys: Journeys) -> Weighted:
        """Their visible states, in the model's own units."""
        blocks = np.split(journeys.states, len(journeys.states) // block_size())
        v = np.concatenate([self._left(block) for block in blocks])
        return Weighted(self._units.from_bits(v) if isinstance(self._units, Spin) else v, journeys.log_z)

    def _knots(self, schedule: Schedule) -> Knots:
        beta, fading = schedule.betas[:, None], np.linspace(1, 0, STRETCHES + 1)[:, None]
        b, c = (beta * np.asarray(biases) for biases in (self.rbm.b, self.rbm.c))
        return Knots(schedule.betas, *self._with_start(b, c + fading * schedule.tilt, (1 - beta) * schedule.start))

    def _along(self, knots: Knots, steps: int, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        knots, key = jax.tree.map(np.float32, knots), next_key(self._generator)
        gains, glides = np.zeros((len(states), STRETCHES)), STRETCHES * -(-steps // (STRETCHES * _LONGEST_GLIDE))
        each = max(steps // max(glides, 1), 1)
        for first in range(0, glides, count := _STEPS_PER_CALL // each):
            span = first, min(first + count, glides), glides, each
            states, gained = glided(type(self)._glide, self._glided_rbm, key, states, knots, *span)
            gains += np.asarray(gained)
        return np.asarray(states), gains

    def _in_bits(self, v: np.ndarray) -> np.ndarray:
        return np.asarray(self._units.bits(v) if isinstance(self._units, Spin) else v, np.float32)

    @property
    def _glided_rbm(self) -> RBM:
        return self.rbm

    def _offset(self, states: np.ndarray) -> np.ndarray | float:
        """What log p* of the caller's model is above that at the last knot."""
        return self._shift

    @property
    def step_cost(self) -> float:
        """Of one chain, in nanoseconds of a CPU. Only ratios are used."""
        raise NotImplementedError

    def hidden(self, states: np.ndarray) -> np.ndarray:
        """The hidden layer that goes with these states, or its means."""
        raise NotImplementedError

    def _start(self, marginals: np.ndarray, guides: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _with_start(self, b: np.ndarray, c: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def _independent(self, knot: Knots) -> tuple[np.ndarray, float]:
        """Draws at β = 0, and log Z there."""
        raise NotImplementedError

    def _entered(self, v: np.ndarray) -> np.ndarray:
        return v

    def _left(self, states: np.ndarray) -> np.ndarray:
        return states


class JointPath(Path):
    """β scales the energy of both layers, as in plain AIS. A step is a Gibbs sweep, and the states are visible."""

    name, _glide = "joint", joint_glide

    @functools.cached_property
    def _glided_rbm(self) -> RBM:
        """With weights of 16 bits, a sweep reads half as much. One more ratio in the weights makes up for that."""
        W = np.asarray(self.rbm.W)
        short = W.astype(jnp.bfloat16)
        is_harmless = ((short - W) ** 2).sum() < _SQUARED_ROUNDING and self.rbm.visible_units.is_discrete
        return self.rbm.replace(W=jnp.asarray(short)) if is_harmless else self.rbm

    def _offset(self, states: np.ndarray) -> np.ndarray | float:
        return self._shift + np.asarray(_rounding_loss(self.rbm, self._glided_rbm.W, states))

    @property
    def step_cost(self) -> float:
        return 2 * sum(self.rbm.W.shape) + self.rbm.W.size / 80

    def hidden(self, states: np.ndarray) -> np.ndarray:
        return np.asarray(_hidden_given(self.rbm, states))

    def _start(self, marginals: np.ndarray, guides: np.ndarray) -> np.ndarray:
        return np.asarray(self.rbm.visible_units.field_for(marginals))

    def _with_start(self, b: np.ndarray, c: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return b + start, c

    def _independent(self, knot: Knots) -> tuple[np.ndarray, float]:
        v, log_z = _independent_layer(self.rbm.visible_units, next_key(self._generator), np.float32(knot.b))
        return v, float(log_z) + float(_log_partition(self.rbm.hidden_units, np.float32(knot.c)))


class CollapsedPath(Path):
    """β is a power of p(h), with v summed out. A step offers each hidden bit a flip, and the states are hidden.

    Modes that differ much in the entropy of v keep their shares along this path, where the joint one loses some.
    If the visible layer is the smaller one of bits, the layers change places.
    """

    name, _glide = "collapsed", collapsed_glide

    def __init__(self, rbm: RBM, generator: np.random.Generator) -> None:
        super().__init__(rbm, generator)
        has_bits = [isinstance(units, Binary) for units in (self.rbm.visible_units, self.rbm.hidden_units)]
        self.is_possible = any(has_bits)
        self._is_turned = has_bits[0] and (rbm.visible < rbm.hidden or not has_bits[1])
        self.rbm = self.rbm.transposed() if self._is_turned else self.rbm

    @property
    def step_cost(self) -> float:
        # Only bits have the tables that save an exponential for each weight.
        return self.rbm.hidden * (40 + self.rbm.visible * (0.3 if self.rbm.is_binary else 2))

    def hidden(self, states: np.ndarray) -> np.ndarray:
        return states

    def _start(self, marginals: np.ndarray, guides: np.ndarray) -> np.ndarray:
        means = marginals if self._is_turned else np.asarray(_hidden_given(self.rbm, guides)).mean(0)
        return np.asarray(Binary().field_for(np.clip(means, _RAREST_START, 1 - _RAREST_START)))

    def _with_start(self, b: np.ndarray, c: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return b, c + start

    def _independent(self, knot: Knots) -> tuple[np.ndarray, float]:
        h, log_z = _independent_layer(Binary(), next_key(self._generator), np.float32(knot.c))
        return h, float(log_z)

    def _entered(self, v: np.ndarray) -> np.ndarray:
        return v if self._is_turned else np.asarray(_sample_hidden(self.rbm, next_key(self._generator), v))

    def _left(self, states: np.ndarray) -> np.ndarray:
        return states if self._is_turned else np.asarray(_sample_visible(self.rbm, next_key(self._generator), states))


def paths_of(rbm: RBM, generator: np.random.Generator) -> dict[str, Path]:
    collapsed = CollapsedPath(rbm, generator)
    return {path.name: path for path in (JointPath(rbm, generator), *[collapsed] * collapsed.is_possible)}


def _turned_to_bits(rbm: RBM) -> tuple[RBM, float]:
    """The model with hidden spins written as bits and its layers exchanged, and how much higher log Z was."""
    shift = -float(np.asarray(rbm.c, np.float64).sum()) if isinstance(rbm.hidden_units, Spin) else 0.0
    return with_hidden_bits(rbm).transposed(), shift


@jax.jit
def _rounding_loss(rbm: RBM, rounded: Array, v: Array) -> Array:
    return rbm.replace(W=rounded.astype(jnp.float32)).free_energy(v) - rbm.free_energy(v)


@jax.jit
def _independent_layer(units: Units, key: Array, biases: Array) -> tuple[Array, Array]:
    return units.sample(key, jnp.broadcast_to(biases, (block_size(), len(biases)))), units.log_partition(biases)
