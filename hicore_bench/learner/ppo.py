"""PPO. It makes the same update as Stable-Baselines3's, and a test holds it to that."""

import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv

from hicore_bench.envs.perception import as_array
from hicore_bench.learner.device import DevicePasses, torch_device
from hicore_bench.learner.fast.adam import Adam
from hicore_bench.learner.fast.inputs import Inputs, input_size, make_inputs
from hicore_bench.learner.network import Network
from hicore_bench.learner.objective import DIAGNOSTICS, VALUE, advantages_of, loss_gradient, sample_actions
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.threads import one_thread


class Hooks:
    """Where a continual-learning method joins each gradient step."""

    def extra_loss(self, network: Network) -> torch.Tensor | None:
        """A term to add to PPO's loss."""
        return None

    def gradient_mask(self) -> torch.Tensor | None:
        """A vector like `network.weights` that is false where a weight must not move."""
        return None


class Rollout(NamedTuple):
    """Transitions, a row each, ordered by step and then env."""

    inputs: Inputs
    actions: np.ndarray
    log_probs: np.ndarray
    advantages: np.ndarray
    returns: np.ndarray


class Learner:
    """A network and its optimiser. It draws from no global random state."""

    _inputs: Inputs
    _observations: Any

    def __init__(
        self,
        shape: tuple[int, ...],
        settings: PPOSettings,
        seed: Sequence[int],
        weights: torch.Tensor | None = None,
        device: str = "cpu",
    ) -> None:
        self.settings = settings
        self.generator = np.random.default_rng(seed)
        self.shape = shape
        self.network = Network(input_size(self.shape), settings.width, int(self.generator.integers(2**63)))
        if weights is not None:
            self.network.set_weights(weights)
        self.device = device
        self._on_device = None if device == "cpu" else DevicePasses(self.network, torch_device(device))
        self._rows_stored = 0
        self._env: VectorEnv | None = None
        self.reset_optimiser()

    def reset_optimiser(self) -> None:
        weights, gradient = self.network.weights.detach().numpy(), self.network.gradient.numpy()
        self._optimiser = Adam(weights, gradient, self.settings.learning_rate, self.settings.max_grad_norm)

    @one_thread()
    def train(
        self,
        env: VectorEnv,
        steps: int,
        hooks: Hooks | None = None,
        log: Callable[[str, float], None] | None = None,
    ) -> None:
        """Take as many of `steps` as fit, and never more. The same env again carries on its episodes."""
        steps_each = steps // env.num_envs
        for taken in range(0, steps_each, self.settings.n_steps):
            started = time.perf_counter()
            rollout = self.collect(env, min(self.settings.n_steps, steps_each - taken))
            diagnostics = self.update(rollout, hooks or Hooks())
            diagnostics["steps_per_second"] = len(rollout.actions) / (time.perf_counter() - started)
            if log:
                for name, value in diagnostics.items():
                    log(f"ppo/{name}", value)

    def collect(self, env: VectorEnv, length: int) -> Rollout:
        if env is not self._env:
            self._attach(env)
        count, gamma = env.num_envs, self.settings.gamma
        shape = (length, count)
        actions, ended = np.empty(shape, np.int64), np.empty(shape, bool)
        log_probs, rewards = np.empty(shape, np.float32), np.empty(shape, np.float32)
        values = np.empty((length + 1, count), np.float32)
        uniforms = self.generator.random(shape)
        timed_out: dict[int, Any] = {}
        passes = self._passes()
        for step in range(length):
            self._inputs.write(step * count, self._observations)
            packed = self._inputs.select(slice(step * count, (step + 1) * count))
            outputs = passes.run(self._inputs, packed)[-1]
            actions[step], log_probs[step] = sample_actions(outputs, uniforms[step])
            values[step] = outputs[:, VALUE]
            self._observations, rewards[step], terminated, truncated, info = env.step(actions[step])
            ended[step] = terminated | truncated
            for i in (truncated > terminated).nonzero()[0]:
                timed_out[step * count + i] = info["final_obs"][i]
        values[length] = self.outputs(self._observations)[:, VALUE]
        if timed_out:  # a time-out is no end of the task, so what would have followed still counts
            rewards.ravel()[list(timed_out)] += gamma * self.outputs(list(timed_out.values()))[:, VALUE]
        advantages = advantages_of(rewards, values, ended, gamma, self.settings.gae_lambda)
        returns = advantages + values[:-1]
        # A short last rollout leaves the rest of the one before it in place.
        self._rows_stored = max(self._rows_stored, actions.size)
        return Rollout(self._inputs, actions.ravel(), log_probs.ravel(), advantages.ravel(), returns.ravel())

    def update(self, rollout: Rollout, hooks: Hooks) -> dict[str, float]:
        settings, network = self.settings, self.network
        diagnostics = []
        for _ in range(settings.n_epochs):
            order = self.generator.permutation(len(rollout.actions))
            for start in range(0, len(order), settings.batch_size):
                rows = order[start : start + settings.batch_size]
                packed = rollout.inputs.select(rows)
                passes = self._passes()
                hidden, outputs = passes.run(rollout.inputs, packed)
                at_outputs, measures = loss_gradient(
                    outputs,
                    rollout.actions[rows],
                    rollout.log_probs[rows],
                    rollout.advantages[rows],
                    rollout.returns[rows],
                    settings.clip_range,
                    settings.ent_coef,
                    settings.vf_coef,
                )
                passes.backpropagate(rollout.inputs, packed, hidden, at_outputs)
                if (extra := hooks.extra_loss(network)) is not None:
                    extra.backward()
                if (mask := hooks.gradient_mask()) is not None:
                    network.gradient *= mask
                self._optimiser.step()
                diagnostics.append(measures)
        if not np.isfinite(network.weights.detach().numpy()).all():
            raise HiCoreError("Training diverged: a weight is NaN. Check the learning rate and any extra loss.")
        explained = 1 - rollout.advantages.var() / (rollout.returns.var() + 1e-12)
        means = dict(zip(DIAGNOSTICS, np.mean(diagnostics, axis=0).tolist(), strict=True))
        return means | {"explained_variance": float(explained)}

    def outputs(self, observations: Any, scratch: Inputs | None = None) -> np.ndarray:
        """For each observation, the actions' logits and then the value."""
        batch = as_array(observations)
        inputs = scratch or make_inputs(self.shape, len(batch))
        inputs.write(0, batch)
        return self._passes().run(inputs, inputs.select(slice(None)))[-1]

    def actor(self, seed: int) -> Callable[[Any], np.ndarray]:
        """A policy that samples its actions from a generator of its own."""
        generator = np.random.default_rng(seed)
        scratch = cache(partial(make_inputs, self.shape))

        def act(observations: Any) -> np.ndarray:
            batch = as_array(observations)
            outputs = self.outputs(batch, scratch(len(batch)))
            return sample_actions(outputs, generator.random(len(outputs)))[0]

        return act

    def recent_inputs(self, count: int) -> torch.Tensor:
        """Up to `count` of the latest `n_envs * n_steps` states, drawn at random, as the network's inputs."""
        if not self._rows_stored:
            return torch.zeros(0, input_size(self.shape))
        rows = self.generator.permutation(self._rows_stored)[:count]
        return torch.from_numpy(self._inputs.unpack(self._inputs.select(rows)))

    def _passes(self) -> Network | DevicePasses:
        """What runs the network with its present weights."""
        if self._on_device is None:
            return self.network
        self._on_device.refresh()
        return self._on_device

    def _attach(self, env: VectorEnv) -> None:
        if env.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP:
            raise HiCoreError("The PPO learner needs a vector env with same-step autoreset.")
        self._env, self._rows_stored = env, 0
        self._observations, _ = env.reset(seed=int(self.generator.integers(2**63)))
        self._inputs = make_inputs(self.shape, self.settings.n_steps * env.num_envs)
