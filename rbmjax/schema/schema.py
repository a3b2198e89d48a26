"""What a model knows about its table."""

import dataclasses
import functools
import json
import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from rbmjax._core.rows import numeric_array
from rbmjax.errors import InputError
from rbmjax.schema.bits import Bits, Threshold
from rbmjax.schema.coding import Coding
from rbmjax.schema.columns import Columns, are_sequences, columns_of, tidy
from rbmjax.schema.labels import Labels
from rbmjax.schema.numbers import Numbers
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical
from rbmjax.units.gaussian import Gaussian
from rbmjax.units.kinds import require_kind

CODINGS: dict[str, type[Coding]] = {"binary": Bits, "spin": Bits, "categorical": Labels, "gaussian": Numbers}


@dataclasses.dataclass(frozen=True)
class Schema:
    """How a table becomes a model's rows, and back. It is inferred once, and then applies to every later table.

    Args:
        coding: The columns' kind, with their labels, scales or thresholds.
        width: The number of columns.
        names: Theirs, by which later tables are matched.
        image_shape: The height and width of a row, if it is an image.
        dropped: The columns that were not modelled, by name or by position from 1.
        header, missing, packed: The settings of `data.from_file` that later files are read with too.
    """

    coding: Coding
    width: int
    names: tuple[str, ...] | None = None
    image_shape: tuple[int, int] | None = None
    dropped: tuple[str | int, ...] = ()
    header: bool | None = None
    missing: tuple[str, ...] | None = None
    packed: bool = False

    def __post_init__(self) -> None:
        self.__dict__.update({name: as_tuples(value) for name, value in vars(self).items()})
        if self.image_shape and (len(self.image_shape) != 2 or np.prod(self.image_shape) != self.width):
            raise InputError(f"``image_shape`` must be [height,width] with {self.width} pixels in all.")
        if self.names and len(self.names) != self.width:
            raise InputError(f"There are {len(self.names)} column names for {self.width} columns.")

    @functools.cached_property
    def units(self) -> Units:
        """The visible layer of a model that is yet to be trained."""
        return self.coding.layer(self.width)

    def encode(self, data: Any) -> np.ndarray:
        """`data` as the model's rows: an array, a DataFrame, a list of sequences, or the rows of a `Dataset`."""
        is_own = isinstance(data, np.ndarray) and self.has_rows_like(getattr(data, "schema", None) or self)
        if is_own and isinstance(self.units, Categorical) and data.dtype == self.units.codes.dtype:
            return self.units.checked_rows(data)
        return self.coding.complete_rows(self._matched(self._columns(data)))

    def encode_with_gaps(self, data: Any, known: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The same for `data` with missing cells, and where it has none. A mask of the `known` cells overrides that."""
        columns = self._columns(data)
        if known is None:
            return self.coding.encode(self._matched(columns))
        mask, shape = numeric_array(known), (len(columns), columns.width)
        if mask.shape not in (shape, shape[1:], getattr(data, "shape", shape), getattr(data, "shape", shape)[1:]):
            raise InputError(f"The mask has shape {mask.shape}, but it must be {shape[1:]} or {shape}.")
        if not np.isin(mask, (0, 1)).all():
            raise InputError("The mask must hold only true and false, or 1 and 0.")
        hidden = np.broadcast_to(mask.reshape(-1, shape[1]) == 0, shape)
        places = self.places_among(columns.names, range(shape[1]), columns.source)
        columns, hidden = columns.chosen(places), hidden[:, places]
        rows, found = self.coding.encode(columns.hiding(hidden))
        if not (found | hidden).all():
            self.coding.meet_gaps(columns, found | hidden)
        return rows, ~hidden

    def decode(self, rows: np.ndarray) -> Any:
        """The model's `rows` as its table was: a list of sequences, a DataFrame if it had names, or else an array."""
        cells = self.coding.decode(np.asarray(rows))
        if self.units.alphabet:
            return ["".join(letters) for letters in cells]
        if not self.names:
            return cells
        import pandas as pd

        return pd.DataFrame(cells, columns=list(self.names)).infer_objects()

    def replace(self, **changes: Any) -> Self:
        """A copy with those `changes` that are not None."""
        return dataclasses.replace(self, **{name: value for name, value in changes.items() if value is not None})

    # The rest serves the library's own readers and files.

    @classmethod
    def of_layer(cls, units: Units, size: int) -> Self:
        """For a model that knows nothing of its table, but the `units` and their `size`."""
        require_kind("visible_units", units.name, CODINGS)
        coding: Coding = Bits(units.name)
        if isinstance(units, Categorical):
            coding = units.coding or Labels(values=units.values)
        elif isinstance(units, Gaussian):
            coding = Numbers(centre=units.centre, scale=units.scale)
        return cls(coding, units.columns(size))

    @classmethod
    def inferred(cls, splits: Sequence[Any], kind: str | None) -> "Schema":
        """Of `splits` in memory, with the training rows first."""
        if (own := getattr(splits[0], "schema", None)) and isinstance(own, Schema):
            if kind in (None, own.coding.kind):
                return own
            splits = [own.decode(split) if isinstance(split, Rows) else split for split in splits]
        kind = kind or ("categorical" if are_sequences(splits[0]) else "binary")
        require_kind("visible_units", kind, CODINGS)
        train, *others = (columns_of(split, CODINGS[kind].has_words) for split in splits)
        shape = np.shape(splits[0])[1:] if train.array_type is not None and np.ndim(splits[0]) == 3 else None
        found = cls(CODINGS[kind](kind), train.width, train.names)  # type: ignore[arg-type]
        if found.coding.has_words:
            return found.replace(coding=Labels.inferred([train, *map(found._matched, others)]))
        return found.replace(coding=found.coding.learned(train), image_shape=getattr(own, "image_shape", shape))

    def asking(
        self, binarize: Any = None, threshold: Threshold = None, packed: Any = None, alphabet: Any = None
    ) -> Self:
        """With any `binarize`, `threshold`, `packed` or `alphabet`, as in `data.from_file`."""
        coding = self.coding
        if isinstance(coding, Bits):
            coding = coding.asking(binarize, threshold)
        elif binarize is not None or threshold is not None or packed:
            raise InputError(
                f"{coding.kind} units take values as they are. Leave ``binarize``, ``threshold`` and ``packed`` out."
            )
        if alphabet and not isinstance(coding, Labels):
            raise InputError(f"{coding.kind} units have no letters. Leave ``alphabet`` out.")
        if alphabet and isinstance(coding, Labels) and coding.values:
            coding = coding.lettered(str(alphabet))
        return self.replace(coding=coding, packed=bool(packed) or None)

    def rows_of(self, columns: Columns, seed: int = 0) -> "Rows":
        """Those of its own `columns`, with any random binarization by `seed`."""
        is_cut = isinstance(self.coding, Bits) and self.coding.binarize == "threshold"
        return Rows.of(self.coding.complete_rows(columns, seed), self, columns.cells if is_cut else None)

    def without_dropped(self, names: Sequence[str] | None, places: Sequence[int]) -> list[int]:
        dropped = set(self.dropped if len(places) != self.width else ())
        return [place for place in places if not {place + 1, names[place] if names else None} & dropped]

    def places_among(
        self, names: Sequence[str] | None, places: Sequence[int], source: str, owner: str = "the model"
    ) -> list[int]:
        """Which of a table's `places` hold these columns, in order. Without `names` on both sides, order is trusted.

        Messages call the table `source`, and this schema `owner`.
        """
        places, wanted = self.without_dropped(names, places), [*map(tidy, self.names or ())]
        own = [names[place] for place in places] if names else []
        if own and wanted and own[0] == f"#{wanted[0]}":  # Some models were stored without that #.
            own[0] = wanted[0]
        if own and wanted and own != wanted:
            missing, extra = sorted(set(wanted) - set(own)), sorted(set(own) - set(wanted))
            if not missing and not extra and len(set(own)) == len(own) == len(wanted):
                place_of = dict(zip(own, places, strict=True))
                return [place_of[name] for name in wanted]
            if not (_are_placeholders(own) or _are_placeholders(wanted)):
                problems = [f"it lacks {listed(missing)}"] * bool(missing) + [f"it adds {listed(extra)}"] * bool(extra)
                raise InputError(
                    f"{source} ({len(own)} columns) does not match {owner} ({len(wanted)} columns): "
                    f"{'; '.join(problems) or 'repeated names make the order ambiguous'}. Rename or drop them; for a "
                    "file, ``drop_columns`` does that."
                )
        if len(places) != self.width:
            raise InputError(f"{source} has {len(places)} columns, but {owner} has {self.width}.")
        return places

    def as_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), ensure_ascii=False)

    @classmethod
    def of_json(cls, text: str) -> Self:
        fields = json.loads(text)
        coding = {name: as_tuples(value) for name, value in fields["coding"].items()}
        return cls(**fields | {"coding": CODINGS[coding["kind"]](**coding)})

    def _matched(self, columns: Columns) -> Columns:
        return columns.chosen(self.places_among(columns.names, range(columns.width), columns.source))

    def _columns(self, data: Any) -> Columns:
        """Rows that another schema made are turned back into their table."""
        other = data.schema if isinstance(data, Rows) else None
        if other and isinstance(self.coding, Bits) and isinstance(other.coding, Bits):
            if data.uncut is not None and self.coding.binarize == "threshold" and self.coding != other.coding:
                return Columns(data.uncut, other.names)
            self.coding.require_same_cut(other.coding)  # Bits must not be cut again.
            rows = data if other.coding.kind == self.coding.kind else data > 0
            return dataclasses.replace(columns_of(rows, False), names=other.names)
        table = other.decode(data) if other and not self.has_rows_like(other) else data
        return columns_of(table, self.coding.has_words, self.width)

    def has_rows_like(self, other: "Schema") -> bool:
        """Whether the rows of `other` need no change. Bits are bits, wherever they were cut."""
        has_same_order = self.width == other.width and (self.names == other.names or None in (self.names, other.names))
        are_bits = isinstance(self.coding, Bits) and other.coding.kind == self.coding.kind
        return has_same_order and (are_bits or other.coding == self.coding)


