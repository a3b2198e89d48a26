"""Everything that a training writes as it goes. With several hosts, only the first has a recorder."""

import secrets
import time
from typing import Any

import rbmjax
from experiments.console import say
from experiments.job.folder import RunFolder
from experiments.job.plan import Plan
from experiments.job.scores import UNITS, Scorer
from experiments.records import strict, write_summary
from experiments.runtime import provenance
from experiments.tracking import Tracker
from rbmjax.checkpoint import Checkpoint
from rbmjax.loop import TrainingLoop


class Recorder:
    def __init__(
        self,
        plan: Plan,
        folder: RunFolder,
        loop: TrainingLoop,
        checkpoint: Checkpoint | None,
        seeds_in_vmap: int | None = None,
    ) -> None:
        self._plan, self._settings, self._folder, self._loop = plan, plan.settings, folder, loop
        self._scorer = Scorer(plan)
        self._evaluations, self._snapshots = plan.evaluation_updates(), plan.snapshot_updates()
        self._tracker = Tracker(plan.settings.wandb, folder.path)
        self._saved_at: float | None = None
        self._rows: list[dict[str, Any]] = []
        self._wandb_id = secrets.token_hex(6)
        self._resumed_from, self._seeds_in_vmap = 0, seeds_in_vmap
        self._sweeps_per_update = plan.sweeps_per_update()
        if checkpoint:
            self._resume(checkpoint)
        # Until the status says "running", new settings must not pass for those of a finished run.
        if folder.config.exists():
            self._write_summary("running")
        folder.write_config(plan.settings)
        self._write_summary("running")
        folder.write_metrics(self._rows)

    @property
    def latest(self) -> dict[str, Any]:
        return self._rows[-1] if self._rows else {}

    def after_chunk(self, update: int) -> None:
        if update in self._evaluations:
            self._evaluate(update)
        if update in self._snapshots:
            rbmjax.save_model(self._folder.snapshot(update), self._plan.saved(self._loop.state.rbm))
        is_first = self._saved_at is None
        if self._saved_at is None or time.monotonic() - self._saved_at >= self._settings.checkpoint.seconds:
            self._save()
        if is_first:  # W&B takes seconds to import, so it starts once the first updates are safe.
            self._start_tracking()

    def stop(self, status: str, **details: Any) -> None:
        """Save a training that will not finish now."""
        self._save()
        self._tracker.finish(self._write_summary(status, **details), [])

    def save_model(self) -> None:
        if self._saved_at is None:
            self._start_tracking()
        self._save()
        state = self._loop.state
        ladder = self._plan.trainer.sampler.ladder_of(state.sampler)
        rbmjax.save_model(self._folder.model, self._plan.saved(state.rbm, ladder))
        for update, draw in self._draws().items():
            rbmjax.save_model(self._folder.draw(update), self._plan.saved(draw))

    def _draws(self) -> dict[int, rbmjax.RBM]:
        return self._plan.trainer.optimizer.kept_draws(self._loop.state.optimizer)

    def finish(self) -> dict[str, Any]:
        rbm = self._loop.state.rbm
        scores = self._scorer.final(rbm) | self._scorer.ensemble(self._draws())
        scores |= {
            key: self.latest[key]
            for key in ("mean_error", "correlation_error", "suggested_rungs")
            if key in self.latest
        }
        figures = []
        if self._settings.figures:
            from experiments.figures.run import save_run_figures

            figures = save_run_figures(self._folder.figures, self._plan, self._scorer, rbm, self._rows, scores)
        summary = self._write_summary("finished", **scores, warnings=self._scorer.warnings(self._rows, scores))
        self._folder.previous_checkpoint.unlink(missing_ok=True)
        self._tracker.finish({key: summary[key] for key in summary.keys() - {"units"}}, figures, self._folder.model)
        return summary

    def _resume(self, checkpoint: Checkpoint) -> None:
        record = checkpoint.record
        self._loop.state = checkpoint.restore(self._loop.state)
        self._loop.train_seconds = record["train_seconds"]
        self._loop.compile_seconds += record["compile_seconds"]
        self._rows, self._wandb_id = record["metrics"], record["wandb_id"]
        self._seeds_in_vmap = record["seeds_in_vmap"]
        if checkpoint.update == self._settings.updates:
            self._resumed_from = record["resumed_from"] if self._folder.is_finished() else checkpoint.update
            say(f"Resuming {self._folder.path} after its last update: only the scoring is left.")
            return
        self._resumed_from = checkpoint.update
        say(f"Resuming {self._folder.path} from update {checkpoint.update} of {self._settings.updates}.")
        if self._folder.model.exists() and checkpoint.update == record["training"]["updates"]:
            # A run that grows keeps the model it had finished with.
            self._folder.model.replace(self._folder.snapshot(checkpoint.update))

    def _start_tracking(self) -> None:
        settings = self._settings
        self._tracker.start(self._wandb_id, settings.name, settings.invocation.sweep, settings.model_dump())
        for row in self._rows:
            self._tracker.log(row)

    def _evaluate(self, update: int) -> None:
        row = {"update": update, "train_seconds": self._loop.train_seconds, "sweeps": update * self._sweeps_per_update}
        row |= self._scorer.curves(self._loop.state.rbm, is_last=update == self._settings.updates)
        row |= self._loop.take_info(update - self.latest.get("update", 0))
        self._rows.append(strict(row))
        self._folder.append_metrics(row)
        self._tracker.log(row)

    def _progress(self) -> dict[str, Any]:
        return {
            "train_seconds": self._loop.train_seconds,
            "compile_seconds": self._loop.compile_seconds,
            "resumed_from": self._resumed_from,
            **self._plan.fingerprints,
            "wandb_id": self._wandb_id,
            "seeds_in_vmap": self._seeds_in_vmap,
        }

    def _save(self) -> None:
        record = self._progress() | {"training": self._settings.training_settings(), "metrics": self._rows}
        self._folder.write_checkpoint(self._loop.state, record)
        self._saved_at = time.monotonic()

    def _write_summary(self, status: str, **results: Any) -> dict[str, Any]:
        update = self._loop.update
        summary = {"command": "run", "status": status, "name": self._settings.name, "updates": update} | results
        summary |= {"sweeps": update * self._sweeps_per_update, "data": self._plan.data.description} | self._progress()
        summary |= provenance(self._plan.device_count) | {"units": UNITS}
        write_summary(self._folder.path, summary)
        return summary
