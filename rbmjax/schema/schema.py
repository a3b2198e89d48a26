"""What a model knows about its table."""

import dataclasses
import functools
import itertools
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from rbmjax._core.rows import has_gaps, known_cells, numeric_array, with_gaps
from rbmjax.errors import InputError, warn_about_data
from rbmjax.schema.bits import Bits, Threshold, are_bits
from rbmjax.schema.coding import Coding
from rbmjax.schema.columns import Columns, are_sequences, column_among, columns_of, listed, tidy
from rbmjax.schema.labels import Labels
from rbmjax.schema.mixed import Mixed
from rbmjax.schema.numbers import Numbers
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical
from rbmjax.units.gaussian import Gaussian
from rbmjax.units.kinds import require_kind

CODINGS: dict[str, type[Coding]] = {
    "binary": Bits,
    "spin": Bits,
    "categorical": Labels,
    "gaussian": Numbers,
    "mixed": Mixed,
}


@dataclasses.dataclass(frozen=True)
class Schema:
    """How a table becomes a model's rows, and back. It is inferred once, and then applies to every later table.

    Args:
        coding: The columns' kind, with their labels, bins, scales or thresholds.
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
        """`data` as the model's rows: an array, a DataFrame, a list of sequences, or the rows of a `Dataset`.

        If any cell is missing, the rows are float32, with NaN there.
        """
        if self._holds_codes(data):
            rows = Rows.of(self.units.checked_rows(data), self, getattr(data, "uncut", None))
        else:
            rows = self.rows_of(self._matched(self._columns(data)))
        # Bare, the first would be read as values, and the second would lose their numbers.
        return rows if has_gaps(rows) or (self.coding.has_words and rows.uncut is not None) else np.asarray(rows)

    def encode_with_gaps(self, data: Any, known: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The same with some valid value in each missing cell, and where `data` has none. A cell also counts as missing
        if a mask of the `known` ones leaves it out, or if it holds a category that the model never saw."""
        columns = self._columns(data)
        if known is not None:
            mask, shape = numeric_array(known), (len(columns), columns.width)
            if mask.shape not in (shape, shape[1:], getattr(data, "shape", shape), getattr(data, "shape", shape)[1:]):
                raise InputError(f"The mask has shape {mask.shape}, but it must be {shape[1:]} or {shape}.")
            if not np.isin(mask, (0, 1)).all():
                raise InputError("The mask must hold only true and false, or 1 and 0.")
            columns = columns.hiding(np.broadcast_to(mask.reshape(-1, shape[1]) == 0, shape))
        return self.coding.encode(self.without_unseen(self._matched(columns))[0])

    def decode(self, rows: np.ndarray, seed: int = 0) -> Any:
        """The model's `rows` as its table was: a list of sequences, a DataFrame if it had names, or else an array.

        A number of which only the bin is known is drawn from that, by `seed`.
        """
        if isinstance(self.coding, Mixed) and isinstance(rows, Rows) and rows.uncut is not None:
            cells = self.coding.cells_of(rows.uncut)
        else:
            cells = self.coding.decode(np.asarray(rows), seed)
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
    def inferred(cls, splits: Sequence[Any], kind: str | None, kinds: Mapping | None = None) -> "Schema":
        """Of `splits` in memory, with the training rows first. `kinds` are those of a mixed table's columns."""
        kind = kind_given(kind, kinds)
        if (own := getattr(splits[0], "schema", None)) and isinstance(own, Schema):
            if kind in (None, own.coding.kind) and not kinds:
                return own
            splits = [own.decode(split) if isinstance(split, Rows) else split for split in splits]
        kind = kind or _kind_of_table(splits[0])
        require_kind("visible_units", kind, CODINGS)
        train, *others = (columns_of(split, CODINGS[kind].column_type) for split in splits)
        shape = np.shape(splits[0])[1:] if train.array_type is not None and np.ndim(splits[0]) == 3 else None
        found = cls(CODINGS[kind](kind), train.width, train.names)  # type: ignore[arg-type]
        if kind == "mixed":
            if train.array_type == np.uint8:
                raise InputError(
                    "A mixed model takes a uint8 array for its own codes. Pass a DataFrame, or .astype(int)."
                )
            coding = Mixed.inferred([train, *map(found._matched, others)], _with_declared(kinds, splits[0]))
            return found.replace(coding=coding)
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
        return Rows.of(self.coding.rows(columns, seed), self, self.coding.uncut(columns))

    def without_unseen(self, columns: Columns) -> tuple[Columns, np.ndarray]:
        """Its own `columns`, with each category that the model never saw as a missing cell, and where those were."""
        if not (is_unseen := self.coding.unseen(columns)).any():
            return columns, is_unseen
        row, column = np.argwhere(is_unseen)[0].tolist()
        warn_about_data(
            f"{np.count_nonzero(is_unseen):,} cell(s) hold a category that the model never saw, and count as unknown. "
            f"{columns.place(row, column)} is the first: {columns.cells[column].text()[row][:40]!r}."
        )
        return columns.hiding(is_unseen), is_unseen

    @property
    def keys(self) -> list[str]:
        """What users call the columns: by name, or else by their positions from 1 in the training file."""
        positions = (str(position) for position in itertools.count(1) if position not in self.dropped)
        return list(map(tidy, self.names or itertools.islice(positions, self.width)))

    def column_of(self, key: str | int, setting: str) -> int:
        return column_among(self.keys, key, setting)

    def without(self, column: int) -> Self:
        """For matching a table that lacks this `column`. It cannot encode."""
        names, position = self.names and self.names[:column] + self.names[column + 1 :], self.keys[column]
        dropped = [own - (own > int(position)) if isinstance(own, int) and not names else own for own in self.dropped]
        return dataclasses.replace(self, width=self.width - 1, names=names, image_shape=None, dropped=tuple(dropped))

    def lacks(self, column: int, names: Sequence[str] | None, width: int) -> bool:
        """Whether a table with these `names`, or else of this `width`, is without that `column`."""
        if names and self.names and not (_are_placeholders(names) or _are_placeholders(self.names)):
            return self.keys[column] not in names
        return width != self.width and width + 1 in (self.width, self.width + len(self.dropped))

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

    def _holds_codes(self, data: Any) -> bool:
        if not isinstance(data, np.ndarray) or not isinstance(self.units, Categorical):
            return False
        if own := getattr(data, "schema", None):
            return self.has_rows_like(own)
        if isinstance(self.coding, Mixed) and data.dtype == np.float32 and data.shape[1:] == (self.width,):
            cells = np.nan_to_num(data)
            if has_gaps(data) and ((cells % 1 == 0) & (cells >= 0) & (cells < self.units.sizes)).all():
                raise InputError(
                    "This array could hold values or codes. Pass values as float64, and codes as a Dataset's rows."
                )
        return data.dtype == self.units.codes.dtype

    def _matched(self, columns: Columns) -> Columns:
        return columns.chosen(self.places_among(columns.names, range(columns.width), columns.source))

    def _columns(self, data: Any) -> Columns:
        """Rows that another schema made are turned back into their table."""
        other = data.schema if isinstance(data, Rows) else None
        if other and isinstance(self.coding, Bits) and isinstance(other.coding, Bits):
            if data.uncut is not None and self.coding.binarize == "threshold" and self.coding != other.coding:
                return Columns(data.uncut, other.names)
            self.coding.require_same_cut(other.coding)  # Bits must not be cut again.
            rows = data if other.coding.kind == self.coding.kind else with_gaps(data > 0, known_cells(data))
            return dataclasses.replace(columns_of(rows), names=other.names)
        if self._holds_codes(data):
            other = self
        table = other.decode(data) if other and (other.coding.has_words or not self.has_rows_like(other)) else data
        return columns_of(table, self.coding.column_type, self.width).without_words(self.missing)

    def has_rows_like(self, other: "Schema") -> bool:
        """Whether the rows of `other` need no change. Bits are bits, wherever they were cut."""
        has_same_order = self.width == other.width and (self.names == other.names or None in (self.names, other.names))
        are_bits = isinstance(self.coding, Bits) and other.coding.kind == self.coding.kind
        return has_same_order and (are_bits or other.coding == self.coding)


