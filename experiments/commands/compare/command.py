"""The `compare` command: the library's study, kept in folders, and its report."""

import contextlib
from pathlib import Path

import rbmjax
from experiments.commands.compare.jobs import launcher_overrides
from experiments.commands.compare.record import exact_command, identity_of, resolved_config, typed_command
from experiments.commands.compare.settings import StudySettings, label_of
from experiments.commands.compare.store import Folders
from experiments.outputs.console import say
from experiments.outputs.folder import Output, resume_line
from experiments.outputs.locking import device_to_ourselves
from experiments.outputs.runtime import continued_backend, device_name
from experiments.outputs.study import StudyRecord
from experiments.outputs.summary import read_summary
from experiments.outputs.tracking import track_results
from experiments.reporting.build import REPORT_FILES, build_report
from experiments.runs.plan import Plan, make_plan
from experiments.settings.base import short_hash
from experiments.settings.composing import command_values
from experiments.settings.configs import Json
from experiments.settings.migration import migrated
from rbmjax.comparison.procedure import Entry, Study, fair_backend, first_decisions, reader_of
from rbmjax.comparison.statistics import FIRST_LOOK
from rbmjax.comparison.stores import Decisions
from rbmjax.errors import InputError


def main(values: Json) -> Json:
    settings = StudySettings.parse(values)
    launcher, rules = launcher_overrides(settings), settings.rules
    first, entries = _entries(settings)
    starts = {entry.key: entry.training.fingerprints["init_fingerprint"] for entry in entries}
    asked = StudyRecord(
        settings=resolved_config(settings, [(entry.label, entry.training.spec) for entry in entries]),
        fingerprints=starts | {"data": first.data.fingerprint},
        budget=str(rules.budget or "given numbers of updates"),
        device=device_name(first.device_count),
        backend=settings.run.backend,
        updates={},
        command=typed_command(settings),
    )
    output = Output("compare", settings, short_hash(_identity(asked)))
    with output.claimed(*REPORT_FILES) as folder, device_to_ourselves() if rules.seconds else contextlib.nullcontext():
        record = _continued(asked, settings, folder) or _begun(asked, settings, entries)
        settings = settings.changed(run=settings.run.changed(backend=record.backend))
        wandb = settings.run.wandb.changed(group=settings.run.wandb.group or output.name)

        def command_for(decisions: Decisions) -> str:
            return exact_command(
                settings, record.command, [(entry.label, entry.decided(decisions)) for entry in entries]
            )

        base = settings.run.changed(data=first.settings.data, wandb=wandb)
        store = Folders(settings, base, folder, record, launcher, command_for)
        store.keep(decisions := Decisions(dict(record.updates), dict(record.tuning)))
        count = len(rules.seeds_from(0))
        seeds = f"{FIRST_LOOK} to {count}" if rules.seeds == "auto" else count
        say(f"Comparing {len(entries)} entries on {first.data.description}: {seeds} seed(s), {record.budget}.")
        # A study that has finished, or has gone past its first seeds, keeps its updates.
        first_runs = len(entries) * (FIRST_LOOK if rules.seeds == "auto" else count)
        if read_summary(folder).get("status") == "finished" or len(record.runs) > first_runs:
            rules = rules.changed(retimings=0)
        study = Study(entries, rules, store, decisions, "test" if base.eval.test else "valid", record.is_sequential)
        rankings = study.conduct()

        unended = list(study.trials.values()).count(None)
        # Seeds that an earlier command added count too.
        is_whole = not unended and len(study.trials) == len(store.record.runs)
        report = build_report(folder, folder, settings.mixing_steps, None, first.data, rankings if is_whole else None)
        summary = output.finish(report.summary | {"status": "incomplete" if unended else "finished"})
        track_results(settings.run.wandb, folder, summary, report.figures, {"ranking": summary["ranking"]})
        if unended:
            raise InputError(
                f"{unended} of {len(study.trials)} runs did not finish. The same command tries them again."
            )
        return summary


def _entries(settings: StudySettings) -> tuple[Plan, list[Entry]]:
    """The plan that has read the rows, and all the entries."""
    written, entries = list(settings.entries()), list[Entry]()
    first = make_plan(settings.run.changed(spec=reader_of([spec for _, _, spec in written])))
    for name, own, spec in written:
        training = Entry.of("", spec, first.data).training
        entry = Entry(name or label_of(own, training.spec), training)
        for other in (other for other in entries if other.key == entry.key or other.training.spec == training.spec):
            raise InputError(
                f"The entry {entry.label} is repeated (as {other.label}). Remove one, "
                "or give it other settings and another name."
            )
        entries.append(entry)
    return first, entries


def _identity(record: StudyRecord) -> Json:
    values = command_values("compare", migrated(record.settings))
    return identity_of(StudySettings.parse(values), record.fingerprints)


def _begun(asked: StudyRecord, settings: StudySettings, entries: list[Entry]) -> StudyRecord:
    if (fair := fair_backend(asked.backend, entries)) != asked.backend:
        say("An entry has code of your own, so all entries run on JAX. backend=native overrides that.")
    rules, backend = settings.rules, continued_backend(fair, None, "")
    with rbmjax.backend(backend):
        updates = first_decisions(entries, rules, settings.progress, settings.run.devices).updates
    return asked.changed(backend=backend, updates=updates, margin=rules.margin, is_sequential=rules.seeds == "auto")


def _continued(asked: StudyRecord, settings: StudySettings, folder: Path) -> StudyRecord | None:
    """The folder's own study, if it has one. More seeds may be added to it; nothing else may change."""
    if (stored := StudyRecord.read(folder)) is None:
        return None
    old, new, rules = _identity(stored), _identity(asked), settings.rules
    if changed := [key for key in old | new if old.get(key) != new.get(key)]:
        found = "; ".join(f"{key} was {old.get(key)}, now {new.get(key)}" for key in changed[:3])
        raise InputError(f"{folder} holds another study: {found}. {resume_line('compare', folder)}")
    backend = continued_backend(asked.backend, stored.backend, folder)
    if rules.seconds and (stored.device, stored.backend) != (asked.device, backend):
        raise InputError(f"{folder} was timed on {stored.device} with backend={stored.backend}. Choose another out=.")
    say(f"Resuming the study in {folder}. Finished runs are kept.")
    return stored.changed(
        settings=asked.settings,
        backend=backend,
        runs={name: label for name, label in stored.runs.items() if (folder / "runs" / name).exists()},
        command=(settings.invocation.is_resumed and stored.command) or asked.command,
        margin=rules.margin,
        is_sequential=stored.is_sequential or rules.seeds == "auto",
    )
