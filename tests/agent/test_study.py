from pathlib import Path

from hicore_agent import reproduce, study
from hicore_bench.cli.main import main


def test_reproduce_runs_the_study_resumes_and_reports(monkeypatch, capsys):
    """Each kind of run: the whole list would spend minutes on loading the embedder."""
    kept = [planned for planned in study.TABLES if planned.agent in ("hicore-sg", "sg", "ft")]
    monkeypatch.setattr(reproduce, "TABLES", kept)
    monkeypatch.setattr(reproduce, "HETEROGENEOUS", study.HETEROGENEOUS[::6])
    for resumed in (False, True):
        assert main(["reproduce", "--llm", "oracle", "--steps", "512", "--seeds", "10"]) == 0
        assert ("scored" in capsys.readouterr().err) != resumed
    assert "| ft | " in Path("runs/report/tables/hicore4.md").read_text("utf-8")
    assert {"forward-transfer.pdf", "heterogeneous-tasks.pdf"} <= {
        path.name for path in Path("runs/report/figures").iterdir()
    }


def test_each_run_of_the_study_has_its_own_folder_and_follows_its_reference():
    runs = [*study.TABLES, *study.HETEROGENEOUS]
    assert len({planned.name for planned in runs}) == len(runs)
    assert all(planned.reference in [None, *runs[:index]] for index, planned in enumerate(runs))
