"""Write the parts of the manual that come from the code: docs/api.md, and the table of samplers in docs/units.md."""

import inspect
import re
from pathlib import Path
from typing import Any

from tabulate import tabulate

import rbmjax
import rbmjax.sklearn
from rbmjax.diagnostics.small_models import random_model
from rbmjax.samplers.names import SAMPLERS
from rbmjax.units.kinds import PAIRS, VISIBLE

DOCS = Path(__file__).parents[1] / "docs"
_MARKED = re.compile(r"(<!-- from scripts/write_reference.py -->\n).*?(<!-- end -->)", re.DOTALL)
_HIDDEN_GROUPS = {"any": {"binary", "spin", "gaussian", "relu", "drelu"}, "binary, spin": {"binary", "spin"}, "": set()}


def support_table() -> str:
    """For each sampler and kind of visible unit, the hidden units that it can train."""
    models, words = (
        {pair: random_model(*pair, 1.0) for pair in PAIRS},
        {frozenset(v): k for k, v in _HIDDEN_GROUPS.items()},
    )
    samplers: dict[tuple[str, ...], list[str]] = {}
    for name, sampler in SAMPLERS.items():
        fitting = [pair for pair in PAIRS if sampler.supports(models[pair])]
        kinds = (frozenset(hidden for own, hidden in fitting if own == visible) for visible in VISIBLE)
        samplers.setdefault(tuple(words[own] or "none" for own in kinds), []).append(f"`{name}`")
    rows = [[", ".join(names), *cells] for cells, names in samplers.items()]
    return str(tabulate(rows, ["Samplers", *(f"`{name}` visible" for name in VISIBLE)], "github"))


def api_page() -> str:
    parts = ["# API reference", "`python scripts/write_reference.py` makes this page from the docstrings."]
    for module in (rbmjax, rbmjax.data, rbmjax.ratings, rbmjax.sklearn):
        parts.append(f"## {module.__name__}")
        publics = {name: getattr(module, name) for name in sorted(module.__all__, key=lambda x: (x[0].isupper(), x))}
        for name, public in publics.items():
            if not inspect.ismodule(public):
                parts += [f"### {name}", *_entry(name, public), *_members(public)]
    return "\n\n".join(parts) + "\n"


def _entry(name: str, public: Any) -> list[str]:
    is_error = inspect.isclass(public) and issubclass(public, Exception)
    return [*([] if is_error else [f"`{_call(name, public)}`"]), _markdown(inspect.cleandoc(public.__doc__ or ""))]


def _members(public: Any) -> list[str]:
    lines = []
    for name, member in vars(public).items() if inspect.isclass(public) else ():
        has_own_words = (inspect.isroutine(member) or isinstance(member, property)) and member.__doc__
        if has_own_words and not name.startswith(("_", "set_")):
            head = _call(name, getattr(public, name)) if callable(getattr(public, name)) else name
            lines.append(f"- `.{head}`: {' '.join(str(member.__doc__).split())}")
    return ["\n".join(lines)] if lines else []


def _call(name: str, public: Any) -> str:
    if fields := getattr(public, "model_fields", None):
        return f"{name}(*, {', '.join(f'{key}={field.default!r}' for key, field in fields.items())})"
    words = []
    for parameter in inspect.signature(public).parameters.values():
        if parameter.name == "self" or parameter.name.startswith("_"):
            continue
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        is_plain = isinstance(parameter.default, int | float | str | tuple | None)
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}" if is_plain else "=..."
        words.append("**" * (parameter.kind is parameter.VAR_KEYWORD) + parameter.name + default)
    return f"{name}({', '.join(words)})"


def _markdown(docstring: str) -> str:
    """Each section of a docstring, such as Args, as a list."""

    def as_list(section: re.Match) -> str:
        items = re.sub(r"\n {8}", " ", section[2])
        return f"{section[1]}:\n\n" + re.sub(r"^ {4}([\w, ]+):", r"- `\1`:", items, flags=re.MULTILINE)

    return re.sub(r"^(Args|Attributes|Raises):\n((?: {4}.*\n?)+)", as_list, docstring, flags=re.MULTILINE)


def pages() -> dict[Path, str]:
    units = _MARKED.sub(lambda found: f"{found[1]}{support_table()}\n{found[2]}", (DOCS / "units.md").read_text())
    return {DOCS / "api.md": api_page(), DOCS / "units.md": units}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
