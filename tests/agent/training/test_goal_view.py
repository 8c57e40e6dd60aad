from dataclasses import replace

import numpy as np

from hicore_agent.training.goal_view import GOAL, KIND, GoalByGoal, GoalView
from hicore_bench import solve
from hicore_bench.envs.single import HiCoreEnv
from hicore_bench.envs.vector import HiCoreVectorEnv
from hicore_bench.sim import features as ft
from hicore_bench.tasks.catalogue import TASKS
from tests.support import plan_of

TASK4 = plan_of("+blue blue +purple purple +red red +green green")


def solved_episode(task, seed=0):
    env = HiCoreEnv(task, obs="features")
    first, _ = env.reset(seed=seed)
    actions = solve(env)
    return np.array([first, *(env.step(action)[0] for action in actions)]), actions


def test_the_view_points_at_each_goal_in_turn_and_then_at_the_target():
    observations, actions = solved_episode("Task4")
    views, active = GoalView(TASK4).look(observations)
    acting = [step for step, action in enumerate(actions) if action > 2] + [len(actions) - 1]
    assert active[acting].tolist() == list(range(9))
    assert views[acting, GOAL + ft.FACED].all()
    assert views[acting, KIND:GOAL].argmax(axis=1).tolist() == [0, 1] * 4 + [2]


def test_a_key_that_was_swapped_away_is_the_goal_again_unless_the_plan_goes_on_without_it():
    holding = np.zeros((2, ft.NUM_FEATURES), np.float32)
    holding[0, ft.CARRIED] = holding[1, ft.CARRIED + 1] = 1  # red, green
    assert GoalView(plan_of("+red red")).look(holding)[1].tolist() == [1, 0]
    assert GoalView(plan_of("+red +green green")).look(holding)[1].tolist() == [1, 2]


def test_the_mirror_shows_the_mirrored_level():
    observations, _ = solved_episode("Task4")
    flipped = observations.copy()
    flipped[:, :25] = observations[:, :25].reshape(-1, 5, 5)[:, :, ::-1].reshape(-1, 25)
    for entry in (ft.RIGHT, ft.RIGHT_SIGN):
        flipped[:, ft.KEYS + entry :: ft.OBJECT_SIZE] *= -1
    view = GoalView(TASK4)
    assert np.array_equal(view.look(observations, np.ones(len(flipped), bool))[0], view.look(flipped)[0])


def test_each_goal_is_an_episode_that_pays_once_in_plain_and_mirrored_envs():
    env = GoalByGoal(HiCoreVectorEnv("Task4", 2, "features"), TASK4)
    env.reset(seed=[0, 0])
    _, actions = solved_episode("Task4")
    steps = [env.step(np.array([action, {0: 1, 1: 0}.get(action, action)])) for action in actions]
    expected = [[action > 2] * 2 for action in actions[:-1]] + [[True, True]]
    assert [step[1].tolist() for step in steps] == [step[2].tolist() for step in steps] == expected
    assert (env.feedback().episodes, env.feedback().progress) == (2, 9)


def test_a_time_out_gives_its_last_view_and_no_reward():
    env = GoalByGoal(HiCoreVectorEnv(replace(TASKS["Task4"], max_steps=4), 2, "features"), TASK4)
    first, _ = env.reset(seed=0)
    _, rewards, terminated, truncated, info = [env.step(np.zeros(2, int)) for _ in range(4)][-1]
    assert truncated.all() and not terminated.any() and not rewards.any()
    assert np.array_equal(np.stack(info["final_obs"]), first)  # after four turns
