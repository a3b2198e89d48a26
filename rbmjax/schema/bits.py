"""Columns of two values, and the rule that cuts grey or real values into those."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from rbmjax._core.rows import empty_rows, row_blocks, snapped_to_bits
from rbmjax.errors import InputError, checked_seed, warn_about_data
from rbmjax.schema.coding import Coding
from rbmjax.schema.columns import Columns
from rbmjax.units.binary import Binary
from rbmjax.units.spin import Spin

Threshold = float | str | Sequence[float] | None
# In each, a bit is on when its value is above a half.
_SPELLINGS = {(0, 1): "values 0/1", (0, 255): "values 0/255 → 0/1", (-1, 1): "values -1/1 → 0/1"}
# Images have a few faint columns at their edges, which no threshold keeps.
_MOST_FLATTENED = 0.1
_MOST_CODES = 30


@dataclasses.dataclass(frozen=True)
class Bits(Coding):
    """Bits or spins.

    With `binarize="threshold"`, one is on above `threshold`, which may hold a number for each column. With
    "stochastic", it is on with a probability that rises from 0 to 1 over `grey_range`.
    """

    kind: str = "binary"
    binarize: str | None = None
    threshold: Threshold = None
    grey_range: tuple[float, float] | None = None

    def layer(self, width: int) -> Binary | Spin:
        return Binary() if self.kind == "binary" else Spin()

    def asking(self, binarize: Any, threshold: Any) -> Self:
        """The rule that these settings name. What they leave open stays as it was learned."""
        if _is_number(binarize):
            binarize, threshold = "threshold", binarize
        if binarize not in (None, "threshold", "stochastic"):
            raise InputError(f"``binarize`` must be threshold or stochastic, not {binarize!r}.")
        if threshold is None:
            return dataclasses.replace(self, binarize=binarize or self.binarize)
        if binarize == "stochastic":
            raise InputError(f"``threshold={threshold!r}`` needs ``binarize='threshold'``.")
        if isinstance(threshold, str) and threshold == "median":
            threshold = self.threshold if isinstance(self.threshold, tuple) else threshold
        elif np.ndim(threshold) <= 1 and all(map(_is_number, np.ravel(threshold).tolist())):
            threshold = tuple(map(float, threshold)) if np.ndim(threshold) else float(threshold)
        else:
            raise InputError("``threshold`` must be a number, median, or one number for each column.")
        return dataclasses.replace(self, binarize="threshold", threshold=threshold)

    def learned(self, columns: Columns, training_rows: Any = slice(None)) -> Self:
        if not self.binarize:
            return self
        values, known = (own[training_rows] for own in columns.known_numbers())
        found = self
        if not known.all():  # A column's own median moves neither its median nor its range.
            values = np.where(known, values, np.ma.median(np.ma.array(values, mask=~known), axis=0).filled(0))
        if self.threshold is None or self.binarize == "stochastic":
            low, high = self.grey_range or _grey_range(values, columns)
            middle = (low + high) / 2 if self.binarize == "threshold" else None
            found = dataclasses.replace(self, threshold=middle, grey_range=(low, high))
        elif self.threshold == "median":
            found = dataclasses.replace(self, threshold=_medians(values))
        elif np.size(self.threshold) not in (1, columns.width):
            raise InputError(f"``threshold`` must be a number, median, or one number for each of {columns.width}.")
        _warn_about_binarizing(values, found._cut(values, 0), columns)
        return found

    def settled(self, columns: Columns, training_rows: Any = slice(None)) -> Self:
        rule = self.grey_range if self.binarize == "stochastic" else self.threshold
        return self.learned(columns, training_rows) if rule in (None, "median") else self

    def encode(self, columns: Columns, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        values, known = columns.known_numbers()
        is_cut = self.binarize and not all(_strays(values, pair).any() for pair in {(0, 1), self.layer(0).span})
        if self.binarize and not (is_cut and columns.array_type is not None):
            bits, note = self._cut(values, seed), self._rule()
            if is_cut and (bits != (values > 0.5)).any():
                warn_about_data(
                    f"{columns.source} holds bits alone, and was cut like the training rows ({note}). If it had been "
                    "cut already, give it as an array, or set ``threshold=0.5``."
                )
        elif columns.has_any_spelling:
            bits, note = Bits(binarize="threshold", threshold=0.5)._cut(values, 0), _spelling(values, columns)
        else:
            return self.layer(0).checked_rows(values), known
        columns.notes["values"] = note if self.kind == "binary" else f"{note.removesuffix(' → 0/1')}, as spins"
        return bits if self.kind == "binary" else Spin().from_bits(bits.view(np.int8)), known

    def uncut(self, columns: Columns) -> np.ndarray | None:
        return columns.cells if self.binarize == "threshold" else None

    def require_same_cut(self, other: "Bits") -> None:
        rules = {(own.binarize, own.grey_range if own.threshold is None else own.threshold) for own in (self, other)}
        if self.binarize and other.binarize and len(rules) > 1:
            raise InputError(
                f"These rows were cut by another rule ({other._rule()}) than the model's ({self._rule()}). Pass the "
                "values themselves, or read their file with ``schema``, set to the model's."
            )

    def _cut(self, values: np.ndarray, seed: int) -> np.ndarray:
        # NumPy promises that RandomState's stream never changes, and stored runs rely on the same draw.
        generator, bits = np.random.RandomState(checked_seed(seed)), empty_rows(*values.shape)
        limit: Any = np.array(self.threshold) if isinstance(self.threshold, tuple) else self.threshold
        for block, room in zip(row_blocks(values), row_blocks(bits), strict=True):
            if self.binarize == "stochastic":
                low, high = self.grey_range or (0, 1)
                limit = low + generator.random_sample(block.shape) * (high - low)
            room[:] = block > limit
        return bits

    def _rule(self) -> str:
        if self.binarize == "stochastic":
            return "one seeded draw, with probability 0 at {:g} and 1 at {:g}".format(*self.grey_range or (0, 1))
        limit = "their column's threshold" if isinstance(self.threshold, tuple) else f"{self.threshold:g}"
        return f"values above {limit} → 1"


def are_bits(values: np.ndarray) -> bool:
    """Whether all known cells are, in one of their spellings. A lone word in a column counts as a slip of the pen."""
    if (np.isinf(values).sum(0) > (len(values) > 2)).any():
        return False
    numbers = np.unique(snapped_to_bits(values[np.isfinite(values)]))
    return any(np.isin(numbers, pair).all() for pair in _SPELLINGS)


def _strays(values: np.ndarray, pair: tuple[float, float]) -> np.ndarray:
    """The columns that hold anything else."""
    blocks = map(snapped_to_bits, row_blocks(values))
    return np.any([((block != pair[0]) & (block != pair[1])).any(0) for block in blocks], axis=0)


def _spelling(values: np.ndarray, columns: Columns) -> str:
    """How the bits are written, or an error that says why they are none."""
    strays = {}
    for pair, note in _SPELLINGS.items():
        strays[pair] = np.flatnonzero(_strays(values, pair)).tolist()
        if not strays[pair]:
            return note
    best = min(strays, key=lambda pair: len(strays[pair]))
    odd, remedy = strays[best], f"``binarize='threshold'`` or ``binarize='stochastic'``{columns.settings_place}"
    if len(odd) <= min(5, columns.width / 2):
        raise InputError(
            f"{columns.source}: column {', '.join(map(columns.label, odd))} holds values from "
            f"{values[:, odd].min():.8g} to {values[:, odd].max():.8g}, among columns of {best[0]} and {best[1]}. For "
            f"a label or an id, {columns.removal(odd)}; for grey values, set {remedy}."
        )
    low, high, is_whole = float(values.min()), float(values.max()), not (values[:100] % 1).any()
    hints = [_odd_edge(values, columns)]
    if is_whole and low >= 0 and 127 < high <= 255 and not columns.names:
        hints.append("If they are packed bits, eight to a byte, set ``packed=True`` instead.")
    if columns.notes.get("header") == "no header":
        hints.append("If its first row is a header, set ``header=True``.")
    other = "categorical" if is_whole and high - low <= _MOST_CODES else "gaussian"
    hints.append(f"To model the values as they are, set ``visible_units='{other}'``, or ``visible_units='mixed'``.")
    found = f"{columns.source} holds values from {low:.8g} to {high:.8g}, which are not bits. Set {remedy}."
    raise InputError(" ".join(filter(None, [found, *hints])))


def _medians(values: np.ndarray) -> tuple[float, ...]:
    medians, highs = np.median(values, axis=0), values.max(0)
    # Nothing lies above a median that is the largest value, so there the bit is on at it.
    below = np.where(values < highs, values, values.min(0)).max(0)
    return tuple(np.where(medians < highs, medians, below).astype(float).tolist())


def _grey_range(values: np.ndarray, columns: Columns) -> tuple[float, float]:
    low, high = min(0.0, float(values.min())), max(0.0, float(values.max()))
    if low == 0 and high <= 1:
        return 0.0, 1.0
    # An id column or a numeric header would stretch the range, and turn everything else off.
    later_highs = values[len(values) > 1 :].max(0)
    reaching = np.flatnonzero(later_highs > (low + high) / 2).tolist()
    if len(values) > 10 and len(reaching) <= (np.count_nonzero(later_highs > low) > 3):
        culprit = f"column {columns.label(reaching[0])}" if reaching else "the first row"
        raise InputError(
            f"{columns.source}: only {culprit} reaches the upper half of the range {low:g} to {high:g}. If it is no "
            f"data, {columns.removal(reaching) if reaching else 'set ``header=True``'}; else set "
            "``binarize='threshold'`` and ``threshold='median'``, or a number."
        )
    return low, high


def _warn_about_binarizing(values: np.ndarray, bits: np.ndarray, columns: Columns) -> None:
    flattened = np.count_nonzero((values.max(0) > values.min(0)) & (bits.max(0) == bits.min(0)))
    if flattened > _MOST_FLATTENED * columns.width:
        warn_about_data(
            f"Binarizing made {flattened:,} of the {columns.width:,} columns of {columns.source} constant. If their "
            "scales differ, set ``binarize='threshold'`` and ``threshold='median'``, which goes column by column."
        )
    if odd := _odd_edge(values, columns):
        warn_about_data(f"All columns of {columns.source} were binarized. {odd}")


def _odd_edge(values: np.ndarray, columns: Columns) -> str | None:
    """Words for a first or last column without a name whose range is unlike the one that the others share."""
    if columns.width < 5 or columns.names:
        return None
    lows, highs = values.min(0).astype(float), values.max(0).astype(float)
    usual = np.median(highs[1:-1])
    if usual <= 0 or (np.abs(highs[1:-1] - usual) <= 0.15 * usual).mean() < 0.6:
        return None
    for word, column in (("last", columns.width - 1), ("first", 0)):
        low, high = lows[column], highs[column]
        if high > low and high % 1 == 0 and abs(high - usual) > 0.3 * usual:
            unlike = f"Its {word} column ({low:g} to {high:g}) looks unlike the rest."
            return f"{unlike} If it is a label, {columns.removal([column])}."
    return None


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
