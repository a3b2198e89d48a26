"""The settings that a search may choose: its first guess, and the moves that lead on from any candidate."""

from collections.abc import Iterator
from typing import Any

from rbmjax._core.descriptions import built, described
from rbmjax.comparison.searching.folds import Fold
from rbmjax.data.dataset import Dataset
from rbmjax.kernels.gibbs import Flip
from rbmjax.training.resolving import Training, description_of, resolve
from rbmjax.training.spec import AUTO_HIDDEN, Spec

# Fields of `Spec`, with values that JSON can hold.
Settings = dict[str, Any]

SEARCHED = ("hidden", "init_weights", "l1_squared", "lr", "sampler", "k", "updates")
_JUMP_AND_FLIP = description_of("sampler", "jump") | {"kernel": described(Flip())}
# Each with its k. A search begins with the first that fits the units, and may try the next two.
_SAMPLERS = ((_JUMP_AND_FLIP, 1), (_JUMP_AND_FLIP, 4), ("hmc", 1), ("jump", 1), ("pcd", 1), ("pcd", 4))
_MOST_SAMPLERS = 3
# The most promising come first. Factors are powers of two, so that a move and its reverse lead to the same number.
_MOVES = [("l1_squared", 2), ("l1_squared", 0.5), ("hidden", 2), ("lr", 4)]
_MOVES += [("init_weights", 1), ("hidden", 0.5), ("lr", 0.25)]
_OTHER_START = {"normal": "neighbours", "neighbours": "normal"}
_FEWEST_HIDDEN = 4
# From this many rows of bits, a first guess that is larger than the default pays.
_MANY_ROWS = 1000
# Past this, the chains set the pace of the natural step, and all rates train alike.
_HIGHEST_NATURAL_RATE = 0.02
# A model of this size has an exact log Z.
_EXACT_HIDDEN = 16


class Space:
    """`spec` holds what is fixed, and `data` the rows of the final model."""

    def __init__(self, spec: Spec, data: Dataset) -> None:
        self.spec, self.data = spec, data
        default = resolve(spec, data)
        default.check_sampler()
        self.open = _open_keys(spec, default)
        self.first: Settings = {key: getattr(default.spec, key) for key in self.open if key != "updates"}
        self._samplers: list[Settings] = []
        if "sampler" in self.open:
            fitting = [(sampler, k) for sampler, k in _SAMPLERS if _built(sampler).supports(default.shapes)]
            options = [{"sampler": sampler, "k": k} for sampler, k in fitting[:_MOST_SAMPLERS]]
            self._samplers = [{key: own[key] for key in own if key in self.open} for own in options]
            self.first |= self._samplers[0]
        if default.shapes.is_binary and len(data.train) >= _MANY_ROWS:
            columns = data.train.shape[1]
            hidden = default.shapes.hidden * (2 if "hidden" in self.open and columns > AUTO_HIDDEN else 1)
            # With many units to a column, the start on neighbours is far too strong, and is slow to mend.
            bolder = {"hidden": hidden, "k": 4, "init_weights": "neighbours" if hidden <= 2 * columns else "normal"}
            self.first |= {key: bolder[key] for key in bolder if key in self.open}

    def training(self, settings: Settings, fold: Fold | None = None) -> Training:
        """On all rows, or on those of a `fold`, where the penalty is as much stronger as its rows are fewer."""
        spec = self.spec.changed(**settings)
        if fold is None:
            return resolve(spec, self.data)
        if "l1_squared" in settings:
            spec = spec.changed(l1_squared=settings["l1_squared"] / fold.share)
        return resolve(spec.changed(keep="last"), fold.data)

    def neighbours(self, settings: Settings) -> Iterator[Settings]:
        """Those that differ in one choice. Each move keeps its place in this order, and may lead nowhere."""
        for key, factor in (move for move in _MOVES if move[0] in self.open):
            old = settings[key]
            new = _OTHER_START[old] if key == "init_weights" else type(old)(old * factor)
            yield settings | {key: new} if self._is_sensible(key, new) else settings
        for sampler in self._samplers:
            yield settings | sampler

    @property
    def untried(self) -> Settings:
        """The first guess, from a start that is safe however short the training."""
        return self.first | {"init_weights": "normal"} if "init_weights" in self.open else self.first

    def with_first_sampler(self, settings: Settings) -> Settings:
        return settings | {key: self.first[key] for key in ("sampler", "k") if key in self.first}

    def with_exact_log_z(self, settings: Settings) -> Settings:
        """The same at a size that can be enumerated, if the size is open."""
        return settings | {"hidden": min(settings["hidden"], _EXACT_HIDDEN)} if "hidden" in self.open else settings

    def _is_sensible(self, key: str, value: Any) -> bool:
        if key == "lr" and self.spec.name_of("optimizer") == "natural":
            return value <= _HIGHEST_NATURAL_RATE
        return key != "hidden" or value >= _FEWEST_HIDDEN


def sampler_name(sampler: object) -> str:
    """What tables call the sampler of a candidate."""
    return sampler if isinstance(sampler, str) else "jump+flip"


def _open_keys(spec: Spec, default: Training) -> list[str]:
    """Those that were left out or "auto", and that this model and optimizer have."""
    unset = (None, "auto", description_of("sampler", "auto"))
    left = [key for key in SEARCHED if key not in spec.model_fields_set or getattr(spec, key) in unset]
    # An optimizer that the caller has built is taken at its word.
    is_built = not isinstance(spec.optimizer, str | dict)
    applies = {
        "hidden": default.start is None,
        "init_weights": default.start is None and default.shapes.is_binary,
        "l1_squared": default.spec.l1_squared and not (is_built and getattr(spec.optimizer, "l1_squared", None)),
        "lr": default.spec.lr and not is_built,
        "k": "sampler" in left,
    }
    return [key for key in left if applies.get(key, True)]


def _built(sampler: Any) -> Any:
    return built("sampler", description_of("sampler", sampler) if isinstance(sampler, str) else sampler)
