import csv
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

from hicore_bench.cli.main import main
from hicore_bench.report import curves, scores
from hicore_bench.report.moves import policy_moves
from hicore_bench.report.runs import read_runs
from hicore_bench.report.tables import Estimate, Table
from tests.support import OWN_TASKS, ROOT, Forgetful

STORED = ROOT / "tests" / "stored" / "0.1.0"


def test_a_report_has_every_figure_and_table_and_one_page(run):
    sequence = {"sequence": "hicore4", "seeds": [10, 11]}
    run(Forgetful, **sequence, scratch=True, out="runs/afresh")
    results = run(Forgetful, **sequence, reference="runs/afresh", out="runs/mine")
    run("solver", sequence="hetero-l2", out="runs/after")
    run("random", sequence="large4", out="runs/direct")
    assert main(["report", "runs"]) == 0

    kinds = ["metrics", "learning-curves", "forward-transfer", "heterogeneous-tasks", "score-matrices", "moves-2-*"]
    assert all(list(Path("report/figures").glob(f"{kind}.{suffix}")) for kind in kinds for suffix in ("png", "pdf"))
    assert Path("report/figures/metrics.pdf").read_bytes().startswith(b"%PDF")
    page = Path("report/report.html").read_text("utf-8")
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 8
    with Path("report/tables/hicore4.csv").open() as file:
        row = list(csv.DictReader(file))[1]
    assert [float(row[f"FG{end}"]) for end in ("", " low", " high")] == list(results["metrics"]["FG"].values())

    Path("report/figures/mine.pdf").touch()
    assert main(["report", "runs/direct"]) == 0
    assert {path.stem for path in Path("report/figures").glob("[fhm][oei]*.pdf")} == {
        "metrics",
        "mine",
        "moves-1-random",
    }


def test_figures_draw_the_runs_numbers(run):
    results = run(Forgetful, seeds=[10, 11], out="out")
    runs = read_runs([Path("out")])
    means = np.mean([seed["curves"] for seed in results["runs"]], axis=0)
    drawn = curves.learning_curves(runs).axes[0].lines[0].get_ydata()
    assert drawn[~np.isnan(drawn)] == pytest.approx(means.ravel())
    matrix = scores.score_matrices(runs).axes[0].images[0].get_array()
    assert matrix[1].tolist() == pytest.approx(np.mean([seed["scores"][2] for seed in results["runs"]], axis=0))
    assert matrix.mask[0, 1]
    (dots,) = policy_moves(runs[0]).axes[0].lines
    assert len(dots.get_xdata()) == 2  # the key and the door


def test_a_run_of_the_first_release_is_reported_with_its_plans_and_feedback():
    shutil.copytree(STORED, "out")
    plans = Path("out/seed-10/after-task-2/plans.json")
    plans.write_text(plans.read_text().replace("Go", "<script>"))
    assert main(["report", "out"]) == 0
    page = Path("report/report.html").read_text("utf-8")
    assert re.search(r"<td>&lt;script&gt;</td><td>0.2</td><td>\d\.\d\d</td>", page)
    assert "<script>" not in page


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"steps": 3000}, "steps a task (2000 and 3000)"),
        ({"reward": "shaped"}, "track (sparse and shaped)"),
        ({"validation": True}, "levels (evaluation and validation)"),
        ({"sequence": "large4"}, "sequence (hicore4 and large4)"),
        ({"sequence": OWN_TASKS}, "sequence (hicore4 and my_tasks"),
    ],
)
def test_runs_of_different_protocols_are_refused(run, capsys, change, cause):
    run("solver", sequence="hicore4", out="first")
    run("solver", **{"sequence": "hicore4"} | change, out="second")
    assert main(["report", "first", "second"]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("report").exists()


def test_a_folder_without_results_is_named(capsys):
    assert main(["report", "nowhere"]) == 2
    assert "nowhere has no results.json" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["a|b", "*a* _b_ `c` ~~d~~", "<b>[a](b)&amp;", "\\", "=1+1", ' @a,"b"'])
def test_text_reads_back_from_markdown_and_csv(text):
    table = Table([{"agent": text, "A_N": Estimate(-0.5)}])
    cell = [token for token in MarkdownIt("js-default").parse(table.markdown()) if token.type == "inline"][2]
    assert [(child.type, child.content) for child in cell.children] == [("text", text.strip())]
    row = next(csv.DictReader(io.StringIO(table.csv())))
    assert (row["agent"], row["A_N"]) == ("'" * (text.strip()[0] in "=@") + text, "-0.5")


def test_latex_is_as_written_by_hand():
    assert Table([{"A_N": Estimate(0.5, 0.25, 0.75), "agent": "[50%_a]"}]).latex().splitlines() == [
        r"\begin{tabular}{ll}",
        r"\hline",
        r"A\_N & agent \\",
        r"\hline",
        r"0.500 $\pm$ 0.250 & {[}50\%\_a{]} \\",
        r"\hline",
        r"\end{tabular}",
    ]
