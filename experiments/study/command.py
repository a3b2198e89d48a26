"""The `compare` command: plan, tune, train, report."""

import contextlib
import dataclasses
import shlex
import tempfile
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig

from experiments.cli.configs import flattened
from experiments.console import say
from experiments.job.plan import Plan, make_plan
from experiments.output import Output
from experiments.records import read_summary
from experiments.reporting.build import REPORT_FILES, Report, build_report
from experiments.reporting.runs import find_runs, group_runs
from experiments.reporting.verdict import rank
from experiments.runtime import device_name, enable_compilation_cache
from experiments.settings.base import short_hash
from experiments.settings.run import RunSettings
from experiments.study import tuning
from experiments.study.budget import corrected_updates, device_to_ourselves, updates_from_runs, updates_within
from experiments.study.entries import Entry, as_override, expand_entries
from experiments.study.jobs import run_here, run_through_launcher
from experiments.study.record import MISTIMED, StudyRecord
from experiments.study.settings import StudySettings
from experiments.tracking import Tracker
from rbmjax.errors import InputError

_DECIDED_KEYS = ("samplers", "budget", "tune", "tuning", "k", "hidden", "updates", "lr")


def run_study(settings: StudySettings) -> dict[str, Any]:
    enable_compilation_cache()
    return _Study(settings).run()


