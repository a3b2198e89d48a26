"""A reliable log Z stays with its model, so that it is paid for once. A hash ties it to the parameters."""

import hashlib
from functools import partial
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import has_gaps, over_rows
from rbmjax.errors import checked_seed
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.estimate import Estimate, Evaluation, auto_method, estimate_log_z, is_clearly_above
from rbmjax.likelihood.exact import MAX_UNITS, is_enumerable
from rbmjax.likelihood.paths import Schedule
from rbmjax.model import RBM, checked_model, kinds_of

_DEEPEST_ROWS = 32
_free_energy = jax.jit(RBM.free_energy)


def kept_or_estimated(
    rbm: RBM,
    rows: np.ndarray | None,
    marginals: ArrayLike | None,
    effort: Effort,
    seed: int,
    *,
    for_draws: bool = False,
) -> Estimate:
    """What `rbm` keeps, unless `rows` refute it or `effort` asks for an unusually small error. Else a new one."""
    checked_seed(seed)
    found = _kept(model := checked_model(rbm))
    if found and (too_likely := _too_likely(model, rows, found.evaluation)) is not None:
        found, rows = None, too_likely
        _store(rbm, None)
    is_precise = found and (effort.error >= Effort.error or found.evaluation.log_z_error <= effort.error)
    if found and is_precise and (not for_draws or found.schedule or is_enumerable(model)):
        return found
    method = auto_method(model) if for_draws else auto_method(model, MAX_UNITS)
    keep(rbm, found := estimate_log_z(model, rows, marginals, effort, seed, method))
    return found


def keep(rbm: RBM, estimate: Estimate, largest_error: float = Effort.error) -> None:
    """Let `rbm` remember the better of this `estimate` and what it had, if that is reliable.

    Every method errs low when it misses a mode, so a higher log Z refutes the old one even if it is not reliable.
    """
    new, old = estimate.evaluation, _kept(estimate.rbm.replace(kept_log_z=rbm.kept_log_z))
    opinions = [(new.log_z, new.log_z_error), *([(new.ladder.log_z, new.ladder.log_z_error)] if new.ladder else [])]
    if old and any(is_clearly_above(*opinion, old.evaluation) for opinion in opinions):
        _store(rbm, old := None)
    if new.reliable and new.log_z_error <= largest_error:
        best = old.evaluation if old and old.evaluation.log_z_error <= new.log_z_error else new
        _store(rbm, Estimate(estimate.rbm, best, (old and old.schedule) or estimate.schedule))


def _too_likely(rbm: RBM, rows: np.ndarray | None, kept: Evaluation) -> np.ndarray | None:
    """The likeliest `rows`, if under this log Z their probabilities add up to more than 1."""
    if rows is None or has_gaps(rows) or not rbm.visible_units.is_discrete:
        return None
    energies = over_rows(partial(_free_energy, rbm), rows := np.asarray(rows), max(rbm.W.shape))
    deepest = np.argsort(energies)[:_DEEPEST_ROWS]
    distinct = deepest[np.unique(rows[deepest], axis=0, return_index=True)[1]]
    return rows[distinct] if is_clearly_above(np.logaddexp.reduce(-energies[distinct]), 0, kept) else None


def _store(rbm: RBM, estimate: Estimate | None) -> None:
    record: dict[str, Any] | None = None
    if estimate:
        record = {name: getattr(estimate.evaluation, name) for name in ("log_z", "log_z_error", "log_z_method")}
        parts = vars(estimate.schedule) if estimate.schedule else {}
        record["schedule"] = {name: np.asarray(part).tolist() for name, part in parts.items()}
        record["parameters"] = _hash(estimate.rbm)
    vars(rbm)["kept_log_z"] = record  # It is a cache, on a frozen object.


def _kept(rbm: RBM) -> Estimate | None:
    if not (record := rbm.kept_log_z) or record["parameters"] != _hash(rbm):
        return None
    result = Evaluation(record["log_z"], record["log_z_error"], record["log_z_method"], reliable=True, is_kept=True)
    if not (stored := record["schedule"]):
        return Estimate(rbm, result)
    arrays = {name: np.array(part) for name, part in stored.items() if isinstance(part, list)}
    return Estimate(rbm, result, Schedule(**stored | arrays))


def _hash(rbm: RBM) -> str:
    digest = hashlib.sha256(f"{kinds_of(rbm)} {rbm.visible_units.columns(rbm.visible)}".encode())
    for leaf in jax.tree.leaves(rbm):
        digest.update(np.asarray(leaf, "<f4").tobytes())
    return digest.hexdigest()
