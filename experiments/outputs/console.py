"""What commands print."""

import sys
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from tqdm.auto import tqdm

from experiments.settings.configs import Json
from rbmjax.training.scores import score_lines


def say(message: str) -> None:
    """Print a line without breaking a progress bar."""
    tqdm.write(message)
    sys.stdout.flush()


def print_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))  # As Text, a name in brackets is not taken for markup.
    Console(width=None if sys.stdout.isatty() else 240).print(table)


def with_error(value: float, summary: Json) -> str:
    """A figure that rests on log Z, with what is known about its error."""
    is_exact = summary["log_z_method"] == "exact"
    digits = 3 if is_exact or summary["log_z_error"] < 0.01 else 2
    text = f"{value:.{digits}f}" + ("" if is_exact else f" ± {summary['log_z_error']:.{digits}f}")
    return text if summary["reliable"] else f"{text} UNRELIABLE"


def likelihood_text(summary: Json, split: str) -> str:
    return with_error(summary[f"{split}_log_likelihood"], summary)


def say_scores(summary: Json) -> None:
    source = summary["log_z_method"] + ", kept with the model" * summary.get("log_z_kept", False)
    say(f"log Z: {with_error(summary['log_z'], summary)} ({source})")
    splits = [split for split in ("valid", "test") if summary.get(f"{split}_log_likelihood") is not None]
    for split in splits:
        error, baseline = (summary.get(key) if split == splits[-1] else None for key in ("test_error", "baseline"))
        score = summary[f"{split}_log_likelihood"]
        missing_error = summary.get("missing_error", 0) if split == splits[-1] else 0
        say(score_lines(split, score, error, summary["log_z_error"], summary["reliable"], baseline, missing_error))
    if not summary["reliable"]:
        say(f"Warning: do not quote these figures. {summary['reason']}")
