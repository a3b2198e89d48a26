"""A trained ratings RBM: its predictions, its lists, and its files."""

import dataclasses
import functools
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_softmax

from rbmjax.errors import InputError, whole_number
from rbmjax.io.model_file import FORMAT_VERSION, open_model_file, write_model_file
from rbmjax.io.storage import reporting_damage
from rbmjax.ratings.ids import as_ids, distinct, known_places, numbered, places_in
from rbmjax.ratings.table import Ratings, scale_of

_BLOCK = 20_000
_OF_NOBODY = ("cases", "levels", "overall", "shared_weights", "hidden_biases", "weight_decay")
# By `cases`: what is stored of the items, and of each user. Users' hidden units follow from their ratings.
_OF_ITEMS = {"users": ("weights", "biases"), "items": ("hidden",)}
_OF_USERS = {"users": (), "items": ("weights", "biases")}
# Each unit's frequencies count this many more ratings, spread as all ratings are.
_PRIOR_RATINGS = 10


@dataclasses.dataclass(frozen=True, eq=False)
class Recommender:
    """Each of the `cases` (users or items) has hidden units, and each id of the other kind is a softmax unit.

    A prediction is the mean of p(rating | h), with h at its probabilities given the case's ratings. An id without
    training ratings is a case with no evidence, or a unit with the overall frequencies and no weights of its own.

    Args:
        items, levels, overall: The sorted ids, the scale's values, and how often each value was given.
        shared_weights, hidden_biases: (levels, hidden) and (hidden,).
        weight_decay: The precision of the weights' prior, with which a new user's are fitted.
        weights, biases: (units, levels, hidden) and (units, levels). Units are in the order of their ids.
        hidden: p(h | ratings) of each case, and last of a case with none.
        known: The training ratings. A model that was shared has none, nor anything else of any user.
        also_seen: The (user, item) places of pairs that were rated and held out of training.
    """

    cases: str
    items: np.ndarray
    levels: np.ndarray
    overall: np.ndarray
    shared_weights: np.ndarray
    hidden_biases: np.ndarray
    weight_decay: float
    weights: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0))
    biases: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0))
    hidden: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0))
    known: Ratings | None = None
    also_seen: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros((0, 2), np.int32))

    @classmethod
    def of(cls, cases: str, ratings: Ratings, **parameters: Any) -> Self:
        """The model with these `cases` and `parameters`, given its training `ratings`."""
        (case_ids, case), (_, unit) = map(numbered, by_role(cases, ratings.users, ratings.items))
        field, level = np.tile(parameters["hidden_biases"].astype(float), (len(case_ids) + 1, 1)), ratings.level_numbers
        np.add.at(field, case, parameters["weights"][unit, level] + parameters["shared_weights"][level])
        described = distinct(ratings.items), ratings.levels, overall_frequencies(ratings)
        return cls(cases, *described, hidden=expit(field), known=ratings, **parameters)

    @property
    def ratings(self) -> Ratings:
        """The training ratings, which every question about a known user needs."""
        if self.known is None:
            raise InputError(
                f"This model knows no users, since {_ratings_file(self.shared_weights)} is not beside it. "
                "Put that file there, or ask for a new user by giving their ratings."
            )
        return self.known

    @functools.cached_property
    def users(self) -> np.ndarray:
        return distinct(self.ratings.users)

    def having_seen(self, others: Ratings) -> "Recommender":
        """The same model, whose lists also leave out the pairs in `others`."""
        pairs = np.column_stack([places_in(self.users, others.users), places_in(self.items, others.items)])
        known = pairs[(pairs < (len(self.users), len(self.items))).all(1)].astype(np.int32)
        return dataclasses.replace(self, also_seen=np.concatenate([self.also_seen, known]))

    def predict(self, users: ArrayLike, items: ArrayLike) -> np.ndarray:
        """The expected rating of each pair of `users` and `items`."""
        case, unit = by_role(self.cases, places_in(self.users, users), places_in(self.items, items))
        return self._expected(self.hidden[case], *self._with_unknown_unit, unit)

    def predict_for(self, ratings: Mapping[str, float]) -> np.ndarray:
        """A new user's expected rating of each of `items`, from their own `ratings`, {item: rating}, alone."""
        own = Ratings.of([""] * len(ratings), list(ratings), list(ratings.values()), scale_of(self.levels))
        item, level = known_places(self.items, own.items, "item"), own.level_numbers
        if self.cases == "users":
            h = expit(self.hidden_biases + (self.weights[item, level] + self.shared_weights[level]).sum(0))
            return self._expected(
                np.tile(h, (len(self.items), 1)), self.weights, self.biases, np.arange(len(self.items))
            )
        biases = frequency_biases(np.zeros_like(level), level, 1, self.overall)
        weights = self._fitted_unit(self.hidden[item], level, biases[0])
        return self._expected(self.hidden[:-1], weights[None], biases, np.zeros(len(self.items), int))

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
    def _with_unknown_unit(self) -> tuple[np.ndarray, np.ndarray]:
        return np.pad(self.weights, ((0, 1), (0, 0), (0, 0))), np.vstack([self.biases, np.log(self.overall)])

    def _expected(self, h: np.ndarray, weights: np.ndarray, biases: np.ndarray, unit: np.ndarray) -> np.ndarray:
        expected = np.empty(len(unit))
        for part in (np.s_[start : start + _BLOCK] for start in range(0, len(unit), _BLOCK)):
            logits = biases[unit[part]] + np.einsum("ekh,eh->ek", weights[unit[part]] + self.shared_weights, h[part])
            expected[part] = np.exp(log_softmax(logits, -1)) @ self.levels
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


