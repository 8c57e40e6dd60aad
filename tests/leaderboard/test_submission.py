import json
import shlex
import shutil
from pathlib import Path

import pytest

from hicore_bench.cli.main import main
from leaderboard.standings import Standing, read_boards
from leaderboard.tiers import disagreement
from leaderboard.verification import verified_entry
from tests.support import Forgetful, measured

AGENT = "tests.support:Forgetful"


def test_a_run_becomes_an_entry_that_is_never_overwritten(official_runs, capsys):
    command = ["submit", str(official_runs / "solver")]
    assert main(command) == 0
    assert "git add leaderboard/entries/hetero-l1-sparse-solver" in capsys.readouterr().out
    assert main(["verify", "leaderboard/entries/hetero-l1-sparse-solver"]) == 0
    assert capsys.readouterr().out == "hetero-l1-sparse-solver: replayed\n"
    assert main(command) == 2
    assert "exists already" in capsys.readouterr().err


def test_a_zero_shot_run_is_replayed_in_every_cell(run):
    run(Forgetful, seeds=range(5), steps=None, zero_shot=True, out="out")
    assert main(["submit", "out", "--name", "mine"]) == 0
    assert all(map(any, verified_entry(Path("leaderboard/entries/mine")).episodes[0][0]))


@pytest.mark.parametrize(
    ("spoil", "flags", "cause"),
    [
        (None, "--name ../mine", "small letters, digits and hyphens"),
        (None, "--url ftp://here", "Bad --url"),
        (lambda: shutil.rmtree("out/seed-3/episodes"), "", "lacks its episodes"),
        (lambda: shutil.copy("out/seed-0/episodes/row-1.json", "out/seed-1/episodes"), "", "out: seed 1"),
        (lambda: Path("out/results.json").unlink(), "", "Can't read"),
    ],
)
def test_a_refused_submission_writes_nothing(official_runs, capsys, spoil, flags, cause):
    shutil.copytree(official_runs / "learner", "out")
    if spoil:
        spoil()
    assert main(["submit", "out", *flags.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("leaderboard").exists()


def test_an_unofficial_run_is_refused(run, capsys):
    run("solver", out="out")
    assert main(["submit", "out"]) == 2
    assert "not an official run: not 5,000,000 steps a task, not seeds 0-4" in capsys.readouterr().err


def test_an_entrys_command_makes_it_again(entry):
    standing = Standing(verified_entry(entry), "replayed")
    assert main([*shlex.split(standing.command)[1:], "--out", "again", "--jobs", "1"]) == 0
    assert measured(json.loads(Path("again/results.json").read_text())) == measured(standing.entry.claimed)


def test_only_learners_are_ranked(entry, official_runs):
    assert main(["submit", str(official_runs / "solver")]) == 0
    assert main(["submit", str(official_runs / "learner"), "--title", "Planner", "--own-simulator"]) == 0
    results = shutil.copytree(entry, entry.with_name("unlabelled")) / "results.json"
    results.write_text(results.read_text().replace('"settings":{}', '"settings":{"llm":"oracle"}'))
    (board,) = read_boards(entry.parent)
    assert [standing.entry.name for standing in board.ranked] == ["mine"]
    assert [standing.apart_because for standing in board.apart] == [
        "scripted",
        "own simulator",
        "control: oracle plans",
    ]


def test_a_rerun_grants_the_tier_until_the_entry_changes(entry, official_runs, capsys):
    rerun = ["rerun", str(entry), "--jobs", "1", "--quiet"]
    for flags, cause in [
        ([], "is the author's code"),
        (["--agent", "tests.support:Wanderer"], "is not the code"),
        (["--agent", AGENT], "has no FW"),
    ]:
        assert main([*rerun, *flags]) == 2
        assert cause in capsys.readouterr().err
    rerun += ["--agent", AGENT, "--reference", str(official_runs / "afresh")]
    assert main(rerun) == 0
    assert read_boards(entry.parent)[0].ranked[0].tier == "reproduced"

    results = entry / "results.json"
    results.write_text(results.read_text().replace('"stored_parameters":1234', '"stored_parameters":1'))
    assert read_boards(entry.parent)[0].ranked[0].tier == "replayed"
    assert main(rerun) == 2
    assert "stores 1234 parameters, not 1" in capsys.readouterr().err


def test_a_rerun_that_disagrees_grants_nothing(run, capsys):
    run(Forgetful, seeds=range(5), steps=None, settings={"skill": 1.0}, out="out")
    assert main(["submit", "out", "--name", "mine"]) == 0
    results = Path("leaderboard/entries/mine/results.json")
    results.write_text(results.read_text().replace('"skill":1.0', '"skill":0.5'))
    assert main(["rerun", str(results.parent), "--agent", AGENT, "--jobs", "1", "--quiet"]) == 2
    assert "doesn't reproduce mine: A_N is" in capsys.readouterr().err
    assert not Path("leaderboard/reproduced").exists()


def test_a_rerun_calls_no_model_that_the_maintainer_did_not_name(entry, capsys):
    results = entry / "results.json"
    results.write_text(results.read_text().replace('"settings":{}', '"settings":{"llm":"openai:dear"}'))
    assert main(["rerun", str(entry), "--agent", AGENT]) == 2
    assert "give the same with --llm" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("claimed", "rerun", "agrees"),
    [
        ([0.5] * 5, [0.515] * 5, True),
        ([0.5] * 5, [0.53] * 5, False),
        ([1, 1, 1, 1, 0.75], [1, 1, 1, 0.75, 0.75], True),
        ([1, 1, 0.95, 0.9, 0.9], [0.85] * 5, False),
        ([1] * 5, [1, 1, 1, 0, 0], False),
    ],
)
def test_the_tolerance(claimed, rerun, agrees):
    assert (disagreement({"A_N": [1] * 5, "AUC": claimed}, {"A_N": [1] * 5, "AUC": rerun}) is None) == agrees


def test_a_rerun_imports_no_network_that_the_maintainer_did_not_name(entry, capsys):
    results = entry / "results.json"
    results.write_text(results.read_text().replace('"settings":{}', '"settings":{"network":"theirs.py:Net"}'))
    assert main(["rerun", str(entry), "--agent", AGENT]) == 2
    assert "give just those with --set" in capsys.readouterr().err
