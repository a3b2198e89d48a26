"""Estimators for scikit-learn: a replacement for its `BernoulliRBM`, and an imputer."""

import time
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit
from sklearn import neural_network
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rbmjax import generation
from rbmjax._core.rows import numeric_array
from rbmjax.applications.tables import impute
from rbmjax.errors import DataWarning, DivergedError
from rbmjax.io.model_file import load_model
from rbmjax.kernels.base import Chains
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.estimate import estimate_log_z
from rbmjax.likelihood.evaluation import free_energies
from rbmjax.model import RBM
from rbmjax.samplers.base import ChainSampler, Sampler
from rbmjax.samplers.names import named_sampler
from rbmjax.training.fitting import train
from rbmjax.training.loop import is_finite
from rbmjax.training.optimizers import SGD
from rbmjax.training.trainer import Trainer, TrainState

__all__ = ["BernoulliRBM", "RBMImputer"]

# A sparse matrix is made dense so many cells at a time.
_DENSE_CELLS = 2**26
_FIRST_WEIGHTS = 0.01
_GUIDES = 2000


class BernoulliRBM(neural_network.BernoulliRBM):
    """A binary RBM, trained by plain SGD. Grey values in [0, 1] count as probabilities.

    It is a subclass of scikit-learn's, whose `transform`, `gibbs` and `score_samples` it keeps. Unlike there, rows are
    shuffled in each epoch, and both phases of an update are means, whatever the number of rows. In every method, `X`
    holds the rows and `y` is ignored.

    Args:
        n_components: The number of hidden units.
        learning_rate: The step of SGD.
        batch_size: The rows in one update, and the number of chains.
        n_iter: How many epochs `fit` takes.
        verbose: Print the pseudo-likelihood after each epoch.
        random_state: A seed, a `numpy.random.RandomState`, or None.
        sampler: What estimates the gradient: a name such as "pcd", "cd", "pt" or "jump", or an `rbmjax.Sampler`.

    Attributes:
        components_: The weights, as (hidden, visible).
        intercept_visible_, intercept_hidden_: The biases.
        h_samples_: The chains' hidden states.
    """

    _parameter_constraints = neural_network.BernoulliRBM._parameter_constraints | {"sampler": [str, Sampler]}

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float = 0.1,
        batch_size: int = 10,
        n_iter: int = 10,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        sampler: Sampler | str = "pcd",
    ) -> None:
        self.n_components, self.learning_rate, self.batch_size = n_components, learning_rate, batch_size
        self.n_iter, self.verbose, self.random_state, self.sampler = n_iter, verbose, random_state, sampler

    def fit(self, X: Any, y: object = None) -> Self:
        """Train a new model for `n_iter` epochs."""
        self._validate_params()
        X = self._checked(X, reset=True)
        self._start(X, generator := check_random_state(self.random_state))
        trainer, state, began = self._trainer(self.batch_size), None, time.perf_counter()
        whole = _device_rows(X) if not _is_sparse(X) or np.prod(X.shape) <= _DENSE_CELLS else None
        for epoch in range(1, self.n_iter + 1):
            for rows in _dense_parts(X, generator) if whole is None else [whole]:
                state = state or self._first_state(trainer, rows, generator)
                state = trainer.advance(state, rows, np.int32(-(-len(rows) // self.batch_size)))
            if self.verbose and state:
                self._adopt(state)
                seconds, began = time.perf_counter() - began, time.perf_counter()
                figure = f"pseudo-likelihood = {self.score_samples(X).mean():.2f}"
                print(f"[{type(self).__name__}] Iteration {epoch}, {figure}, time = {seconds:.2f}s")
        return self._adopt(state) if state else self

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Take one update, with all of `X` as its batch. The chains live on from call to call."""
        self._validate_params()
        is_new = not hasattr(self, "components_")
        X = self._checked(X, reset=is_new)
        if is_new:
            self._start(X, self._generator)
        trainer, rows = self._trainer(X.shape[0]), _device_rows(X)
        return self._adopt(trainer.advance(self._first_state(trainer, rows, self._generator), rows, np.int32(1)))

    def inverse_transform(self, X: Any) -> np.ndarray:
        """p(v = 1 | h) for each row of hidden states, or of their probabilities."""
        check_is_fitted(self)
        h = check_array(X, accept_sparse="csr", dtype=(np.float64, np.float32))
        if h.shape[1] != len(self.components_):
            raise ValueError(f"X has {h.shape[1]} features, but the model has {len(self.components_)} hidden units.")
        return expit(h @ self.components_ + self.intercept_visible_)

    def score(self, X: Any, y: object = None) -> float:
        """The mean log-likelihood, in nats per row. If its log Z is not reliable, there is a warning.

        Grey rows are scored through one binary draw, whose seed is always the same.
        """
        X, generator = self._checked(X), np.random.RandomState(0)
        rbm, size = load_model(self).rbm, max(1, _DENSE_CELLS // 16 // X.shape[1])
        energies, guides = [], []
        for first in range(0, X.shape[0], size):
            means = numeric_array(X[first : first + size])
            bits = (generator.random_sample(means.shape) < means).astype(np.uint8)
            energies.append(free_energies(rbm, bits))
            guides.append(bits[:: -(-X.shape[0] // _GUIDES)].copy())
        found = estimate_log_z(rbm, np.concatenate(guides), getattr(self, "_means", None), Effort(), seed=0).evaluation
        if not found.reliable:
            warnings.warn(f"This score is not reliable. {found.reason} rbmjax.evaluate has that setting.", stacklevel=2)
        return float(-np.concatenate(energies).mean() - found.log_z)

    def sample(self, n_samples: int = 1, random_state: int | np.random.RandomState | None = None) -> np.ndarray:
        """`n_samples` rows of bits from the model itself. `random_state` is by default the estimator's own stream."""
        check_is_fitted(self)
        seed = (self._generator if random_state is None else check_random_state(random_state)).randint(2**31)
        return generation.sample(
            load_model(self).rbm, chains=n_samples, marginals=getattr(self, "_means", None), seed=seed
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    @property
    def _generator(self) -> np.random.RandomState:
        if not hasattr(self, "random_state_"):
            self.random_state_ = check_random_state(self.random_state)
        return self.random_state_

    def _checked(self, X: Any, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=(np.float64, np.float32), reset=reset)
        if not 0 <= X.min() <= X.max() <= 1:
            found = f"The values run from {X.min():g} to {X.max():g}"
            warnings.warn(f"{found}, and are taken as probabilities. Scale them to [0, 1].", DataWarning, stacklevel=3)
        return X

    def _start(self, X: Any, generator: np.random.RandomState) -> None:
        hidden, visible = self.n_components, X.shape[1]
        self.components_ = generator.normal(0, _FIRST_WEIGHTS, (hidden, visible)).astype(X.dtype)
        self.intercept_hidden_, self.intercept_visible_ = np.zeros(hidden, X.dtype), np.zeros(visible, X.dtype)
        self.h_samples_ = np.zeros((self.batch_size, hidden), X.dtype)
        self._means = np.clip(np.asarray(X.mean(0), np.float32).ravel(), 0, 1)
        self._carried: tuple[int, Any] = 0, None

    def _trainer(self, batch: int) -> Trainer:
        sampler = named_sampler(self.sampler)
        if isinstance(self.sampler, str) and isinstance(sampler, ChainSampler) and sampler.chains:
            sampler = sampler.replace(chains=self.batch_size)
        means = getattr(self, "_means", np.full(len(self.intercept_visible_), 0.5, np.float32))
        return Trainer(sampler, means, SGD(float(self.learning_rate), "constant"), batch=batch, centering=False)

    def _first_state(self, trainer: Trainer, rows: jax.Array, generator: np.random.RandomState) -> TrainState:
        """From the attributes, which a user may have set, and what the sampler carried from the last call."""
        arrays = self.components_.T, self.intercept_visible_, self.intercept_hidden_
        rbm = RBM(*(jnp.asarray(array, jnp.float32) for array in arrays))
        state = trainer.init(jax.random.key(generator.randint(2**31)), rbm, rows)
        update, carried = getattr(self, "_carried", (0, None))
        own = carried if _layout(carried) == _layout(state.sampler) else state.sampler
        if isinstance(own, Chains) and np.shape(getattr(self, "h_samples_", ())) == own.h.shape:
            own = Chains(own.v, jnp.asarray(self.h_samples_, jnp.float32))
        return state.replace(update=jnp.int32(update), sampler=own)

    def _adopt(self, state: TrainState) -> Self:
        if not is_finite(state):
            raise DivergedError(int(state.update))
        rbm, own, dtype = state.rbm, jax.device_get(state.sampler), self.components_.dtype
        self.components_ = np.array(np.asarray(rbm.W).T, dtype)
        self.intercept_visible_, self.intercept_hidden_ = np.array(rbm.b, dtype), np.array(rbm.c, dtype)
        self._carried = int(state.update), own
        if isinstance(own, Chains):
            self.h_samples_ = np.array(own.h, dtype)
        elif hasattr(own, "v"):
            self.h_samples_ = np.array(rbm.sample_hidden(jax.random.wrap_key_data(state.key_data), own.v), dtype)
        return self


class RBMImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills missing cells as `rbmjax.impute` does, with a mixed model that it trains on the rows as they are.

    A DataFrame may hold words and numbers, and comes back as a DataFrame of the same types. An array holds numbers,
    with NaN in its gaps. In every method, `X` holds the rows and `y` is ignored.

    Args:
        hidden, updates: As in `rbmjax.Spec`.
        kinds: For some columns, by name or in an array by position from 1, "categorical" or "numeric".
        random_state: A seed, a `numpy.random.RandomState`, or None.

    Attributes:
        rbm_: The trained model.
    """

    def __init__(
        self,
        hidden: int | str = "auto",
        *,
        updates: int | str = "auto",
        kinds: Mapping[str | int, str] | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.hidden, self.updates, self.kinds, self.random_state = hidden, updates, kinds, random_state

    def fit(self, X: Any, y: object = None) -> Self:
        """Train a new model."""
        X, kinds = self._checked(X, reset=True), dict(self.kinds or {})
        if isinstance(X, np.ndarray):  # An array has no ids, and no words.
            X, kinds = X.astype(np.float64), dict.fromkeys(range(1, X.shape[1] + 1), "numeric") | kinds
        self._seed = check_random_state(self.random_state).randint(2**31)
        self.rbm_ = train(X, self.hidden, visible_units="mixed", kinds=kinds, updates=self.updates, seed=self._seed)
        return self

    def transform(self, X: Any) -> Any:
        """With every missing cell filled."""
        check_is_fitted(self)
        filled = impute(self.rbm_, X := self._checked(X), seed=self._seed)
        return filled.to_numpy(X.dtype) if isinstance(X, np.ndarray) else filled

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _checked(self, X: Any, reset: bool = False) -> Any:
        options = {"dtype": (np.float64, np.float32), "ensure_all_finite": "allow-nan", "ensure_min_samples": 1 + reset}
        return validate_data(self, X, reset=reset, skip_check_array=hasattr(X, "iloc"), **options)


def _is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def _device_rows(X: Any) -> jax.Array:
    """As bytes if all cells are bits, which the native kernels train on fastest."""
    cells = X.data if _is_sparse(X) else X
    return jnp.asarray(numeric_array(X.astype(np.uint8 if ((cells == 0) | (cells == 1)).all() else np.float32)))


def _dense_parts(X: Any, generator: np.random.RandomState) -> Iterator[jax.Array]:
    """One shuffled epoch in parts of one size, so that they share a compiled program."""
    parts = -(-np.prod(X.shape) // _DENSE_CELLS)
    order = np.resize(generator.permutation(X.shape[0]), (parts, -(-X.shape[0] // parts)))
    return (_device_rows(X[numbers]) for numbers in order)


def _layout(state: object) -> tuple:
    return jax.tree.structure(state), [np.shape(leaf) for leaf in jax.tree.leaves(state)]
