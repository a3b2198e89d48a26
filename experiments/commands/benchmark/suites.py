"""Which cases race together. Figures that get divided by one another share a heat."""

import dataclasses
from collections.abc import Iterator, Sequence

from experiments.commands.benchmark.cases import BATCH, Case
from rbmjax.likelihood.enumeration import ROUTINE_UNITS

Heats = Iterator[list[Case]]
SCALING_BASE = {"hidden": 50, "chains": 50}
_KUNITZ_ROWS = 10_637


def _with_limit(case: Case) -> list[Case]:
    return [case, dataclasses.replace(case, library="matmuls")]


def peers(sizes: Sequence[int], ks: Sequence[int], libraries: Sequence[str]) -> Heats:
    for hidden in sizes:
        for k in ks:
            others = [Case(name, hidden, k, "cd" if name == "learnergy" else "pcd") for name in libraries]
            plain = Case("rbmjax", hidden, k, chains=BATCH)
            yield [*_with_limit(plain), dataclasses.replace(plain, optimizer="adam"), *others]


def proteins(sizes: Sequence[int], ks: Sequence[int]) -> Heats:
    for hidden in sizes:
        for k in ks:
            plain = Case("rbmjax", hidden, k, chains=BATCH, rows=_KUNITZ_ROWS, values=21)
            yield [plain, dataclasses.replace(plain, library="rbms"), dataclasses.replace(plain, optimizer="adam")]


def backends(sizes: Sequence[int]) -> Heats:
    """Each case on the native backend, then on JAX."""
    for hidden in sizes:
        cases = [Case("rbmjax", hidden, 1, name, optimizer="adam") for name in ("pcd", "pt", "hmc")]
        cases += [Case("rbmjax", hidden, 1, "jump", optimizer="adam", step_limit=1), Case("rbmjax", hidden, work="ais")]
        cases += [Case("rbmjax", ROUTINE_UNITS, work="enumeration")] * (hidden == sizes[0])
        yield [dataclasses.replace(case, backend=name) for case in cases for name in ("native", "jax")]


def samplers(sizes: Sequence[int], ks: Sequence[int], names: Sequence[str]) -> Heats:
    for hidden in sizes:
        for k in ks:
            cases = [Case("rbmjax", hidden, k, name, optimizer="adam") for name in names if name != "exact"]
            if "exact" in names and hidden <= ROUTINE_UNITS and k == ks[0]:
                cases.append(Case("rbmjax", hidden, None, "exact", optimizer="adam"))
            yield [contestant for case in cases for contestant in _with_limit(case)]


def scaling(names: Sequence[str], rungs: int, chains_per_rung: int) -> Heats:
    sizes = ((60_000, 1000), (60_000, 30_000), (600_000, 0))
    yield [Case("rbmjax", 64, optimizer="adam", rows=rows, min_updates=updates) for rows, updates in sizes]
    for hidden in (64, 500):
        flat = [Case("rbmjax", hidden, k, "pcd", rungs * chains_per_rung) for k in (1, 10)]
        yield [*flat, *(Case("rbmjax", hidden, k, "pt", chains_per_rung) for k in (1, 10))]
    for name in names:
        if name != "exact":
            start = Case("rbmjax", SCALING_BASE["hidden"], 10, name, SCALING_BASE["chains"], "adam")
            yield [start, *(dataclasses.replace(start, **{key: 10 * size}) for key, size in SCALING_BASE.items())]  # type: ignore[arg-type]


def likelihood() -> Heats:
    yield [Case("rbmjax", 20, work="enumeration"), *(Case("rbmjax", hidden, work="ais") for hidden in (64, 500))]
