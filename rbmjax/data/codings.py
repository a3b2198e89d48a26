"""From open tables to rows, for each kind of visible unit."""

import dataclasses
from collections.abc import Callable, Mapping

import numpy as np

from rbmjax._core.rows import unpack_rows
from rbmjax.data.bits import packed_bits
from rbmjax.data.categories import Words, categorical_rows
from rbmjax.data.columns import drop_setting
from rbmjax.data.greyscale import Greyscale
from rbmjax.data.sources import Source
from rbmjax.data.values import checked_values
from rbmjax.errors import InputError
from rbmjax.units.base import Units
from rbmjax.units.binary import Binary
from rbmjax.units.categorical import Categorical
from rbmjax.units.gaussian import Gaussian, real_rows
from rbmjax.units.kinds import VISIBLE, require_kind
from rbmjax.units.spin import Spin

# Each split has a seed of its own for stochastic binarization.
_SEED_OFFSETS = {"train": 0, "test": 1, "valid": 2}


@dataclasses.dataclass(frozen=True)
class Read:
    """Each file's rows in a compact form, and what makes the layer and the final rows once those are split."""

    compact: dict[str, np.ndarray]
    layer: Callable[[np.ndarray], Units]
    rows: Callable[[np.ndarray], np.ndarray] = np.ascontiguousarray


def kind_for(asked: Units | str, source: Source) -> str:
    kind, is_alignment = asked.name if isinstance(asked, Units) else asked, bool(source.file.sequence_names)
    if kind == "auto":
        return "categorical" if is_alignment else "binary"
    require_kind("visible_units", kind, VISIBLE)
    if is_alignment and kind != "categorical":
        raise InputError(f"{source.file.source} holds FASTA or Stockholm sequences, which need categorical units.")
    return kind


def read_bits(sources: Mapping[str, Source], kind: str, greyscale: Greyscale | None, seed: int) -> Read:
    packed = {
        split: packed_bits(own.table, own.columns, greyscale, seed + _SEED_OFFSETS[split], split == "train")
        for split, own in sources.items()
    }
    width = len(sources["train"].columns)
    if kind == "binary":
        return Read(packed, lambda _: Binary(), lambda rows: unpack_rows(rows, width))
    for own in sources.values():
        own.table.notes["values"] = own.table.notes["values"].removesuffix(" → 0/1") + ", as spins"
    return Read(packed, lambda _: Spin(), lambda rows: Spin().from_bits(unpack_rows(rows, width).view(np.int8)))


def read_categories(sources: Mapping[str, Source], asked: Units | str, alphabet: str | None) -> Read:
    words = {split: Words.of(own.table, own.columns) for split, own in sources.items()}
    units, codes = categorical_rows(words, asked if isinstance(asked, Categorical) else None, alphabet)
    return Read(codes, lambda _: units)


def read_real_values(sources: Mapping[str, Source], asked: Units | str) -> Read:
    values = {split: np.concatenate(list(checked_values(own.table, own.columns))) for split, own in sources.items()}
    table, columns = sources["train"].table, sources["train"].columns
    table.notes["values"] = "real values"

    def name(column: int) -> str:
        return f"{table.column_label(columns[column])} ({drop_setting(table, [columns[column]])} drops it)"

    def layer(train: np.ndarray) -> Units:
        return asked if isinstance(asked, Units) else Gaussian.fitted(real_rows(train), name)

    return Read({split: real_rows(own) for split, own in values.items()}, layer)
