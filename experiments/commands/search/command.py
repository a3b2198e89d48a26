"""The `search` command: the library's search, kept in a folder, and its choice as a command."""

import time
from pathlib import Path

import rbmjax
from experiments.commands.search.settings import SearchSettings, as_run_keys
from experiments.commands.search.store import FinalRuns, hand_over
from experiments.figures.search import candidates_figure, label_of
from experiments.figures.style import save
from experiments.outputs.console import say, say_scores
from experiments.outputs.folder import Output, resume_line
from experiments.outputs.runtime import continued_backend
from experiments.outputs.search import SearchRecord
from experiments.outputs.tracking import track_results
from experiments.runs.plan import Plan, make_plan
from experiments.settings.base import short_hash
from experiments.settings.composing import command_values
from experiments.settings.configs import Json
from experiments.settings.keys import with_keys
from experiments.settings.migration import migrated
from rbmjax.comparison.searching.journal import Candidate, Journal
from rbmjax.comparison.searching.procedure import Search
from rbmjax.comparison.searching.space import SEARCHED, Space
from rbmjax.data.rejoining import with_validation_in_training
from rbmjax.errors import InputError

_FILES = ("model.npz", "config.yaml", "metrics.jsonl", "search.json", "runs", "figures")


def main(values: Json) -> Json:
    settings = SearchSettings.parse(values)
    began = settings.invocation.began or time.monotonic()
    plan = make_plan(settings.run)
    space, section = _final_rows(settings, plan)
    output = Output("search", settings, short_hash([settings.identity(), plan.training.fingerprints]))
    with output.claimed(*_FILES, is_resumable=True) as folder:
        record = _record(settings, plan, folder)
        journal, said = record.journal, len(record.journal.candidates)
        began -= journal.spent  # A resumed search counts on from where it was.
        journal.spent = time.monotonic() - began

        def keep(journal: Journal) -> None:
            nonlocal said
            record.write(folder)
            for candidate in journal.candidates[said:]:
                say(f"{journal.spent:5.0f} s  {_score_text(candidate):>22}  {label_of(candidate.settings)}")
            said = len(journal.candidates)

        base = settings.run.changed(data=section, backend=record.backend, progress=settings.progress)
        search = Search(space, plan.data, FinalRuns(base, folder), journal, keep, settings.run.devices)
        held_out = " + ".join(f"{fold.held_out:,}" for fold in search.folds)
        say(f"Data: {plan.data.description}. Candidates are scored on {held_out} validation rows.")
        with rbmjax.backend(record.backend):
            outcome = search.conduct()

        run, keys = outcome.trial, settings.run_keys(outcome.settings, section)
        hand_over(run, output)
        title = f"Candidates on {plan.data.description.split(';')[0]}"
        figure = save(candidates_figure(journal, title), folder / "figures" / "search.png")
        journal.spent = time.monotonic() - began
        record.write(folder)
        results = {key: value for key, value in run.summary.items() if key not in ("format_version", "command", "name")}
        results |= {
            "chosen": as_run_keys({key: getattr(run.settings.spec, key) for key in SEARCHED} | outcome.settings),
            "candidates": [_as_row(candidate, journal) for candidate in journal.candidates],
            "run_command": settings.run_command(keys),
            "seconds": journal.spent,
            "warnings": [with_keys(warning, "search") for warning in outcome.warnings] + run.summary["warnings"],
        }
        _say_results(results, label_of(outcome.settings))
        summary = output.finish(results)
        columns = dict.fromkeys(key for row in results["candidates"] for key in row)
        tables = {"candidates": [columns | row for row in results["candidates"]]}
        track_results(settings.run.wandb, folder, summary, [figure], tables, run.metrics)
        return summary


def _final_rows(settings: SearchSettings, plan: Plan) -> tuple[Space, Json]:
    """The search's space, and the `data` section of its final run. Validation rows join in, unless they have a job."""
    run, data, section = settings.run, plan.data, plan.settings.data
    has_job = run.spec.keep == "best" or not run.eval.test or section.get("train_on_valid") is False
    if data.valid is None or has_job:
        return Space(run.spec, data), section
    return Space(run.spec, with_validation_in_training(data)), section | {"train_on_valid": True}


def _record(settings: SearchSettings, plan: Plan, folder: Path) -> SearchRecord:
    """That of the search in the folder, or of a new one. Only its budget may have grown."""
    seconds, fingerprints, stored = settings.budget.seconds, plan.training.fingerprints, SearchRecord.read(folder)
    if stored:
        earlier = SearchSettings.parse(command_values("search", migrated(stored.settings)))
        old, new = earlier.identity() | stored.fingerprints, settings.identity() | fingerprints
        if changed := [key for key in old | new if old.get(key) != new.get(key)]:
            found = "; ".join(f"{key} was {old.get(key)}, now {new.get(key)}" for key in changed[:3])
            raise InputError(f"{folder} holds another search: {found}. {resume_line('search', folder)}")
        say(f"Going on with the search in {folder}, which has tried {len(stored.journal.candidates)} candidates.")
    journal = stored.journal.for_budget(seconds) if stored else Journal(seconds)
    backend = continued_backend(settings.run.backend, stored.backend if stored else None, folder)
    config = settings.as_config() | {"budget": {"seconds": journal.budget}}
    record = SearchRecord(settings=config, fingerprints=fingerprints, backend=backend, journal=journal)
    record.write(folder)
    return record


def _score_text(candidate: Candidate) -> str:
    if candidate.valid_log_likelihood is None:
        return candidate.status
    return f"{candidate.valid_log_likelihood:.3f}" + (
        f" ± {candidate.log_z_error:.3f}" if candidate.reliable else " UNRELIABLE"
    )


def _as_row(candidate: Candidate, journal: Journal) -> Json:
    scores = {key: value for key, value in vars(candidate).items() if key != "settings"}
    return as_run_keys(candidate.settings) | scores | {"is_leader": candidate == journal.leader}


def _say_results(results: Json, choice: str) -> None:
    say(f"\nChosen from {len(results['candidates'])} candidates in {results['seconds']:.0f} s: {choice}")
    say_scores(results)
    for warning in results["warnings"]:
        say(f"Warning: {warning}")
    say(f"This trains the model again:\n{results['run_command']}")
