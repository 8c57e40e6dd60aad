import json
import lzma
import os
import shutil
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as some

from hicore_bench import HiCoreError
from hicore_bench.cli.main import main
from leaderboard.standings import Standing
from leaderboard.verification import verified_entry
from tests.support import ROOT

RESULTS, ABOUT, EPISODES = "results.json", "entry.json", "episodes.json.xz"


def load(path):
    return json.loads(lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes())


def edit(path, keys, change):
    """`change` is the new value, or a function of the old one."""
    document = {"whole": load(path)}
    *outer, last = ("whole", *keys)
    holder = reduce(getitem, outer, document)
    holder[last] = change(holder[last]) if callable(change) else change
    text = json.dumps(document["whole"]).encode()
    path.write_bytes(lzma.compress(text, preset=0) if path.suffix == ".xz" else text)


def first_success(change):
    def changed(episodes):
        index = next(index for index, actions in enumerate(episodes) if actions)
        return [*episodes[:index], change(episodes[index]), *episodes[index + 1 :]]

    return changed


def test_every_published_entry_is_verified(capsys):
    assert main(["verify", str(ROOT / "leaderboard" / "entries")]) == 0
    assert "hicore4-sparse-hicore: " in capsys.readouterr().out
    assert sum(path.stat().st_size for path in (ROOT / "leaderboard" / "entries").rglob("*")) < 30e6


