"""The league's table, figure and verdicts."""

import dataclasses
import math
from collections.abc import Mapping

from experiments.commands.reproduce.page import Page
from experiments.figures.reproduction import league_figure
from experiments.settings.configs import Json
from rbmjax.comparison.verdict import listed, nats


@dataclasses.dataclass(frozen=True)
class Result:
    """What `compare` found on one set. `ranking` has the best mean first."""

    title: str
    verdict: str
    outcome: str
    contenders: list[str]
    baseline: float
    margin: float
    ranking: list[Json]
    machine: str

    @property
    def sound(self) -> list[Json]:
        return [entry for entry in self.ranking if entry["mean"] is not None]

    @property
    def runs(self) -> int:
        return sum(entry["finished"] for entry in self.ranking)

    def distance(self, entry: Json) -> float:
        """Behind the best mean, in nats per row. An entry that diverged is infinitely far."""
        return math.inf if entry["mean"] is None else self.sound[0]["mean"] - entry["mean"]

    def share(self, entry: Json) -> float:
        """That distance as a share of the best's gain over independent columns, which compares across sets."""
        return self.distance(entry) / max(self.sound[0]["mean"] - self.baseline, 1e-9)


Results = Mapping[str, Result | None]


def write_page(page: Page, first: Results, longer: Results, seconds: float, factor: float) -> None:
    results = {name: result for name, result in first.items() if result}
    waiting = [name for name in first if name not in results]
    page.title(
        "The league of samplers",
        f"Each sampler trains for {seconds:g} s a run, at the learning rate that was best for it on validation rows. "
        "A set is named for its data and its hidden units." + (f" Not yet run: {listed(waiting)}." if waiting else ""),
    )
    _write_table(page, results)
    page.section("The verdict on each set", *(f"**{name}.** {_verdict(result)}" for name, result in results.items()))
    if again := {name: result for name, result in longer.items() if result}:
        orders = (f"**{name}.** {_order(results[name], result)} {_verdict(result)}" for name, result in again.items())
        page.section(f"With {factor:g} times as long", *orders)
        rows = [row for name, result in again.items() for row in _both_budgets(name, results[name], result)]
        page.table(["set", "sampler", f"{seconds:g} s, with its 95% interval", f"{seconds * factor:g} s"], rows)
    labelled = results | {f"{name}_longer": result for name, result in again.items()}
    page.numbers(
        "league",
        [
            {"set": name, "distance": result.distance(entry), "share": result.share(entry)} | entry
            for name, result in labelled.items()
            for entry in result.ranking
        ],
    )


def _write_table(page: Page, results: dict[str, Result]) -> None:
    entries: dict[str, dict[str, Json]] = {}
    for name, result in results.items():
        for entry in result.ranking:
            entries.setdefault(entry["label"], {})[name] = entry
    shares = {label: {name: results[name].share(own[name]) for name in own} for label, own in entries.items()}
    # A sampler that does not fit every set has had fewer chances to do badly.
    order = sorted(shares, key=lambda label: (len(shares[label]) < len(results), max(shares[label].values())))

    def cell(result: Result, entry: Json | None) -> str:
        if entry is None or entry["mean"] is None:
            return "" if entry is None else "diverged"
        text = nats(result.distance(entry)) if result.distance(entry) else "0"
        marks = " †" * bool(entry["collapsed"]) + " ?" * bool(entry["unreliable"])
        return (f"**{text}**" if entry["contender"] else text) + marks

    rows = [
        [f"`{label}`", *(cell(results[name], entries[label].get(name)) for name in results), _worst(shares[label])]
        for label in order
    ]
    for label, score in (("the best", lambda own: own.sound[0]["mean"]), ("independent", lambda own: own.baseline)):
        rows.append([f"*{label}*", *(f"*{score(result):,.2f}*" for result in results.values()), ""])
    page.section(
        "Distance from the best",
        "In nats per test row. Bold marks the samplers that could be the best. † marks one that collapsed below "
        "independent columns in some seed, and ? a mean that rests on an unreliable log Z. A sampler that does not fit "
        "a set has no entry there. The worst case is a share of the best model's gain over independent columns, and a "
        "sampler has failed if it gives up all of that. The last two rows are log-likelihoods.",
    )
    page.table(["sampler", *results, "worst case"], rows)
    figure = league_figure({label: shares[label] for label in order}, list(results))
    page.figure("league", figure, "The share of the best model's gain that each sampler gives up. Lighter is better.")


def _worst(shares: dict[str, float]) -> str:
    name = max(shares, key=shares.__getitem__)
    share = shares[name]
    text = "diverged" if math.isinf(share) else "failed" if share > 1 else f"{share:.1%}"
    return f"{text}, {name}"


def _verdict(result: Result) -> str:
    capped = " It is unresolved at the cap on seeds." * (result.outcome == "unresolved")
    return f"{result.verdict}{capped} ({result.machine})"


def _order(short: Result, long: Result) -> str:
    now = [entry["label"] for entry in long.ranking]
    before = [entry["label"] for entry in short.ranking if entry["label"] in now]
    if before == now:
        return f"The order of the means stays {', '.join(now)}."
    return f"The order of the means changes from {', '.join(before)} to {', '.join(now)}."


def _both_budgets(name: str, short: Result, long: Result) -> list[list[str]]:
    before = {entry["label"]: entry for entry in short.ranking}
    return [[name, f"`{entry['label']}`", _score(before[entry["label"]]), _score(entry)] for entry in long.ranking]


def _score(entry: Json) -> str:
    if entry["mean"] is None:
        return "diverged"
    reach = "" if entry["high"] is None else f" ± {entry['high'] - entry['mean']:,.2f}"
    return f"{entry['mean']:,.2f}{reach}" + " ?" * bool(entry["unreliable"])
