"""The simple predictors that a ratings model has to beat."""

import numpy as np
from numpy.typing import ArrayLike

from rbmjax.ratings.ids import numbered, places_in
from rbmjax.ratings.table import Ratings

_SHRINKAGES = (1, 2, 3, 5, 10, 20)
_ROUNDS = 15


def baseline_predictions(train: Ratings, users: ArrayLike, items: ArrayLike) -> dict[str, np.ndarray]:
    """The global mean, item means, and mean + user bias + item bias, for each pair of `users` and `items`.

    The biases are ridge estimates, whose two strengths are chosen on a tenth of `train`. An unknown id has no bias.
    """
    item_ids, item = numbered(train.items)
    item_means = np.append(np.bincount(item, train.values) / np.bincount(item), train.values.mean())
    shrinkage = (5.0, 5.0)
    if len(train) >= 20:
        fitting, valid = train.split(0.1)
        model = _BiasModel(fitting, valid.users, valid.items)
        grid = [(float(of_users), float(of_items)) for of_users in _SHRINKAGES for of_items in _SHRINKAGES]
        shrinkage = min(grid, key=lambda pair: np.mean((model.predict(*pair) - valid.values) ** 2))
    return {
        "global mean": np.full(np.shape(users), train.values.mean()),
        "item means": item_means[places_in(item_ids, items)],
        "user and item biases": _BiasModel(train, users, items).predict(*shrinkage),
    }


class _BiasModel:
    def __init__(self, train: Ratings, users: ArrayLike, items: ArrayLike) -> None:
        self._train = train
        (user_ids, self._user), (item_ids, self._item) = (numbered(ids) for ids in (train.users, train.items))
        self._asked = places_in(user_ids, users), places_in(item_ids, items)

    def predict(self, user_shrinkage: float, item_shrinkage: float) -> np.ndarray:
        mean, user, item = self._train.values.mean(), self._user, self._item
        residual, user_bias = self._train.values - mean, np.zeros(user.max() + 1)
        for _ in range(_ROUNDS):
            item_bias = np.bincount(item, residual - user_bias[user]) / (np.bincount(item) + item_shrinkage)
            user_bias = np.bincount(user, residual - item_bias[item]) / (np.bincount(user) + user_shrinkage)
        predictions = mean + np.append(user_bias, 0)[self._asked[0]] + np.append(item_bias, 0)[self._asked[1]]
        return np.clip(predictions, self._train.levels[0], self._train.levels[-1])
