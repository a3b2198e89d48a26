"""The letters of proteins, DNA and RNA."""

from collections.abc import Callable

import numpy as np

from rbmjax.errors import InputError

GAP = "-"
ALPHABETS = {"protein": "ACDEFGHIKLMNPQRSTVWY", "dna": "ACGT", "rna": "ACGU"}
# Letters that stand for an unknown or a rare residue.
_AMBIGUOUS = {"protein": "XBZJUO?", "dna": "NRYKMSWBDHVX?", "rna": "NRYKMSWBDHVX?"}
_NUCLEIC_SHARE = 0.9


def guessed_alphabet(letters: np.ndarray) -> str:
    distinct, counts = np.unique(letters[letters != GAP], return_counts=True)
    count = dict(zip(distinct.tolist(), counts.tolist(), strict=True))
    share = sum(count.get(letter, 0) for letter in "ACGTUN") / max(counts.sum(), 1)
    # Most letters of proteins are also ambiguity codes, but a hundred residues never lack all the others.
    lacks_residues = counts.sum() >= 100 and share > 1 / 3 and not set(count) & set("EFILPQ")
    if share < _NUCLEIC_SHARE and not lacks_residues:
        return "protein"
    return "rna" if count.get("U", 0) > count.get("T", 0) else "dna"


def kind_of(alphabet: str) -> str | None:
    return next((kind for kind, letters in ALPHABETS.items() if letters == alphabet.lstrip(GAP)), None)


def ambiguous_letters(letters: np.ndarray, alphabet: str, place: Callable[[int, int], str]) -> np.ndarray:
    """Where `letters` stand for an unknown residue. Any other letter outside `alphabet` and the gap is refused."""
    kind = kind_of(alphabet)
    is_ambiguous = np.isin(letters, list(_AMBIGUOUS[kind] if kind else "?")) & ~np.isin(letters, list(alphabet))
    for row, site in np.argwhere(~is_ambiguous & ~np.isin(letters, list(GAP + alphabet)))[:1].tolist():
        raise InputError(
            f"{place(row, site)} is {str(letters[row, site])!r}, which is not in the {kind or 'given'} alphabet "
            f"({alphabet}). Mend it, or set ``alphabet`` to protein, dna, rna or your own letters."
        )
    return is_ambiguous
