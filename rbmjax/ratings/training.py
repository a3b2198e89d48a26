"""Training the ratings RBM with the ordinary trainer, on all known ratings at once."""

from collections.abc import Callable

import numpy as np

from rbmjax._core.memory import require_memory
from rbmjax._core.progress import progress_bar
from rbmjax.errors import InputError, require_between, whole_number
from rbmjax.model import RBM
from rbmjax.ratings.ids import numbered
from rbmjax.ratings.recommender import Recommender, by_role, frequency_biases, overall_frequencies
from rbmjax.ratings.table import Ratings
from rbmjax.samplers.restarting import Contrastive
from rbmjax.training.loop import TrainingLoop
from rbmjax.training.optimizers import Adam
from rbmjax.training.trainer import Trainer
from rbmjax.units.softmax import Entries, Softmax

# A unit that is an item has few ratings to determine its weights.
_WEIGHT_DECAY = {"items": 4.0, "users": 10.0}
_WATCHED_POINTS = 10


def train_recommender(
    ratings: Ratings,
    cases: str = "items",
    hidden: int = 64,
    *,
    updates: int = 200,
    k: int = 1,
    lr: float = 0.02,
    weight_decay: float | None = None,
    seed: int = 0,
    progress: bool = False,
    watch: Callable[[int, Recommender], None] | None = None,
) -> Recommender:
    """CD-k with Adam and cosine decay. Each case has its own Z, which is why chains must start at the data.

    Args:
        ratings: All that are to be trained on.
        cases: Whether "items" or "users" have the hidden units.
        hidden: How many each has.
        updates: Each sees every rating.
        k: Gibbs sweeps per update.
        lr: The first learning rate.
        weight_decay: On the summed gradient: the precision of the weights' prior. By default 4, or 10 for users.
        seed: Of every random draw.
        progress: Show a progress bar.
        watch: Is called with the update and the model, at ten even points that end with the last.
    """
    if cases not in ("users", "items"):
        raise InputError(f"``cases`` must be users or items, not {cases!r}.")
    hidden, updates = whole_number("hidden", hidden, 1), whole_number("updates", updates, 1)
    weight_decay = _WEIGHT_DECAY[cases] if weight_decay is None else weight_decay
    require_between("weight_decay", weight_decay, 0, strict=True)
    (case_ids, case), (unit_ids, unit) = map(numbered, by_role(cases, ratings.users, ratings.items))
    level, levels = ratings.level_numbers, len(ratings.levels)
    require_memory(40 * len(unit_ids) * levels * hidden, "Training", "Lower ``hidden``.")

    biases = frequency_biases(unit, level, len(unit_ids), overall_frequencies(ratings))
    weights = 0.01 * np.random.default_rng(seed).standard_normal(((len(unit_ids) + 1) * levels, hidden), np.float32)
    entries = Entries(case.astype(np.int32), unit.astype(np.int32), len(case_ids), len(unit_ids), levels)
    start = RBM(weights, np.pad(biases.ravel(), (0, levels)), np.zeros(hidden), visible_units=Softmax(entries))  # type: ignore[arg-type]
    optimizer = Adam(lr, weight_decay=weight_decay / len(case_ids))
    trainer = Trainer(
        Contrastive(k=k), np.zeros(1, np.float32), optimizer, updates, batch=1, centering=False, step_limit=0
    )
    loop = TrainingLoop(trainer, level.astype(np.uint8)[None], start, seed)

    stages = _WATCHED_POINTS if watch else 1
    with progress_bar("Training", progress, total=updates, unit="update") as bar:
        for pause in np.unique(np.ceil(np.arange(1, stages + 1) * updates / stages)).astype(int).tolist():
            for update in loop.chunks_until(pause):
                bar.update(update - bar.n)
            rbm = loop.state.rbm
            grouped = np.asarray(rbm.W).reshape(-1, levels, hidden)
            learned = {"weights": grouped[:-1], "shared_weights": grouped[-1], "hidden_biases": np.asarray(rbm.c)}
            model = Recommender.of(cases, ratings, biases=biases, weight_decay=weight_decay, **learned)
            if watch:
                watch(pause, model)
    return model
