from copy import deepcopy
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger

from hicore_bench import HiCoreError, SB3Env
from hicore_bench.envs.vector import HiCoreVectorEnv
from hicore_bench.learner.hooks import Hooks
from hicore_bench.learner.objective import advantages_of, sample_actions
from hicore_bench.learner.ppo import Learner
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.protocol.evaluation import Evaluator
from hicore_bench.sim.levels import VALIDATION_LEVELS
from hicore_bench.tasks.catalogue import TASKS

THREE_STEPS = replace(TASKS["Task1"], max_steps=3)


def learner_for(env, **settings):
    return Learner(
        env.single_observation_space, env.single_action_space, PPOSettings(**{"network": "mlp"} | settings), [0]
    )


def all_inputs(rollout):
    return rollout.inputs.unpack(rollout.inputs.select(np.arange(len(rollout.actions))))


@pytest.mark.parametrize(
    ("obs", "network"),
    [
        *((obs, {}) for obs in ("features", "grid", "minigrid")),
        ("grid", {"network": "centred"}),
        ("minigrid", {"layer_norm": True}),
    ],
)
def test_our_update_is_stock_sb3s_on_the_same_batch(obs, network):
    shared = {"n_steps": 32, "batch_size": 512, "n_epochs": 8, "learning_rate": 3e-3, "ent_coef": 0.05}
    env = HiCoreVectorEnv("Task1", 16, obs, "shaped")
    ours = learner_for(env, **shared, **network)
    ours.train(env, 5000)
    ours.reset_optimiser()
    rollout = ours.collect(env, 32)

    stand_in = SB3Env(env)
    stand_in.observation_space = gym.spaces.Box(-np.inf, np.inf, all_inputs(rollout).shape[1:])

    def trunk(_):
        copy = deepcopy(ours.network.features_extractor)
        copy.features_dim = 64
        return copy

    layout = {"net_arch": [], "features_extractor_class": trunk}
    stock = PPO("MlpPolicy", stand_in, policy_kwargs=layout, device="cpu", **shared)
    assert not stock.policy.load_state_dict(ours.network.state_dict(), strict=False).unexpected_keys
    stock.set_logger(Logger(None, []))
    buffer = stock.rollout_buffer
    for name, column in zip(rollout._fields[1:5], rollout[1:5], strict=True):
        getattr(buffer, name).flat = column
    buffer.observations.flat, buffer.full = all_inputs(rollout), True
    with torch.no_grad():
        _, log_probs, _ = stock.policy.evaluate_actions(
            torch.tensor(all_inputs(rollout)), torch.tensor(rollout.actions)
        )
    assert log_probs.numpy() == pytest.approx(rollout.log_probs, abs=1e-5)

    before = ours.network.weights.detach().clone()
    stock.train()
    diagnostics = ours.update(rollout, Hooks(), shared["learning_rate"])
    assert diagnostics["clip_fraction"] > 0.01
    assert (ours.network.weights - before).abs().max() > 0.01
    for name, found in ours.network.state_dict().items():
        torch.testing.assert_close(found, stock.policy.state_dict()[name], atol=1e-4, rtol=0)
    for name in ("value_loss", "clip_fraction"):
        assert diagnostics[name] == pytest.approx(stock.logger.name_to_value[f"train/{name}"], rel=1e-2)


def test_an_extra_loss_on_a_module_reaches_the_weights_even_after_zero_grad():
    class FavourPickup(Hooks):
        def extra_loss(self, network):
            return -100 * network.action_net.bias[3]

    env = HiCoreVectorEnv("Task1", 16, "features")
    learner = learner_for(env, n_epochs=10)
    learner.network.zero_grad()
    learner.train(env, 1024, FavourPickup())
    assert learner.network.action_net.bias[3].item() == pytest.approx(10 * learner.settings.learning_rate, rel=0.01)


def test_advantages_are_sb3s():
    generator = np.random.default_rng(0)
    rewards, values = generator.random((20, 4), np.float32), generator.random((21, 4), np.float32)
    ended = generator.random((20, 4)) < 0.2
    buffer = RolloutBuffer(20, gym.spaces.Discrete(1), gym.spaces.Discrete(1), "cpu", 0.9, 0.98, 4)
    buffer.rewards, buffer.values, buffer.episode_starts[1:] = rewards, values[:-1], ended[:-1]
    buffer.compute_returns_and_advantage(torch.tensor(values[-1]), ended[-1])
    assert advantages_of(rewards, values, ended, 0.98, 0.9) == pytest.approx(buffer.advantages, abs=1e-5)


