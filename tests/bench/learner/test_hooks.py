"""What a method asks of the learner takes effect."""

from copy import deepcopy
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from baselines.ft import FineTuning
from baselines.sg import SingleTask
from hicore_bench import HiCoreError
from hicore_bench.learner.hooks import Hooks
from tests.bench.learner.networks import Towers, learner_and_env
from tests.support import QUICK, measured


def saved(out):
    return load_file(next(Path(out).glob("seed-10/after-task-*/weights.safetensors")))


def wrap_in_norm(network):
    trunk = network.features_extractor
    trunk.second = nn.Sequential(trunk.second, nn.LayerNorm(64))
    return trunk.second[1].weight


def new_head(network):
    network.action_net = nn.Linear(64, 5)
    return network.action_net.weight


def new_first_layer(network):
    network.features_extractor.first = nn.Linear(network.features_extractor.first.in_features, 64)
    return network.features_extractor.first.weight


def swap_activation(network):
    network.features_extractor.first_relu = nn.Tanh()


def hook_a_layer(network):
    network.features_extractor.first.register_forward_hook(lambda _, given, output: output * given[0].mean())


EDITS = [wrap_in_norm, new_head, new_first_layer, swap_activation, hook_a_layer]


@pytest.mark.parametrize("obs", ["features", "grid"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_to_the_network_acts_and_trains(edit, obs):
    learner, env = learner_and_env(obs)
    learner.train(env, 1024)
    observations = env.reset(seed=0)[0]
    unedited, added = learner.outputs(observations), edit(learner.network)
    before = deepcopy(added)
    learner.train(env, 1024)
    expected = torch.column_stack(learner.network.logits_and_values(torch.from_numpy(observations)))
    assert learner.outputs(observations) == pytest.approx(expected.detach().numpy(), abs=1e-5)
    assert learner.outputs(observations) != pytest.approx(unedited, abs=1e-3)
    assert added is None or not torch.equal(added, before)


@pytest.mark.parametrize("base", [FineTuning, SingleTask])
def test_an_agent_that_edits_its_layers_plays_with_them_and_starts_again_when_resumed(run, base):
    class Editing(base):
        def start_task(self, task):
            if task.index == 0 or not self.keeps_network:
                wrap_in_norm(self.network)
            if task.index == 1 and Path("interrupt").exists():
                Path("interrupt").unlink()
                raise KeyboardInterrupt

    options = {"steps": 20_000, "settings": QUICK, "reward": "shaped"}
    whole = run(Editing, out="whole", **options)
    assert len(saved("whole")["weights"]) == 164 * 64 + 64 + 64 * 64 + 64 + 2 * 64 + 64 * 6 + 6
    Path("interrupt").touch()
    with pytest.raises(KeyboardInterrupt):
        run(Editing, out="out", **options)
    assert measured(run(Editing, out="out", **options)) == measured(whole)


def test_an_edit_of_the_wrong_shape_is_named():
    learner, env = learner_and_env()
    learner.network.action_net = nn.Linear(64, 7)
    with pytest.raises(HiCoreError, match=r"logits of shape \(6, 5\).* gave \(6, 7\)"):
        learner.train(env, 1024)


class Predicting(FineTuning):
    """It learns to predict a constant from the first layer."""

    def __init__(self, seed, **settings):
        super().__init__(seed, **settings)
        self.predictor, self.offset = nn.Linear(64, 1), nn.Parameter(torch.zeros(()))

    def start_task(self, task):
        if task.index == 1 and Path("interrupt").exists():
            Path("interrupt").unlink()
            raise KeyboardInterrupt

    def extra_loss(self, network):
        hidden = network.activations("features_extractor.first_relu", self.learner.recent_inputs(8))
        return (self.predictor(hidden) - 1).square().mean() + (self.offset - 0.1).square()


def test_a_module_of_the_agents_own_trains_and_is_saved_and_resumed(run, capsys):
    options = {"steps": 20_000, "settings": QUICK}
    (record,) = run(Predicting, out="whole", **options)["runs"]
    assert saved("whole")["module/offset"] == pytest.approx(0.1, abs=0.01)
    assert record["stats"]["stored_parameters"] == len(saved("whole")["weights"]) + 65 + 1
    Path("interrupt").touch()
    with pytest.raises(KeyboardInterrupt):
        run(Predicting, out="out", **options)
    run(Predicting, out="out", quiet=False, **options)
    assert "resuming after task 1" in capsys.readouterr().err
    torch.testing.assert_close(saved("out"), saved("whole"), rtol=0, atol=0)


def test_a_copy_of_the_network_and_a_module_with_its_own_optimiser_are_left_alone():
    class Distilling(Hooks):
        def extra_loss(self, network):
            inputs = learner.recent_inputs(8)
            ours, theirs = (one.get_distribution(inputs).distribution.probs for one in (network, self.teacher))
            return (ours - theirs).square().sum() + self.own.weight.sum()

    (learner, env), hooks = learner_and_env(), Distilling()
    hooks.teacher, hooks.own = deepcopy(learner.network), nn.Linear(1, 1)
    hooks.optimiser = torch.optim.SGD(hooks.own.parameters())
    before = learner.network.weights.clone(), hooks.own.weight.clone()
    learner.train(env, 2048, hooks)
    assert not torch.equal(learner.network.weights, before[0])
    torch.testing.assert_close((hooks.teacher.weights, hooks.own.weight), before, rtol=0, atol=0)


def test_no_weight_moves_once_its_mask_turns_false_or_it_needs_no_gradient():
    class Freezing(Hooks):
        def gradient_mask(self):
            return torch.zeros_like(learner.network.in_policy)

    learner, env = learner_and_env()
    learner.train(env, 2048)
    before = learner.network.weights.clone()
    learner.train(env, 2048, Freezing())
    assert torch.equal(learner.network.weights, before)
    learner.network.features_extractor.requires_grad_(False)
    learner.train(env, 2048)
    moved = learner.network.views(learner.network.weights != before)
    assert {name.partition(".")[0] for name, part in moved.items() if part.any()} == {"action_net", "value_net"}


def test_after_update_follows_each_gradient_step_and_may_reset_part_of_the_optimiser():
    class Recycling(Hooks):
        def extra_loss(self, network):
            return 100 * network.action_net.bias.sum() * (1 if len(biases) < 10 else -1)

        def after_update(self, network):
            biases.append(network.action_net.bias.clone())
            if len(biases) == 10:
                chosen = torch.zeros_like(network.in_policy)
                network.views(chosen)["action_net.bias"][0] = True
                learner.reset_optimiser(chosen)

    (learner, env), biases = learner_and_env(n_epochs=11, learning_rate=0.01), []
    learner.train(env, 1024, Recycling())
    last_step = biases[10] - biases[9]
    assert (len(biases), last_step[0]) == (11, pytest.approx(0.01, rel=1e-3))  # a first step of Adam's
    assert (last_step[1:] < 0).all()  # momentum carries the others on


def test_activations_are_a_layers_outputs():
    learner, env = learner_and_env(make=Towers)
    learner.train(env, 1024)
    network, inputs = learner.network, learner.recent_inputs(5)
    assert torch.equal(network.activations("actor.2", inputs), network.actor[:3](inputs[:, network.order]))
    with pytest.raises(HiCoreError, match="Unknown layer"):
        network.activations("actor.9", inputs)


def test_the_policy_of_a_users_network_is_what_its_logits_depend_on():
    network = learner_and_env(make=Towers)[0].network
    marked = {name for name, part in network.views(network.in_policy).items() if part.all()}
    assert marked == {f"actor.{layer}.{part}" for layer in "013" for part in ("weight", "bias")}


@pytest.mark.parametrize(
    ("hook", "answer", "cause"),
    [
        ("extra_loss", torch.ones(()), "a gradient can flow from"),
        ("extra_loss", 0.5, "as a tensor"),
        ("gradient_mask", torch.ones(3), r"like network\.weights.* not \(3,\)"),
    ],
)
def test_a_hooks_bad_answer_is_named(hook, answer, cause):
    learner, env = learner_and_env()
    with pytest.raises(HiCoreError, match=cause):
        learner.train(env, 1024, type("Bad", (Hooks,), {hook: lambda *_: answer})())


def test_weights_that_a_method_kept_without_a_copy_stay_those_of_their_task(run):
    class Anchoring(FineTuning):
        def end_task(self, task):
            self.memory[f"task-{task.index}"] = self.network.weights.detach()

    run(Anchoring, out="out")
    assert not torch.equal(saved("out")["memory/task-0"], saved("out")["memory/task-1"])


def test_a_layer_that_was_swapped_out_keeps_its_weights():
    learner, env = learner_and_env()
    old_head, before = learner.network.action_net, learner.network.action_net.weight.clone()
    new_head(learner.network)
    learner.train(env, 1024)
    assert torch.equal(old_head.weight, before)


def shrink_in_place(network):
    network.weights *= 0.5


def shrink_data(network):
    network.weights.data = 0.5 * network.weights.data


@pytest.mark.parametrize("shrink", [shrink_in_place, shrink_data])
def test_each_way_of_writing_to_the_weights_reaches_the_layers(shrink):
    class Shrinking(Hooks):
        def after_update(self, network):
            shrink(network)

    learner, env = learner_and_env(n_epochs=2, learning_rate=1e-9)
    before = learner.network.value_net.weight.clone()
    learner.train(env, 1024, Shrinking())
    torch.testing.assert_close(learner.network.value_net.weight, before / 4)
    torch.testing.assert_close(learner.network.views(learner.network.weights)["value_net.weight"], before / 4)


def test_a_hook_on_the_whole_gru_takes_part_in_training():
    learner, env = learner_and_env(network="gru")
    learner.network.register_forward_hook(lambda _, __, outputs: (outputs[0], 0 * outputs[1], outputs[2]))
    before = learner.network.value_net.weight.clone()
    learner.train(env, 1024)
    assert torch.equal(learner.network.value_net.weight, before)
