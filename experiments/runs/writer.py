"""Everything that a training writes as it goes. With several hosts, only the first has a writer."""

import secrets
import time

import rbmjax
from experiments.outputs.console import say
from experiments.outputs.runtime import provenance
from experiments.outputs.summary import strict, write_summary
from experiments.outputs.tracking import Tracker, agent_run_id
from experiments.runs.folder import RunFolder
from experiments.runs.plan import Plan
from experiments.runs.results import UNITS, metrics_of, point_of, results_of
from experiments.settings.configs import Json
from experiments.settings.keys import keys_under
from experiments.settings.migration import FORMAT_VERSION
from rbmjax._native.backend import current
from rbmjax.io.checkpoint import Checkpoint
from rbmjax.samplers.fused import code_of
from rbmjax.training.fitting import Fitting


class RunWriter:
    def __init__(
        self,
        plan: Plan,
        folder: RunFolder,
        fitting: Fitting,
        checkpoint: Checkpoint | None,
        seeds_in_vmap: int | None = None,
    ) -> None:
        self._plan, self._settings, self._folder = plan, plan.settings, folder
        self._fitting, self._loop, self._snapshots = fitting, fitting.loop, plan.snapshot_updates()
        self._tracker = Tracker(plan.settings.wandb, folder.path)
        self._saved_at: float | None = None
        self._wandb_id = secrets.token_hex(6)
        self._resumed_from, self._seeds_in_vmap = 0, seeds_in_vmap
        if checkpoint:
            self._resume(checkpoint)
        self._wandb_id = agent_run_id() or self._wandb_id
        # Until the status says "running", new settings must not pass for those of a finished run.
        if folder.config.exists():
            self._write_summary("running")
        folder.write_config(plan.settings)
        self._write_summary("running")
        folder.write_metrics(self._metrics)

    @property
    def _metrics(self) -> list[Json]:
        return [strict(metrics_of(point)) for point in self._fitting.history]

    def after_chunk(self, update: int) -> None:
        if update in self._fitting.due:
            self._folder.append_metrics(latest := metrics_of(self._fitting.history[-1]))
            self._tracker.log(latest)
        if update in self._snapshots:
            rbmjax.save_model(self._folder.snapshot(update), self._plan.saved(self._loop.state.rbm))
        is_first = self._saved_at is None
        if self._saved_at is None or time.monotonic() - self._saved_at >= self._settings.checkpoint.seconds:
            self._save()
        if is_first:  # W&B takes seconds to import, so it starts once the first updates are safe.
            self._start_tracking()

    def stop(self, status: str, **details: object) -> None:
        """Save a training that will not finish now."""
        self._save()
        self._tracker.finish(self._write_summary(status, **details), [])

    def save_model(self) -> None:
        if self._saved_at is None:
            self._start_tracking()
        self._save()
        fit = self._fitting.unscored()
        rbmjax.save_model(self._folder.model, self._plan.saved(fit.rbm, fit.ladder))
        for update, draw in fit.draws.items():
            rbmjax.save_model(self._folder.draw(update), self._plan.saved(draw))

    def finish(self) -> Json:
        settings = self._settings
        with keys_under("ais"):
            fit = self._fitting.scored(settings.ais.effort(settings.progress))
        model = rbmjax.SavedModel(fit.rbm, self._plan.data.marginals, ladder=fit.ladder)
        rbmjax.save_model(self._folder.model, model)  # It now keeps its log Z.
        self._folder.write_metrics(self._metrics)  # Scoring completes the last point.
        results, figures = results_of(fit, self._plan), []
        if settings.figures:
            from experiments.figures.run import save_run_figures

            monitor = self._fitting.monitor
            figures = save_run_figures(self._folder.figures, settings.name, monitor, fit, self._metrics, results)
        summary = self._write_summary("finished", **results)
        self._folder.previous_checkpoint.unlink(missing_ok=True)
        self._tracker.finish({key: summary[key] for key in summary.keys() - {"units"}}, figures, self._folder.model)
        return summary

    def _resume(self, checkpoint: Checkpoint) -> None:
        notes = checkpoint.notes
        self._loop.state = checkpoint.restore(self._loop.state)
        self._loop.train_seconds = notes["train_seconds"]
        self._loop.compile_seconds += notes["compile_seconds"]
        self._fitting.history, self._wandb_id = list(map(point_of, notes["metrics"])), notes["wandb_id"]
        self._seeds_in_vmap, self._fitting.best = notes["seeds_in_vmap"], checkpoint.best_model(self._loop.state.rbm)
        if checkpoint.update == self._settings.spec.updates:
            self._resumed_from = notes["resumed_from"] if self._folder.is_finished() else checkpoint.update
            say(f"Resuming {self._folder.path} after its last update: only the scoring is left.")
            return
        self._resumed_from = checkpoint.update
        say(f"Resuming {self._folder.path} from update {checkpoint.update} of {self._settings.spec.updates}.")
        if self._folder.model.exists() and checkpoint.update == notes["training"]["updates"]:
            # A run that grows keeps the model it had finished with.
            self._folder.model.replace(self._folder.snapshot(self._fitting.unscored().kept_update))

    def _start_tracking(self) -> None:
        settings = self._settings
        self._tracker.start(self._wandb_id, settings.name, settings.invocation.sweep, settings.as_config())
        for row in self._metrics:
            self._tracker.log(row)

    def _progress(self) -> Json:
        return {
            "train_seconds": self._loop.train_seconds,
            "compile_seconds": self._loop.compile_seconds,
            "resumed_from": self._resumed_from,
            **self._plan.training.fingerprints,
            "wandb_id": self._wandb_id,
            "backend": current(),
            "code": code_of(self._plan.training.trainer.sampler, self._loop.state.rbm),
            "seeds_in_vmap": self._seeds_in_vmap,
        }

    def _save(self) -> None:
        training = {"format_version": FORMAT_VERSION} | self._settings.identity()
        notes = self._progress() | {"training": training, "metrics": self._metrics}
        self._folder.write_checkpoint(self._loop.state, notes, self._fitting.best)
        self._saved_at = time.monotonic()

    def _write_summary(self, status: str, **results: object) -> Json:
        update = self._loop.update
        summary = {"command": "run", "status": status, "name": self._settings.name, "updates": update} | results
        summary |= {
            "sweeps": update * self._fitting.sweeps_per_update,
            "data": self._plan.data.description,
        } | self._progress()
        summary |= provenance(self._plan.device_count) | {"units": UNITS}
        write_summary(self._folder.path, summary)
        return summary
