"""Several seeds of a small model in one `vmap`, each with its ordinary run folder."""

import contextlib

from experiments.job.folder import RunFolder
from experiments.job.plan import Plan
from experiments.job.recorder import Recorder
from experiments.job.signals import Stopped, deferred_signals
from experiments.locking import claimed
from rbmjax.lockstep import Lockstep

# Sampled units per update, above which one seed already keeps a CPU busy. docs/speed.md has the measurement.
_MAX_UNITS = 4000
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
    with contextlib.ExitStack() as stack:
        for plan in plans:
            stack.enter_context(claimed(plan.settings.folder))
        loops = [plan.compile() for plan in plans]
        lockstep = Lockstep(loops, first.trainer, first.data.train)
        recorders = [
            Recorder(plan, RunFolder(plan.settings.folder), loop, None, seeds_in_vmap=len(plans))
            for plan, loop in zip(plans, loops, strict=True)
        ]
        with deferred_signals() as signals:
            for update in (update for pause in first.pauses() for update in lockstep.chunks_until(pause)):
                for recorder in recorders:
                    recorder.after_chunk(update)
                if signals:
                    break
            for recorder in recorders:
                if signals or lockstep.diverged:
                    recorder.stop("interrupted")
                else:
                    recorder.save_model()
        if signals:
            raise Stopped(signals[0], "Stopped and saved. The same command continues from there.")
        for recorder in [] if lockstep.diverged else recorders:
            recorder.finish()


def trains_together(plans: list[Plan]) -> bool:
    if len(plans) < _MIN_SEEDS:
        return False
    plan, seeds = plans[0], len(plans)
    units = plan.sweeps_per_update() * (plan.data.train.shape[1] + plan.settings.hidden)
    return plan.device_count == 1 and units <= _MAX_UNITS and seeds * plan.settings.updates >= _MIN_UPDATES