class Rows(np.ndarray):
    """An array that knows its `schema`, so that no model takes its codes for its own.

    So does a choice of its rows, a copy, and a concatenation. Rows that a threshold made keep their `uncut` values.
    """

    schema: Schema | None = None
    uncut: np.ndarray | None = None

    @staticmethod
    def of(rows: np.ndarray, schema: Schema | None, uncut: np.ndarray | None = None) -> "Rows":
        view = np.asarray(rows).view(Rows)
        view.schema, view.uncut = schema, uncut
        return view

    def __getitem__(self, index: Any) -> Any:
        part = np.asarray(self)[index]
        if np.ndim(part) != 2 or self.ndim != 2 or (isinstance(index, tuple) and not _is_whole(index[1:])):
            return part
        return Rows.of(part, self.schema, None if self.uncut is None else self.uncut[index])

    def __array_finalize__(self, source: Any) -> None:
        is_copy = isinstance(source, Rows) and self.base is None
        if is_copy and self.shape[1:] == source.shape[1:] and self.dtype == source.dtype:
            self.schema = source.schema

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        result = super().__array_function__(function, types, args, options)
        if function not in (np.concatenate, np.vstack) or not self.schema or result.shape[1:] != self.shape[1:]:
            return result
        others = {part.schema for part in args[0] if isinstance(part, Rows) and part.schema} - {self.schema}
        if self.schema.coding.has_words and not all(map(self.schema.has_rows_like, others)):
            raise InputError("These rows have different codes for their labels. Read both files with one ``schema``.")
        return Rows.of(result, self.schema) if not others and result.dtype == self.dtype else np.asarray(result)

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:  # type: ignore[override]
        return np.asarray(array)[()]

    def __reduce_ex__(self, protocol: Any) -> tuple:
        return Rows.of, (np.asarray(self), self.schema, self.uncut)


def _is_whole(index: tuple) -> bool:
    return all(own is Ellipsis or (isinstance(own, slice) and own == slice(None)) for own in index)


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:8])) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _are_placeholders(names: Sequence[str]) -> bool:
    """Whether a program numbered the columns for want of names, as pandas, R and MATLAB do."""
    numbers = [match and int(match[2]) for match in (re.fullmatch(r"(V|X|Var)?(\d+)", name) for name in names)]
    return numbers in (list(range(len(names))), list(range(1, len(names) + 1)))


def as_tuples(value: Any) -> Any:
    return tuple(map(as_tuples, value)) if isinstance(value, list | tuple) else value
