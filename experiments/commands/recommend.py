"""The `recommend` command: train or load, score, and answer questions."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from experiments.figures.applications import ratings_figure
from experiments.figures.style import save
from experiments.outputs.console import print_table, say
from experiments.outputs.csv_files import write_csv, write_rows
from experiments.outputs.folder import Output
from experiments.outputs.summary import read_summary
from experiments.outputs.tracking import track_results
from experiments.settings.base import AbsolutePath, CommandSettings
from experiments.settings.configs import Json
from experiments.settings.run import WandbSettings
from rbmjax import ratings
from rbmjax._core.settings import Count, NonNegative, Positive, Section, Whole
from rbmjax.errors import InputError
from rbmjax.ratings.ids import distinct, is_among, known_places
from rbmjax.ratings.table import describe_scale, scale_of

_FILES = ("model.npz", "predictions.csv", "top.csv", "figures/ratings.png")
_TRAINING_KEYS = ("cases", "hidden", "updates", "k", "lr", "weight_decay", "seed")
_FALLBACK = "an id without training ratings is predicted by the same RBM, as a case or a unit with no evidence"


class RatingsSection(Section):
    path: AbsolutePath | None
    test_path: AbsolutePath | None
    test_fraction: Annotated[NonNegative, Field(lt=1)]
    seed: Whole
    scale: list[float] | None
    columns: list[str] | None
    delimiter: str | None
    encoding: str | None = None
    skip_rows: Whole
    key: str | None


class RecommendSettings(CommandSettings):
    data: RatingsSection
    cases: Literal["users", "items"]
    hidden: Count
    updates: Count
    k: Count
    lr: Positive
    weight_decay: Positive | None
    seed: Whole
    model: AbsolutePath | None
    user: str | None
    new_user: AbsolutePath | None
    item: str | None
    top: Count
    titles: AbsolutePath | None
    wandb: WandbSettings


def main(values: Json) -> Json:
    settings = RecommendSettings.parse(values)
    _check_keys(settings)
    data, model = settings.data, ratings.load_recommender(settings.model) if settings.model else None
    if model is None:
        train, test, description = _splits(data)
        items, levels = distinct(train.items), train.levels
    else:
        test, items, levels = _test_file(data, model.ratings) if data.test_path else None, model.items, model.levels
        description = f"the {len(model.known):,} of the saved model" if model.known else "none came with this model"
    description += f", tested on {Path(data.test_path).name}" if data.test_path else ""
    # Before any training, so that a typo costs nothing.
    if settings.user is not None:
        (model.ratings if model else train).require_known(settings.user)
    question = _Question(settings, items, levels)
    say(f"Ratings: {description}. The scale is {describe_scale(levels)}.")

    output = Output("recommend", settings)
    _protect_other_model(settings, output)
    with output.claimed(*_FILES, is_resumable=True) as folder:
        curve: list[Json] = []
        if model is None:
            model, curve = _trained(settings, train, test)
            model = model if test is None else model.having_seen(test)
            output.save_model(functools.partial(ratings.save_recommender, model=model))
        for name in _FILES[1:]:
            (folder / name).unlink(missing_ok=True)
        results: Json = {"data": description, "cases": model.cases, "training_ratings": len(model.known or ())}
        figures = []
        if test is not None:
            predictions = model.predict(test.users, test.items)
            results |= _scores(folder, model, test, predictions)
            figure = ratings_figure(results["scores"], curve, test.values, predictions)
            figures.append(save(figure, folder / "figures" / "ratings.png"))
        summary = output.finish(results | question.answer(model, folder))
        tables = {name: summary[name] for name in ("scores", "top") if summary.get(name)}
        track_results(settings.wandb, folder, summary, figures, tables, curve)
        return summary


def _protect_other_model(settings: RecommendSettings, output: Output) -> None:
    earlier, now = read_summary(output.folder).get("settings"), settings.model_dump()
    if earlier and "data" in earlier:
        earlier["data"].setdefault("encoding", None)  # Folders may predate this key.
    is_same = earlier is None or all(earlier.get(key) == now[key] for key in (*_TRAINING_KEYS, "data"))
    if settings.model or not is_same:
        output.require_no_model()


def _check_keys(settings: RecommendSettings) -> None:
    asks = settings.user is not None, settings.new_user is not None
    if all(asks):
        raise InputError("Give user or new_user, not both.")
    if settings.item is not None and not any(asks):
        raise InputError("item= needs someone to predict for: user=ID or new_user=FILE.")
    if settings.model:
        for key in filter(settings.invocation.sets, (*_TRAINING_KEYS, "data.path")):
            hint = " To score it on other ratings, use data.test_path." if key == "data.path" else ""
            raise InputError(f"model= is already trained, so {key} does not apply.{hint}")
        if not any(asks) and settings.data.test_path is None:
            raise InputError("Ask the model something: user=ID, new_user=FILE or data.test_path=FILE.")
    elif settings.data.test_path and not settings.data.path:
        raise InputError("data.test_path needs data.path to train on, or model= to score.")


def _read(data: RatingsSection, path: str, scale: Sequence[float] | None) -> ratings.Ratings:
    return ratings.read_ratings(
        path, scale=scale, **data.model_dump(include={"columns", "delimiter", "encoding", "skip_rows", "key"})
    )


def _splits(data: RatingsSection) -> tuple[ratings.Ratings, ratings.Ratings | None, str]:
    known = _read(data, data.path, data.scale) if data.path else ratings.generated_ratings()
    name = Path(data.path).name if data.path else "a generated set, of no real people"
    size = f"{len(known):,} ratings by {len(set(known.users)):,} users of {len(set(known.items)):,} items"
    description = f"{name} ({', '.join([size, *known.notes])})"
    if data.test_path or not data.test_fraction:
        return known, _test_file(data, known) if data.test_path else None, description
    train, test = known.split(data.test_fraction, data.seed)
    return train, test, f"{description}, a seeded {100 * data.test_fraction:g}% held out"


def _test_file(data: RatingsSection, train: ratings.Ratings) -> ratings.Ratings:
    test = _read(data, str(data.test_path), scale_of(train.levels))
    if repeated := train.overlap(test):
        say(
            f"Warning: {repeated:,} of the {len(test):,} test pairs are training pairs too, which flatters every score."
        )
    return test


def _trained(
    settings: RecommendSettings, train: ratings.Ratings, test: ratings.Ratings | None
) -> tuple[ratings.Recommender, list[Json]]:
    curve: list[Json] = []
    splits = {"train_rmse": train} | ({"test_rmse": test} if test else {})

    def watch(update: int, model: ratings.Recommender) -> None:
        errors = {name: own.errors(model.predict(own.users, own.items))["rmse"] for name, own in splits.items()}
        curve.append({"update": update} | errors)

    options = settings.model_dump(include={*_TRAINING_KEYS, "progress"})
    return ratings.train_recommender(train, watch=watch, **options), curve


def _scores(folder: Path, model: ratings.Recommender, test: ratings.Ratings, predictions: np.ndarray) -> Json:
    rows = zip(test.users.tolist(), test.items.tolist(), predictions.round(5).tolist(), strict=True)
    write_rows(folder / "predictions.csv", [("user", "item", "prediction"), *rows])
    rivals = ratings.baseline_predictions(model.ratings, test.users, test.items) | {"RBM": predictions}
    scores: list[Json] = [{"predictor": name} | test.errors(values) for name, values in rivals.items()]
    print_table(
        ["predictor", "test RMSE", "test MAE"],
        [[s["predictor"], f"{s['rmse']:.4f}", f"{s['mae']:.4f}"] for s in scores],
    )
    unknown = int((~is_among(test.users, model.users) | ~is_among(test.items, model.items)).sum())
    if unknown:
        say(f"{unknown:,} of the {len(test):,} test ratings have a new user or item: {_FALLBACK}.")
    counts = {"test_ratings": len(test), "fallback_ratings": unknown, "fallback": _FALLBACK}
    return test.errors(predictions) | {"scores": scores} | counts


class _Question:
    def __init__(self, settings: RecommendSettings, items: np.ndarray, levels: np.ndarray) -> None:
        self._settings, encoding = settings, settings.data.encoding
        self._titles = ratings.read_titles(settings.titles, encoding=encoding) if settings.titles else {}
        self._who: str | dict[str, float] | None = settings.user
        if self._titles and self._titles.keys().isdisjoint(items.tolist()):
            raise InputError(
                f"{settings.titles} names none of the rated items: its first is {next(iter(self._titles))!r}. It "
                "needs item,title rows."
            )
        self._item = None if settings.item is None else known_places(items, [settings.item], "item")[0]
        self._skipped: list[str] = []
        if settings.new_user:
            own = ratings.read_ratings(settings.new_user, scale=scale_of(levels), user="new", encoding=encoding)
            is_known = is_among(own.items, items)
            if not is_known.any():
                known_places(items, own.items, "item")
            self._skipped = own.items[~is_known].tolist()
            if self._skipped:
                say(
                    f"Warning: the model does not know {len(self._skipped)} of the new user's items, such as "
                    f"{self._skipped[0]!r}. Those ratings are left out."
                )
            self._who = dict(zip(own.items[is_known].tolist(), own.values[is_known].tolist(), strict=True))

    def answer(self, model: ratings.Recommender, folder: Path) -> Json:
        who, item = self._who, self._settings.item
        if who is None:
            return {}
        if item is None:
            found = model.top(who, self._settings.top)
        elif isinstance(who, dict):
            found = [(item, float(model.predict_for(who)[self._item]))]
        else:
            found = [(item, float(model.predict([who], [item])[0]))]
        top: list[Json] = [
            {"item": item, "title": self._titles.get(item, ""), "prediction": value} for item, value in found
        ]
        name = "the new user" if isinstance(who, dict) else f"user {who}"
        say(f"For {name}" if top else f"For {name}, nothing is left unseen.")
        if top:
            shown = ["item", *["title"] * bool(self._titles)]
            print_table(
                [*shown, "expected rating"], [[*(row[key] for key in shown), f"{row['prediction']:.2f}"] for row in top]
            )
            write_csv(folder / "top.csv", top)
        return {"top": top, "unknown_items": self._skipped}
