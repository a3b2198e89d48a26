"""Aligned sequences: FASTA, with A2M and A3M, and Stockholm."""

import collections
import io
import re
from pathlib import Path

import numpy as np

from rbmjax.data.readers.delimited import text_lines
from rbmjax.data.readers.table import Block, ReadOptions, Table
from rbmjax.errors import InputError
from rbmjax.io.storage import require_within_limit

_SUFFIXES = {".fasta", ".fa", ".fas", ".faa", ".fna", ".afa", ".a2m", ".a3m", ".sto", ".stk", ".stockholm"}
_START = re.compile(rb"(\xef\xbb\xbf)?\s*(# STOCKHOLM|>[^\r\n]*([\r\n]+[A-Za-z*.-]+ *([\r\n]|$)|$))")
_INSERTION = re.compile(r"[a-z.]")


def is_alignment(path: Path, start: bytes) -> bool:
    return bool(_START.match(start) or _SUFFIXES & {suffix.lower() for suffix in path.suffixes[-2:]})


def read_alignment(path: Path, options: ReadOptions) -> Table:
    names, sequences = _records(path, options)
    letters, note = _aligned(path, names, sequences)
    # Letters are no numbers.
    block = Block(np.broadcast_to(np.float32(np.inf), letters.shape), range(1, len(names) + 1), letters)  # type: ignore[arg-type]
    table = Table(str(path), letters.shape[1], lambda: iter([block]), row_word="sequence", sequence_names=names)
    table.options_used, table.notes = ("encoding",), {"insertions": note} if note else {}
    return table


def _records(path: Path, options: ReadOptions) -> tuple[list[str], list[str]]:
    from Bio import AlignIO
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    text = io.StringIO()
    for line in filter(str.strip, text_lines(path, options.encoding)):
        text.write(line.strip() + "\n")
        require_within_limit(path, (text.tell(),), options.max_cells)
    text.seek(0)
    if text.getvalue().startswith("# STOCKHOLM"):
        try:
            records = [(record.id, str(record.seq)) for record in AlignIO.read(text, "stockholm")]
        except ValueError as error:
            raise InputError(f"{path} is not one Stockholm alignment: {str(error).splitlines()[0]}") from None
    else:
        above = (line for line in text.getvalue().partition(">")[0].splitlines() if line[0] not in "#;")
        if stray := next(above, None):
            raise InputError(f"{path} has {stray[:30]!r} before its first name. In FASTA, a name starts with >.")
        records = list(SimpleFastaParser(text))
    if not records:
        raise InputError(f"{path} is empty: it has no sequences.")
    return [name for name, _ in records], [sequence for _, sequence in records]


def _aligned(path: Path, names: list[str], sequences: list[str]) -> tuple[np.ndarray, str | None]:
    """Capital letters, as (sequences, sites). Small ones are insertions where the capitals alone make the sites."""
    if len(set(map(len, sequences))) == 1 and sequences[0]:
        letters = _matrix(sequences)
        has_small, has_capital = np.char.islower(letters).any(0), np.char.isupper(letters).any(0)
        is_a2m = has_capital.any() and has_small.any() and not (has_small & has_capital).any()
        kept = ~(has_small | (letters == ".").all(0)) if is_a2m else np.ones(letters.shape[1], bool)
        capitals = _matrix([sequence.upper().replace(".", "-") for sequence in sequences])[:, kept]
        return capitals, f"{np.count_nonzero(~kept):,} columns of insertions dropped" if is_a2m else None
    matches = [_INSERTION.sub("", sequence) for sequence in sequences]
    if len(set(map(len, matches))) == 1 and matches[0]:
        return _matrix(matches), "insertions dropped"
    lengths = list(map(len, matches if matches[0] and matches != sequences and "." not in sequences[0] else sequences))
    usual = collections.Counter(filter(None, lengths)).most_common(1)
    odd = next(place for place, length in enumerate(lengths) if not usual or length != usual[0][0])
    others = f", where most have {usual[0][0]}" if usual else ""
    raise InputError(
        f"{path}, sequence {odd + 1} ({names[odd][:40]}): {lengths[odd]} letters{others}. Sequences must be aligned "
        "to one length, for instance with MAFFT or hmmalign."
    )


def _matrix(sequences: list[str]) -> np.ndarray:
    return np.array(sequences).view("U1").reshape(len(sequences), -1)
