import copy
import pickle
from contextlib import suppress

import numpy as np
import pytest

from hicore_bench import HiCoreError


class Idle:
    def __init__(self, seed):
        pass

    def learn(self, task):
        pass

    def policy(self, task):
        return None


def started(task, count):
    env = task.make_env(count)
    env.reset()
    return env


def spin(env):
    env.step(np.zeros(env.num_envs, int))


def test_a_step_past_the_budget_ends_learn_and_end_task_still_runs(run, capsys):
    events = []

    class Overshooting(Idle):
        def learn(self, task):
            env = started(task, 30)
            for _ in range(1000):
                with suppress(Exception):
                    spin(env)
            events.append("after the loop")

        def end_task(self, task):
            events.append(f"end with {task.steps_left} left")

        def policy(self, task):
            events.append("policy")

    (record,) = run(Overshooting, quiet=False)["runs"]
    assert (record["env_steps"], record["cut_short"]) == ([1980, 1980], [True, True])
    during = ["policy"] * 19
    assert events == [*during, "end with 20 left", "policy", *during, "end with 20 left", "policy", "policy"]
    assert "belongs in end_task" in capsys.readouterr().err


def test_evaluations_are_evenly_spaced(run):
    steps_taken = []

    class Steady(Idle):
        def learn(self, task):
            env = started(task, 10)
            while task.steps_left:
                spin(env)

        def policy(self, task):
            steps_taken.append(task.steps - task.steps_left)

    assert run(Steady)["runs"][0]["cut_short"] == [False, False]
    assert steps_taken[:20] == list(range(100, 2001, 100))


def test_after_an_early_return_one_evaluation_fills_the_curve(run):
    class Quitter(Idle):
        def learn(self, task):
            self.done = False
            spin(started(task, 500))
            self.done = True

        def policy(self, task):
            from baselines.scripted import Solver

            return Solver(0).policy(task) if self.done else None

    (record,) = run(Quitter, obs="grid")["runs"]
    assert record["curves"] == [[0] * 5 + [1] * 15] * 2
    assert record["env_steps"] == [500, 500]


def test_more_envs_copies_unwrapping_and_catching_the_end_gain_no_steps(run):
    steps = []

    class Greedy(Idle):
        def learn(self, task):
            envs = [started(task, 10), started(task, 10).unwrapped, copy.deepcopy(started(task, 10))]
            with pytest.raises(HiCoreError, match="can't be pickled"):
                pickle.dumps(envs[0])
            for env in envs * 200:
                with suppress(BaseException):
                    spin(env)
                    steps.append(10)

    (record,) = run(Greedy)["runs"]
    assert (record["env_steps"], record["cut_short"]) == ([2000, 2000], [True, True])
    assert sum(steps) == 4000


def test_an_agent_that_swallows_a_failed_evaluation_does_not_skip_it(run):
    class Skipping(Idle):
        def learn(self, task):
            env = started(task, 10)
            while task.steps_left:
                with suppress(BaseException):
                    spin(env)

        def policy(self, task):
            if task.steps_left > 1000:
                raise KeyError("not ready")

    with pytest.raises(KeyError, match="not ready"):
        run(Skipping)


class Hoarder(Idle):
    def learn(self, task):
        self.env = getattr(self, "env", None) or started(task, 1)
        spin(self.env)


class Peeker(Idle):
    def policy(self, task):
        task.make_env(1)


class StepsWhileEvaluated(Idle):
    def learn(self, task):
        self.env = started(task, 1000)
        spin(self.env)

    def policy(self, task):
        spin(self.env)


class PicksLevels(Idle):
    def learn(self, task):
        task.make_env(1).reset(options={"level": 2**63})


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (Hoarder, "Task1-v0 is not the task being trained"),
        (Peeker, "not the task being trained"),
        (StepsWhileEvaluated, "while it is being evaluated"),
        (PicksLevels, "no reset options"),
    ],
)
def test_only_the_present_tasks_training_levels_can_be_played(run, agent, message):
    with pytest.raises(HiCoreError, match=message):
        run(agent)


@pytest.mark.parametrize("agents_seed", [None, 0, list(range(50))], ids=["none", "fixed", "list"])
def test_run_seeds_tasks_and_envs_share_no_level_stream(run, agents_seed):
    levels = []

    class Collector(Idle):
        def learn(self, task):
            if task.id == "HiCore/Task4-v0":
                levels.extend(grid.tobytes() for _ in range(2) for grid in task.make_env(50).reset(seed=agents_seed)[0])

    run(Collector, seeds=[10, 11], sequence="hicore8", obs="grid")
    assert len(set(levels)) == len(levels) == 400


@pytest.mark.parametrize("mode", ["same-step", "next-step", "disabled"])
def test_every_step_counts_in_every_autoreset_mode(run, mode):
    calls = []

    class Resetting(Idle):
        def learn(self, task):
            env = task.make_env(4, autoreset_mode=mode)
            env.reset()
            while task.steps_left:
                truncated = env.step(np.zeros(4, int))[3]
                calls.append(truncated.all())
                if mode == "disabled" and truncated.any():
                    env.reset(options={"reset_mask": truncated})

    assert run(Resetting)["runs"][0]["env_steps"] == [2000, 2000]
    assert (len(calls), sum(calls)) == (1000, 1)  # only the first task's limit is within its 500 calls


def test_masks_and_missing_seeds_move_on_within_the_runs_own_levels(run):
    levels = []

    class Masking(Idle):
        def learn(self, task):
            env, mask = task.make_env(2), np.array([True, False])
            start = env.reset(seed=[1, 2])[0]
            masked = env.reset(options={"reset_mask": mask})[0]
            assert np.array_equal(masked[1], start[1])
            first, second = (env.reset(seed=[3, None])[0] for _ in range(2))
            assert np.array_equal(first[0], second[0])
            levels.extend(grid.tobytes() for grid in (*start, masked[0], *first, second[1]))

    run(Masking, seeds=[10, 11], obs="grid")
    assert len(set(levels)) == len(levels) == 24


def test_a_training_envs_rules_and_levels_cannot_be_set(run):
    refused = []

    class Meddler(Idle):
        def learn(self, task):
            env = started(task, 2)
            for meddle in (
                lambda: setattr(env.unwrapped, "max_steps", 9),
                lambda: copy.deepcopy(env).set_attr("max_steps", [9, 9]),
                lambda: task.make_sb3_env(2).set_attr("max_steps", 9, 0),
                lambda: env.set_attr("agent_dir", 0),
                lambda: env.reset(options={"reset_mask": np.ones(2, bool), "level": 0}),
            ):
                with pytest.raises(HiCoreError, match="raining env"):
                    meddle()
            refused.append(env.max_steps)

    run(Meddler)
    assert refused == [256, 512]
