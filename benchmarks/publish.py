"""From the finished runs in `runs/`: the leaderboard's built-in entries, the shipped references, and the docs' figures.

hicore reproduce && python benchmarks/study.py && python benchmarks/publish.py
"""

import re
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from study import FROZEN, OUT, RUNS, SHAPED_SG

from hicore_agent.study import HETEROGENEOUS, HICORE_SG, SG, TABLES, PlannedRun
from hicore_bench.protocol.metrics import interval
from hicore_bench.protocol.reference import Reference
from hicore_bench.report.canvas import house_style, picture
from hicore_bench.report.curves import heterogeneous, how_learnt, learning_curves
from hicore_bench.report.runs import Run, read_runs
from hicore_bench.report.tables import Estimate, Table, estimates
from hicore_bench.running.agents import load_agent
from hicore_bench.running.references import reference_of_run, shipped_file
from hicore_bench.support.files import read_json, slug, write_json
from leaderboard.submit import submit
from leaderboard.verification import verified_entry

ROOT = Path(__file__).parent.parent
ENTRIES = ROOT / "leaderboard" / "entries"
HEADLINE = {"sparse": ["hicore-skills", "hicore", "ewc", "packnet", "sg", "ft"], "shaped": ["replay", "ewc", "ft"]}


def finished(planned: Iterable[PlannedRun]) -> list[Run]:
    return read_runs(OUT / one.name for one in planned)


def write_entries(runs: list[Run]) -> None:
    for run in runs:
        if run.results.official:
            name, agent = slug(run.folder.name), run.results.agent
            shutil.rmtree(ENTRIES / name, ignore_errors=True)
            submit(
                run.folder,
                ENTRIES,
                name,
                title=run.label.replace("control: ", ""),
                description=load_agent(agent).__doc__,
            )


def write_references() -> None:
    """Those with earlier defaults stay, for the folders that keep those defaults."""
    for planned in (SG, SHAPED_SG, HICORE_SG):
        new, file = reference_of_run(OUT / planned.name), shipped_file(planned.agent)
        write_json(file, [*(old for old in read_json(file, list[Reference]) if old.config != new.config), new])


def fill(page: str, name: str, table: Table) -> None:
    """The page marks the table's place with two comments."""
    path, marks = ROOT / page, rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
    text, found = re.subn(marks, lambda _: f"\n{table.markdown()}\n", path.read_text("utf-8"), count=1)
    assert found == 1, name
    path.write_text(text, "utf-8")


def write_headline() -> None:
    entries = [verified_entry(ENTRIES / f"hicore4-{track}-{agent}") for track in HEADLINE for agent in HEADLINE[track]]
    rows = [
        {"agent": entry.about.title, "track": entry.results.config.reward, **estimates(entry.results)}
        for entry in entries
    ]
    fill("README.md", "headline", Table(rows))
    sparse = [Run(entry.about.title, entry.results, entry.folder) for entry in entries[: len(HEADLINE["sparse"])]]
    (ROOT / "docs" / "curves.png").write_bytes(picture(learning_curves(sparse), "png"))


def write_results(runs: list[Run]) -> None:
    def table(chosen: list[Run], labelled: bool = False) -> Table:
        rows = Table.of_runs(chosen).rows
        places = [{"sequence": run.results.sequence, "track": run.results.config.reward} for run in chosen]
        return Table([place | row for place, row in zip(places, rows, strict=True)] if labelled else rows)

    runs = sorted(runs, key=lambda run: (run.results.sequence, -(estimates(run.results)["AUC"].mean or 0)))
    for track in ("sparse", "shaped"):
        chosen = [run for run in runs if (run.results.sequence, run.results.config.reward) == ("hicore4", track)]
        fill("docs/results.md", track, table(chosen))
    harder = [run for run in runs if run.results.sequence in ("decoy4", "long20")]
    transferred = replace(finished(FROZEN[1:])[0], label="hicore-skills (control: frozen after hicore4)")
    fill("docs/results.md", "harder", table([*harder, transferred], labelled=True))
    fill("docs/reproduction.md", "heterogeneous", Table(large_task_rows(finished(HETEROGENEOUS))))
    (ROOT / "docs" / "heterogeneous.png").write_bytes(picture(heterogeneous(finished(HETEROGENEOUS)), "png"))


def large_task_rows(runs: list[Run]) -> list[dict]:
    """Each large task's AUC."""
    rows: dict[str, dict] = {}
    for run in runs:
        label = f"{run.label}, {how_learnt(run)}"
        row = rows.setdefault(label, {"agent": label} | dict.fromkeys(f"TaskL{number}" for number in range(1, 5)))
        for task, areas in zip(run.task_names, run.curves.mean(axis=2).T, strict=True):
            if task in row:
                row[task] = Estimate(**interval(areas))
    return list(rows.values())


if __name__ == "__main__":
    runs = finished([*TABLES, *HETEROGENEOUS, *RUNS])
    write_references()
    write_entries(runs)
    with house_style():
        write_headline()
        write_results(runs)
