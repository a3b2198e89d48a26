"""A ranking in words: what to use, by how much it leads, what failed, and whether the compute was equal."""

import math
from collections.abc import Sequence

import numpy as np

from rbmjax.comparison.ranking import MOST_FORECAST_SEEDS, Ranking
from rbmjax.comparison.trials import Standing
from rbmjax.errors import Message

# Two entries that are each within 15% of one budget differ by at most this factor.
_EQUAL_SECONDS = 1.15 / 0.85
_EQUAL_COUNTS = {"work": 1.05 / 0.95, "sweeps": 1.05}
_MOST_NAMED = 3
_NO_VERDICT = {
    "no scores": "No verdict: every entry diverged or is unfinished.",
    "all failed": "Use none of these: no entry is better than independent columns.",
    "only entry": "No verdict: {leader} is the only entry.",
    "unfinished": "No verdict yet: some seeds are unfinished.",
    "one seed": "No verdict: one seed cannot tell a sampler from luck. Entries need two or more of the same seeds.",
    "unreliable": "No verdict: {leader} has the highest mean, but cannot win with an unreliable log Z.",
}


def verdict_lines(ranking: Ranking) -> list[Message]:
    return [Message(line) for line in (_advice(ranking), _lead(ranking), _failures(ranking)) if line]


def nats(value: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{value:,.{int(np.clip(2 - math.floor(math.log10(abs(value) or 1)), 0, 4))}f}"


def listed(labels: Sequence[str], joint: str = "and") -> str:
    *others, last = labels
    return f"{', '.join(others)} {joint} {last}" if others else last


def _advice(ranking: Ranking) -> str:
    leader, labels = ranking.leader.label, ranking.contender_labels
    if ranking.outcome == "winner":
        is_alone = all(standing.failed for standing in ranking.standings if standing is not ranking.leader)
        return f"{leader} wins: use it." + " It is the only entry that did not fail." * is_alone
    if ranking.outcome == "equal":
        return f"Use {listed(labels, 'or')}: they are equal within {nats(ranking.margin)} nats per row."
    if ranking.outcome != "unresolved":
        return _NO_VERDICT[ranking.outcome].format(leader=leader)
    if ranking.more_seeds is None:
        forecast = f"Even {MOST_FORECAST_SEEDS:,} seeds would probably not settle it."
    else:
        forecast = f"About {ranking.more_seeds} more seed{'s' * (ranking.more_seeds > 1)} would probably settle it"
        forecast += ": raise ``max_seeds``." if ranking.is_sequential else ": use ``seeds='auto'``."
    rivals = labels[1:] if len(labels) <= _MOST_NAMED + 2 else [*labels[1 : _MOST_NAMED + 1], "another contender"]
    return f"Unresolved: {leader} is the best guess, but {listed(rivals, 'or')} could be the best. {forecast}"


def _lead(ranking: Ranking) -> str:
    leader, baseline, parts = ranking.leader, ranking.group.baseline, []
    if leader.mean is None or leader.failed:
        return ""
    failed = {standing.label for standing in ranking.standings if standing.failed}
    rivals = sorted([*ranking.contender_labels[1:], *ranking.leads], key=failed.__contains__)
    if label := next((label for label in rivals if label in ranking.leads and ranking.leads[label].seeds), None):
        lead = ranking.leads[label]
        span = "" if lead.low is None else f" ({nats(lead.low)} to {nats(lead.high or 0)})"
        parts.append(f"{label} by {nats(lead.mean or 0)} nats per row{span}")
    if baseline is not None:
        parts.append(f"independent columns by {nats(leader.mean - baseline)}" + " nats per row" * (not parts))
    is_slight = ranking.winner and label and ranking.leads[label].is_within(ranking.margin)
    slight = f" The first is within the margin of {nats(ranking.margin)}, and so hardly matters." if is_slight else ""
    return f"{leader.label} leads {', and '.join(parts)}.{slight}" if parts else ""


def _failures(ranking: Ranking) -> str:
    def failure(standing: Standing) -> str:
        if standing.diverged:
            return f"{standing.label} ({standing.flaws[0]})"
        return (
            f"{standing.label} ({nats((ranking.group.baseline or 0) - (standing.mean or 0))} below independent columns)"
        )

    failed = [failure(standing) for standing in ranking.standings if standing.failed]
    sound = [standing for standing in ranking.standings if not standing.failed]
    troubles = {
        "A seed fell below independent columns": [standing.label for standing in sound if standing.collapsed],
        "Unreliable log Z": [standing.label for standing in sound if standing.unreliable],
        "Warned in training": [standing.label for standing in sound if standing.warned],
    }
    if ranking.group.baseline is None and not failed:
        text = "No entry diverged. The score of independent columns is not known, since the data could not be read."
    else:
        text = f"Failed: {listed(failed)}." if failed else "No entry failed."
    return text + "".join(f" {trouble}: {listed(labels)}." for trouble, labels in troubles.items() if labels)


def run_warnings(ranking: Ranking) -> list[Message]:
    """What each entry's lowest seed with a warning was told."""
    return [
        Message(f"{standing.label}, seed {standing.warned[0].seed}: {Message(warning).marked}")
        for standing in ranking.standings
        if standing.warned
        for warning in standing.warned[0].warnings
    ]


def compute_used(ranking: Ranking) -> tuple[str, bool]:
    """What the runs spent, and whether that was equal in some way."""
    finished = [standing for standing in ranking.standings if standing.scores]
    if len(finished) < 2:
        return "", True
    spent = {key: np.array([s.average(key) for s in finished], float) for key in ("train_seconds", *_EQUAL_COUNTS)}
    trials = [trial for standing in finished for trial in standing.contestant.finished]
    devices, was_shared = {trial.device for trial in trials}, any(trial.shared_a_vmap for trial in trials)
    seconds = spent["train_seconds"]
    used = f"A run took {seconds.min():.3g} to {seconds.max():.3g} s on {' and '.join(sorted(devices))}"
    if was_shared:
        used += " (seeds that shared a vmap are billed equal shares of its time)"
    if (codes := {standing.code for standing in finished}) != {"jax"}:
        users = {code: [standing.label for standing in finished if standing.code == code] for code in sorted(codes)}
        used += "".join(f". {listed(labels)} ran {code.replace('jax', 'JAX')} code" for code, labels in users.items())
    for key, factor in _EQUAL_COUNTS.items():
        if spent[key].max() <= factor * spent[key].min():
            return f"Compute was equal in {key}. {used}.", True
    has_one_backend = len({trial.code == "jax" for trial in trials}) == 1
    if seconds.max() <= _EQUAL_SECONDS * seconds.min() and len(devices) == 1 and has_one_backend and not was_shared:
        return f"Compute was about equal in seconds. {used}.", True
    return f"Compute was unequal, so this ranks these runs and not their samplers. {used}.", False