class _Study:
    def __init__(self, settings: StudySettings) -> None:
        self._settings, self._launcher = settings, _launcher_overrides(settings)
        entries = expand_entries(settings)
        self._data = make_plan(entries[0].settings).data
        # Planning refuses whatever one entry cannot run, before any other has trained.
        plans = [make_plan(entry.settings, self._data) for entry in entries]
        self._entries = [
            dataclasses.replace(entry, settings=plan.settings) for entry, plan in zip(entries, plans, strict=True)
        ]
        for entry, plan in zip(entries, plans, strict=True):
            plan.check_sampler()
            if plan.settings.hidden != entry.settings.hidden and (
                settings.invocation.sets("hidden") or "hidden" in entry.own
            ):
                raise InputError(
                    f"init_from has {plan.settings.hidden} hidden units, not {entry.settings.hidden}. Leave hidden out."
                )
        self._starts = [plan.fingerprints["init_fingerprint"] for plan in plans]
        self._device = device_name(plans[0].device_count)
        self._output = Output("compare", settings, short_hash(self._identity()))

    def run(self) -> dict[str, Any]:
        settings = self._settings
        is_timed = settings.budget.seconds is not None
        with (
            self._output.claimed(*REPORT_FILES) as folder,
            device_to_ourselves() if is_timed else contextlib.nullcontext(),
        ):
            record = self._record(folder)
            entries = [entry.changed(updates=record.updates[entry.key]) for entry in self._entries]
            say(
                f"Comparing {len(entries)} entries on {self._data.description}: "
                f"{len(settings.seeds)} seed(s), {record.budget}."
            )
            if settings.tune:
                entries = self._tuned(entries, record, folder)
            # A finished study keeps its updates, also when it gets more seeds.
            may_retime = is_timed and read_summary(folder).get("status") != "finished"
            jobs = self._train(entries, record, folder)
            for _ in range(settings.retimings if may_retime else 0):
                if not self._retime(jobs, record, folder):
                    break
                entries = [entry.changed(updates=record.updates[entry.key]) for entry in entries]
                jobs = self._train(entries, record, folder)
            self._settle_leaders(jobs, record, folder)

            report = build_report(folder, folder, settings.mixing_steps)
            ended = [read_summary(plan.settings.folder).get("status") in ("finished", "diverged") for _, plan in jobs]
            summary = self._output.finish(report.summary | {"status": "finished" if all(ended) else "incomplete"})
            self._track(summary, report, entries[0].settings)
            if not all(ended):
                raise InputError(
                    f"{ended.count(False)} of {len(ended)} runs did not finish. The same command tries them again."
                )
            return summary

    def _identity(self) -> dict[str, Any]:
        settings = self._settings
        shared = settings.model_dump(include={"budget", "tune"} | ({"tuning"} if settings.tune else set()))
        entries = {
            entry.key: entry.settings.recipe() | {"init_from": start}
            for entry, start in zip(self._entries, self._starts, strict=True)
        }
        return dict(flattened(shared | entries | {"data": self._data.fingerprint}))

    def _record(self, folder: Path) -> StudyRecord:
        """The stored decisions, or new ones. More seeds may be added to a study; nothing else may change."""
        identity, settings = self._identity(), self._settings
        if record := StudyRecord.read(folder):
            if changed := [key for key in record.identity | identity if record.identity.get(key) != identity.get(key)]:
                found = "; ".join(
                    f"{key} was {record.identity.get(key)}, now {identity.get(key)}" for key in changed[:3]
                )
                raise InputError(f"{folder} holds another study: {found}. Choose another out=.")
            if settings.budget.seconds and record.device != self._device:
                raise InputError(
                    f"{folder} was timed on {record.device}, and cannot go on on {self._device}. Choose another out=."
                )
            say(f"Resuming the study in {folder}. Finished runs are kept.")
            return record
        plans = {entry.key: make_plan(entry.settings, self._data) for entry in self._entries}
        record = StudyRecord(
            identity,
            settings.budget.describe(),
            self._device,
            updates_within(settings.budget, plans, settings.progress),
        )
        record.write(folder)
        return record

    def _tuned(self, entries: list[Entry], record: StudyRecord, folder: Path) -> list[Entry]:
        has_validation = self._data.valid is not None
        data = self._data if has_validation else self._data.with_validation(self._settings.tuning.valid_fraction)
        trials = {
            entry.key: [
                make_plan(self._placed(run, folder / "tuning"), data)
                for run in tuning.candidates(self._settings, entry.settings, has_validation)
            ]
            for entry in entries
            if entry.key not in record.tuning
        }
        # Entries take turns here too, since these runs also time them.
        turns = [(turn, key, plan) for key, plans in trials.items() for turn, plan in enumerate(plans)]
        turns.sort(key=lambda trial: trial[0])
        self._execute([(f"Tuning {key}, lr {plan.settings.lr:g}", plan) for _, key, plan in turns])
        for key, plans in trials.items():
            record.tuning[key] = tuning.choose(plans)
            if seconds := self._settings.budget.seconds:
                summaries = [read_summary(plan.settings.folder) for plan in plans]
                record.updates[key] = updates_from_runs(seconds, summaries) or record.updates[key]
        record.write(folder)
        return [
            entry.changed(lr=record.tuning[entry.key]["lr"], updates=record.updates[entry.key]) for entry in entries
        ]

    def _train(self, entries: list[Entry], record: StudyRecord, folder: Path) -> list[tuple[Entry, Plan]]:
        settings = self._settings
        jobs = [(entry, self._final_plan(entry, seed, folder)) for entry in entries for seed in settings.seeds]
        if settings.budget.seconds:  # Entries take turns, so that a slow spell of the machine falls on all alike.
            jobs.sort(key=lambda job: job[1].settings.seed)
        record.runs |= {plan.settings.folder.name: entry.label for entry, plan in jobs}
        record.command, record.exact_command = _commands(settings, entries)
        record.write(folder)
        self._execute([(entry.key, plan) for entry, plan in jobs])
        return jobs

    def _retime(self, jobs: list[tuple[Entry, Plan]], record: StudyRecord, folder: Path) -> bool:
        """Give new updates to the entries that missed the budget, and set their runs aside. No score is consulted."""
        before = dict(record.updates)
        for key in before:
            runs = [plan.settings.folder for entry, plan in jobs if entry.key == key]
            if updates := corrected_updates(self._settings.budget.seconds or 0, list(map(read_summary, runs))):
                say(f"{key} missed its budget, and trains again with {updates:,} updates in place of {before[key]:,}.")
                (folder / MISTIMED).mkdir(exist_ok=True)
                aside = Path(tempfile.mkdtemp(prefix=f"{before[key]}-updates-", dir=folder / MISTIMED))
                for run in runs:
                    run.rename(aside / run.name)
                    del record.runs[run.name]
                record.updates[key] = updates
                record.write(folder)
        return record.updates != before

    def _settle_leaders(self, jobs: list[tuple[Entry, Plan]], record: StudyRecord, folder: Path) -> None:
        """Spend longer AIS only where it can change the verdict: on a leader whose log Z is unreliable."""
        while True:
            leaders = [ranking.standings[0] for ranking in rank(group_runs(find_runs(folder, record)[0], record))]
            doubted = {
                run.folder
                for leader in leaders
                for run in leader.contestant.finished
                if not run.summary["reliable"] and run.settings.ais.max_steps < self._settings.leader_ais_steps
            }
            again = [
                (f"{entry.key} leads; longer AIS", self._rescored(plan))
                for entry, plan in jobs
                if plan.settings.folder in doubted
            ]
            if not again:
                return
            run_here(again, is_timed=True, progress=self._settings.progress)

    def _rescored(self, plan: Plan) -> Plan:
        ais = plan.settings.ais.model_copy(update={"max_steps": self._settings.leader_ais_steps})
        return dataclasses.replace(plan, settings=plan.settings.changed(ais=ais))

    def _final_plan(self, entry: Entry, seed: int, folder: Path) -> Plan:
        run = entry.settings
        evaluation: dict[str, Any] = {"every": run.eval.every or -(-run.updates // self._settings.curve_points)}
        if self._settings.tune and run.eval.test:
            evaluation["test"] = "final"
        return make_plan(
            self._placed(run.changed(seed=seed, eval=run.eval.model_copy(update=evaluation)), folder / "runs"),
            self._data,
        )

    def _placed(self, run: RunSettings, parent: Path) -> RunSettings:
        tracking = run.wandb.model_copy(update={"group": run.wandb.group or self._output.name})
        # Named without paths, so that a study still finds its runs after its data has moved.
        name = run.named([run.recipe(), run.seed, run.init_from and Path(run.init_from).name])
        return run.changed(out=str(parent / name), wandb=tracking)

    def _execute(self, jobs: list[tuple[str, Plan]]) -> None:
        if self._launcher and jobs:
            run_through_launcher(jobs, self._launcher)
        else:
            run_here(jobs, self._settings.budget.seconds is not None, self._settings.progress)

    def _track(self, summary: dict[str, Any], report: Report, run: RunSettings) -> None:
        tracker, name = Tracker(run.wandb, self._output.folder), self._output.name
        tracker.start(
            f"{name}-{short_hash(summary['ranking'])}", name, name, self._settings.model_dump(), job_type="compare"
        )
        tracker.log_table("ranking", summary["ranking"])
        tracker.finish({key: summary[key] for key in ("status", "verdict")}, report.figures)


def _launcher_overrides(settings: StudySettings) -> list[str]:
    """The launcher for the study's jobs. With -m the launcher has the whole study, which then runs in one piece."""
    hydra = HydraConfig.get()
    if settings.invocation.sweep or hydra.runtime.choices["hydra/launcher"] == "basic":
        return []
    if settings.budget.seconds is None:
        return [override for override in hydra.overrides.hydra if "launcher" in override.split("=")[0]]
    if "Slurm" in hydra.launcher["_target_"]:
        raise InputError(
            "Seconds compare only on one device. Use budget.sweeps, or add -m to submit the whole study as one job."
        )
    say("Timed jobs never share a device, so they run in turn. budget.sweeps would use the launcher.")
    return []


def _commands(settings: StudySettings, entries: list[Entry]) -> tuple[str, str]:
    """The command as typed, and one with every decision fixed, which trains the same models."""
    typed = settings.invocation.typed
    kept = [word for word in typed if word.lstrip("+").split("=")[0].split(".")[0] not in _DECIDED_KEYS]
    start = ["python", "-m", "experiments.compare", *settings.invocation.flags]
    return shlex.join([*start, *typed]), shlex.join(
        [*start, f"samplers=[{','.join(map(as_override, entries))}]", *kept]
    )
