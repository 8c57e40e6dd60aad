"""PPO, for any network. It makes the same update as Stable-Baselines3's, and a test holds it to that."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import Space, spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from hicore_bench.envs.perception import as_array
from hicore_bench.learner.fast.inputs import Inputs
from hicore_bench.learner.hooks import Hooks
from hicore_bench.learner.network import Network
from hicore_bench.learner.networks.catalogue import MakeModule, network_for, with_settings
from hicore_bench.learner.networks.checks import checked_module
from hicore_bench.learner.networks.spaces import box_of
from hicore_bench.learner.objective import DIAGNOSTICS, VALUE, advantages_of, loss_gradient, sample_actions
from hicore_bench.learner.optimiser import Optimiser
from hicore_bench.learner.passes import DevicePasses, Passes, Sequences, passes_for
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.threads import one_thread


class Rollout(NamedTuple):
    """Transitions, a row each, ordered by step and then env."""

    inputs: Inputs
    actions: np.ndarray
    log_probs: np.ndarray
    advantages: np.ndarray
    returns: np.ndarray
    states: np.ndarray  # of a recurrent network, as it met each observation
    ended: np.ndarray  # by step and env


class Learner:
    """A network and its optimiser. Only a module's own noise, such as dropout, comes from a global random state."""

    _inputs: Inputs
    _observations: Any
    _states: np.ndarray
    _stored_states: np.ndarray

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        settings: PPOSettings,
        seed: Sequence[int],
        network: Network | MakeModule | None = None,
        device: str = "cpu",
        share_left: Callable[[], float] = lambda: 1.0,
    ) -> None:
        """It makes the settings' network, unless it is given one. `share_left` is that of the task's budget."""
        if not isinstance(action_space, spaces.Discrete) or action_space.start != 0:
            raise HiCoreError(f"The PPO learner takes discrete actions from 0, not {action_space}.")
        self.settings, self.device, self._share_left = settings, device, share_left
        self.generator = np.random.default_rng(seed)
        box, first_weights = box_of(observation_space), int(self.generator.integers(2**63))
        if not isinstance(network, Network):
            make = network or with_settings(network_for(settings, box), settings, 1)
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(first_weights)
                network = Network(checked_module(make, box, int(action_space.n)), box, int(action_space.n))
        self.network, network.space = network, box
        self._passes_for: tuple[object, int, Passes] | None = None
        self._rows_stored = 0
        self._env: VectorEnv | None = None
        self._make_stores(0)
        self.reset_optimiser()
        self._passes()  # a device that isn't there is named at once

    @property
    def learning_rate(self) -> float:
        """It falls to 0 over the last `lr_decay` of the budget, so that training doesn't end on a bad update."""
        decay = self.settings.lr_decay
        return self.settings.learning_rate * (min(1.0, self._share_left() / decay) if decay else 1.0)

    def reset_optimiser(self, chosen: torch.Tensor | None = None) -> None:
        """Adam starts afresh: for all weights, or where a vector like `network.weights` is true."""
        self.network.sync()
        if chosen is None:
            self._optimiser = Optimiser(self.network, self.settings.max_grad_norm)
        else:
            self._optimiser.reset(chosen)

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
            started, learning_rate = time.perf_counter(), self.learning_rate
            rollout = self.collect(env, min(self.settings.n_steps, steps_each - taken))
            diagnostics = self.update(rollout, hooks or Hooks(), learning_rate)
            diagnostics["steps_per_second"] = len(rollout.actions) / (time.perf_counter() - started)
            if log:
                for name, value in diagnostics.items():
                    log(f"ppo/{name}", value)

    def collect(self, env: VectorEnv, length: int) -> Rollout:
        self.network.sync()
        if env is not self._env:
            self._attach(env)
        count, gamma, is_recurrent = env.num_envs, self.settings.gamma, self.network.state_size
        shape = (length, count)
        actions, ended = np.empty(shape, np.int64), np.empty(shape, bool)
        log_probs, rewards = np.empty(shape, np.float32), np.empty(shape, np.float32)
        values = np.empty((length + 1, count), np.float32)
        uniforms = self.generator.random(shape)
        timed_out: dict[int, tuple[Any, np.ndarray]] = {}
        passes = self._passes()
        for step in range(length):
            rows = slice(step * count, (step + 1) * count)
            self._inputs.write(rows.start, self._observations)
            outputs, states = passes.act(self._inputs, self._inputs.select(rows), self._states)
            actions[step], log_probs[step] = sample_actions(outputs, uniforms[step])
            values[step] = outputs[:, VALUE]
            self._observations, rewards[step], terminated, truncated, info = env.step(actions[step])
            ended[step] = terminated | truncated
            for i in (truncated > terminated).nonzero()[0]:
                timed_out[rows.start + i] = info["final_obs"][i], states[i]
            if is_recurrent:
                self._stored_states[rows], self._states = self._states, states * ~ended[step, :, None]
        values[length] = self.outputs(self._observations, self._states)[:, VALUE]
        if timed_out:  # a time-out is no end of the task, so what would have followed still counts
            last, last_states = zip(*timed_out.values(), strict=True)
            rewards.ravel()[list(timed_out)] += gamma * self.outputs(list(last), np.array(last_states))[:, VALUE]
        advantages = advantages_of(rewards, values, ended, gamma, self.settings.gae_lambda)
        returns = advantages + values[:-1]
        # A short last rollout leaves the rest of the one before it in place.
        self._rows_stored = max(self._rows_stored, actions.size)
        return Rollout(
            self._inputs,
            actions.ravel(),
            log_probs.ravel(),
            advantages.ravel(),
            returns.ravel(),
            self._stored_states,
            ended,
        )

    def update(self, rollout: Rollout, hooks: Hooks, learning_rate: float) -> dict[str, float]:
        settings, network = self.settings, self.network
        watches_updates = type(hooks).after_update is not Hooks.after_update
        diagnostics = []
        for _ in range(settings.n_epochs):
            for rows, sequences in self._batches(rollout):
                packed, passes = rollout.inputs.select(rows), self._passes()
                saved, outputs = passes.run(rollout.inputs, packed, sequences)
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
                passes.backpropagate(rollout.inputs, packed, saved, at_outputs)
                self._optimiser.step(hooks, learning_rate)
                if watches_updates:
                    with torch.no_grad():
                        hooks.after_update(network)
                    network.sync()
                diagnostics.append(measures)
        network.sync()
        network.eval()
        is_sound = np.isfinite(network.weights.detach().numpy())
        if network.frozen is not None:  # a buffer may hold infinities, as an attention mask does
            is_sound |= network.frozen.numpy()
        if not is_sound.all():
            raise HiCoreError("Training diverged: a weight is NaN. Check the learning rate and any extra loss.")
        explained = 1 - rollout.advantages.var() / (rollout.returns.var() + 1e-12)
        means = dict(zip(DIAGNOSTICS, np.mean(diagnostics, axis=0).tolist(), strict=True))
        return means | {"explained_variance": float(explained), "learning_rate": learning_rate}

    def outputs(self, observations: Any, states: np.ndarray | None = None) -> np.ndarray:
        """For each observation, the actions' logits and then the value."""
        batch = as_array(observations)
        inputs = self._make_inputs(len(batch))
        inputs.write(0, batch)
        states = self._blank_states(len(batch)) if states is None else states
        return self._passes().act(inputs, inputs.select(slice(None)), states)[0]

    def actor(self, seed: int) -> Callable[[Any], np.ndarray]:
        """A policy that samples its actions from a generator of its own. Its memory is of one batch of episodes."""
        self.network.sync()
        generator, scratch = np.random.default_rng(seed), cache(self._make_inputs)
        states = self._blank_states(0)

        def act(observations: Any) -> np.ndarray:
            nonlocal states
            batch = as_array(observations)
            if len(states) != len(batch):
                states = self._blank_states(len(batch))
            (inputs := scratch(len(batch))).write(0, batch)
            outputs, states = self._passes().act(inputs, inputs.select(slice(None)), states)
            return sample_actions(outputs, generator.random(len(outputs)))[0]

        return act

    def recent_inputs(self, count: int) -> torch.Tensor:
        """Up to `count` of the latest `n_envs * n_steps` states, drawn at random, for `network.logits_and_values`."""
        rows = self.generator.permutation(self._rows_stored)[:count]
        inputs = torch.from_numpy(self._inputs.unpack(self._inputs.select(rows)))
        states = torch.from_numpy(self._stored_states[rows])
        return torch.column_stack([inputs.flatten(1), states]) if self.network.state_size else inputs

    def _batches(self, rollout: Rollout) -> Iterator[tuple[np.ndarray, Sequences | None]]:
        """An epoch's rows. A recurrent network gets stretches of steps in order, each from its stored state."""
        size, (steps, count) = self.settings.batch_size, rollout.ended.shape
        length = min(self.settings.sequence_length, steps) if self.network.state_size else 1
        # The last stretch overlaps the one before it, if it would run past the end.
        first_steps = np.arange(0, steps, length).clip(max=steps - length)
        firsts = self.generator.permutation((first_steps[:, None] * count + np.arange(count)).ravel())
        for start in range(0, len(firsts), each := max(size // length, 1)):
            chosen = firsts[start : start + each]
            if self.network.state_size:
                rows = chosen + count * np.arange(length)[:, None]
                starts = np.vstack([np.zeros(len(chosen), bool), rollout.ended.ravel()[rows[:-1]]])
                yield rows.ravel(), Sequences(rollout.states[chosen], starts)
            else:
                yield chosen, None

    def _passes(self) -> Passes:
        """What runs the network as it now is."""
        network, made = self.network, self._passes_for
        if not made or made[0] is not network.slots or made[1] != network.task:
            made = self._passes_for = network.slots, network.task, passes_for(network, self.device)
        if isinstance(made[2], DevicePasses):
            made[2].refresh()
        return made[2]

    def _make_inputs(self, rows: int) -> Inputs:
        return self.network.make_inputs(self.network.space.shape, rows)

    def _blank_states(self, count: int) -> np.ndarray:
        return np.zeros((count, self.network.state_size), np.float32)

    def _make_stores(self, rows: int) -> None:
        self._inputs, self._stored_states = self._make_inputs(rows), self._blank_states(rows)

    def _attach(self, env: VectorEnv) -> None:
        if env.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP:
            raise HiCoreError("The PPO learner needs a vector env with same-step autoreset.")
        if env.single_action_space != spaces.Discrete(self.network.num_actions):
            raise HiCoreError(
                f"The network has {self.network.num_actions} actions, and the env {env.single_action_space}."
            )
        self._env, self._rows_stored, self._states = env, 0, self._blank_states(env.num_envs)
        self._observations, _ = env.reset(seed=int(self.generator.integers(2**63)))
        self._make_stores(self.settings.n_steps * env.num_envs)