class Rows(np.ndarray):
    """An array that knows its `schema`, so that no model takes its codes for its own.

    So does a choice of its rows, a copy, and a concatenation. Rows from a threshold or bins keep their `uncut` values.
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
        if others or not (result.dtype == self.dtype or all(isinstance(part, Rows) for part in args[0])):
            return np.asarray(result)
        uncut: list[Any] = [getattr(part, "uncut", None) for part in args[0]]
        return Rows.of(result, self.schema, None if any(own is None for own in uncut) else np.concatenate(uncut))

    def copy(self, order: Any = "C") -> "Rows":  # type: ignore[override]
        return Rows.of(np.array(self, order=order), self.schema, self.uncut)

    def __deepcopy__(self, memo: Any) -> "Rows":
        return self.copy()

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:  # type: ignore[override]
        return np.asarray(array)[()]

    def __reduce_ex__(self, protocol: Any) -> tuple:
        return Rows.of, (np.asarray(self), self.schema, self.uncut)


def _is_whole(index: tuple) -> bool:
    return all(own is Ellipsis or (isinstance(own, slice) and own == slice(None)) for own in index)


def log_densities(rows: np.ndarray) -> np.ndarray:
    """What each row's numbers add to the log-probability of its bins. That is 0 for all but a mixed table's rows."""
    if not (isinstance(rows, Rows) and rows.schema and isinstance(coding := rows.schema.coding, Mixed) and coding.bins):
        return np.zeros(len(rows))
    if rows.uncut is None:
        raise InputError(
            "These rows have lost the numbers behind their bins. Choose rows by indexing, or pass the table."
        )
    return coding.log_density(np.where(known_cells(rows), rows.uncut, np.nan))


def kind_given(kind: str | None, kinds: Mapping | None) -> str | None:
    if kinds and kind not in (None, "auto", "mixed"):
        raise InputError(f"``kinds`` are for a mixed table, but ``visible_units={kind!r}``. Leave one of them out.")
    return "mixed" if kinds else None if kind == "auto" else kind


def _kind_of_table(data: Any) -> str:
    if are_sequences(data):
        return "categorical"
    is_text = getattr(data, "dtype", np.dtype(float)).kind in "USOV"
    return "mixed" if (hasattr(data, "columns") or is_text) and not are_bits(columns_of(data).cells) else "binary"


def _with_declared(kinds: Mapping | None, data: Any) -> Mapping | None:
    """A DataFrame's own categorical columns stay that."""
    types = data.dtypes.items() if hasattr(data, "iloc") else ()
    declared = {tidy(name): "categorical" for name, own in types if own == "category"}
    return declared | dict(kinds) if isinstance(kinds, Mapping) else kinds or declared


def _are_placeholders(names: Sequence[str]) -> bool:
    """Whether a program numbered the columns for want of names, as pandas, R and MATLAB do."""
    numbers = [match and int(match[2]) for match in (re.fullmatch(r"(V|X|Var)?(\d+)", name) for name in names)]
    return numbers in (list(range(len(names))), list(range(1, len(names) + 1)))


def as_tuples(value: Any) -> Any:
    return tuple(map(as_tuples, value)) if isinstance(value, list | tuple) else value
