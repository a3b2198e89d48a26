"""From tables of words, codes or letters to the rows of a categorical layer."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from rbmjax._core.words import coded, values_in
from rbmjax.data.alphabets import ALPHABETS, GAP, ambiguous_letters, guessed_alphabet, kind_of
from rbmjax.data.columns import drop_setting
from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.table import Table
from rbmjax.data.values import require_empty_margins
from rbmjax.errors import InputError, warn_about_data
from rbmjax.units.categorical import Categorical


@dataclasses.dataclass(frozen=True)
class Words:
    """Some `columns` of a table, as text or as whole numbers."""

    table: Table
    columns: list[int]
    cells: np.ndarray
    row_numbers: list[int]

    @staticmethod
    def of(table: Table, columns: list[int]) -> "Words":
        parts, numbers = [], list[int]()
        for block in table.blocks():
            require_empty_margins(table, block)
            parts.append((block.values if block.cells is None else np.asarray(block.cells, str))[:, columns])
            numbers += block.row_numbers
        if not parts:
            raise InputError(f"{table.source} is empty: it has no rows of data.")
        return Words(table, columns, np.concatenate(parts), numbers)

    def place(self, row: int, column: int) -> str:
        table, own = self.table, self.columns[column]
        if table.sequence_names:
            return f"{table.source}, sequence {row + 1} ({table.sequence_names[row][:40]}), site {own + 1}"
        return f"{table.source}, {table.row_word} {self.row_numbers[row]}, column {table.column_label(own)}"

    def codes(self, units: Categorical) -> np.ndarray:
        # A table of digits holds an alignment's codes, and not its letters.
        has_codes = (
            units.alphabet and not units.alphabet.isdigit() and np.char.isdigit(self.cells[:1].astype(str)).all()
        )
        cells = np.vectorize(Cells().__getitem__)(self.cells.astype(str)) if has_codes else self.cells
        return coded(cells, units.values, self.place).astype(units.codes.dtype)


def categorical_rows(
    splits: Mapping[str, Words], units: Categorical | None, alphabet: str | None
) -> tuple[Categorical, dict[str, np.ndarray]]:
    """The layer, unless a model brings its own `units`, and each split's codes. All splits' values count."""
    train = splits["train"]
    if units and len(units.sizes) != len(train.columns):
        raise InputError(
            f"{train.table.source} has {len(train.columns)} columns, but the model has {len(units.sizes)}."
        )
    if train.table.sequence_names or alphabet:
        letters = _letters(units.alphabet if units and units.alphabet else alphabet, train)
        splits = {split: _with_gaps_for_unknowns(own, letters) for split, own in splits.items()}
        has_gaps = any((own.cells == GAP).any() for own in splits.values())
        if units and not units.alphabet:
            return units, {split: _numbered(own, units, alphabet) for split, own in splits.items()}
        units = units or Categorical.of_alphabet(GAP * has_gaps + letters, len(train.columns))
        train.table.notes["values"] = f"{kind_of(letters) or 'letters'}{' with gaps' * has_gaps}"
    elif units is None:

        def name(column: int) -> str:
            own = train.columns[column]
            return f"{train.table.column_label(own)} ({drop_setting(train.table, [own])} drops it)"

        units = Categorical(values_in(np.concatenate([own.cells for own in splits.values()]), name))
        low, high = int(units.sizes.min()), int(units.sizes.max())
        train.table.notes["values"] = f"categories, {f'{low} to ' * (low < high)}{high} values a column"
    return units, {split: own.codes(units) for split, own in splits.items()}


def _numbered(words: Words, units: Categorical, alphabet: str | None) -> np.ndarray:
    """Sequences for a model from elsewhere, which numbers its values and does not know their letters."""
    if alphabet is None or set(units.values) != {tuple(range(len(alphabet)))} or alphabet.lower() in ALPHABETS:
        raise InputError(
            f"The model numbers its values, and {words.table.source} holds letters. Give them in the model's order, as "
            "in ``alphabet='ACDEFGHIKLMNPQRSTVWY-'``."
        )
    return words.codes(Categorical.of_alphabet(alphabet.upper(), len(units.sizes)))


def warn_about_unseen_values(units: Categorical, train: np.ndarray, test: np.ndarray) -> None:
    """An alphabet's letters are known at every site, so there it is no surprise."""
    is_new = (units.feature_means(train) == 0) & (units.feature_means(test) > 0)
    if is_new.any() and not units.alphabet:
        unit = int(is_new.argmax())
        site = int(units.sites[unit])
        warn_about_data(
            f"{is_new.sum()} value(s) occur in the test rows and in no training row, such as "
            f"{units.values[site][unit - units.starts[site]]!r} in modelled column {site + 1}. The model has them, "
            "with a small probability."
        )


def _letters(asked: str | None, train: Words) -> str:
    if asked is None:
        return ALPHABETS[guessed_alphabet(train.cells)]
    letters = ALPHABETS.get(str(asked).lower(), str(asked).upper().replace(GAP, ""))
    if len(set(letters)) < max(len(letters), 2):
        raise InputError(f"``alphabet`` must be protein, dna, rna or some different letters, not {asked!r}.")
    return letters


def _with_gaps_for_unknowns(words: Words, alphabet: str) -> Words:
    letters = words.cells.astype(str)
    if kind_of(alphabet) in ("dna", "rna"):
        letters = np.where(np.isin(letters, ("T", "U")), alphabet[-1], letters)
    if (is_unknown := ambiguous_letters(letters, alphabet, words.place)).any():
        found = ", ".join(np.unique(letters[is_unknown]))
        warn_about_data(f"{words.table.source} has {is_unknown.sum():,} ambiguous letter(s) ({found}), read as gaps.")
    return dataclasses.replace(words, cells=np.where(is_unknown, GAP, letters))
