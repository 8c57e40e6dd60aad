"""A whole report: its tables, its figures, and the page that shows them."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from hicore_bench.report import curves, scores
from hicore_bench.report.canvas import house_style, picture
from hicore_bench.report.moves import policy_moves
from hicore_bench.report.pages import render
from hicore_bench.report.runs import AFTER_TASK1, Run, by_sequence, is_heterogeneous, read_runs
from hicore_bench.report.tables import Table
from hicore_bench.support.files import read_json, slug, write_json, writing_to

PAGE = "report.html"
_WRITTEN = ".hicore-report.json"
_BANDS = "Lines are means over seeds, and bands one standard deviation."


@dataclass(frozen=True)
class _Shown:
    title: str
    caption: str
    png: str  # in base 64


def write_report(folders: Sequence[Path], out: Path) -> Path:
    """Returns the page."""
    runs = read_runs(folders)
    groups = by_sequence(runs)
    main = next(iter(groups.values()))
    tables = {sequence: Table.of_runs(group) for sequence, group in groups.items()}
    plans = [(run, found) for run in runs if (found := run.plans_by_seed())]
    files = {
        f"tables/{slug(sequence)}.{kind}": data
        for sequence, table in tables.items()
        for kind, data in table.files().items()
    }
    shown = []
    with house_style():
        for title, caption, figure in _figures(main, runs):
            files |= {f"figures/{slug(title)}.{kind}": picture(figure, kind) for kind in ("png", "pdf")}
            shown.append(_Shown(title, caption, b64encode(files[f"figures/{slug(title)}.png"]).decode()))
    files[PAGE] = render(__package__, PAGE, runs=runs, tables=tables, figures=shown, plans=plans)
    with writing_to(out):
        _replace_files(out, files)
    return out / PAGE


def _figures(main: Sequence[Run], runs: Sequence[Run]) -> Iterator[tuple[str, str, Figure]]:
    yield "Metrics", "Means with 95% intervals. Grey dots are seeds.", scores.metric_intervals(main)
    yield "Learning curves", _BANDS, curves.learning_curves(main)
    counts = Counter(run.description.family for run in main)
    families = [family for family, count in counts.items() if family and count > 1]
    for family in families:
        members = [run for run in main if run.description.family == family]
        yield "Ablations" + f" of {family}" * (len(families) > 1), _BANDS, curves.learning_curves(members)
    if curves.with_transfer(main):
        caption = "A reference that isn't in this report is drawn flat, at its mean on each task."
        yield "Forward transfer", caption, curves.transfer_areas(main)
    experiment = [run for run in runs if is_heterogeneous(run)]
    if any(run.results.sequence.startswith(AFTER_TASK1) for run in experiment):
        yield "Heterogeneous tasks", _BANDS, curves.heterogeneous(experiment)
    yield "Score matrices", "Means over seeds.", scores.score_matrices(main)
    for number, run in enumerate(main, start=1):
        if figure := policy_moves(run):
            caption = (
                f"Seed {run.results.runs[0].seed}, just after each task's training: the first evaluation episode that "
                "reached the target. Arrows are steps forward, and dots are keys taken and doors unlocked."
            )
            yield f"Moves {number}: {run.label}", caption, figure


def _replace_files(out: Path, files: dict[str, bytes]) -> None:
    """An earlier report's figures go, since they could pass for this one's. Other files stay."""
    earlier = read_json(out / _WRITTEN, list[str]) if (out / _WRITTEN).exists() else []
    for path in (*out.glob("figures/*"), *out.glob("tables/*")):
        if path.relative_to(out).as_posix() in earlier:
            path.unlink()
    for name, data in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(data)
    write_json(out / _WRITTEN, list(files))
