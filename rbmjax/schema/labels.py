"""Columns of words, codes or letters."""

import collections
import dataclasses
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Self

import numpy as np

from rbmjax.errors import InputError, warn_about_data
from rbmjax.schema.alphabets import ALPHABETS, GAP, ambiguous_letters, guessed_alphabet, kind_of
from rbmjax.schema.coding import Coding
from rbmjax.schema.columns import Columns, Words, number_of, tidy
from rbmjax.units.categorical import Categorical

# A column's labels: all whole numbers, or all words.
Values = tuple[int, ...] | tuple[str, ...]
_MOST_VALUES, _FEW_VALUES = 1000, 25
# Where a column has no such label, these mark a cell to be filled in.
_GAP_MARKS = ("?", "na", "n/a", "null")


@dataclasses.dataclass(frozen=True)
class Labels(Coding):
    """Rows hold codes: a whole number stands for itself, and a word for its place among its column's `values`.

    The sites of an alignment all have the letters of one `alphabet`.
    """

    has_words = True
    kind: str = "categorical"
    values: tuple[Values, ...] = ()
    alphabet: str = ""

    @classmethod
    def of_alphabet(cls, alphabet: str, sites: int) -> Self:
        return cls(values=(tuple(alphabet),) * sites, alphabet=alphabet)

    @classmethod
    def inferred(cls, splits: Sequence[Columns], alphabet: str | None = None, merges_numbers: bool = False) -> Self:
        """The labels of all `splits`, so that every row has a probability. The training rows come first."""
        train = splits[0]
        if not (train.are_sequences or alphabet):
            return cls(values=tuple(_values_of(splits, column, merges_numbers) for column in range(train.width)))
        letters = _letters(alphabet, train)
        found = {word for split in splits for site in split.cells for word in site.numbers}
        has_gaps = bool(found - set(letters + "TU" * (kind_of(letters) in ("dna", "rna"))))
        return cls.of_alphabet(GAP * has_gaps + letters, train.width)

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
        holds_codes, codes, known = self._holds_codes(columns, dtype), [], []
        for column, (own, words) in enumerate(zip(self.values, columns.cells, strict=True)):
            labels = _codes_of(own) if holds_codes[column] else own
            found = self._looked_up(columns, column, dict(zip(map(str, labels), _codes_of(own), strict=True)))
            filler = self.alphabet.index(GAP) if GAP in self.alphabet else _codes_of(own)[0]
            codes.append(words.by_row(np.array([filler if code is None else code for code in found], dtype)))
            known.append(words.by_row([code is not None for code in found]))
        low, high = min(map(len, self.values)), max(map(len, self.values))
        sizes = f"categories, {f'{low} to ' * (low < high)}{high} values a column"
        letters = f"{kind_of(self.alphabet) or 'letters'}{' with gaps' * (GAP in self.alphabet)}"
        columns.notes["values"] = letters if self.alphabet else sizes
        return np.column_stack(codes), np.column_stack(known)

    def decode(self, rows: np.ndarray) -> np.ndarray:
        pairs = zip(self.values, np.moveaxis(np.asarray(rows), -1, 0), strict=True)
        return np.stack([np.array(own, object)[np.searchsorted(_codes_of(own), codes)] for own, codes in pairs], -1)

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

    def _looked_up(self, columns: Columns, column: int, code_of: dict[str, int]) -> list[int | None]:
        """The code of each of a column's words, or None if it is missing."""
        words: Words = columns.cells[column]
        if words.numbers.keys() <= code_of.keys():
            return [code_of[word] for word in words.numbers]
        by_meaning = collections.defaultdict(list)
        for label, code in code_of.items():
            by_meaning[_meaning(tidy(label))].append(code)

        def code_for(word: str, number: float) -> int | None:
            if self.alphabet and word in ("T", "U") and kind_of(self.alphabet) in ("dna", "rna"):
                word = self.alphabet[-1]
            if word in code_of:
                return code_of[word]
            if math.isnan(number) or word.lower() in _GAP_MARKS:
                return None
            if len(alike := by_meaning[_meaning(word, number)]) == 1:
                return alike[0]
            place = columns.place(words.first_row(word), column)
            if self.alphabet and ambiguous_letters(np.array([[word]]), self.alphabet.strip(GAP), lambda *_: place):
                return None
            known = ", ".join(list(code_of)[:_FEW_VALUES]) + ", ..." * (len(code_of) > _FEW_VALUES)
            raise InputError(
                f"{place} is {word!r}, a value that the model does not have there ({known}). Remove the row, or train "
                "on data that holds the value."
            )

        return [code_for(word, number) for word, number in words.numbers.items()]

    def meet_gaps(self, columns: Columns, known: np.ndarray) -> None:
        found = {word for site in columns.cells for word in site.numbers} - set(self.alphabet)
        if GAP not in self.alphabet or "" in found:
            super().meet_gaps(columns, known)
        count, letters = np.count_nonzero(~known), ", ".join(sorted(found))
        warn_about_data(f"{columns.source} has {count:,} ambiguous letter(s) ({letters}), read as gaps.")


def _codes_of(values: Values) -> tuple[int, ...]:
    return tuple(range(len(values))) if isinstance(values[0], str) else values  # type: ignore[return-value]


def _meaning(word: str, number: float | None = None) -> float | str:
    """What two spellings of one label share: 2 and 2.0 their number, and TRUE and True their word."""
    number = number_of(word) if number is None else number
    if math.isfinite(number) and re.search(r"\d", word):
        return number
    return word.lower() if word.lower() in ("true", "false") else word


def _values_of(splits: Sequence[Columns], column: int, merges_numbers: bool) -> Values:
    """Whole numbers where each has one spelling, without leading zeros. Otherwise the words as they were typed."""
    meanings: dict[str, float | str] = {}
    for split in splits:
        earlier, cells = set(meanings.values()), split.cells[column].numbers.items()
        own = {word: _meaning(word, number) for word, number in cells if not math.isnan(number)}
        meanings |= {word: meaning for word, meaning in own.items() if meaning not in earlier}
    train, rows = splits[0], sum(map(len, splits))
    if len(meanings) > min(_MOST_VALUES, max(_FEW_VALUES, rows / 2)):
        raise InputError(
            f"Column {train.label(column)} has {len(meanings):,} different values in {rows:,} rows, so it is no "
            f"category. Round a measurement to a few values; for an id, {train.removal([column])}."
        )
    whole = {word: int(x) for word, x in meanings.items() if isinstance(x, float) and x % 1 == 0 and abs(x) < 2**24}
    is_plain = len(set(whole.values())) == len(whole) and not any(re.match(r"0\d", word) for word in whole)
    if len(whole) == len(meanings) and (is_plain or merges_numbers):
        return tuple(sorted(set(whole.values()))) or (0,)
    if merges_numbers:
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
