"""Ratings in memory, and their scale."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rbmjax.data.splits import split_row_numbers
from rbmjax.errors import InputError
from rbmjax.ratings.ids import as_ids, distinct, known_places, numbered

_MAX_LEVELS = 101


@dataclasses.dataclass(frozen=True, eq=False)
class Ratings:
    """`users`, `items` and `values` have one entry per known rating. Ids are text.

    `levels` holds every value of the scale, in order. `notes` say what was skipped or assumed in reading a file.
    """

    users: np.ndarray
    items: np.ndarray
    values: np.ndarray
    levels: np.ndarray
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(
        users: ArrayLike,
        items: ArrayLike,
        values: ArrayLike,
        scale: Sequence[float] | None = None,
        place: Callable[[int], str] = lambda entry: f"entry {entry + 1}",
    ) -> "Ratings":
        """Checked ratings from `users`, `items` and `values`. Errors name an entry by `place(its number)`.

        `scale` is (lowest, highest, step). Without it, five stars or ten points are recognized.
        """
        users, items, values = as_ids(users), as_ids(items), np.asarray(values, float)
        if not users.shape == items.shape == values.shape == (values.size,) or not values.size:
            raise InputError("Ratings need one user, one item and one value each, and there must be some.")
        levels = _levels(_usual_scale(values) if scale is None else scale)
        for entry in np.flatnonzero(~(np.abs(levels[_nearest(levels, values)] - values) < 1e-6))[:1]:
            raise InputError(
                f"{place(entry)}: the rating {values[entry]:g} is off the scale of {describe_scale(levels)}. "
                "Mend it, leave out what is not rated, or set ``scale=[lowest,highest,step]``."
            )
        pairs = numbered(users)[1] * len(items) + numbered(items)[1]
        order = np.argsort(pairs, kind="stable")
        for at in np.flatnonzero(np.diff(pairs[order]) == 0)[:1]:
            first, again = order[at], order[at + 1]
            raise InputError(
                f"{place(again)}: user {str(users[again])!r} has rated item {str(items[again])!r} before "
                f"({place(first)}). Keep one of the repeated ratings."
            )
        return Ratings(users, items, values, levels)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def level_numbers(self) -> np.ndarray:
        return _nearest(self.levels, self.values)

    def split(self, fraction: float, seed: int = 0, setting: str = "test_fraction") -> tuple["Ratings", "Ratings"]:
        """The ratings to keep, and a `fraction` to hold out, chosen by `seed`. Errors call it `setting`."""
        kept, held = split_row_numbers(len(self), fraction, seed, setting)
        return self.taken(kept), self.taken(held)

    def errors(self, predictions: np.ndarray) -> dict[str, float]:
        """The root mean square and the mean absolute error of `predictions`, one for each rating."""
        misses = predictions - self.values
        return {"rmse": float(np.sqrt(np.mean(misses**2))), "mae": float(np.abs(misses).mean())}

    def overlap(self, other: "Ratings") -> int:
        """How many (user, item) pairs `other` has too. Test pairs that were trained on flatter every score."""
        ours, theirs = (set(zip(x.users.tolist(), x.items.tolist(), strict=True)) for x in (self, other))
        return len(ours & theirs)

    def require_known(self, user: str | None = None, item: str | None = None) -> None:
        """Refuse a `user` or an `item` that has no rating here."""
        for name, ids, asked in (("user", self.users, user), ("item", self.items, item)):
            if asked is not None:
                known_places(distinct(ids), [asked], name)

    def taken(self, entries: np.ndarray) -> "Ratings":
        """The ratings that `entries` indexes."""
        return Ratings(self.users[entries], self.items[entries], self.values[entries], self.levels)


def scale_of(levels: np.ndarray) -> tuple[float, float, float]:
    return float(levels[0]), float(levels[-1]), float(levels[1] - levels[0])


def describe_scale(levels: np.ndarray) -> str:
    return "{:g} to {:g} in steps of {:g}".format(*scale_of(levels))


def generated_ratings(users: int = 300, items: int = 120, seed: int = 0) -> Ratings:
    """Made-up stars of so many `users` for so many `items`, fixed by `seed`. A third of the pairs are rated."""
    generator = np.random.RandomState(seed)
    tastes, traits = generator.normal(size=(users, 3)), generator.normal(size=(items, 3))
    liking = 3.2 + 0.45 * tastes @ traits.T + generator.normal(0, 0.4, (users, 1)) + generator.normal(0, 0.4, items)
    stars = np.clip(np.round(liking + generator.normal(0, 0.4, liking.shape)), 1, 5)
    user, item = np.nonzero(generator.random_sample(liking.shape) < 1 / 3)
    return Ratings.of([f"user{n + 1}" for n in user], [f"item{n + 1}" for n in item], stars[user, item])


def _usual_scale(values: np.ndarray) -> tuple[float, float, float]:
    """Most ratings decide, so that a stray 55, or a 0 for "not rated", cannot stretch the scale to fit itself."""
    if np.isin(values, (0, 1)).all():
        return 0, 1, 1
    step = 0.5 if (values % 1 == 0.5).any() else 1
    return step, 10 if (values > 5).mean() > 0.25 else 5, step


def _levels(scale: Sequence[float]) -> np.ndarray:
    numbers = np.asarray(scale)
    if numbers.shape == (3,) and numbers.dtype.kind in "iuf" and np.isfinite(numbers).all() and numbers[2] > 0:
        steps = (numbers[1] - numbers[0]) / numbers[2]
        if 1 <= round(steps) < _MAX_LEVELS and abs(steps - round(steps)) < 1e-6:
            return np.linspace(numbers[0], numbers[1], round(steps) + 1)
    raise InputError(f"``scale={scale}`` must be [lowest,highest,step], with 2 to {_MAX_LEVELS} values in all.")


def _nearest(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
