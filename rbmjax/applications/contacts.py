"""Ranking pairs of sites, and checking that ranking against known contacts."""

import dataclasses
from pathlib import Path

import numpy as np

from rbmjax.data.readers import open_table
from rbmjax.data.readers.table import ReadOptions
from rbmjax.data.tables import kept_places, read_columns
from rbmjax.errors import InputError


@dataclasses.dataclass(frozen=True)
class RankedPairs:
    """Sites are counted from 0, and the highest score comes first."""

    first: np.ndarray
    second: np.ndarray

    @staticmethod
    def of(scores: np.ndarray, separation: int) -> "RankedPairs":
        first, second = np.triu_indices(len(scores), separation)
        order = np.argsort(-scores[first, second], kind="stable")
        return RankedPairs(first[order], second[order])

    def precision(self, contacts: np.ndarray) -> np.ndarray:
        """The share of true contacts among the top 1, 2, 3 and so on."""
        hits = contacts[self.first, self.second]
        return np.cumsum(hits) / np.arange(1, len(hits) + 1)


def read_contacts(path: str | Path, sites: int, key: str | None = None) -> np.ndarray:
    """A symmetric matrix, from a square one that is not 0 at a contact, or from a list of pairs counted from 1."""
    table = open_table(path, ReadOptions(key))
    if table.width == 2 and table.names == ["1", "2"]:  # That is a pair, and no header.
        table = open_table(path, ReadOptions(key, header=False))
    columns = [0, 1] if table.width == 2 else kept_places(table, ())
    values = read_columns(table, columns, has_words=False).cells
    if np.isnan(values).any():
        raise InputError(f"{path} has an empty cell. Write 0 where there is no contact.")
    if values.shape == (sites, sites):
        if (values != 0)[np.triu_indices(sites, 1)].all() and sites > 3:
            raise InputError(f"{path} makes every pair a contact. If these are distances, write 1 for near pairs.")
        contacts = values != 0
    elif values.shape[1] == 2 and np.isin(values, np.arange(1, sites + 1)).all():
        contacts = np.zeros((sites, sites), bool)
        contacts[*(values.T.astype(int) - 1)] = True
    else:
        raise InputError(
            f"{path} holds {values.shape[0]} × {values.shape[1]} numbers, but the contacts of this model are a "
            f"{sites} × {sites} matrix, or two columns of sites from 1 to {sites}."
        )
    return contacts | contacts.T
