"""Which cases race together, and the tables of their results. Figures that divide one another share a heat."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from experiments.commands.benchmark.cases import BATCH, Case
from experiments.commands.benchmark.race import Result
from rbmjax.likelihood.exact import ROUTINE_UNITS

Heats = Iterator[list[Case]]
Row = dict[str, str]
TITLES = {
    "peers": "Beside other libraries: plain SGD, 100 chains, µs per update",
    "proteins": "Kunitz domains, 53 sites of 21 values: PCD, plain SGD, 100 chains, µs per update",
    "backends": "The two backends: Adam and centering, k = 1, µs",
    "samplers": "Every sampler: its own chains, Adam and centering, µs per update",
    "scaling": "More rows and updates, PT beside as many Gibbs chains, and growth with hidden units and chains",
    "likelihood": "Likelihood: an exact log Z, and one AIS step of 256 chains",
    "startup": "Start-up of `run sampler=pt`",
}
_WORK = {"enumeration": "exact log Z", "ais": "one AIS step of 256 chains"}
_PT_CHAINS, _PT_RUNGS = 50, 10


def peers(sizes: Sequence[int], ks: Sequence[int], libraries: Sequence[str], values: int = 0) -> Heats:
    for plain in (Case("rbmjax", hidden, k, chains=BATCH, values=values) for hidden in sizes for k in ks):
        others = [replace(plain, library=name, sampler="cd" if name == "learnergy" else "pcd") for name in libraries]
        yield [plain, replace(plain, library="matmuls"), replace(plain, optimizer="adam"), *others]


def backends(sizes: Sequence[int]) -> Heats:
    """Each case on the native backend, then on JAX."""
    for hidden in sizes:
        cases = [Case("rbmjax", hidden, 1, name, optimizer="adam") for name in ("pcd", "pt", "hmc")]
        cases += [Case("rbmjax", hidden, 1, "jump", optimizer="adam", step_limit=1), Case("rbmjax", hidden, work="ais")]
        cases += [Case("rbmjax", ROUTINE_UNITS, work="enumeration")] * (hidden == sizes[0])
        yield [replace(case, backend=name) for case in cases for name in ("native", "jax")]


def samplers(sizes: Sequence[int], ks: Sequence[int], names: Sequence[str]) -> Heats:
    for hidden in sizes:
        for k in ks:
            cases = [Case("rbmjax", hidden, k, name, optimizer="adam") for name in names if name != "exact"]
            if "exact" in names and hidden <= ROUTINE_UNITS and k == ks[0]:
                cases.append(Case("rbmjax", hidden, None, "exact", optimizer="adam"))
            yield [replace(case, library=library) for case in cases for library in ("rbmjax", "matmuls")]


def scaling(names: Sequence[str]) -> Heats:
    sizes = ((60_000, 1000), (60_000, 30_000), (600_000, 0))
    yield [Case("rbmjax", 64, optimizer="adam", rows=rows, min_updates=updates) for rows, updates in sizes]
    for flat in (Case("rbmjax", hidden, k, chains=_PT_RUNGS * _PT_CHAINS) for hidden in (64, 500) for k in (1, 10)):
        yield [flat, replace(flat, sampler="pt", chains=_PT_CHAINS)]
    for start in (Case("rbmjax", 50, 10, name, 50, "adam") for name in names if name != "exact"):
        yield [start, replace(start, hidden=500), replace(start, chains=500)]


def likelihood() -> Heats:
    yield [Case("rbmjax", 20, work="enumeration"), *(Case("rbmjax", hidden, work="ais") for hidden in (64, 500))]


def table(suite: str, found: list[list[Result]] | dict[str, float]) -> list[Row]:
    if isinstance(found, dict):
        return [{"until": name, "seconds": f"{seconds:.2f}"} for name, seconds in found.items()]
    if suite in ("peers", "proteins"):
        return [_with_limit(*heat) for heat in found]
    if suite == "backends":
        rows = [_on_both(*pair) for heat in found for pair in zip(heat[::2], heat[1::2], strict=True)]
        return sorted(rows, key=lambda row: row["work"])
    results = [(result, heat[0]) for heat in found for result in heat]
    shown = ("hidden", "work") if suite == "likelihood" else ("sampler", "hidden", "k")
    keys = [key for key in Case.__annotations__ if key in shown or len({own[key] for own, _ in results}) > 1]
    return [
        {key: str(result[key] or "") for key in keys}
        | {"µs": _time(result), "over its heat's first": _ratio(result, first, 2)}
        | {"compile (s)": f"{result.get('setup_seconds', 0):.1f}", "peak MB": _memory(result)}
        for result, first in results
    ]


def beside_peers(ours: Result, *others: Result) -> Row:
    measured = [other for other in others if other["status"] == "measured"]
    fastest = min(measured, key=lambda other: other["microseconds"], default=None)
    times = {result["library"]: _time(result) for result in (ours, *others)}
    return {"hidden": str(ours["hidden"]), "k": str(ours["k"]), **times, "speed-up": _ratio(fastest, ours)}


def _with_limit(plain: Result, limit: Result, adam: Result, *others: Result) -> Row:
    return beside_peers(plain, *others) | {
        "matmuls alone": _time(limit),
        "Adam + centering": _ratio(adam, plain, 2),
        "peak MB, same order": " / ".join(map(_memory, (plain, *others))),
    }


def _on_both(native: Result, plain: Result) -> Row:
    work = _WORK.get(native["work"], f"an update of {native['sampler']}")
    case = {"work": work + ", with the step limit" * bool(native["step_limit"]), "hidden": str(native["hidden"])}
    return case | {"native": _time(native), "jax": _time(plain), "speed-up": _ratio(plain, native)}


def _time(result: Result) -> str:
    if result["status"] != "measured":
        return result["status"]
    return f"{result['microseconds']:,.0f} ({result['low']:,.0f}–{result['high']:,.0f})"


def _ratio(top: Result | None, bottom: Result, digits: int = 1) -> str:
    if top and top["status"] == bottom["status"] == "measured":
        return f"{top['microseconds'] / bottom['microseconds']:.{digits}f}×"
    return ""


def _memory(result: Result) -> str:
    return f"{result['peak_megabytes']:,.0f}" if "peak_megabytes" in result else "–"
