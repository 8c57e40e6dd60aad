"""`hicore site`: the leaderboard as static files, which load nothing from anywhere else."""

import shutil
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from hicore_bench.envs.animation import solved_episode
from hicore_bench.report.canvas import house_style, picture
from hicore_bench.report.curves import learning_curves
from hicore_bench.report.pages import render
from hicore_bench.report.scores import score_matrices
from hicore_bench.report.tables import Estimate
from hicore_bench.storage.folder import RESULTS_FILE
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import writing_to
from hicore_bench.tasks.catalogue import SEQUENCES, TASKS
from leaderboard.standings import Board, Standing, read_boards, table_of

_HERE = Path(__file__).parent
_MARKER = ".hicore-site"
_FOLDERS = ("entries", "tables", "tasks")
_FIGURE_WIDTH = 5.0  # inches: small enough for its words to be read on a phone
_TILE_PIXELS = 20


def build_site(entries: Path, out: Path) -> None:
    if out.exists() and not (out / _MARKER).exists() and (not out.is_dir() or any(out.iterdir())):
        raise HiCoreError(f"{out} holds something other than an earlier site. Choose another --out.")
    boards = read_boards(entries)
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        (out / _MARKER).touch()
        for name in _FOLDERS:  # so that a removed entry leaves no page
            shutil.rmtree(out / name, ignore_errors=True)
            (out / name).mkdir()
        _write_tables(boards, out)
        for standing in (standing for board in boards for standing in (*board.ranked, *board.apart)):
            _write_entry(standing, out / "entries" / standing.entry.name)
        _write_tasks(out)
        rules = MarkdownIt("js-default").render((_HERE / "rules.md").read_text(encoding="utf-8"))
        _write_page(out / "rules.html", "rules.html", rules=Markup(rules))
    print(f"Wrote {out / 'index.html'}")


def _write_page(path: Path, template: str, root: str = ".", **values: Any) -> None:
    path.write_bytes(render(__package__, template, root=root, **values))


def _write_tables(boards: list[Board], out: Path) -> None:
    for board in boards:
        for suffix, standings in {"": board.ranked, "-apart": board.apart}.items():
            if standings:
                for kind, data in table_of(standings).files().items():
                    (out / "tables" / f"{board.sequence}-{board.track}{suffix}.{kind}").write_bytes(data)
    shutil.copyfile(_HERE / "templates" / "sort.js", out / "sort.js")
    _write_page(out / "index.html", "index.html", boards=boards, number_of=_number_of)


def _number_of(cell: object) -> float | None:
    """What a column sorts by, where that isn't its text."""
    return cell.mean if isinstance(cell, Estimate) else cell if isinstance(cell, int) else None


def _write_entry(standing: Standing, folder: Path) -> None:
    folder.mkdir()
    with house_style():
        for name, draw in {"curves": learning_curves, "matrix": score_matrices}.items():
            (folder / f"{name}.png").write_bytes(picture(draw([standing.run], _FIGURE_WIDTH), "png"))
    shutil.copyfile(standing.entry.folder / RESULTS_FILE, folder / RESULTS_FILE)
    _write_page(folder / "index.html", "entry.html", "../..", standing=standing)


def _write_tasks(out: Path) -> None:
    for task in TASKS.values():
        solved_episode(task, 0, _TILE_PIXELS).save(out / "tasks" / f"{task.name}.gif")
    # Each task once, under the first sequence that has it.
    homes = {task.name: sequence for sequence in reversed(SEQUENCES.values()) for task in sequence.tasks}
    groups = {name: [task for task in TASKS.values() if homes[task.name].name == name] for name in SEQUENCES}
    _write_page(out / "tasks.html", "tasks.html", groups=groups, tile=_TILE_PIXELS)
