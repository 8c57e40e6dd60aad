from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from hicore_bench import HiCoreError
from hicore_bench.cli.main import main
from hicore_bench.envs.own_tasks import find_sequence
from hicore_bench.sim.solvability import check_levels
from hicore_bench.tasks.catalogue import SEQUENCES
from hicore_bench.tasks.generator import generate_task
from tests.support import ROOT


@settings(max_examples=60)
@given(some.integers(0, 2**64 - 1), some.integers(1, 6), some.integers(0, 5), some.booleans())
def test_a_task_has_the_depth_decoys_and_shape_asked_for_and_can_be_solved(seed, depth, decoys, forked):
    decoys, forked = min(decoys, 6 - depth), forked and depth > 1
    task = generate_task(seed, depth, decoys, forked)
    needed = task.needed_colours
    assert (len(needed), len({*task.keys, *task.doors})) == (depth, depth + decoys)
    behind_the_door_before = ["A", *(task.doors[colour][1] for colour in needed[:-1])]
    assert ([task.keys[colour] for colour in needed] != behind_the_door_before) == forked
    check_levels(task)


def test_the_command_in_long20s_file_makes_that_file():
    stored = (ROOT / "hicore_bench/tasks/long20.toml").read_text()
    assert main(stored.split("`")[1].split()[1:]) == 0
    assert Path("long20.toml").read_text() == stored


def test_long20_is_varied_and_some_tasks_return():
    sequence = SEQUENCES["long20"]
    assert (len(sequence.tasks), len({task.map for task in sequence.tasks}), sequence.steps) == (20, 16, 1_000_000)
    assert {len(task.needed_colours) for task in sequence.tasks} == {1, 2, 3, 4, 5}
    assert len({(task.width, task.height) for task in sequence.tasks}) > 10
    assert len({task.needed_colours for task in sequence.tasks}) > 10


@pytest.mark.parametrize(
    ("arguments", "cause"), [((0, 7), "depth"), ((0, 4, 3), "decoys"), ((0, 1, 0, True), "forked")]
)
def test_a_task_that_cannot_exist_is_refused(arguments, cause):
    with pytest.raises(HiCoreError, match=cause):
        generate_task(*arguments)


def test_generate_overwrites_nothing(capsys):
    Path("mine.toml").write_text("my work")
    assert main(["generate", "mine.toml"]) == 2
    assert "File exists" in capsys.readouterr().err
    assert Path("mine.toml").read_text() == "my work"


@pytest.mark.parametrize("name", ["my maze.toml", "maze.v2.toml", "_x.toml", "迷路.toml"])
def test_any_files_name_gives_tasks_that_can_be_read(name):
    assert main(["generate", name, "--tasks", "2"]) == 0
    assert len(find_sequence(name)[0].tasks) == 2


def test_generate_makes_no_task_with_a_built_in_name():
    assert main(["generate", "long20.toml", "--seed", "3"]) == 2
    assert not Path("long20.toml").exists()
