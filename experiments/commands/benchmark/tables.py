"""The benchmark's measurements as tables, with the ratios that matter."""

from experiments.settings.configs import Json

Table = tuple[str, list[str], list[list[str]]]
_WORK = {"enumeration": "exact log Z", "ais": "one AIS step of 256 chains"}


def _time(result: Json | None) -> str:
    if result is None or result["status"] != "measured":
        return result["status"] if result else ""
    return f"{result['microseconds']:,.0f} ({result['low']:,.0f}–{result['high']:,.0f})"


def _ratio(top: Json | None, bottom: Json | None, style: str = "{:.2f}×") -> str:
    if top and bottom and top["status"] == bottom["status"] == "measured":
        return style.format(top["microseconds"] / bottom["microseconds"])
    return ""


def _number(result: Json, key: str, style: str) -> str:
    return format(result[key], style) if key in result else ""


def _peers(heats: list[list[Json]]) -> Table:
    rows = []
    for plain, limit, adam, *others in heats:
        measured = [other for other in others if other["status"] == "measured"]
        fastest = min(measured, key=lambda other: other["microseconds"], default=None)
        memory = " / ".join(_number(result, "peak_megabytes", ",.0f") or "–" for result in (plain, *others))
        times = [*map(_time, (plain, *others)), _ratio(fastest, plain, "{:.1f}×"), _time(limit)]
        rows.append([str(plain["hidden"]), str(plain["k"]), *times, _ratio(adam, plain), memory])
    names = [result["library"] for result in heats[0][3:]]
    columns = ["hidden", "k", "rbmjax", *names, "speed-up", "matmuls alone"]
    columns += ["Adam + centering", "peak MB, same order"]
    return "Beside other libraries: plain SGD, 100 chains, µs per update", columns, rows


def _proteins(heats: list[list[Json]]) -> Table:
    rows = [
        [str(ours["hidden"]), str(ours["k"]), _time(ours), _time(peer), _ratio(peer, ours, "{:.1f}×"), _time(adam)]
        for ours, peer, adam in heats
    ]
    columns = ["hidden", "k", "rbmjax", "rbms", "speed-up", "rbmjax with Adam + centering"]
    return "Kunitz domains, 53 sites of 21 values: PCD, plain SGD, 100 chains, µs per update", columns, rows


def _backends(heats: list[list[Json]]) -> Table:
    def name(result: Json) -> str:
        return _WORK.get(result["work"]) or f"an update of {result['sampler']}" + ", with the step limit" * bool(
            result["step_limit"]
        )

    rows = [
        [name(native), str(native["hidden"]), _time(native), _time(plain), _ratio(plain, native, "{:.1f}×")]
        for heat in heats
        for native, plain in zip(heat[::2], heat[1::2], strict=True)
    ]
    rows.sort(key=lambda row: row[0])
    return "The two backends: Adam and centering, k = 1, µs", ["work", "hidden", "native", "jax", "speed-up"], rows


def _samplers(heats: list[list[Json]]) -> Table:
    rows = [
        [
            *(result["sampler"], str(result["hidden"]), str(result["k"] or ""), _time(result), _time(limit)),
            *(_number(result, "setup_seconds", ".1f"), _number(result, "peak_megabytes", ",.0f")),
        ]
        for heat in heats
        for result, limit in zip(heat[::2], heat[1::2], strict=True)
    ]
    columns = ["sampler", "hidden", "k", "update", "matmuls alone", "compile (s)", "peak MB"]
    return (
        "Every sampler: its own chains, Adam and centering, µs per update",
        columns,
        sorted(rows, key=lambda row: row[0]),
    )


def _scaling(heats: list[list[Json]]) -> list[Table]:
    sizes, ladders, growth = heats[0], heats[1:3], heats[3:]
    labels = ("60,000 rows (47 MB)", "the same, after 30,000 updates", "600,000 rows (470 MB)")
    data_rows = [
        [label, _time(result), _number(result, "peak_megabytes", ",.0f")]
        for label, result in zip(labels, sizes, strict=True)
    ]
    ladder_rows = [
        [str(flat["hidden"]), str(flat["k"]), _time(flat), _time(ladder), _ratio(ladder, flat)]
        for heat in ladders
        for flat, ladder in zip(heat[:2], heat[2:], strict=True)
    ]
    growth_rows = [
        [base["sampler"], _time(base), _ratio(wide, base, "{:.1f}×"), _ratio(many, base, "{:.1f}×")]
        for base, wide, many in growth
    ]
    return [
        ("More rows, more updates: PCD-1, 64 hidden", ["case", "µs per update", "peak MB"], data_rows),
        (
            f"PT beside Gibbs, {ladders[0][0]['chains']} chains in all: µs per update",
            ["hidden", "k", "Gibbs", "PT", "ratio"],
            ladder_rows,
        ),
        (
            "Growth from 50 hidden units and 50 chains, k = 10",
            ["sampler", "µs per update", "10× hidden", "10× chains"],
            growth_rows,
        ),
    ]


def _likelihood(heats: list[list[Json]]) -> Table:
    return "Likelihood", ["work", "hidden", "µs"], [[_WORK[r["work"]], str(r["hidden"]), _time(r)] for r in heats[0]]


def tables(results: Json) -> list[Table]:
    builders = {"peers": _peers, "proteins": _proteins, "backends": _backends, "samplers": _samplers}
    found = [build(results[name]) for name, build in builders.items() if name in results]
    found += _scaling(results["scaling"]) if "scaling" in results else []
    found += [_likelihood(results["likelihood"])] if "likelihood" in results else []
    if "startup" in results:
        rows = [[name, f"{seconds:.2f}"] for name, seconds in results["startup"].items()]
        found.append(("Start-up of `run sampler=pt`", ["until", "seconds"], rows))
    return found
