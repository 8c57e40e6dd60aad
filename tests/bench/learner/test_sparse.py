import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from hicore_bench.envs.perception import as_array
from hicore_bench.envs.vector import HiCoreVectorEnv
from hicore_bench.learner.consolidation import fisher_diagonal
from hicore_bench.learner.fast.inputs import input_size, make_inputs
from hicore_bench.learner.network import Network


def played(obs):
    env, generator = HiCoreVectorEnv("Decoy3", 50, obs), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(60):
        observations = env.step(generator.integers(5, size=50))[0]
    return as_array(observations)


@pytest.mark.parametrize("width", [1, 48, 64, 100, 128])
@pytest.mark.parametrize("obs", ["features", "minigrid"])
def test_the_sparse_passes_are_autograds_at_any_width(obs, width):
    batch = played(obs)
    network, inputs = Network(input_size(batch.shape[1:]), width, seed=0), make_inputs(batch.shape[1:], len(batch))
    network.set_weights(torch.randn(network.weights.shape, generator=torch.Generator().manual_seed(1)) / 4)
    inputs.write(0, batch)
    packed = inputs.select(np.arange(len(batch)))
    at_outputs = np.random.default_rng(0).standard_normal((len(batch), 6), np.float32)
    expected = torch.column_stack(network.logits_and_values(torch.from_numpy(inputs.unpack(packed))))
    expected.backward(torch.from_numpy(at_outputs))
    gradient = network.gradient.clone()

    network.gradient.fill_(torch.nan)
    hidden, outputs = network.run(inputs, packed)
    network.backpropagate(inputs, packed, hidden, at_outputs)
    assert gradient.abs().max() > 1
    torch.testing.assert_close(torch.from_numpy(outputs), expected.detach(), atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(network.gradient, gradient, atol=1e-4, rtol=1e-4)


def test_the_fisher_diagonal_is_that_of_a_backward_pass_for_each_state_and_action():
    network, states = Network(164, 8, seed=0), torch.from_numpy(played("features")[:6])
    network.action_net.weight.data.mul_(100)
    expected = torch.zeros_like(network.gradient)
    for state in states:
        for log_prob in network.logits_and_values(state)[0].log_softmax(dim=-1):
            network.zero_grad()
            log_prob.backward(retain_graph=True)
            expected += log_prob.detach().exp() * network.gradient.square() / len(states)
    assert network.layers(expected).first.max() > 0.01
    torch.testing.assert_close(fisher_diagonal(network, states), expected)


def test_a_kernel_rounds_alike_whichever_is_compiled_first():
    script = """
import hashlib, sys
import numpy as np
from hicore_bench.learner.objective import loss_gradient, sample_actions
outputs = np.random.default_rng(0).standard_normal((999, 6), np.float32)
column = outputs[:, 0].copy()
calls = [
    lambda: sample_actions(outputs, np.linspace(0, 1, 999))[1],
    lambda: loss_gradient(outputs, np.arange(999) % 5, column, column, column, 0.2, 0.04, 0.5)[0],
]
calls[int(sys.argv[1])]()
print([hashlib.sha256(call()).hexdigest() for call in calls])
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", script, order], env=os.environ | {"NUMBA_CACHE_DIR": order})
        for order in "01"
    )
    assert first == second
