"""A deep belief network (Hinton, Osindero and Teh 2006): RBMs trained one above the other."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.numerics import sum_softplus
from rbmjax._core.random import bernoulli, seed_key
from rbmjax._core.rows import column_means, complete, row_blocks
from rbmjax.data.for_training import training_data
from rbmjax.errors import InputError, whole_number
from rbmjax.generation import sample
from rbmjax.io.model_file import SavedModel, described, extras_of, open_model_file, read_extras, write_model_file
from rbmjax.model import RBM, checked_model, rows_for
from rbmjax.training.fitting import train

# Keeps the keys of the downward pass apart from those of the top layer's draws.
_DOWNWARD = 2**30


@dataclasses.dataclass(frozen=True)
class Stack:
    """p(v) comes from the top RBM's visible layer, passed down through each lower layer's p(v | h).

    Each of `layers` knows the means of the rows it was trained on. The first also describes the data.
    """

    layers: tuple[SavedModel, ...]

    def __post_init__(self) -> None:
        sizes = [(layer.rbm.visible, layer.rbm.hidden) for layer in self.layers]
        if not sizes or any(below[1] != above[0] for below, above in itertools.pairwise(sizes)):
            raise InputError(
                f"Each layer's hidden units must be the next one's visible units, but the sizes are {sizes}."
            )

    def features(self, data: ArrayLike, layer: int | None = None) -> np.ndarray:
        """The probabilities of hidden `layer` (from 1; by default the top) for `data`, passed up without sampling."""
        depth = len(self.layers) if layer is None else whole_number("layer", layer, 1)
        if depth > len(self.layers):
            raise InputError(f"``layer={depth}``, but this stack has {len(self.layers)}.")
        return np.concatenate([_upward(self._rbms[:depth], block) for block in row_blocks(self._rows(data))])

    def sample(self, count: int = 100, *, seed: int = 0, means: bool = False, **options: Any) -> np.ndarray:
        """Draw `count` rows from the top RBM as `rbmjax.sample` does with these `options`, then sample downward.

        With `means`, the last step gives p(v | h) and not bits. `seed` fixes the draws.
        """
        top, count, key = self.layers[-1], whole_number("count", count, 1), seed_key(seed)
        states = sample(top.rbm, chains=count, marginals=top.marginals, seed=seed, **options)
        for depth, rbm in reversed(list(enumerate(self._rbms[:-1]))):
            probabilities = rbm.visible_given(jnp.asarray(states))
            states = np.asarray(
                probabilities
                if means and not depth
                else bernoulli(jax.random.fold_in(key, _DOWNWARD + depth), probabilities)
            )
        return states if means else states.astype(np.uint8)

    def lower_bound(self, data: ArrayLike, top_log_z: float, *, draws: int = 5, seed: int = 0) -> tuple[float, float]:
        """The variational bound on the mean log-likelihood in nats per row, and its Monte Carlo standard error.

        It is E_q[log p(v, h) - log q(h | v)], with q the upward pass and the top hidden layer summed out
        (Salakhutdinov and Murray 2008). It is only as right as `top_log_z`, the log Z of the top RBM.
        Each row of `data` takes `draws` upward passes, which `seed` fixes.
        """
        rows, draws, key = self._rows(data), whole_number("draws", draws, 2), seed_key(seed)
        terms = np.concatenate(
            [
                _bound_terms(jax.random.split(jax.random.fold_in(key, number), draws), self._rbms, block)
                for number, block in enumerate(row_blocks(rows))
            ],
            axis=1,
            dtype=np.float64,
        )
        return float(terms.mean() - top_log_z), float(np.sqrt(terms.var(0, ddof=1).mean() / terms.size))

    @property
    def _rbms(self) -> tuple[RBM, ...]:
        return tuple(layer.rbm for layer in self.layers)

    def _rows(self, data: ArrayLike) -> np.ndarray:
        return complete(rows_for(self.layers[0].rbm, data))


def hidden_rows(rbm: RBM, rows: np.ndarray, seed: int) -> np.ndarray:
    """One draw of h for each row: the data of the layer above."""
    keys = (jax.random.fold_in(seed_key(seed), number) for number in range(len(rows)))
    return np.concatenate([_drawn_up(key, rbm, block) for key, block in zip(keys, row_blocks(rows), strict=False)])


def train_stack(data: ArrayLike, layers: Sequence[int] = (500, 500), *, seed: int = 0, **options: Any) -> Stack:
    """Train `layers` of these sizes, the first on `data` and each next on one draw of the hidden units below.

    Centering is off unless asked for: uncentered layers learn sparse features, which a probe separates better.
    `options` go to `train`, and `seed` rises by one with each layer.
    """
    if options.keys() & {"visible_units", "hidden_units", "row_weights"}:
        raise InputError("A stack needs binary units in every layer, and rows without weights.")
    options = {"sampler": "pcd", "optimizer": "adam", "centering": False, "step_limit": 0, "l1_squared": None} | options
    rows, trained = complete(training_data(data, kind="binary").train), list[SavedModel]()
    for depth, size in enumerate([whole_number("layers", size, 1) for size in layers]):
        rows = hidden_rows(trained[-1].rbm, rows, seed + depth) if trained else rows
        trained.append(SavedModel(train(rows, size, seed=seed + depth, **options), column_means(rows)))
    return Stack(tuple(trained))


def save_stack(path: str | Path, stack: Stack) -> None:
    """Write `stack` atomically to exactly `path`."""
    arrays = {"kind": "stack", "layers": len(stack.layers)} | extras_of(stack.layers[0])
    for number, layer in enumerate(stack.layers, 1):
        if not (rbm := checked_model(layer.rbm)).is_binary:
            raise InputError("A stack needs binary units in every layer.")
        arrays |= {f"W{number}": rbm.W, f"b{number}": rbm.b, f"c{number}": rbm.c, f"marginals{number}": layer.marginals}
    write_model_file(path, arrays)


def load_stack(path: str | Path) -> Stack:
    """Read `path`: a file of `save_stack`, or a folder that holds one as model.npz."""
    archive, layers = open_model_file(path, "stack"), []
    for number in range(1, int(archive.read("layers")) + 1):
        extras = read_extras(archive) if number == 1 else {}
        if f"marginals{number}" in archive.names:
            extras["marginals"] = archive.read(f"marginals{number}")
        layers.append(described(RBM(*(archive.read(f"{name}{number}") for name in "Wbc")), extras))  # type: ignore[arg-type]
    return Stack(tuple(layers))


@jax.jit
def _upward(rbms: tuple[RBM, ...], states: Array) -> Array:
    for rbm in rbms:
        states = rbm.hidden_given(states)
    return states


@jax.jit
def _drawn_up(key: Array, rbm: RBM, v: Array) -> Array:
    return rbm.sample_hidden(key, v).astype(jnp.uint8)


@jax.jit
def _bound_terms(keys: Array, rbms: tuple[RBM, ...], rows: Array) -> Array:
    def one_draw(key: Array) -> Array:
        v, total = rows.astype(jnp.float32), jnp.zeros(len(rows))
        for depth, rbm in enumerate(rbms[:-1]):
            up = rbm.hidden_field(v)
            h = bernoulli(jax.random.fold_in(key, depth), jax.nn.sigmoid(up))
            down = rbm.visible_field(h)
            total += (v * down).sum(-1) - sum_softplus(down) - (h * up).sum(-1) + sum_softplus(up)
            v = h
        return total - rbms[-1].free_energy(v)

    return jax.lax.map(one_draw, keys)
