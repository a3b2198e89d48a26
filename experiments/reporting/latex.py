"""Tables for a paper."""

import re
from pathlib import Path

from pylatexenc.latexencode import unicode_to_latex

from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.tables import BASELINE, TextTable, number, score_style, status_of, with_baseline
from rbmjax.io.storage import write_text

# LaTeX clears \@nodocument at \begin{document}, which tells an \input from a run on this file alone.
_OPENING = r"""% \input this file, or compile it alone.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\rbmjaxend{}\else
  \documentclass{article}\usepackage{booktabs}\usepackage[landscape,margin=1cm]{geometry}
  \def\rbmjaxend{\end{document}}\begin{document}\fi
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}%
"""
_COMPACT = r"\small\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.15}%"
_NUMBER = re.compile(r"(-?[\d,]*\.?\d+)(?:e([+-]\d+))?")


def paper_table(ranking: Ranking) -> TextTable:
    """Narrow enough for a page."""
    style, rows = score_style(ranking), []
    for standing in ranking.standings:
        reach = "" if standing.mean is None or standing.low is None else f" ± {standing.mean - standing.low:{style}}"
        mean = "diverged" if standing.diverged else number(standing.mean, style) + reach
        result = status_of(standing, ranking).lower() + " (unreliable)" * bool(standing.unreliable)
        costs = [number(standing.average("train_seconds"), ".3g"), number(standing.average("work"), ".1e")]
        rows.append([standing.label, mean, number(standing.worst, style), str(len(standing.scores)), *costs, result])
    columns = ["entry", f"{ranking.group.split} log-lik.", "worst", "seeds", "seconds", "work", "result"]
    return TextTable(columns, with_baseline(ranking, rows, [BASELINE, number(ranking.group.baseline, style)]))


def write_latex(path: Path, tables: dict[str, TextTable]) -> None:
    """One `tabular` per group, under a comment with its title."""
    parts = [
        f"% {' '.join(title.split())}\n{{{_COMPACT}\n{_tabular(table)}}}%\n"
        for title, table in tables.items()
        if table.rows
    ]
    write_text(path, _OPENING + "\\par\\bigskip\n".join(parts) + "\\rbmjaxend\n")


def _tabular(table: TextTable) -> str:
    columns = list(zip(*table.rows, strict=True))
    sides = "".join("r" if all(map(_is_figure, filter(None, column))) else "l" for column in columns)
    head, *body = (" & ".join(map(_cell, row)) + r" \\" for row in (table.columns, *table.rows))
    return "\n".join(
        [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    )


def _is_figure(text: str) -> bool:
    return all(_NUMBER.fullmatch(part) for part in re.split(" ± | to ", text))


def _cell(text: str) -> str:
    if text and _is_figure(text):
        return _NUMBER.sub(_as_math, text).replace("±", r"$\pm$")
    # The braces keep a leading [ or * from being read as an option of the line break before it.
    return (
        "{" + unicode_to_latex(" ".join(text.split()), unknown_char_policy="unihex", unknown_char_warning=False) + "}"
    )


def _as_math(found: re.Match) -> str:
    power = rf"\times 10^{{{int(found[2])}}}" if found[2] else ""
    return f"${found[1].replace(',', '{,}')}{power}$"
