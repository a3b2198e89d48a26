"""Aligned sequences: FASTA with A2M and A3M, Stockholm, Clustal, and one sequence to a line."""

import collections
import io
import itertools
import re
import statistics
from pathlib import Path

import numpy as np

from rbmjax.data.readers.streams import encoding_of, text_lines
from rbmjax.data.readers.table import Block, ReadOptions, Table
from rbmjax.errors import InputError
from rbmjax.io.storage import require_within_limit

_SUFFIX = re.compile(r"\.(fasta|f[an]?a|fas|afa|a[23]m|aln|sto|stk|stockholm)(\.(gz|bz2|xz|zip|txt))?$", re.IGNORECASE)
_START = re.compile(
    rb"(\xef\xbb\xbf)?\s*(# STOCKHOLM|CLUSTAL |(#[^\r\n]*[\r\n]+)?>[^\r\n]*([\r\n]+[A-Za-z*.-]+ *([\r\n]|$)|$)"
    rb"|([A-Z.*-]{6,} *[\r\n]+)+[A-Z.*-]*$|[A-Z.-]{500})"
)
# What HH-suite puts among the sequences: secondary structure, accessibility and confidence.
_ANNOTATION = re.compile(r"(ss|sa|aa)_(dssp|pred|conf)\b")
_CONSENSUS = re.compile(r"(\S*_)?consensus(\s|$)", re.IGNORECASE)


def is_alignment(path: Path, start: bytes) -> bool:
    return bool(_START.match(start) or _SUFFIX.search(path.name))


def read_alignment(path: Path, options: ReadOptions) -> Table:
    text = io.StringIO()
    for line in filter(None, map(str.strip, text_lines(path, options.encoding or encoding_of(path)))):
        text.write(line + "\n")
        require_within_limit(path, (text.tell(),), options.max_cells)
    records, reference = _records(path, text.getvalue().rstrip("\0\n"))  # MMseqs2 ends each alignment with a NUL.
    kept = [record for record in records if not _ANNOTATION.match(record[0])]
    if [place for place, (name, _) in enumerate(kept) if _CONSENSUS.match(name)] == [0]:
        del kept[0]
    if not any(sequence.strip(".") for _, sequence in kept):
        raise InputError(f"{path} is empty: it has no sequences.")
    names, sequences = [name for name, _ in kept], _without_stops([sequence for _, sequence in kept])
    letters = _sites(path, names, sequences, reference)
    # Letters are no numbers.
    block = Block(np.broadcast_to(np.float32(np.inf), letters.shape), range(1, len(names) + 1), letters)
    table = Table(str(path), letters.shape[1], lambda: iter([block]), row_word="sequence", sequence_names=names)
    table.options_used = ("encoding",)
    if len(kept) < len(records):
        table.notes["annotations"] = f"{len(records) - len(kept)} annotation or consensus record(s) skipped"
    if max(map(len, sequences)) > table.width:
        table.notes["insertions"] = "insertions dropped"
    return table


def _records(path: Path, text: str) -> tuple[list[tuple[str, str]], str]:
    """Each name with its sequence, and Stockholm's reference line."""
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    lines = text.split("\n")
    if "\0" in text:
        raise InputError(f"{path} holds several alignments. Write each to a file, as mmseqs unpackdb does.")
    if text.startswith(("# STOCKHOLM", "CLUSTAL ")):
        return _interleaved(path, lines[1:])
    lines = list(itertools.dropwhile(lambda line: line[:1] in "#;", lines))
    if not any(line.startswith(">") for line in lines):
        return [(str(number), line) for number, line in enumerate(lines, 1)], ""
    if not lines[0].startswith(">"):
        raise InputError(f"{path} has {lines[0][:30]!r} before its first name. In FASTA, a name starts with >.")
    return list(SimpleFastaParser(iter(lines))), ""


def _interleaved(path: Path, lines: list[str]) -> tuple[list[tuple[str, str]], str]:
    """Biopython's reader turns dots into dashes, and with that, columns of insertions into sites."""
    if "//" in lines[:-1]:
        raise InputError(f"{path} is not one Stockholm alignment: it goes on after //. Give each a file of its own.")
    pieces, reference = collections.defaultdict[str, list[str]](list), ""
    for name, *rest in map(str.split, lines):
        if name == "#=GC" and rest[:1] == ["RF"]:
            reference += "".join(rest[1:])
        elif not name.startswith("#") and name.strip("/*:."):  # Clustal marks conserved sites with these.
            pieces[name] += [piece for piece in rest if not piece.isdigit()]
    return [(name, "".join(own)) for name, own in pieces.items()], reference


def _without_stops(sequences: list[str]) -> list[str]:
    """A final * marks the stop codon. Where an aligner gave it a site, it is a gap."""
    if len(set(map(len, sequences))) > 1 or all(sequence.endswith("*") for sequence in sequences):
        sequences = [sequence.removesuffix("*") for sequence in sequences]
    return [re.sub(r"\*(?=[.-]*$)", "-", sequence) for sequence in sequences]


def _sites(path: Path, names: list[str], sequences: list[str], reference: str) -> np.ndarray:
    """Capital letters, as (sequences, sites). Small ones are insertions where the capitals alone make the sites."""
    matches = [re.sub(r"[a-z.]+", "", sequence) for sequence in sequences]
    has_insertions = not reference and all(any(re.search(case, s) for s in sequences) for case in ("[a-z]", "[A-Z]"))
    if has_insertions and len(set(map(len, matches))) == 1:
        sequences = matches
    elif len(set(map(len, sequences))) > 1:
        lengths = list(map(len, matches if has_insertions and "." not in sequences[0] else sequences))
        usual = statistics.mode(filter(None, lengths))
        odd = next(place for place, length in enumerate(lengths) if length != usual)
        raise InputError(
            f"{path}, sequence {odd + 1} ({names[odd][:40]}): {lengths[odd]} letters, where most have {usual}. "
            "Sequences must be aligned to one length, for instance with MAFFT or hmmalign."
        )
    letters = np.array([sequence.upper() for sequence in sequences]).view("U1").reshape(len(sequences), -1)
    if reference and len(reference) != letters.shape[1]:
        raise InputError(f"{path} has {letters.shape[1]} columns, but its RF line {len(reference)}. Remove that line.")
    letters = letters[:, ~np.isin(list(reference), list(".-_~")) if reference else (letters != ".").any(0)]
    letters[letters == "."] = "-"
    return letters