@pytest.mark.parametrize(
    ("file", "keys", "change", "cause"),
    [
        (RESULTS, ("runs", 2, "scores", 2, 0), 0.99, "seed 2: HiCore/Task1-v0 after 2 task(s): the score is 0.99, but"),
        (RESULTS, ("runs", 0, "success_rates", 1, 0), 1, "the success rate is 1.0, but"),
        (RESULTS, ("runs", 0, "scores", 0, 1), 1, "the score is 1.0, but the actions give None"),
        (RESULTS, ("runs", 0, "curves", 1, 19), 0.5, "curve of HiCore/TaskL1-v0 doesn't end at its score"),
        (RESULTS, ("runs", 0, "curves", 1, 3), 0.5, "metrics: AUC"),
        (RESULTS, ("runs", 4, "metrics", "FG"), 0, "runs[4]: metrics: FG is 0"),
        (RESULTS, ("metrics", "A_N", "mean"), lambda mean: mean + 1e-6, "metrics: A_N: mean is"),
        (RESULTS, ("metrics", "FW"), {"mean": 1, "low": 1, "high": 1}, "metrics: FW: mean is"),
        (RESULTS, ("runs", 0, "normalised_transfer", 1), 10**400, "normalised_transfer[1] is 1000"),
        (RESULTS, ("runs", 0, "stats", "deep"), json.loads("[" * 40 + "]" * 40), "nested more than 32 deep"),
        (RESULTS, ("config", "settings", "--out"), "here", "would be a flag"),
        (RESULTS, ("runs", 3, "versions", "source"), "other", "different versions of the source"),
        (RESULTS, ("runs", 3, "provenance", "files", "tests/support.py"), "other", "different programs"),
        (RESULTS, ("reference_paired",), False, "metrics: FW"),
        (RESULTS, ("solved",), [5, 5], "solved[0] is 5"),
        (RESULTS, ("runs",), lambda runs: runs[:4], "this has [0, 1, 2, 3]"),
        (RESULTS, ("runs",), lambda runs: [*runs[:4], runs[3]], "this has [0, 1, 2, 3, 3]"),
        (RESULTS, ("tasks",), lambda tasks: tasks[:1], "a task of hetero-l1 is missing, doubled"),
        (RESULTS, ("tasks",), lambda tasks: tasks[:1] * 2, "a task of hetero-l1 is missing, doubled"),
        (RESULTS, ("runs", 1, "scores", 2), lambda row: row[:1], "in seed 1, a task's score is missing"),
        (RESULTS, ("config", "steps"), 6_000_000, "not official: not 5,000,000 steps"),
        (RESULTS, ("config", "validation"), True, "not official: scored on the validation levels"),
        (RESULTS, ("unofficial_because",), ["started from an earlier library"], "not official: started from"),
        (RESULTS, ("runs", 0, "env_steps", 0), 5_000_001, "outside the budget"),
        (RESULTS, ("runs", 0, "scores", 1, 0), float("nan"), "holds NaN"),
        (RESULTS, ("runs", 0, "stats", "loss"), float("inf"), "holds NaN or an infinite"),
        (RESULTS, ("tier",), "reproduced", "can't award itself a tier"),
        (RESULTS, ("rank\x1b[2J",), 1, r"unknown key 'rank\x1b"),
        (RESULTS, ("format",), 2, "has format 2"),
        (ABOUT, ("tier",), "reproduced", "can't award itself a tier"),
        (ABOUT, ("format",), 2, "has format 2"),
        (ABOUT, ("episodes",), "../other/episodes.json.xz", "at episodes: Extra inputs"),
        (ABOUT, ("url",), "javascript:alert(1)", "at url"),
        (ABOUT, ("title",), "two\nlines", "one line"),
        (ABOUT, ("title",), "\ud800", "isn't Unicode"),
        (ABOUT, ("description",), "x" * 30_000, "larger than the limit of 20,000 bytes"),
        (EPISODES, (), lambda seeds: seeds[1:], "episodes of 4 seeds"),
        (EPISODES, (0, 2), lambda row: row[:1], "episodes of a task are missing"),
        (EPISODES, (0, 1, 0), lambda levels: levels[1:], "there are 99 episodes"),
        (EPISODES, (0, 1, 0), first_success(lambda actions: actions[:-1]), "don't end on the target"),
        (EPISODES, (0, 1, 0), first_success(lambda actions: actions + "2"), "don't end on the target"),
        (EPISODES, (0, 1, 0), first_success(lambda actions: "01" + actions), "but the actions give"),
        (EPISODES, (0, 1, 0), first_success(lambda actions: "5" + actions), "other than 0 to 4"),
        (EPISODES, (0, 1, 0, 0), "0" * 257, "longer than the step limit"),
    ],
)
def test_an_edit_is_refused_with_its_cause(entry, capsys, file, keys, change, cause):
    edit(entry / file, keys, change)
    assert main(["verify", str(entry)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def link_outside(entry):
    (entry / RESULTS).rename("outside.json")
    (entry / RESULTS).symlink_to(Path("outside.json").resolve())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (link_outside, "may not leave the entry"),
        (lambda entry: (entry / "agent.py").touch(), "agent.py doesn't belong"),
        (lambda entry: (entry / "Thumbs.db").write_bytes(bytes(10**5)), "Thumbs.db doesn't belong"),
        (lambda entry: (entry / ABOUT).write_text('{"format": 1, "title": "a", "title": "b"}'), "a key twice"),
        (lambda entry: (entry / EPISODES).unlink(), "is missing"),
        (lambda entry: os.truncate(entry / EPISODES, 8_000_001), "larger than the limit of 8,000,000"),
        (lambda entry: os.truncate(entry / EPISODES, 500), "cut short"),
        (lambda entry: (entry / EPISODES).write_bytes(lzma.compress(bytes(65_000_000), preset=0)), "unpacks to more"),
        (lambda entry: (entry / EPISODES).write_bytes(lzma.compress(b"[]," * 10**6, preset=0)), "a million values"),
        (lambda entry: (entry / RESULTS).write_text("[" * 10**5), "is damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(entry, spoil, cause):
    spoil(entry)
    with pytest.raises(HiCoreError, match=cause):
        verified_entry(entry)


def test_files_as_an_editor_saves_them_give_the_same_entry(entry):
    digest = verified_entry(entry).digest
    for name in (ABOUT, RESULTS):
        (entry / name).write_text(json.dumps(load(entry / name), indent=4), encoding="utf-8-sig", newline="\r\n")
    (entry / ".DS_Store").touch()
    assert verified_entry(entry).digest == digest


def test_one_bad_entry_among_several_fails_the_command(entry, capsys):
    edit(shutil.copytree(entry, entry.with_name("bad")) / ABOUT, ("verified",), True)
    assert main(["verify", str(entry.parent)]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.splitlines()[-1]) == ("mine: replayed\n", "hicore: 1 of 2 entries are refused.")


rewrites_the_entry = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
JSON = some.recursive(
    some.none() | some.booleans() | some.integers() | some.floats() | some.text(max_size=3) | some.just(10**400),
    lambda inner: some.lists(inner, max_size=2) | some.dictionaries(some.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@settings(rewrites_the_entry, max_examples=300)
@given(some.sampled_from([RESULTS, RESULTS, ABOUT, EPISODES]), some.data(), JSON)
def test_any_value_anywhere_is_refused_or_leaves_the_scores_as_they_were(entry, official_runs, file, data, value):
    shutil.copytree(official_runs / "entries" / "mine", entry, dirs_exist_ok=True)
    honest, keys, place = load(entry / RESULTS)["metrics"], [], load(entry / file)
    for _ in range(data.draw(some.integers(1, 5))):
        if place and isinstance(place, dict | list):
            keys.append(data.draw(some.sampled_from(list(place) if isinstance(place, dict) else range(len(place)))))
            place = place[keys[-1]]
    edit(entry / file, keys, value)
    with suppress(HiCoreError):
        standing = Standing(verified_entry(entry), "replayed")
        assert standing.row["A_N"].mean == pytest.approx(honest["A_N"]["mean"])
        assert standing.command.startswith("hicore evaluate")


@rewrites_the_entry
@given(some.sampled_from([RESULTS, ABOUT, EPISODES]), some.floats(0, 1), some.binary(max_size=3), some.integers(0, 3))
def test_any_slip_in_the_bytes_is_refused_or_harmless(entry, official_runs, file, where, typed, cut):
    shutil.copytree(official_runs / "entries" / "mine", entry, dirs_exist_ok=True)
    honest, data = load(entry / RESULTS)["metrics"]["A_N"], (entry / file).read_bytes()
    place = int(where * len(data))
    (entry / file).write_bytes(data[:place] + typed + data[place + cut :])
    with suppress(HiCoreError):
        assert verified_entry(entry).results.metrics["A_N"] == pytest.approx(honest)
