"""A study's page: Markdown that renders on GitHub, beside its figures and tables."""

from pathlib import Path

from matplotlib.figure import Figure
from tabulate import tabulate

from experiments.figures.style import VERMILION, save
from experiments.outputs.console import print_table
from experiments.outputs.csv_files import write_csv
from experiments.outputs.runtime import device_name, usable_cores
from experiments.settings.configs import Json
from rbmjax.io.storage import write_text

_QUICK = "Quick check: far less training than the source. These are not results."


class Page:
    def __init__(self, folder: Path, is_quick: bool) -> None:
        self.folder, self._is_quick = folder, is_quick
        self._parts: list[str] = []
        self.figures: list[Path] = []
        self.tables: dict[str, list[Json]] = {}

    def title(self, title: str, introduction: str) -> None:
        self._parts += [f"# {title}", *[f"**{_QUICK}**"] * self._is_quick, introduction]

    def section(self, heading: str, *paragraphs: str) -> None:
        self._parts += [f"## {heading}", *paragraphs]

    def differences(self, *items: str) -> None:
        self.section("Differences from the source", "\n".join(f"- {item}" for item in items))

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        if self._is_quick:
            figure.supxlabel("Quick check, not a result", color=VERMILION, fontsize=9)
        self.figures.append(save(figure, self.folder / "figures" / f"{name}.png", dpi=100))
        self._parts += [f"![{name.replace('_', ' ')}](figures/{name}.png)", f"*{caption}*"]

    def numbers(self, name: str, records: list[Json]) -> None:
        """A CSV file, linked from the page."""
        (self.folder / "tables").mkdir(exist_ok=True)
        rounded = [
            {key: float(f"{x:.6g}") if isinstance(x, float) else x for key, x in record.items()} for record in records
        ]
        write_csv(self.folder / "tables" / f"{name}.csv", rounded)
        self.tables[name] = rounded
        self._parts.append(f"The numbers: [{name}.csv](tables/{name}.csv).")

    def table(self, columns: list[str], rows: list[list[str]]) -> None:
        self._parts.append(tabulate(rows, columns, "github", disable_numparse=True))
        print_table(columns, rows)

    def write(self, command: str, seconds: float, reused: int) -> None:
        earlier = f", besides the earlier work of {reused} runs" if reused else ""
        cores = len(usable_cores())
        machine = f"{cores} CPU core{'s' * (cores > 1)}" if device_name() == "cpu" else device_name()
        took = f"It took {seconds / 60:.1f} minutes on {machine}{earlier}."
        self.section("Repeat this", f"```bash\n{command}\n```", took)
        write_text(self.folder / "README.md", "\n\n".join(self._parts) + "\n")
