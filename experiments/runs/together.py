"""Several seeds of a small model in one `vmap`, each with its ordinary run folder."""

import contextlib

import rbmjax
from experiments.outputs.locking import claimed
from experiments.runs.execution import execute
from experiments.runs.folder import RunFolder
from experiments.runs.plan import Plan
from experiments.runs.signals import Stopped, deferred_signals
from experiments.runs.writer import RunWriter
from rbmjax._core.sharding import is_on_cpu
from rbmjax.training.lockstep import Lockstep

# Sampled units per update, above which one seed already keeps a CPU busy.
_MAX_UNITS = 4000
# A guess, until an accelerator has been measured.
_MAX_ACCELERATOR_UNITS = 1_000_000
_MIN_SEEDS = 4
# Fewer updates in all would not repay a second compilation.
_MIN_UPDATES = 100_000


def train_together(plans: list[Plan]) -> None:
    """Train those of `plans` that have not begun, if that is faster. They must differ in their seed alone.

    Whatever is left, after a divergence for one, is for `execute` to continue seed by seed.
    """
    plans = [plan for plan in plans if not plan.settings.folder.exists()]
    if not trains_together(plans):
        return
    first = plans[0]
    with rbmjax.backend(first.settings.backend), contextlib.ExitStack() as stack:
        for plan in plans:
            stack.enter_context(claimed(plan.settings.folder))
        fittings = [plan.fitting() for plan in plans]
        lockstep = Lockstep([fitting.loop for fitting in fittings], first.training.trainer, first.training.rows)
        writers = [
            RunWriter(plan, RunFolder(plan.settings.folder), fitting, None, seeds_in_vmap=len(plans))
            for plan, fitting in zip(plans, fittings, strict=True)
        ]
        pauses = sorted(fittings[0].due | first.snapshot_updates())
        with deferred_signals() as signals:
            for update in (update for pause in pauses for update in lockstep.chunks_until(pause)):
                for fitting, writer in zip(fittings, writers, strict=True):
                    fitting.observe(update)
                    writer.after_chunk(update)
                if signals:
                    break
            for writer in writers:
                if signals or lockstep.diverged:
                    writer.stop("interrupted")
                else:
                    writer.save_model()
        if signals:
            raise Stopped(signals[0], "Stopped and saved. The same command continues from there.")
        for writer in [] if lockstep.diverged else writers:
            writer.finish()


def trains_together(plans: list[Plan]) -> bool:
    if len(plans) < _MIN_SEEDS:
        return False
    plan, seeds = plans[0], len(plans)
    units = plan.training.cost("sweeps") * (len(plan.data.marginals) + plan.training.shapes.hidden)
    most = _MAX_UNITS if is_on_cpu() else _MAX_ACCELERATOR_UNITS
    return plan.device_count == 1 and units <= most and seeds * plan.settings.spec.updates >= _MIN_UPDATES


def train_group(plans: list[Plan]) -> int:
    """Finish seeds of one training, together or in turn. Returns their number."""
    train_together(plans)
    for plan in plans:
        execute(plan, quiet=True)
    return len(plans)
