import numpy as np
import pytest

from hicore_bench import solve
from hicore_bench.envs.single import HiCoreEnv
from tests.support import CLUTTERED


def features_from_minigrid(env):
    """The documented layout, worked out from Minigrid's objects."""
    grid, agent = env.grid, np.array(env.agent_pos)
    ahead = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)][env.agent_dir])
    right = np.array([-ahead[1], ahead[0]])
    blocked, carried, objects = np.ones((5, 5)), np.zeros(6), np.zeros((19, 7))
    if env.carrying:
        carried[env.carrying.encode()[1]] = 1
    for x, y in np.ndindex(grid.width, grid.height):
        thing, a, r = grid.get(x, y), ((x, y) - agent) @ ahead, ((x, y) - agent) @ right
        if max(abs(a), abs(r)) <= 2:
            blocked[a + 2, r + 2] = thing is not None and not thing.can_overlap()
        if thing and thing.type != "wall":
            _, colour, status = thing.encode()
            row = {"key": colour, "door": (6 if status else 12) + colour, "goal": 18}[thing.type]
            objects[row] = 1, a / 8, r / 8, np.sign(a), np.sign(r), a == 1 and r == 0, a > 0 and r == 0
    return np.concatenate([blocked.ravel(), carried, objects.ravel()])


@pytest.mark.parametrize("task", ["Task4", "TaskL3", CLUTTERED], ids=["Task4", "TaskL3", "Cluttered"])
def test_features_follow_the_documented_layout(task):
    env = HiCoreEnv(task, obs="features")
    env.reset(seed=0)
    for action in solve(env):
        features = env.step(action)[0]
        assert np.array_equal(features, features_from_minigrid(env))
        assert features in env.observation_space
