"""PPO on XLand-MiniGrid with our settings and network. Rollouts and updates are one compiled call."""

from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import optax
from peers.stepping import xland_env
from timing import Work

ROLLOUTS = 20
_INPUT_SCALE = 0.1  # the view's codes reach 12


class JaxPPO:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = SimpleNamespace(**settings)
        self.reset, self.step, self.num_actions = xland_env()
        clip, adam = (
            optax.clip_by_global_norm(settings["max_grad_norm"]),
            optax.adam(settings["learning_rate"], eps=1e-5),
        )
        self.optimiser = optax.chain(clip, adam)

    def start(self, key: jax.Array) -> Any:
        """Weights, the optimiser's state and the envs."""
        env_key, *keys = jax.random.split(key, 4)
        timesteps = jax.vmap(self.reset)(jax.random.split(env_key, self.settings.n_envs))
        sizes = timesteps.observation[0].size, self.settings.width, self.settings.width, self.num_actions + 1
        weights = [
            (jax.nn.initializers.orthogonal(gain)(keys[i], sizes[i : i + 2]), jnp.zeros(sizes[i + 1]))
            for i, gain in enumerate((2**0.5, 2**0.5, 0.01))
        ]
        return weights, self.optimiser.init(weights), timesteps

    def train(self, state: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        """Also gives each rollout's mean reward."""
        return jax.lax.scan(self._collect_and_update, state, jax.random.split(key, ROLLOUTS))

    @staticmethod
    def _forward(weights: Any, views: jax.Array) -> tuple[jax.Array, jax.Array]:
        hidden = views.reshape(len(views), -1) * _INPUT_SCALE
        for matrix, bias in weights[:-1]:
            hidden = jax.nn.relu(hidden @ matrix + bias)
        outputs = hidden @ weights[-1][0] + weights[-1][1]
        return jax.nn.log_softmax(outputs[:, :-1]), outputs[:, -1]

    def _collect_and_update(self, state: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        (weights, moments, timesteps), settings = state, self.settings
        acting_key, *epoch_keys = jax.random.split(key, 1 + settings.n_epochs)

        def act(before: Any, key: jax.Array) -> Any:
            log_probs, values = self._forward(weights, before.observation)
            actions = jax.random.categorical(key, log_probs)
            after = jax.vmap(self.step)(before, actions)
            return after, (before.observation, actions, _chosen(log_probs, actions), values, after.reward, after.last())

        def look_back(later: Any, step: Any) -> Any:
            (next_value, next_advantage), (value, reward, ended) = later, step
            future = settings.gamma * (next_value + settings.gae_lambda * next_advantage)
            advantage = reward + jnp.where(ended, 0, future) - value
            return (value, advantage), advantage

        timesteps, rollout = jax.lax.scan(act, timesteps, jax.random.split(acting_key, settings.n_steps))
        views, actions, log_probs, values, rewards, ended = rollout
        last = self._forward(weights, timesteps.observation)[1]
        _, advantages = jax.lax.scan(look_back, (last, jnp.zeros_like(last)), (values, rewards, ended), reverse=True)
        rows = [
            part.reshape(-1, *part.shape[2:]) for part in (views, actions, log_probs, advantages, advantages + values)
        ]

        def update(learner: Any, chosen: jax.Array) -> Any:
            changes, moments = self.optimiser.update(
                jax.grad(self._loss)(learner[0], *(part[chosen] for part in rows)), learner[1]
            )
            return (optax.apply_updates(learner[0], changes), moments), None

        order = jnp.concatenate([jax.random.permutation(key, actions.size) for key in epoch_keys])
        learner, _ = jax.lax.scan(update, (weights, moments), order.reshape(-1, settings.batch_size))
        return (*learner, timesteps), rewards.mean()

    def _loss(self, weights: Any, views: Any, actions: Any, old_log_probs: Any, advantages: Any, returns: Any) -> Any:
        settings = self.settings
        log_probs, values = self._forward(weights, views)
        ratios = jnp.exp(_chosen(log_probs, actions) - old_log_probs)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        gains = jnp.minimum(
            ratios * advantages, ratios.clip(1 - settings.clip_range, 1 + settings.clip_range) * advantages
        )
        entropies = -(jnp.exp(log_probs) * log_probs).sum(axis=1)
        return (settings.vf_coef * (values - returns) ** 2 - gains - settings.ent_coef * entropies).mean()


def _chosen(log_probs: jax.Array, actions: jax.Array) -> jax.Array:
    return jnp.take_along_axis(log_probs, actions[:, None], axis=1)[:, 0]


def training(settings: dict[str, Any]) -> Work:
    ppo, key = JaxPPO(settings), jax.random.key(100)
    state, train = jax.jit(ppo.start)(key), jax.jit(ppo.train)

    def work() -> int:
        nonlocal state, key
        key, spent = jax.random.split(key)
        state, _ = jax.block_until_ready(train(state, spent))
        return ROLLOUTS * settings["n_envs"] * settings["n_steps"]

    return work
