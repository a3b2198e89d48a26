"""A reliable log Z stays with its model, so that it is paid for once. A hash ties it to the parameters."""

import hashlib
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.estimate import Estimate, Evaluation, auto_method, estimate_log_z
from rbmjax.likelihood.exact import MAX_UNITS, is_enumerable
from rbmjax.likelihood.paths import Schedule
from rbmjax.model import RBM, checked_model, kinds_of


def kept_or_estimated(
    rbm: RBM,
    rows: np.ndarray | None,
    marginals: ArrayLike | None,
    effort: Effort,
    seed: int,
    *,
    for_draws: bool = False,
) -> Estimate:
    """What `rbm` keeps, if that is as good as `effort` asks. Otherwise a new estimate, which it then keeps."""
    found = _kept(model := checked_model(rbm))
    can_draw = found and (is_enumerable(model) or found.schedule)
    if found and found.evaluation.log_z_error <= effort.error and (can_draw or not for_draws):
        return found
    method = auto_method(model) if for_draws else auto_method(model, MAX_UNITS)
    keep(rbm, found := estimate_log_z(model, rows, marginals, effort, seed, method))
    return found


def keep(rbm: RBM, estimate: Estimate) -> None:
    """Let `rbm` remember an `estimate` of it that is reliable, unless it has a better one."""
    result, schedule, old = estimate.evaluation, estimate.schedule, _kept(estimate.rbm)
    if not result.reliable or (old and old.evaluation.log_z_error <= result.log_z_error):
        return
    record: dict[str, Any] = {name: getattr(result, name) for name in ("log_z", "log_z_error", "log_z_method")}
    record["schedule"] = schedule and {name: np.asarray(part).tolist() for name, part in vars(schedule).items()}
    vars(rbm)["kept_log_z"] = record | {"parameters": _hash(estimate.rbm)}  # It is a cache, on a frozen object.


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
