"""Which columns of a table are data, and in what order."""

import math
import re
from collections.abc import Sequence

import numpy as np

from rbmjax.data.readers.table import Table
from rbmjax.errors import InputError

_LABEL_AMONG_BITS = re.compile(r"labels?|target|id", re.IGNORECASE)
# Among grey values nothing but its name gives a label away, so more names count.
_LABEL_AMONG_GREYS = re.compile(r"(.*[ _.])?(labels?|target|id|class|index)", re.IGNORECASE)


def kept_columns(table: Table, drop: Sequence[str | int], must_exist: bool) -> list[int]:
    """Every column but the index, the empty margins and `drop`, which holds names or positions from 1."""
    dropped: list[int] = []
    for wanted in map(str, drop):
        if table.names and wanted in table.names:
            dropped += [place for place, name in enumerate(table.names) if name == wanted]
        elif wanted.isdigit() and 1 <= int(wanted) <= table.width:
            dropped.append(int(wanted) - 1)
        elif must_exist:
            known = (
                f"Its columns are {_listed(table.names)}" if table.names else f"Give a position from 1 to {table.width}"
            )
            raise InputError(f"``drop_columns`` names {wanted!r}, which {table.source} does not have. {known}.")
    table.dropped_columns = dropped
    labels = ["the index"] * bool(table.index_columns) + ["empty margins"] * bool(table.empty_columns)
    labels += [f"column {table.column_label(place)}" for place in dropped]
    if labels or not table.sequence_names:
        table.notes["dropped"] = f"dropped {', '.join(labels)}" if labels else "no columns dropped"
    excluded = {*dropped, *table.index_columns, *table.empty_columns}
    if len(excluded) == table.width:
        raise InputError(f"{table.source} has no columns left after ``drop_columns``.")
    return [place for place in range(table.width) if place not in excluded]


def drop_setting(table: Table, columns: list[int]) -> str:
    """The whole setting that drops these `columns`, with those that it drops already."""
    places = sorted({*table.dropped_columns, *columns})
    return f"``drop_columns={[(table.names and table.names[place]) or str(place + 1) for place in places]}``"


def column_labels(table: Table, wanted: str | int, setting: str = "label_column") -> np.ndarray:
    """One column, by name or position from 1, as text."""
    wanted = str(wanted)
    if not (table.names and wanted in table.names) and not (wanted.isdigit() and 1 <= int(wanted) <= table.width):
        raise InputError(f"``{setting}`` names {wanted!r}, which {table.source} does not have.")
    place = table.names.index(wanted) if table.names and wanted in table.names else int(wanted) - 1
    written = {number: cells[place].strip() for number, cells in (table.lines or tuple)() if place < len(cells)}
    labels = []
    for block in table.blocks():
        for number, value in zip(block.row_numbers, block.values[:, place].tolist(), strict=True):
            # To the readers, words such as T and Y are numbers, and none is a gap. As labels they are text.
            text = written.get(number, "" if math.isnan(value) else f"{value:.17g}")
            if text.lower() in ("", "na", "nan"):
                what = "label" if setting == "label_column" else "weight"
                raise InputError(f"{table.source}, {table.row_word} {number}: the {what} is missing.")
            labels.append(re.sub(r"^(-?\d+)\.0$", r"\1", text))
    return np.array(labels)


def refuse_labels(table: Table, kept: list[int], is_grey: bool) -> None:
    pattern = _LABEL_AMONG_GREYS if is_grey else _LABEL_AMONG_BITS
    if table.names and (places := [place for place in kept if pattern.fullmatch(table.names[place])]):
        labels = [table.names[place] for place in places]
        raise InputError(
            f"{table.source}: column {_listed(labels)} looks like a label or an id. Remove it with "
            f"{drop_setting(table, places)}, or model it with ``keep_labels=True``."
        )


def matched_columns(table: Table, kept: list[int], names: Sequence[str] | None, width: int, other: str) -> list[int]:
    """`kept` in the order of `names`, which belong to `other`. Without names on both sides, order is trusted."""
    own = [table.names[place] for place in kept] if table.names else None
    if own and names and own[0] == f"#{names[0]}":  # Some models were stored without that #.
        own[0] = names[0]
    if own and names and list(own) != list(names):
        missing, extra = sorted(set(names) - set(own)), sorted(set(own) - set(names))
        if not missing and not extra and len(set(own)) == len(own) == len(names):
            table.notes["order"] = f"columns reordered by name to match {other}"
            place_of = dict(zip(own, kept, strict=True))
            return [place_of[name] for name in names]
        if not (_are_placeholders(own) or _are_placeholders(names)):
            problems = [f"it lacks {_listed(missing)}"] * bool(missing) + [f"it adds {_listed(extra)}"] * bool(extra)
            raise InputError(
                f"{table.source} ({len(own)} columns) does not match {other} ({len(names)} columns): "
                f"{'; '.join(problems) or 'repeated names make the order ambiguous'}. Rename them, "
                "or use ``drop_columns``."
            )
    if len(kept) != width:
        raise InputError(f"{table.source} has {len(kept)} columns, but {other} has {width}.")
    return kept


def _are_placeholders(names: Sequence[str]) -> bool:
    """Whether a program numbered the columns for want of names, as pandas, R and MATLAB do."""
    numbers = [match and int(match[2]) for match in (re.fullmatch(r"(V|X|Var)?(\d+)", name) for name in names)]
    return numbers in (list(range(len(names))), list(range(1, len(names) + 1)))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:8])) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
