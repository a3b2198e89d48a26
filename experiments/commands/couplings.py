"""The `couplings` command."""

from pathlib import Path

import numpy as np

import rbmjax
from experiments.figures.sequences import contact_figure, logos_figure
from experiments.figures.style import save
from experiments.outputs.console import print_table, say
from experiments.outputs.csv_files import write_rows
from experiments.outputs.folder import Output
from experiments.outputs.rows import write_blocks
from experiments.runs.model_data import AppliesModel, data_for
from experiments.settings.base import AbsolutePath
from experiments.settings.configs import Json
from rbmjax._core.settings import Count
from rbmjax.applications.couplings import RankedPairs, read_contacts
from rbmjax.errors import InputError
from rbmjax.io.storage import write_arrays
from rbmjax.units.categorical import Categorical

_FILES = ("scores.npy", "couplings.npz", "pairs.csv", "figures/contacts.png", "figures/logos.png")
# Neighbours along a chain always touch, and so say nothing about its fold.
_SEQUENCE_SEPARATION = 5
_OWN_SAMPLES = 1000


class CouplingsSettings(AppliesModel):
    truth: AbsolutePath | None
    truth_key: str | None
    separation: Count | None


def main(values: Json) -> Json:
    settings, model = CouplingsSettings.parse(values).opened()
    data = data_for(model, settings.model, settings.data, settings.invocation)
    rbm, units = model.rbm, model.rbm.visible_units
    sites, is_sequence = units.columns(rbm.visible), bool(units.alphabet)
    separation = settings.separation or (_SEQUENCE_SEPARATION if is_sequence and sites > _SEQUENCE_SEPARATION else 1)
    if separation >= sites:
        raise InputError(f"No two of the model's {sites} columns are separation={separation} apart.")
    contacts = _contacts(settings, sites)

    output = Output("couplings", settings)
    output.require_not_input(settings.truth, _FILES)
    with output.claimed(*_FILES, is_resumable=True) as folder:
        description = data.description if data else f"{_OWN_SAMPLES:,} of the model's own samples"
        say(f"Averaging over {description}.")
        drawing: Json = {"marginals": model.marginals, "seed": settings.seed, "progress": settings.progress}
        rows = data.train if data else rbmjax.sample(rbm, chains=_OWN_SAMPLES, **drawing)
        found = rbmjax.couplings(
            rbm, rows, row_weights=data.train_weights if data else None, progress=settings.progress
        )
        pairs = RankedPairs.of(found.scores, separation)
        write_blocks(folder / "scores.npy", [found.scores], sites)
        write_arrays(folder / "couplings.npz", {"format_version": np.asarray(1)} | vars(found))
        _write_pairs(folder / "pairs.csv", found.scores, pairs, contacts, model.columns)
        figure = contact_figure(found.scores, pairs, contacts, 2 * sites, model.columns)
        save(figure, folder / "figures" / "contacts.png")
        (folder / "figures" / "logos.png").unlink(missing_ok=True)
        if isinstance(units, Categorical) and is_sequence:
            save(logos_figure(rbm, units, rows), folder / "figures" / "logos.png")
        results = {"data": description, "sites": sites, "separation": separation}
        return output.finish(results | ({} if contacts is None else _precisions(pairs, contacts, separation)))


def _contacts(settings: CouplingsSettings, sites: int) -> np.ndarray | None:
    try:
        return read_contacts(settings.truth, sites, settings.truth_key) if settings.truth else None
    except InputError as error:
        raise InputError(error.message.marked.replace("``key``", "truth_key")) from None


def _write_pairs(
    path: Path, scores: np.ndarray, pairs: RankedPairs, contacts: np.ndarray | None, columns: tuple[str, ...] | None
) -> None:
    names = np.array(columns or range(1, len(scores) + 1))
    table = {"first": names[pairs.first], "second": names[pairs.second], "score": scores[pairs.first, pairs.second]}
    table |= {} if contacts is None else {"contact": contacts[pairs.first, pairs.second].astype(int)}
    write_rows(path, [list(table), *zip(*(column.tolist() for column in table.values()), strict=True)])


def _precisions(pairs: RankedPairs, contacts: np.ndarray, separation: int) -> Json:
    """Among as many top pairs as half the sites, all sites, twice that, and as there are contacts."""
    precision, sites = pairs.precision(contacts), len(contacts)
    total = int(contacts[pairs.first, pairs.second].sum())
    tops = sorted(top for top in {sites // 2, sites, 2 * sites, total} if 0 < top <= len(precision))
    say(f"{total:,} of the {len(precision):,} pairs of sites {separation} or more apart are contacts.")
    print_table(["top pairs", "precision"], [[f"{top:,}", f"{precision[top - 1]:.3f}"] for top in tops])
    return {"contacts": total, "precision": {str(top): float(precision[top - 1]) for top in tops}}
