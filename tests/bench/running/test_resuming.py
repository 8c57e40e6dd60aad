"""A resumed seed goes on as the agent that was saved, with the settings that it began with."""

import json
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

from baselines.ft import FineTuning
from baselines.scripted import Solver
from hicore_agent.variants import HiCore
from hicore_bench import HiCoreError
from hicore_bench.learner.settings import PPOSettings
from tests.support import Saving, measured


def interrupt_once(task):
    if task.index == 1 and not Path("interrupted").exists():
        Path("interrupted").touch()
        raise KeyboardInterrupt


class Knowing:
    """It solves the tasks that it has met."""

    obs = "grid"

    def __init__(self, seed):
        self.known = []

    def learn(self, task):
        interrupt_once(task)
        self.known.append(task.id)

    def policy(self, task):
        return Solver(0).policy(task) if task.id in self.known else None

    def save(self, folder):
        (folder / "known").write_text(json.dumps(self.known))

    def load(self, folder):
        self.known = json.loads((folder / "known").read_text())


class LoadsAnother(Knowing):
    @classmethod
    def load(cls, folder):
        return cls(0)


class LoadsNothing(Knowing):
    def load(self, folder):
        pass


class Unrepeatable(Knowing):
    """Its own generator picks the episodes that it plays, so no two evaluations are alike."""

    def __init__(self, seed):
        self.known, self.generator = [], np.random.default_rng(seed)

    def policy(self, task):
        solver, plays = super().policy(task), self.generator.random(100) < 0.8
        return solver and (lambda grids: np.where(plays, solver(grids), 0))


class UnrepeatableAndForgetful(Unrepeatable, LoadsNothing):
    pass


class LoadsNearly(Saving):
    def learn(self, task):
        interrupt_once(task)
        super().learn(task)

    def load(self, folder):
        super().load(folder)
        self.total += 1


class OnASchedule(Knowing):
    def learn(self, task):
        super().learn(task)
        env = task.make_env(task.steps)
        env.reset()
        env.step(env.action_space.sample())

    def policy(self, task):
        return None if task.steps_left else super().policy(task)


def resumed(run, agent, **options):
    with pytest.raises(KeyboardInterrupt):
        run(agent, out="out", **options)
    return run(agent, out="out", **options)


@pytest.mark.parametrize("agent", [LoadsAnother, LoadsNothing, LoadsNearly, UnrepeatableAndForgetful])
def test_an_agent_that_comes_back_as_another_is_stopped(run, agent):
    with pytest.raises(HiCoreError, match="doesn't give the stored scores"):
        resumed(run, agent)
    assert len(json.loads(Path("out/seed-10/record.json").read_text())["curves"]) == 1


def test_a_policy_with_chance_of_its_own_resumes(run):
    assert resumed(run, Unrepeatable)["metrics"]["A_N"]["mean"] == pytest.approx(0.8, abs=0.1)


def test_a_policy_that_goes_by_the_steps_left_resumes(run):
    assert resumed(run, OnASchedule)["metrics"]["A_N"]["mean"] == 1


class Counting(HiCore):
    def __init__(self, seed, **settings):
        super().__init__(seed, **settings)
        self.tasks_met = 0

    def start_task(self, task):
        interrupt_once(task)
        self.tasks_met += 1

    def stats(self):
        return {"tasks met": self.tasks_met}


def test_a_hicore_subclass_with_state_of_its_own_starts_again(run, warm_services):
    assert resumed(run, Counting, llm="oracle")["runs"][0]["stats"] == {"tasks met": 2}


class GainsState(FineTuning):
    def start_task(self, task):
        if task.index == 1:
            self.note = "not saved"
        if task.index == 2 and not Path("interrupted").exists():
            Path("interrupted").touch()
            raise KeyboardInterrupt


def test_state_that_appears_midway_resumes_from_before_it(run):
    assert measured(resumed(run, GainsState, sequence="hicore4")) == measured(run(GainsState, sequence="hicore4"))


@pytest.fixture
def change_defaults(monkeypatch):
    class Later(PPOSettings):
        EARLIER_DEFAULTS: ClassVar = {"learning_rate": 4e-3}
        IMPLIED: ClassVar = {"brand_new": 0}
        learning_rate: float = 1e-3
        brand_new: int = 1

    return lambda: monkeypatch.setattr(FineTuning, "Settings", Later)


@pytest.mark.parametrize("says_what_was_given", [True, False], ids=["now", "as version 0.3"])
def test_a_folder_keeps_its_defaults_and_still_refuses_other_choices(run, change_defaults, capsys, says_what_was_given):
    options = {"steps": 20_000, "out": "out", "settings": {"gamma": 0.9}}
    expected = run("ft", **options | {"out": "whole", "seeds": [10, 11]})
    run("ft", **options)
    if not says_what_was_given:
        Path("out/config.json").write_text(
            json.dumps(json.loads(Path("out/config.json").read_text()) | {"given": None})
        )
    change_defaults()
    for settings, named in [({}, "gamma 0.9, not 0.98"), ({"gamma": 0.9, "learning_rate": 1e-3}, "0.004, not 0.001")]:
        with pytest.raises(HiCoreError, match=named):
            run("ft", **options | {"settings": settings})
    results = run("ft", seeds=[10, 11], **options)
    assert measured(results) == measured(expected)
    assert results["config"]["settings"] == expected["config"]["settings"] | {"brand_new": 0}
    assert "learning_rate=0.004 (now 0.001), brand_new=0 (now 1)" in capsys.readouterr().err
    assert run("ft")["config"]["settings"]["learning_rate"] == 1e-3


def test_a_new_default_folder_points_to_an_earlier_versions_unfinished_one(run, capsys):
    with pytest.raises(KeyboardInterrupt):
        run(Knowing)
    (folder,) = Path("runs").iterdir()
    record = folder.rename(f"{folder}0") / "seed-10" / "record.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"versions": {"hicore-bench": "0.3.0"}}))
    run(Knowing)
    assert f"--out {folder}0" in capsys.readouterr().err
    assert run(Knowing, out=f"{folder}0")["runs"][0]["versions"]["hicore-bench"].startswith("0.3.0 + ")
