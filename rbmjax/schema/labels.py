"""Columns of words, codes or letters."""

import collections
import dataclasses
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from rbmjax._core.rows import known_cells
from rbmjax.errors import InputError, warn_about_data
from rbmjax.schema.alphabets import ALPHABETS, GAP, ambiguous_letters, guessed_alphabet, kind_of
from rbmjax.schema.coding import Coding
from rbmjax.schema.columns import Columns, Words, number_of, tidy
from rbmjax.units.categorical import Categorical

# A column's labels: all whole numbers, or all words.
Values = tuple[int, ...] | tuple[str, ...]
MOST_VALUES, _FEW_VALUES = 1000, 25
# Where a column has no such label, these mark a cell to be filled in.
_GAP_MARKS = ("?", "na", "n/a", "null")


@dataclasses.dataclass(frozen=True)
class Labels(Coding):
    """Rows hold codes: a whole number stands for itself, and a word for its place among its column's `values`.

    The sites of an alignment all have the letters of one `alphabet`. An ambiguous letter is a missing cell, but models
    and runs of earlier formats read it as a gap, which `fills_with_gaps` says.
    """

    column_type = Words
    kind: str = "categorical"
    values: tuple[Values, ...] = ()
    alphabet: str = ""
    fills_with_gaps: bool = False

    @classmethod
    def of_alphabet(cls, alphabet: str, sites: int) -> Self:
        return cls(values=(tuple(alphabet),) * sites, alphabet=alphabet)

    @classmethod
    def inferred(cls, splits: Sequence[Columns], alphabet: str | None = None, is_format_1: bool = False) -> Self:
        """The labels of all `splits`, so that every row has a probability. The training rows come first."""
        train = splits[0]
        if not (train.are_sequences or alphabet):
            return cls(values=tuple(values_of(splits, column, is_format_1) for column in range(train.width)))
        letters = _letters(alphabet, train)
        found = {word for split in splits for site in split.cells for word in site.numbers}
        others = found - set(letters + "TU" * (kind_of(letters) in ("dna", "rna")))
        has_gaps = bool(others) if is_format_1 else GAP in others
        return dataclasses.replace(cls.of_alphabet(GAP * has_gaps + letters, train.width), fills_with_gaps=is_format_1)

    def lettered(self, alphabet: str) -> Self:
        """For a model from elsewhere, which numbers its values and does not know their letters."""
        if self.alphabet:
            return self
        if set(self.values) != {tuple(range(len(alphabet)))} or alphabet.lower() in ALPHABETS:
            raise InputError(
                "The model numbers its values, and the data holds letters. Give them in the model's order, as in "
                "``alphabet='ACDEFGHIKLMNPQRSTVWY-'``."
            )
        return self.of_alphabet(alphabet.upper(), len(self.values))

    def layer(self, width: int) -> Categorical:
        return Categorical(tuple(map(_codes_of, self.values)), coding=self)

    def encode(self, columns: Columns, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        if columns.are_sequences and not any(isinstance(own[0], str) for own in self.values):
            self.lettered("")
        dtype = self.layer(columns.width).codes.dtype
        codes, known = [], []
        for column, (own, found) in enumerate(zip(self.values, self._codes(columns), strict=True)):
            if np.isinf(found).any():
                refuse_unseen(columns, column, found, own)
            filler = self.alphabet.index(GAP) if GAP in self.alphabet else _codes_of(own)[0]
            codes.append(np.nan_to_num(found, nan=filler).astype(dtype))
            known.append(~np.isnan(found))
        low, high = min(map(len, self.values)), max(map(len, self.values))
        sizes = f"categories, {f'{low} to ' * (low < high)}{high} values a column"
        letters = f"{kind_of(self.alphabet) or 'letters'}{' with gaps' * (GAP in self.alphabet)}"
        columns.notes["values"] = letters if self.alphabet else sizes
        return np.column_stack(codes), np.column_stack(known)

    def rows(self, columns: Columns, seed: int = 0) -> np.ndarray:
        if not self.fills_with_gaps or GAP not in self.alphabet or any("" in site.numbers for site in columns.cells):
            return super().rows(columns)
        rows, known = self.encode(columns)
        if count := np.count_nonzero(~known):
            letters = ", ".join(sorted({word for site in columns.cells for word in site.numbers} - set(self.alphabet)))
            warn_about_data(f"{columns.source} has {count:,} ambiguous letter(s) ({letters}), read as gaps.")
        return rows

    def unseen(self, columns: Columns) -> np.ndarray:
        return np.column_stack([np.isinf(codes) for codes in self._codes(columns)])

    def decode(self, rows: np.ndarray, seed: Any = 0) -> np.ndarray:
        pairs = zip(self.values, np.moveaxis(np.nan_to_num(rows, nan=-1), -1, 0), strict=True)
        cells = [np.array(own, object)[np.searchsorted(_codes_of(own)[:-1], codes)] for own, codes in pairs]
        return np.where(known_cells(rows), np.stack(cells, -1), "?" if self.alphabet else None)  # type: ignore[arg-type]

    def _codes(self, columns: Columns) -> Iterator[np.ndarray]:
        holds_codes = self._holds_codes(columns, self.layer(columns.width).codes.dtype)
        for column, own in enumerate(self.values):
            labels = map(str, _codes_of(own) if holds_codes[column] else own)
            yield codes_of_words(columns, column, dict(zip(labels, _codes_of(own), strict=True)), self.alphabet)

    def _holds_codes(self, columns: Columns, own_type: np.dtype) -> list[bool]:
        """For each column, whether its cells are codes and not labels."""
        if self.alphabet:
            are_digits = all(word.isdigit() or not word for site in columns.cells for word in site.numbers)
            return [(are_digits or columns.array_type is not None) and not self.alphabet.isdigit()] * columns.width
        if columns.array_type is None or columns.array_type == own_type:
            return [columns.array_type is not None] * columns.width
        is_worded = [not any(isinstance(_meaning(str(label)), float) for label in own) for own in self.values]
        doubtful = [n for n, own in enumerate(self.values) if isinstance(own[0], str) and not is_worded[n]]
        cells = [(n, number) for n in doubtful for word, number in columns.cells[n].numbers.items() if word]
        if cells and all(number in range(len(self.values[n])) for n, number in cells):
            raise InputError(
                f"The numbers in column {doubtful[0] + 1} could be its values or their codes. Pass values in a "
                f"DataFrame, and codes as {own_type}."
            )
        return is_worded


def codes_of_words(columns: Columns, column: int, code_of: dict[str, int], alphabet: str = "") -> np.ndarray:
    """Each row's code in one column: NaN if its cell is missing, and infinity if `code_of` has no such label."""
    words: Words = columns.cells[column]
    if words.numbers.keys() <= code_of.keys():
        return words.by_row([float(code_of[word]) for word in words.numbers])
    by_meaning = collections.defaultdict(list)
    for label, code in code_of.items():
        by_meaning[_undotted(_meaning(tidy(label)))].append(code)

    def code_for(word: str, number: float) -> float:
        if alphabet and word in ("T", "U") and kind_of(alphabet) in ("dna", "rna"):
            word = alphabet[-1]
        if word in code_of:
            return code_of[word]
        if math.isnan(number) or word.lower() in _GAP_MARKS:
            return math.nan
        if len(alike := by_meaning[_undotted(_meaning(word, number))]) == 1:
            return alike[0]

        def place(*_: int) -> str:
            return columns.place(words.first_row(word), column)

        return math.nan if alphabet and ambiguous_letters(np.array([[word]]), alphabet.strip(GAP), place) else math.inf

    return words.by_row([float(code_for(word, number)) for word, number in words.numbers.items()])


def refuse_unseen(columns: Columns, column: int, codes: np.ndarray, labels: Values) -> None:
    row = int(np.isinf(codes).argmax())
    known = ", ".join(map(str, labels[:_FEW_VALUES])) + ", ..." * (len(labels) > _FEW_VALUES)
    raise InputError(
        f"{columns.place(row, column)} is {columns.cells[column].text()[row]!r}, a value that the model does not have "
        f"there ({known}). Remove the row, or train on data that holds the value."
    )


def most_values(rows: int) -> float:
    """The most that a column of so many `rows` can have, and still be taken for categories."""
    return min(MOST_VALUES, max(_FEW_VALUES, rows / 2))


def _undotted(meaning: float | str) -> float | str:
    """Some programs end each line with a full stop."""
    return meaning.removesuffix(".") if isinstance(meaning, str) else meaning


def _codes_of(values: Values) -> tuple[int, ...]:
    return tuple(range(len(values))) if isinstance(values[0], str) else values  # type: ignore[return-value]


def _meaning(word: str, number: float | None = None) -> float | str:
    """What two spellings of one label share: 2 and 2.0 their number, and TRUE and True their word."""
    number = number_of(word) if number is None else number
    if math.isfinite(number) and re.search(r"\d", word):
        return number
    return word.lower() if word.lower() in ("true", "false") else word


def values_of(
    splits: Sequence[Columns],
    column: int,
    is_format_1: bool = False,
    gap_words: Sequence[str] = (),
    most: float | None = None,
) -> Values:
    """Whole numbers where each has one spelling, without leading zeros. Otherwise the words as they were typed."""
    meanings: dict[str, float | str] = {}
    for split in splits:
        earlier, cells = set(meanings.values()), split.cells[column].numbers.items()
        own = {word: _meaning(word, number) for word, number in cells if not (math.isnan(number) or word in gap_words)}
        if not is_format_1:
            undotted = set(map(_undotted, earlier))
            earlier |= {meaning for meaning in own.values() if _undotted(meaning) in undotted}
        meanings |= {word: meaning for word, meaning in own.items() if meaning not in earlier}
    train, rows = splits[0], sum(map(len, splits))
    if len(meanings) > (most_values(rows) if most is None else most):
        raise InputError(
            f"Column {train.label(column)} has {len(meanings):,} different values in {rows:,} rows, so it is no "
            f"category. For a measurement, set ``visible_units='mixed'``; for an id, {train.removal([column])}."
        )
    whole = {word: int(x) for word, x in meanings.items() if isinstance(x, float) and x % 1 == 0 and abs(x) < 2**24}
    is_plain = len(set(whole.values())) == len(whole) and not any(re.match(r"0\d", word) for word in whole)
    if len(whole) == len(meanings) and (is_plain or is_format_1):
        return tuple(sorted(set(whole.values()))) or (0,)
    if is_format_1:
        return tuple(sorted({str(whole.get(word, word)) for word in meanings}))
    alike = collections.defaultdict(list)
    for word, meaning in meanings.items():
        alike[" ".join(unicodedata.normalize("NFKC", str(meaning)).casefold().rstrip(".").split())].append(word)
    if twins := next((words for words in alike.values() if len(words) > 1), None):
        warn_about_data(
            f"In column {train.label(column)}, {' and '.join(map(repr, sorted(twins)))} are different values. If they "
            "mean the same, spell them alike."
        )
    return tuple(sorted(meanings))


def _letters(asked: str | None, train: Columns) -> str:
    if asked is None:
        sample = np.array([(text := site.text())[:: -(-len(text) // 2000)] for site in train.cells], str)
        kind, own = guessed_alphabet(sample), {word for site in train.cells for word in site.numbers} - {GAP}
        # A list of strings has no setting to name its letters, and these may be no molecule's.
        is_foreign = kind == "protein" and np.isin(sample, list(ALPHABETS[kind] + GAP + "X"), invert=True).mean() > 0.02
        return "".join(sorted(own)) if is_foreign and type(train) is Columns else ALPHABETS[kind]
    letters = ALPHABETS.get(str(asked).lower(), str(asked).upper().replace(GAP, ""))
    if len(set(letters)) < max(len(letters), 2):
        raise InputError(f"``alphabet`` must be protein, dna, rna or some different letters, not {asked!r}.")
    return letters
