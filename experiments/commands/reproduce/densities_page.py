"""The density benchmarks' tables, figure and verdicts."""

import dataclasses
import statistics
from collections.abc import Mapping, Sequence

from experiments.commands.reproduce.page import Page
from experiments.figures.reproduction import densities_figure
from experiments.settings.configs import Json
from rbmjax._core.settings import Section
from rbmjax.comparison.verdict import listed

# Published figures have two decimals, so a smaller difference than this says nothing.
_ROUNDING = 0.005
_CHOICES = ("hidden", "init.weights", "l1_squared", "lr", "sampler", "k", "updates")


class Published(Section):
    folder: str
    published: float
    model: str


@dataclasses.dataclass(frozen=True)
class Result:
    """One search. `seconds` is the wall time of its command, or None if that was stopped and resumed."""

    set: str
    budget: float
    seed: int
    seconds: float | None
    test_log_likelihood: float
    test_error: float
    log_z_error: float
    reliable: bool
    chosen: Json
    candidates: int
    device: str
    cores: int


@dataclasses.dataclass(frozen=True)
class _Row:
    """The seeds of one set at one budget."""

    name: str
    rival: Published
    results: list[Result]

    @property
    def scores(self) -> list[float]:
        return [result.test_log_likelihood for result in self.results]

    @property
    def lead(self) -> float:
        return statistics.mean(self.scores) - self.rival.published

    @property
    def outcome(self) -> str:
        noise = _ROUNDING + 2 * max(result.log_z_error for result in self.results) / len(self.results) ** 0.5
        return "level" if abs(self.lead) <= noise else "ahead" if self.lead > 0 else "behind"

    def cells(self) -> list[str]:
        times = [result.seconds for result in self.results if result.seconds]
        return [
            self.name,
            f"{statistics.mean(self.scores):.3f} ± {self.results[0].test_error:.2f}",
            "1" if len(self.scores) == 1 else f"{len(self.scores)}: {min(self.scores):.3f} to {max(self.scores):.3f}",
            f"{self.rival.published:.2f}, {self.rival.model}",
            f"{self.lead:+.3f} ({self.lead / abs(self.rival.published):+.1%})",
            f"**{self.outcome}**",
            f"{max(times):.0f}" if times else "",
        ]


def write_page(
    page: Page,
    results: Sequence[Result],
    sets: Mapping[str, Published],
    sources: Mapping[str, str],
    failures: list[str],
) -> None:
    page.title(
        "The density benchmarks",
        "`search` on each set, with nothing set but its budget and its seed. Scores are mean test log-likelihoods in "
        "nats per row, with their standard error over the test rows. Every one has a reliable log Z.",
    )
    budgets = {
        budget: [
            _Row(name, sets[name], own)
            for name in sets
            if (own := [result for result in results if (result.set, result.budget) == (name, budget)])
        ]
        for budget in sorted({result.budget for result in results}, reverse=True)
    }
    for budget, rows in budgets.items():
        page.section(f"In {budget:g} s", _verdict(rows, sets))
        columns = ["set", "ours", "seeds", "best published", "lead", "result", "longest command (s)"]
        page.table(columns, [row.cells() for row in rows])
    leads = {
        f"{budget:g} s": {row.name: [1 - score / row.rival.published for score in row.scores] for row in rows}
        for budget, rows in budgets.items()
    }
    page.figure("densities", densities_figure(leads), "Each search's lead over the best published figure.")
    page.numbers("densities", [_record(result) for result in results])
    if failures:
        page.section("Searches without a result", "\n".join(f"- {failure}" for failure in failures))
    page.section("Sources", "\n".join(f"- {model}: {source}." for model, source in sources.items()))
    page.differences(
        "Our final models learn from the training and the validation rows. That favours them over any model that "
        "learned from the training rows alone, and most on the small sets: DNA, Mushrooms and NIPS.",
        "These are the best figures that we could read, and not the state of the art. Continuous mixtures "
        "(Correia et al. 2023) are probably better on NLTCS, Plants, Audio and Netflix.",
        "A set is *level* if its lead is within two standard errors of log Z, plus the rounding of the published "
        "figure. Both models meet the same test rows, so most of the error over rows cancels in a lead.",
    )


def _verdict(rows: list[_Row], sets: Mapping[str, Published]) -> str:
    groups = {word: [row.name for row in rows if row.outcome == word] for word in ("ahead", "level", "behind")}
    text = " ".join(f"{word.title()} on {len(names)}: {listed(names)}." for word, names in groups.items() if names)
    if waiting := [name for name in sets if name not in {row.name for row in rows}]:
        text += f" Not yet run: {listed(waiting)}."
    machines = sorted({(result.device, result.cores) for row in rows for result in row.results})
    places = [f"{device} with {cores} core{'s' * (cores > 1)}" for device, cores in machines]
    return f"{text} Each search ran on: {listed(places, 'or')}."


def _record(result: Result) -> Json:
    own = {key: value for key, value in vars(result).items() if key != "chosen"}
    choices = {key: result.chosen[key] for key in _CHOICES}
    return own | choices | {"kernel": result.chosen.get("sampler.kernel._target_")}