def by_role(cases: str, of_users: np.ndarray, of_items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """That of the cases, then that of the units."""
    return (of_users, of_items) if cases == "users" else (of_items, of_users)


def overall_frequencies(ratings: Ratings) -> np.ndarray:
    counts = np.bincount(ratings.level_numbers, minlength=len(ratings.levels)) + 0.5
    return counts / counts.sum()


def frequency_biases(unit: np.ndarray, level: np.ndarray, units: int, overall: np.ndarray) -> np.ndarray:
    counts = np.bincount(unit * len(overall) + level, minlength=units * len(overall)).reshape(units, -1)
    smoothed = counts + _PRIOR_RATINGS * overall
    return np.log(smoothed / smoothed.sum(1, keepdims=True))


def save_recommender(path: str | Path, model: Recommender) -> None:
    """Write `model` to `path`, which can be shared: all that concerns single users goes to a file beside it."""

    def write(path: Path, kind: str, names: tuple[str, ...], arrays: dict[str, np.ndarray]) -> None:
        header = {"format_version": FORMAT_VERSION, "kind": kind}
        write_model_file(path, header | {name: getattr(model, name) for name in names} | arrays)

    if ratings := model.known:
        arrays = {
            "users": model.users.astype(str),
            "rating_user": places_in(model.users, ratings.users).astype(np.int32),
            "rating_item": places_in(model.items, ratings.items).astype(np.int32),
            "rating_level": ratings.level_numbers.astype(np.uint8),
        }
        beside = Path(path).with_name(_ratings_file(model.shared_weights))
        write(beside, "raters", ("also_seen", *_OF_USERS[model.cases]), arrays)
    write(Path(path), "ratings", (*_OF_NOBODY, *_OF_ITEMS[model.cases]), {"items": model.items.astype(str)})


def load_recommender(path: str | Path) -> Recommender:
    """Read `path`: a file of `save_recommender`, or a folder that holds one as model.npz.

    Without the file of ratings that was written beside it, the model serves new users only.
    """
    archive = open_model_file(path, "ratings")
    stored: dict[str, Any] = {name: archive.read(name) for name in archive.names}
    with reporting_damage(archive.path, IndexError, KeyError):
        cases = str(stored["cases"])
        stored |= {"cases": cases, "items": as_ids(stored["items"]), "weight_decay": float(stored["weight_decay"])}
        # Format 1 held everything in one file.
        if "users" not in stored:
            if not (beside := archive.path.with_name(_ratings_file(stored["shared_weights"]))).exists():
                return Recommender(**{name: stored[name] for name in ("items", *_OF_NOBODY, *_OF_ITEMS[cases])})
            raters = open_model_file(beside, "raters")
            stored |= {name: raters.read(name) for name in raters.names}
        columns = (as_ids(stored["users"]), "user"), (stored["items"], "item"), (stored["levels"], "level")
        users, items, values = (known[stored[f"rating_{name}"]] for known, name in columns)
        names = "weights", "shared_weights", "biases", "hidden_biases", "weight_decay", "also_seen"
        ratings = Ratings(users, items, values, stored["levels"])
        return Recommender.of(cases, ratings, **{name: stored[name] for name in names})


def _ratings_file(shared_weights: np.ndarray) -> str:
    """Named after the parameters, so that a renamed model finds it and another model does not."""
    return f"private-ratings-{hashlib.sha256(shared_weights.tobytes()).hexdigest()[:8]}.npz"