def test_actions_are_drawn_with_the_policys_probabilities():
    probabilities = np.array([0.1, 0.4, 0.05, 0.25, 0.2])
    outputs = np.tile(np.append(np.log(probabilities) + 100, 0).astype(np.float32), (1000, 1))
    actions, log_probs = sample_actions(outputs, (np.arange(1000) + 0.5) / 1000)
    assert np.bincount(actions).tolist() == [100, 400, 50, 250, 200]
    assert np.exp(log_probs) == pytest.approx(probabilities[actions], abs=1e-4)


def test_a_time_out_is_not_a_terminal_state():
    """A reward of 1 a step is worth 1 / (1 - gamma), though episodes last only three steps."""
    env = gym.wrappers.vector.TransformReward(HiCoreVectorEnv(THREE_STEPS, 64, "features"), np.ones_like)
    learner = learner_for(env, gamma=0.9, n_steps=8, batch_size=256, learning_rate=5e-4)
    learner.train(env, 150_000)
    assert learner.outputs(env.reset()[0])[:, -1].mean() == pytest.approx(10, abs=0.3)


def test_no_stored_transition_spans_a_reset():
    """Rewards count up within an episode, so a return that took in the next episode's would show."""

    class CountingRewards(gym.vector.VectorWrapper):
        steps = 0

        def step(self, actions):
            observations, rewards, _, truncated, info = self.env.step(actions)
            self.steps += 1
            return observations, rewards + (self.steps - 1) % 3 + 1, truncated, np.zeros_like(truncated), info

    env = CountingRewards(HiCoreVectorEnv(THREE_STEPS, 8, "grid"))
    rollout = learner_for(env, gamma=1, gae_lambda=1).collect(env, 12)
    assert rollout.returns.reshape(4, 3, 8) == pytest.approx(np.broadcast_to([[6], [5], [3]], (4, 3, 8)), abs=1e-5)
    walls_and_target = all_inputs(rollout).reshape(4, 3, 8, 121, -1)[..., :2]
    assert (walls_and_target == walls_and_target[:, :1]).all()
    assert (walls_and_target[1:] != walls_and_target[:-1]).any()


def test_it_learns_task1():
    env = HiCoreVectorEnv("Task1", 256, "features", "shaped")
    learner = learner_for(env)
    learner.train(env, 600_000)
    assert Evaluator(TASKS["Task1"], "features", VALIDATION_LEVELS).evaluate(learner.actor(0)).score > 0.9


def test_an_env_with_another_autoreset_mode_is_refused():
    env = gym.make_vec("HiCore/Task1-v0", 2, vectorization_mode="sync")
    with pytest.raises(HiCoreError, match="same-step"):
        learner_for(env).train(env, 100)


def test_a_loss_that_is_not_a_number_stops_training():
    class Broken(Hooks):
        def extra_loss(self, network):
            return network.weights.log().sum() * torch.nan

    env = HiCoreVectorEnv("Task1", 16, "features")
    with pytest.raises(HiCoreError, match="diverged"):
        learner_for(env).train(env, 1024, Broken())


def test_the_learning_rate_falls_to_0_over_the_end_of_the_budget():
    env, left, rates = HiCoreVectorEnv("Task1", 16, "features"), iter([1, 0.75, 0.5, 0.25, 0]), []
    settings = PPOSettings(learning_rate=0.004, lr_decay=0.5, n_steps=4)
    learner = Learner(
        env.single_observation_space, env.single_action_space, settings, [0], share_left=lambda: next(left)
    )
    learner.train(env, 4 * 64, log=lambda name, value: rates.append(value) if name == "ppo/learning_rate" else None)
    assert rates == [0.004, 0.004, 0.004, 0.002]
    before = learner.network.weights.clone()
    learner.train(env, 64)
    assert torch.equal(learner.network.weights, before)


def test_stock_minigrids_seven_actions_are_all_drawn():
    import minigrid  # noqa: F401  (it registers its envs)

    env = gym.make_vec("MiniGrid-DoorKey-5x5-v0", 4, "sync", {"autoreset_mode": "SameStep"})
    learner = learner_for(env, n_steps=300)
    rollout = learner.collect(env, 300)  # past the step limit
    assert set(rollout.actions) == set(range(7))
    assert learner.update(rollout, Hooks(), 1e-3)["entropy"] == pytest.approx(np.log(7), abs=0.01)
    with pytest.raises(HiCoreError, match=r"has 7 actions, and the env Discrete\(5\)"):
        learner.train(HiCoreVectorEnv("Task1", 4, "minigrid"), 100)
