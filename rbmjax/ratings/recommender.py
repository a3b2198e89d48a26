"""A trained ratings RBM: its predictions, its lists, and its file."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_softmax

from rbmjax.errors import whole_number
from rbmjax.io.model_file import open_model_file, write_model_file
from rbmjax.io.storage import reporting_damage
from rbmjax.ratings.ids import as_ids, distinct, known_places, places_in
from rbmjax.ratings.table import Ratings, scale_of

_BLOCK = 20_000
_PARAMETERS = ("weights", "shared_weights", "biases", "hidden_biases")
# Each unit's frequencies count this many more ratings, spread as all ratings are.
_PRIOR_RATINGS = 10


@dataclasses.dataclass(frozen=True, eq=False)
class Recommender:
    """Each of the `cases` (users or items) has hidden units, and each id of the other kind is a softmax unit.

    A prediction is the mean of p(rating | h), with h at its probabilities given the case's ratings. An id without
    training ratings is a case with no evidence, or a unit with the overall frequencies and no weights of its own.

    Args:
        ratings: Those that it was trained on.
        weights, biases: (units, levels, hidden) and (units, levels). Units are in the order of their ids.
        shared_weights, hidden_biases: (levels, hidden) and (hidden,).
        weight_decay: The precision of the weights' prior, with which a new user's are fitted.
        also_seen: The (user, item) places of pairs that were rated and held out of training.
    """

    cases: str
    ratings: Ratings
    weights: np.ndarray
    shared_weights: np.ndarray
    biases: np.ndarray
    hidden_biases: np.ndarray
    weight_decay: float
    also_seen: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros((0, 2), np.int32))

    def having_seen(self, others: Ratings) -> "Recommender":
        """The same model, whose lists also leave out the pairs in `others`."""
        pairs = np.column_stack([places_in(self.users, others.users), places_in(self.items, others.items)])
        known = pairs[(pairs < (len(self.users), len(self.items))).all(1)].astype(np.int32)
        return dataclasses.replace(self, also_seen=np.concatenate([self.also_seen, known]))

    def predict(self, users: ArrayLike, items: ArrayLike) -> np.ndarray:
        """The expected rating of each pair of `users` and `items`."""
        case, unit = self._by_role(places_in(self.users, users), places_in(self.items, items))
        return self._expected(self._hidden[case], *self._with_unknown_unit, unit)

    def predict_for(self, ratings: Mapping[str, float]) -> np.ndarray:
        """A new user's expected rating of each of `items`, from their own `ratings`, {item: rating}, alone."""
        own = Ratings.of([""] * len(ratings), list(ratings), list(ratings.values()), scale_of(self.ratings.levels))
        item, level = known_places(self.items, own.items, "item"), own.level_numbers
        if self.cases == "users":
            h = expit(self.hidden_biases + (self.weights[item, level] + self.shared_weights[level]).sum(0))
            return self._expected(
                np.tile(h, (len(self.items), 1)), self.weights, self.biases, np.arange(len(self.items))
            )
        biases = frequency_biases(np.zeros_like(level), level, 1, self._overall)
        weights = self._fitted_unit(self._hidden[item], level, biases[0])
        return self._expected(self._hidden[:-1], weights[None], biases, np.zeros(len(self.items), int))

    def top(self, user: str | Mapping[str, float], count: int = 10) -> list[tuple[str, float]]:
        """The `count` unseen items with the highest expected ratings. `user` is a known id, or a new user's ratings."""
        if isinstance(user, Mapping):
            expected, seen = self.predict_for(user), places_in(self.items, list(user))
        else:
            (place,) = known_places(self.users, [user], "user")
            expected = self.predict([user] * len(self.items), self.items)
            rated = places_in(self.items, self.ratings.items[self.ratings.users == self.users[place]])
            seen = np.append(rated, self.also_seen[self.also_seen[:, 0] == place, 1])
        unseen = np.setdiff1d(np.arange(len(self.items)), seen)
        best = unseen[np.argsort(-expected[unseen], kind="stable")][: whole_number("top", count, 1)]
        return list(zip(self.items[best].tolist(), expected[best].tolist(), strict=True))

    @functools.cached_property
    def users(self) -> np.ndarray:
        return distinct(self.ratings.users)

    @functools.cached_property
    def items(self) -> np.ndarray:
        return distinct(self.ratings.items)

    def _by_role(self, of_users: np.ndarray, of_items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (of_users, of_items) if self.cases == "users" else (of_items, of_users)

    @functools.cached_property
    def _hidden(self) -> np.ndarray:
        """p(h | ratings) of each case, and last of a case with none."""
        ratings, level = self.ratings, self.ratings.level_numbers
        case, unit = self._by_role(places_in(self.users, ratings.users), places_in(self.items, ratings.items))
        field = np.tile(self.hidden_biases.astype(np.float64), (case.max() + 2, 1))
        np.add.at(field, case, self.weights[unit, level] + self.shared_weights[level])
        return expit(field)

    @functools.cached_property
    def _overall(self) -> np.ndarray:
        return overall_frequencies(self.ratings)

    @functools.cached_property
    def _with_unknown_unit(self) -> tuple[np.ndarray, np.ndarray]:
        return np.pad(self.weights, ((0, 1), (0, 0), (0, 0))), np.vstack([self.biases, np.log(self._overall)])

    def _expected(self, h: np.ndarray, weights: np.ndarray, biases: np.ndarray, unit: np.ndarray) -> np.ndarray:
        expected = np.empty(len(unit))
        for part in (np.s_[start : start + _BLOCK] for start in range(0, len(unit), _BLOCK)):
            logits = biases[unit[part]] + np.einsum("ekh,eh->ek", weights[unit[part]] + self.shared_weights, h[part])
            expected[part] = np.exp(log_softmax(logits, -1)) @ self.ratings.levels
        return expected

    def _fitted_unit(self, h: np.ndarray, level: np.ndarray, biases: np.ndarray) -> np.ndarray:
        """The weights of one more visible unit, with all else fixed: a softmax regression under the same prior."""
        from scipy.optimize import minimize

        chosen, shape = np.eye(len(biases))[level], self.shared_weights.shape

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            log_p = log_softmax(biases + h @ (flat.reshape(shape) + self.shared_weights).T, -1)
            gradient = ((np.exp(log_p) - chosen).T @ h).ravel() + self.weight_decay * flat
            return -(chosen * log_p).sum() + self.weight_decay * flat @ flat / 2, gradient

        return minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B").x.reshape(shape)


def overall_frequencies(ratings: Ratings) -> np.ndarray:
    counts = np.bincount(ratings.level_numbers, minlength=len(ratings.levels)) + 0.5
    return counts / counts.sum()


def frequency_biases(unit: np.ndarray, level: np.ndarray, units: int, overall: np.ndarray) -> np.ndarray:
    counts = np.bincount(unit * len(overall) + level, minlength=units * len(overall)).reshape(units, -1)
    smoothed = counts + _PRIOR_RATINGS * overall
    return np.log(smoothed / smoothed.sum(1, keepdims=True))


def save_recommender(path: str | Path, model: Recommender) -> None:
    """Write `model` to `path`, with its training ratings: hidden units and unseen items follow from them."""
    ratings = {
        "users": model.users.astype(str),
        "items": model.items.astype(str),
        "levels": model.ratings.levels,
        "rating_user": places_in(model.users, model.ratings.users).astype(np.int32),
        "rating_item": places_in(model.items, model.ratings.items).astype(np.int32),
        "rating_level": model.ratings.level_numbers.astype(np.uint8),
    }
    own = {name: getattr(model, name) for name in ("cases", "weight_decay", "also_seen", *_PARAMETERS)}
    write_model_file(path, {"kind": "ratings"} | own | ratings)


def load_recommender(path: str | Path) -> Recommender:
    """Read `path`: a file of `save_recommender`, or a folder that holds one as model.npz."""
    archive = open_model_file(path, "ratings")
    with reporting_damage(archive.path, IndexError):
        users, items = (as_ids(archive.read(f"{name}s"))[archive.read(f"rating_{name}")] for name in ("user", "item"))
        values = archive.read("levels")[archive.read("rating_level")]
        ratings, parameters = Ratings(users, items, values, archive.read("levels")), map(archive.read, _PARAMETERS)
        model = Recommender(str(archive.read("cases")), ratings, *parameters, float(archive.read("weight_decay")))  # type: ignore[call-arg, arg-type]
        model.predict(users[:1], items[:1])
        return dataclasses.replace(model, also_seen=archive.read("also_seen"))
