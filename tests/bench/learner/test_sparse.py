import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from hicore_bench.learner.consolidation import fisher_diagonal
from hicore_bench.learner.fast.adam import Adam
from hicore_bench.learner.fast.passes import SparsePasses
from hicore_bench.learner.networks.mlp import MLP
from hicore_bench.learner.passes import AutogradPasses, passes_for
from tests.bench.learner.networks import Towers, learner_and_env, played


def assert_autograds(network, passes, batch):
    network.set_weights(torch.randn(network.weights.shape, generator=torch.Generator().manual_seed(1)) / 4)
    inputs = network.make_inputs(batch.shape[1:], len(batch))
    inputs.write(0, batch)
    rows = np.random.default_rng(0).permutation(len(batch))
    at_outputs = np.random.default_rng(0).standard_normal((len(batch), 6), np.float32)
    expected = torch.column_stack(network.logits_and_values(torch.from_numpy(batch[rows])))
    expected.backward(torch.from_numpy(at_outputs))
    gradient = network.gradient.clone()

    network.gradient.fill_(torch.nan)
    saved, outputs = passes.run(inputs, inputs.select(rows))
    passes.backpropagate(inputs, inputs.select(rows), saved, at_outputs)
    assert gradient.abs().max() > 1
    torch.testing.assert_close(torch.from_numpy(outputs), expected.detach(), atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(network.gradient, gradient, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("width", [1, 48, 64, 100, 128])
@pytest.mark.parametrize("obs", ["features", "minigrid", "grid"])
def test_the_sparse_passes_are_autograds_at_any_width(obs, width):
    network = learner_and_env(obs, "Decoy3", width=width)[0].network
    passes = passes_for(network, "cpu")
    assert isinstance(passes, SparsePasses)
    assert_autograds(network, passes, played(obs))


def test_the_sparse_passes_use_the_selected_tasks_head_and_leave_the_others():
    network = learner_and_env(make=lambda space, actions: MLP(space, actions, num_heads=3))[0].network
    network.select_task(1)
    passes = passes_for(network, "cpu")
    assert isinstance(passes, SparsePasses)
    assert_autograds(network, passes, played("features"))
    assert [
        bool(head.bias.grad.any()) for head in (network.action_net, *(pair[0] for pair in network.later_heads))
    ] == [0, 1, 0]


@pytest.mark.parametrize("width", [48, 64])
def test_a_sparse_first_layer_under_autograd_is_the_dense_one(width):
    network = learner_and_env("minigrid", width=width, layer_norm=True)[0].network
    passes = passes_for(network, "cpu")
    assert isinstance(passes, AutogradPasses)
    assert_autograds(network, passes, played("minigrid"))


@pytest.mark.parametrize("options", [{"width": 8}, {"make": Towers}], ids=["mlp", "a user's"])
def test_the_fisher_diagonal_is_that_of_a_backward_pass_for_each_state_and_action(options):
    network, states = learner_and_env(**options)[0].network, torch.from_numpy(played("features")[:6])
    network.set_weights(network.weights + 0.3 * network.in_policy * torch.randn(len(network.weights)))
    expected = torch.zeros_like(network.gradient)
    for log_prob in network.logits_and_values(states)[0].log_softmax(dim=-1).flatten():
        network.zero_grad()
        log_prob.backward(retain_graph=True)
        expected += log_prob.detach().exp() * network.gradient.square() / len(states)
    assert expected.max() > 0.01
    torch.testing.assert_close(fisher_diagonal(network, states), expected, atol=1e-5, rtol=1e-4)


def test_adam_is_torchs_for_each_weight_through_idle_blocks_pauses_and_resets():
    generator, (weights, gradient) = np.random.default_rng(0), np.zeros((2, 600), np.float32)
    ours, theirs = Adam(weights, gradient, np.inf), [torch.zeros(200, requires_grad=True) for _ in range(3)]
    stock = torch.optim.Adam(theirs, 0.01, eps=1e-5)
    for step in range(30):
        gradient[:] = generator.standard_normal(600) * (np.arange(600) < 200 * (1 + step))
        moving = np.arange(600) >= 200 if 10 <= step < 15 else None
        if step == 20:
            ours.state[:, 400:] = 0
            stock.state[theirs[2]].clear()
        for number, part in enumerate(theirs):
            part.grad = None if moving is not None and not number else torch.tensor(gradient).chunk(3)[number]
        ours.step(0.01, moving)
        stock.step()
    assert weights == pytest.approx(torch.cat(theirs).tolist(), abs=1e-5)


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
