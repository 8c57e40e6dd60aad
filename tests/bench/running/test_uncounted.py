"""Steps that the harness didn't count never make an AUC."""

from contextlib import closing, suppress

import gymnasium as gym
import pytest

from hicore_bench import HiCoreError
from tests.support import Wanderer

OWN_ENVS = {
    "batch": lambda name: gym.make_vec(name, 2),
    "sync": lambda name: gym.make_vec(name, 2, "sync"),
    "spawned": lambda name: gym.make_vec(name, 1, "async", {"context": "spawn"}),
}


class OnItsOwn(Wanderer):
    def __init__(self, seed, kind="batch", catches=False):
        super().__init__(seed)
        self.kind, self.catches = kind, catches

    def learn(self, task):
        with closing(OWN_ENVS[self.kind](task.id)) as env, suppress(Exception if self.catches else ()):
            env.reset()
            env.step(env.action_space.sample())


class Declared(OnItsOwn):
    own_simulator = True


@pytest.mark.filterwarnings("ignore:.*(ERROR|Calling `close`)")
@pytest.mark.parametrize(("kind", "catches"), [("batch", False), ("sync", True), ("spawned", True)])
def test_training_on_an_env_of_ones_own_stops_the_run(run, kind, catches):
    with pytest.raises(HiCoreError, match=r"can't count those steps.*task\.make_env"):
        run(OnItsOwn, settings={"kind": kind, "catches": catches})
    env = gym.make("HiCore/Task1-v0")
    env.reset()
    assert env.step(0)[1] == 0  # outside a run, envs step as ever


def test_an_agent_that_declares_its_simulator_has_scores_and_no_auc(run, capsys):
    results = run(Declared, scratch=True, quiet=False)
    assert (results["metrics"]["AUC"], results["metrics"]["FW"]) == (None, None)
    assert results["metrics"]["A_N"]["mean"] > 0
    assert "has no AUC or FW" in capsys.readouterr().out
