"""Holding rows out, with related rows on one side, since a model scores well on a relative of a training row."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from rbmjax.data.similarity import families
from rbmjax.data.weights import SIMILAR_SHARE
from rbmjax.errors import InputError, checked_seed, warn_about_data

# The last is the split of the run folders of format 1: random, with thresholds and weights from the whole file.
SPLIT_RULES = ("auto", "random", "groups", "format_1")
# Where one family holds nearly all sequences, its closer relatives at least stay together.
_IDENTITIES = (SIMILAR_SHARE, 0.9, 0.95, 1.0)
_MANY_COPIES, _FEW_NEIGHBOURS, _PROBES, _ENOUGH_COUNTS = 10, 4, 25, 8
# Larger tables take too long to shuffle, and have enough neighbours to judge by.
_SHUFFLED_CELLS = 2**22
_LEAST_OVERLAP = 0.02


def split_row_numbers(
    count: int, fraction: float, seed: int, setting: str, groups: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to keep and the rows to hold out, each in their original order. No group is divided."""
    if not isinstance(fraction, int | float) or not 0 < fraction < 1:
        raise InputError(f"``{setting}`` must be strictly between 0 and 1, not {fraction}.")
    if count < 2:
        raise InputError(f"``{setting}`` cannot split {count} row. Give more rows, or a separate file.")
    # NumPy promises that RandomState's stream never changes, and stored runs rely on the same split.
    order = np.random.RandomState(checked_seed(seed)).permutation(count)
    room = wanted = min(max(round(count * fraction), 1), count - 1)
    if groups is None:
        return np.sort(order[wanted:]), np.sort(order[:wanted])
    _, firsts, groups, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    is_held = np.zeros(len(sizes), bool)
    # Each group takes the turn of its first row, so a large one has no better chance than a small one.
    turns = np.argsort(np.argsort(order)[firsts])
    for group in turns.tolist():
        if sizes[group] <= room:
            is_held[group], room = True, room - sizes[group]
    left = turns[~is_held[turns]]
    if room > wanted / 2 and len(left) > 1:
        is_held[left[sizes[left].argmin()]] = True
    return np.flatnonzero(~is_held[groups]), np.flatnonzero(is_held[groups])


def split_rows(
    rows: np.ndarray,
    fraction: float,
    seed: int,
    setting: str,
    rule: str,
    groups: np.ndarray | None,
    alphabet: str,
) -> tuple[np.ndarray, np.ndarray, str]:
    """The same by a `rule` of `SPLIT_RULES`, with words for what stayed together. `groups` are the user's own."""
    for attempt, (related, words) in enumerate(_relations(rows, rule, groups, alphabet)):
        kept, held = split_row_numbers(len(rows), fraction, seed, setting, related)
        is_fair = 0.5 <= len(held) / max(fraction * len(rows), 1) <= 2
        if related is None or is_fair or (related is groups and len(held)):
            if attempt:
                warn_about_data(
                    f"Nearly all rows are related, so ``{setting}`` had to split their family, with {words}. Held-out "
                    "scores then say little about unrelated rows."
                )
            return kept, held, "" if related is None else f", with {words}"
    raise InputError(f"The rows form too few groups to hold out {fraction:.0%} of them. Set ``split='random'``.")


def relatives_in(rows: np.ndarray, groups: np.ndarray | None, alphabet: str) -> np.ndarray | None:
    """A label for each row that its relatives share, or None if the rows are separate draws."""
    return next(_relations(rows, "auto", groups, alphabet))[0]


def _relations(
    rows: np.ndarray, rule: str, groups: np.ndarray | None, alphabet: str
) -> Iterator[tuple[np.ndarray | None, str]]:
    """A label for each row that its relatives share, from the widest sense of that to the narrowest."""
    if rule in ("random", "format_1"):
        yield None, ""
    if rule == "auto" or groups is None:
        if alphabet:
            for identity in _IDENTITIES if rule == "auto" else _IDENTITIES[:1]:
                yield _merged(families(rows, identity), groups), f"relatives at {identity:.0%} on one side"
        elif (records := _copies_in(rows) if rule == "groups" else _repeated_records(rows)) is not None:
            yield _merged(records, groups), "copies on one side"
    if groups is not None:
        yield groups, "each group on one side"
    elif rule == "auto":
        yield None, "rows drawn at random"


def _copies_in(rows: np.ndarray) -> np.ndarray:
    """A label that equal rows share."""
    return np.fromiter((hash(row.tobytes()) for row in np.asarray(rows)), np.int64, len(rows))


def _repeated_records(rows: np.ndarray) -> np.ndarray | None:
    """A label that the copies of one record share, or None if equal rows are separate draws that happen to agree."""
    labels = _copies_in(rows)
    counts = np.unique(labels, return_counts=True)[1]
    # Chance gives the counts no common divisor. Where they have one, each record was written so many times.
    if 1 < (repeats := np.gcd.reduce(counts)) < _MANY_COPIES and len(counts) >= _ENOUGH_COUNTS:
        order = np.argsort(labels, kind="stable")
        return labels if _has_unexplained_copies(rows[np.sort(order[::repeats])]) else np.argsort(order) // repeats
    return labels if _has_unexplained_copies(rows) else None


def _has_unexplained_copies(rows: np.ndarray) -> bool:
    _, firsts, counts = np.unique(_copies_in(rows), return_index=True, return_counts=True)
    if len(firsts) == len(rows) or len(rows) >= _MANY_COPIES * len(firsts):  # A few patterns are the distribution.
        return False
    if rows.size <= _SHUFFLED_CELLS:
        independent = np.random.default_rng(0).permuted(np.asarray(rows), axis=0)
        if len(rows) - len(firsts) <= 2 * (len(rows) - len(np.unique(_copies_in(independent)))):
            return False
    # Where draws are dense enough to agree in every column, more of them agree in all but one or two.
    rows = np.nan_to_num(np.asarray(rows), nan=np.inf)  # Two missing cells are equal too.
    distinct, repeated = rows[firsts], np.sort(firsts[counts > 1])
    probes = repeated[:: -(-len(repeated) // _PROBES)]
    near = [np.count_nonzero(np.count_nonzero(distinct != rows[probe], axis=1) <= 2) - 1 for probe in probes]
    return bool(np.median(near) < _FEW_NEIGHBOURS)


def overlap_note(train: np.ndarray, test: np.ndarray) -> str | None:
    """Words for test rows that are training rows too, and so flatter a model that memorises."""
    train, test = (np.asarray(rows, np.result_type(train, test)) for rows in (train, test))  # One may have gaps.
    share = np.isin(_copies_in(test), _copies_in(train)).mean()
    if share == 1 and np.array_equal(test, train, equal_nan=True):
        return "test rows = training rows"
    is_worth_saying = share >= _LEAST_OVERLAP and _has_unexplained_copies(np.concatenate([train, test]))
    return f"{share:.0%} of the test rows also occur in training" if is_worth_saying else None


def _merged(labels: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    if groups is None:
        return labels
    first, second = (np.unique(own, return_inverse=True)[1] for own in (labels, groups))
    links = sparse.coo_array((np.ones(len(first), bool), (first, len(first) + second)), (2 * len(first),) * 2)
    return sparse.csgraph.connected_components(links, directed=False)[1][first]
