"""Tables of results, in Markdown, CSV and LaTeX. In each, text from users stays text."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from hicore_bench.protocol.metrics import METRICS
from hicore_bench.report.runs import Run
from hicore_bench.storage.results import Results
from hicore_bench.support.errors import one_line

_LATEX = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"},
}


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval. One seed gives no interval, and a missing metric no mean."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.mean is None:
            return "-"
        return f"{self.mean:z.3f}" + ("" if self.high is None else f" ± {self.high - self.mean:.3f}")


Cell = str | int | Estimate | None


def text_of(cell: Cell) -> str:
    return "-" if cell is None else f"{cell:,}" if isinstance(cell, int) else one_line(cell)


def estimates(results: Results) -> dict[str, Estimate]:
    return {name: Estimate(**results.metrics[name] or {}) for name in METRICS}


@dataclass(frozen=True)
class Table:
    rows: Sequence[dict[str, Cell]]

    @classmethod
    def of_runs(cls, runs: Sequence[Run]) -> "Table":
        return cls([{"agent": run.label, **estimates(run.results), **by_seed(run.results)} for run in runs])

    @property
    def lines(self) -> list[list[str]]:
        """The headers, then each row, as a reader sees them."""
        return [list(self.rows[0]), *([text_of(cell) for cell in row.values()] for row in self.rows)]

    def markdown(self) -> str:
        special = r"[\\`*\[\]<>|&~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"
        head, *body = (" | ".join(re.sub(special, r"\\\g<0>", text) for text in line) for line in self.lines)
        return "\n".join([f"| {head} |", "|---" * len(self.rows[0]) + "|", *(f"| {line} |" for line in body)]) + "\n"

    def latex(self) -> str:
        head, *body = (
            " & ".join(text.translate(str.maketrans(_LATEX)) for text in line) + r" \\" for line in self.lines
        )
        begin = rf"\begin{{tabular}}{{{'l' * len(self.rows[0])}}}"
        return "\n".join([begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]) + "\n"

    def csv(self) -> str:
        """With full precision, and an interval's ends in columns of their own."""
        rows = [dict(pair for name, cell in row.items() for pair in _csv_cells(name, cell)) for row in self.rows]
        text = io.StringIO()
        writer = csv.DictWriter(text, rows[0], lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def files(self) -> dict[str, bytes]:
        """By suffix."""
        return {"md": self.markdown().encode(), "csv": self.csv().encode(), "tex": self.latex().encode()}


def by_seed(results: Results) -> dict[str, Cell]:
    return {
        "A_N by seed": " ".join(f"{seed.metrics['A_N']:.2f}" for seed in results.runs),
        "seeds solving each task": " ".join(map(str, results.solved)),
    }


def _csv_cells(name: str, cell: Cell) -> list[tuple[str, object]]:
    if isinstance(cell, Estimate):
        return [(name, cell.mean), (f"{name} low", cell.low), (f"{name} high", cell.high)]
    if isinstance(cell, str):  # a spreadsheet would run it as a formula
        return [(name, "'" * text_of(cell).lstrip().startswith(tuple("=+-@")) + text_of(cell))]
    return [(name, cell)]
