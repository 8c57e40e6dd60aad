"""PPO's arithmetic on the network's outputs: sampling, advantages and the loss's gradient."""

import numpy as np

from hicore_bench.support.jit import inlined, kernel, vectorised

VALUE = -1  # the outputs' last column, after each action's logit
DIAGNOSTICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")


@inlined
def _softmax(outputs: np.ndarray, probabilities: np.ndarray) -> float:
    """Fill in the actions' probabilities. A logit less the result is its log-probability."""
    top = outputs[0]
    for action in range(1, len(probabilities)):
        top = max(top, outputs[action])
    total = np.float32(0)
    for action in range(len(probabilities)):
        probabilities[action] = np.exp(outputs[action] - top)
        total += probabilities[action]
    for action in range(len(probabilities)):
        probabilities[action] /= total
    return top + np.log(total)


@kernel
def sample_actions(outputs: np.ndarray, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An action for each row, and its log-probability."""
    actions, log_probs = np.empty(len(outputs), np.int64), np.empty(len(outputs), np.float32)
    probabilities = np.empty(outputs.shape[1] - 1, np.float32)
    for i in range(len(outputs)):
        normaliser = _softmax(outputs[i], probabilities)
        action, cumulative = 0, 0.0
        for candidate in range(len(probabilities) - 1):
            cumulative += probabilities[candidate]
            action += cumulative <= uniforms[i]
        actions[i], log_probs[i] = action, outputs[i, action] - normaliser
    return actions, log_probs


@kernel
def advantages_of(rewards: np.ndarray, values: np.ndarray, ended: np.ndarray, gamma: float, decay: float) -> np.ndarray:
    """Generalised advantage estimates, by step and env. `values` has one more step than the others."""
    advantages = np.zeros(values.shape, np.float32)
    for step in range(len(rewards) - 1, -1, -1):
        for env in range(rewards.shape[1]):
            future = 0.0 if ended[step, env] else values[step + 1, env] + decay * advantages[step + 1, env]
            advantages[step, env] = rewards[step, env] + gamma * future - values[step, env]
    return advantages[:-1]


@vectorised
def loss_gradient(
    outputs: np.ndarray,
    actions: np.ndarray,
    old_log_probs: np.ndarray,
    advantages: np.ndarray,
    returns: np.ndarray,
    clip_range: float,
    ent_coef: float,
    vf_coef: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of PPO's mean loss at the outputs, and the DIAGNOSTICS."""
    count = len(outputs)
    mean, spread = 0.0, 1.0
    if count > 1:
        mean, spread = advantages.mean(), advantages.std() * np.sqrt(count / (count - 1)) + 1e-8
    share = 1 / count
    gradient, sums = np.empty_like(outputs), np.zeros(len(DIAGNOSTICS))
    probabilities = np.empty(outputs.shape[1] - 1, np.float32)
    for i in range(count):
        normaliser = _softmax(outputs[i], probabilities)
        entropy = 0.0
        for action in range(len(probabilities)):
            entropy -= probabilities[action] * (outputs[i, action] - normaliser)
        log_ratio = outputs[i, actions[i]] - normaliser - old_log_probs[i]
        ratio, advantage = np.exp(log_ratio), (advantages[i] - mean) / spread
        gain, clipped_gain = advantage * ratio, advantage * min(max(ratio, 1 - clip_range), 1 + clip_range)
        pull = gain if gain <= clipped_gain else 0.0
        for action in range(len(probabilities)):
            from_policy = pull * (probabilities[action] - (action == actions[i]))
            from_entropy = ent_coef * probabilities[action] * (outputs[i, action] - normaliser + entropy)
            gradient[i, action] = (from_policy + from_entropy) * share
        error = outputs[i, VALUE] - returns[i]
        gradient[i, VALUE] = vf_coef * 2 * error * share

        sums[0] -= min(gain, clipped_gain)
        sums[1] += error * error
        sums[2] += entropy
        sums[3] += ratio - 1 - log_ratio
        sums[4] += abs(ratio - 1) > clip_range
    return gradient, sums * share
