"""What the defaults reach on Adult and the penguins. Each PART replaces its own rows of results/tables.csv.

python scripts/measure_tables.py FOLDER [penguins] [synthetic] [filling] [memory]

FOLDER holds adult.data, adult.test and penguins.csv. Times are processor seconds, and include compiling.
"""

import functools
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors

import rbmjax

TABLE = Path(__file__).parents[1] / "results" / "tables.csv"
NAMES = ["age", "workclass", "fnlwgt", "education", "education_num", "marital_status", "occupation", "relationship"]
NAMES += ["race", "sex", "capital_gain", "capital_loss", "hours_per_week", "native_country", "income"]
HIDDEN_SHARE, FILLED_ROWS, MASKS, DRAWS, SYNTHETIC_ROWS = 0.2, 3000, 3, 3, 30_000
# The method, the measure and its value.
Results = Iterator[tuple[str, str, float]]


def timed(function: Callable, *arguments: Any, **options: Any) -> tuple[Any, float]:
    began = time.process_time()
    return function(*arguments, **options), time.process_time() - began


def adult(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    read = functools.partial(pd.read_csv, names=NAMES, skipinitialspace=True, na_values="?")
    train, test = read(folder / "adult.data"), read(folder / "adult.test", skiprows=1)
    return train, test.assign(income=test.income.str.rstrip("."))


class Matrix:
    """A table for scikit-learn: numbers standardised, words as codes, and NaN in the gaps."""

    def __init__(self, table: pd.DataFrame) -> None:
        numbers = table.select_dtypes("number")
        self.labels = {name: sorted(table[name].dropna().unique()) for name in table if name not in numbers}
        self.is_word, self.centre, self.scale = table.columns.isin(self.labels), numbers.mean(), numbers.std()
        self.sizes = [len(self.labels.get(name, [0])) for name in table]

    def of(self, table: pd.DataFrame) -> np.ndarray:
        codes = {name: table[name].map({word: n for n, word in enumerate(own)}) for name, own in self.labels.items()}
        return table.assign(**codes, **((table[self.centre.index] - self.centre) / self.scale)).to_numpy(float)

    def one_hot(self, cells: np.ndarray) -> np.ndarray:
        parts = zip(cells.T[..., None], self.is_word, self.sizes, strict=True)
        return np.hstack([(own == np.arange(size)) + 0 * own if is_word else own for own, is_word, size in parts])

    def likeliest(self, features: np.ndarray) -> np.ndarray:
        parts = zip(np.split(features, np.cumsum(self.sizes)[:-1], axis=1), self.is_word, strict=True)
        return np.column_stack([own.argmax(1) if is_word else own[:, 0] for own, is_word in parts])


def synthetic(folder: Path) -> Results:
    train, test = adult(folder)
    matrix, is_rich = Matrix(train), test.income == ">50K"

    def scores(method: str, probabilities: list[np.ndarray]) -> Results:
        yield method, "macro-F1", np.mean([f1_score(is_rich, own > 0.5, average="macro") for own in probabilities])
        yield method, "AUC", np.mean([roc_auc_score(is_rich, own) for own in probabilities])

    def boosted(table: pd.DataFrame, seed: int) -> np.ndarray:
        model = HistGradientBoostingClassifier(categorical_features=matrix.is_word[:-1], random_state=seed)
        return model.fit(matrix.of(table)[:, :-1], table.income).predict_proba(matrix.of(test)[:, :-1])[:, 1]

    rbm, seconds = timed(rbmjax.train, train)
    yield "rbmjax", "seconds to train", seconds
    rbmjax.evaluate(rbm, train[:1000])  # As `run` ends with. The model then keeps its log Z.
    tables, times = zip(*(timed(rbmjax.synthesize, rbm, SYNTHETIC_ROWS, seed=n) for n in range(DRAWS)), strict=True)
    yield "rbmjax", "seconds for 30,000 rows", max(times)
    yield from scores("boosting on real rows", [boosted(train, seed) for seed in range(DRAWS)])
    yield from scores("boosting on synthetic rows", [boosted(table, seed) for seed, table in enumerate(tables)])
    yield from scores("rbmjax.predict", [rbmjax.predict(rbm, test, "income")["p_>50K"].to_numpy()])

    # Half of the training rows are as many as the test rows. The other half shows what chance gives.
    halves = np.array_split(matrix.one_hot(matrix.of(train.dropna().sample(frac=1, random_state=0))), 2)
    real = (matrix.one_hot(matrix.of(test.dropna())), halves[0][: len(test.dropna())])
    finders = [NearestNeighbors(n_neighbors=1).fit(own) for own in real]
    for method, rows in (("synthetic rows", matrix.one_hot(matrix.of(pd.concat(tables)))), ("real rows", halves[1])):
        to_test, to_train = (finder.kneighbors(rows)[0] for finder in finders)
        yield method, "share nearer to a training than to a test row", (1 + np.sign(to_test - to_train).mean()) / 2


def forest_filled(train: np.ndarray, test: np.ndarray, is_word: np.ndarray) -> np.ndarray:
    """Three rounds of missForest (Stekhoven and Bühlmann 2012), with forests that see only the training rows."""
    cells = np.vstack([train, test])
    is_gap, is_train = np.isnan(cells), np.arange(len(cells)) < len(train)
    cells = np.where(is_gap, np.where(is_word, pd.DataFrame(train).mode().iloc[0], 0), cells)
    for column in list(range(cells.shape[1])) * 3:
        kind = RandomForestClassifier if is_word[column] else RandomForestRegressor
        forest = kind(30, max_features="sqrt", min_samples_leaf=3, random_state=0)
        others, known, gaps = np.delete(cells, column, 1), is_train & ~is_gap[:, column], is_gap[:, column]
        cells[gaps, column] = forest.fit(others[known], cells[known, column]).predict(others[gaps])
    return cells[len(train) :]


def filled(train: pd.DataFrame, test: pd.DataFrame, truth: pd.DataFrame) -> Results:
    """Each method learns from `train`, and fills `test`."""
    matrix, is_hidden = Matrix(train), (test.isna() & truth.notna()).to_numpy()
    first, second, is_word = matrix.of(train), matrix.of(test), matrix.is_word

    def scores(method: str, cells: np.ndarray, seconds: float) -> Results:
        misses = np.where(is_word, np.clip(cells.round(), 0, np.subtract(matrix.sizes, 1)), cells) - matrix.of(truth)
        yield method, "wrong words", (misses[is_hidden & is_word] != 0).mean()
        yield method, "error of numbers", np.sqrt((misses[is_hidden & ~is_word] ** 2).mean())
        yield method, "seconds", seconds

    def from_codes(imputer: Any) -> np.ndarray:
        return imputer.fit(first).transform(second)

    def from_one_hot(imputer: Any) -> np.ndarray:
        return matrix.likeliest(imputer.fit(matrix.one_hot(first)).transform(matrix.one_hot(second)))

    rbm, training = timed(rbmjax.train, train)
    table, filling = timed(rbmjax.impute, rbm, test)
    yield from scores("rbmjax", matrix.of(table), training + filling)
    covers = {}
    for name in truth.columns[~is_word]:
        rows = is_hidden[:, truth.columns.get_loc(name)]
        ends = rbmjax.predict(rbm, test[rows], name)
        covers[name] = truth[name][rows].between(ends.low, ends.high)
        yield "rbmjax", f"coverage of {name}", covers[name].mean()
    yield "rbmjax", "coverage", pd.concat(covers).mean()
    # On Adult's hundred one-hot columns, each round takes half a minute.
    rounds = 10 if len(train) < FILLED_ROWS else 2
    yield from scores("IterativeImputer, codes", *timed(from_codes, IterativeImputer()))
    yield from scores("IterativeImputer, one-hot", *timed(from_one_hot, IterativeImputer(max_iter=rounds)))
    yield from scores("KNNImputer, codes", *timed(from_codes, KNNImputer()))
    yield from scores("KNNImputer, one-hot", *timed(from_one_hot, KNNImputer()))
    yield from scores("missForest", *timed(forest_filled, first, second, is_word))


def hidden(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    return table.mask(np.random.default_rng(seed).random(table.shape) < HIDDEN_SHARE)


def filling(folder: Path) -> Results:
    train, test = adult(folder)
    yield from filled(hidden(train, 0), hidden(test[:FILLED_ROWS], 1), test[:FILLED_ROWS])


def penguins(folder: Path) -> Results:
    scores = rbmjax.fit(rbmjax.data.from_file(folder / "penguins.csv")).scores
    assert scores is not None
    yield "rbmjax", "test log-likelihood", scores.log_likelihoods["test"]
    yield "independent columns", "test log-likelihood", scores.baseline
    table = pd.read_csv(folder / "penguins.csv")
    for seed in range(MASKS):
        yield from filled(hidden(table, seed), hidden(table, seed), table)


def memory(folder: Path) -> Results:
    """The peak of a short `run` on rows drawn from Adult, with every fnlwgt made different."""
    train = adult(folder)[0]
    for count in (150_000, 300_000, 600_000):  # In rising order, since the peak is that of all children so far.
        table = train.sample(count, replace=True, random_state=0)
        table["fnlwgt"] = table.fnlwgt + np.random.default_rng(0).random(count).round(4)
        with tempfile.TemporaryDirectory() as scratch:
            table.to_csv(path := Path(scratch, "long.csv"), index=False)
            keys = [f"data.path={path}", f"out={scratch}/run", "hidden=16", "updates=500", "wandb.mode=disabled"]
            subprocess.run([sys.executable, "-m", "experiments.run", *keys, "progress=false"], check=True)
        yield f"run on {count:,} rows", "peak MB", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024


def main() -> None:
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (penguins, synthetic, filling, memory)}
    for name in sys.argv[2:] or parts:
        found = pd.DataFrame(parts[name](Path(sys.argv[1])), columns=["method", "measure", "value"])
        means = found.groupby(["method", "measure"], sort=False, as_index=False).mean().round(4)
        means.insert(0, "part", name)
        print(means.to_string(index=False), flush=True)
        earlier = pd.read_csv(TABLE) if TABLE.exists() else means
        pd.concat([earlier[earlier.part != name], means]).to_csv(TABLE, index=False)


if __name__ == "__main__":
    main()
