from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from baselines.ft import FineTuning
from baselines.packnet import FREE, PackNet
from hicore_bench.learner.consolidation import fisher_diagonal
from hicore_bench.running.agents import load_agent
from tests.bench.learner.networks import learner_and_env
from tests.support import QUICK, measured


@pytest.fixture
def train(run):
    def train(agent, sequence="hetero-l3", steps=100_000, out=None, zero_shot=False, **settings):
        options = {"sequence": sequence, "steps": steps, "out": out, "zero_shot": zero_shot}
        return run(agent, reward="shaped", settings=QUICK | settings, **options)

    return train


def saved(out):
    return load_file(next(Path(out).glob("seed-10/after-task-*/weights.safetensors")))


def recording(agent, weights):
    """The agent, noting its policy's weights at each task's end."""

    class Recording(load_agent(agent)):
        def end_task(self, task):
            super().end_task(task)
            weights.append(self.network.weights.detach()[self.network.in_policy])

    return Recording


def test_random_is_a_low_floor(run):
    first, last = run("random", sequence="hetero-l4", obs="minigrid")["runs"][0]["scores"][-1]
    assert 0 == last <= first < 0.1


def test_sg_plays_each_task_with_its_own_network(train):
    (record,) = train("sg", steps=200_000)["runs"]
    assert record["scores"][1][0] == record["scores"][2][0] > 0.5
    assert record["stats"]["stored_parameters"] == 2 * (164 * 64 + 64 + 64 * 64 + 64 + 64 * 6 + 6)


@pytest.mark.parametrize(("agent", "setting"), [("ft-l2", "l2_coef"), ("ewc", "ewc_coef")])
def test_a_coefficient_of_0_is_fine_tuning(train, agent, setting):
    plain, regularised = train("ft", steps=30_000, out="ft"), train(agent, steps=30_000, out="reg", **{setting: 0})
    assert measured(plain) == measured(regularised)
    assert torch.equal(saved("ft")["weights"], saved("reg")["weights"])


def test_a_huge_l2_coefficient_holds_the_weights_still(train):
    free, held = [], []
    train(recording("ft", free), steps=50_000)
    train(recording("ft-l2", held), steps=50_000, out="held", l2_coef=1e6)
    assert torch.equal(free[0], held[0])
    assert (held[1] - held[0]).abs().max() < 0.004  # one of Adam's steps
    assert (free[1] - free[0]).abs().max() > 0.1


@pytest.mark.parametrize(
    ("agent", "settings", "keeps"),
    [("ft", {}, False), ("ewc", {"ewc_coef": 100, "fisher_states": 128}, True), ("replay", {"cloning_coef": 1}, True)],
)
def test_ewc_and_replay_keep_what_fine_tuning_forgets(train, agent, settings, keeps):
    task1 = [row[0] for row in train(agent, "hicore4", 180_000, **settings)["runs"][0]["scores"][1:]]
    assert task1[0] > 0.8
    assert (min(task1) > 0.8) == keeps


def test_replay_fills_its_memory_though_the_last_rollout_is_short(train):
    (record,) = train("replay", steps=1024 + 64, states_per_task=1000)["runs"]
    assert record["stats"]["stored_transitions"] == 2000


def test_the_fisher_of_the_action_biases_is_p_times_1_minus_p():
    network, probabilities = learner_and_env(width=8)[0].network, torch.tensor([0.1, 0.2, 0.3, 0.15, 0.25])
    network.action_net.weight.data.zero_()
    network.action_net.bias.data.copy_(probabilities.log())
    fisher = fisher_diagonal(network, torch.ones(3, 164))
    assert network.views(fisher)["action_net.bias"].tolist() == pytest.approx(
        [0.09, 0.16, 0.21, 0.1275, 0.1875], abs=1e-6
    )


def test_packnet_never_moves_an_old_score_and_retrains_inside_the_budget(train):
    (record,) = train("packnet", "hicore4", steps=192_000, out="out", retrain_share=0.3)["runs"]
    assert record["scores"][1][0] > 0.3
    for task in range(4):
        assert len({row[task] for row in record["scores"][task + 1 :]}) == 1
    assert record["env_steps"] == [192_000] * 4
    assert not any(record["cut_short"])

    owners = learner_and_env()[0].network.views(saved("out")["memory/owners"])
    assert [(owners["features_extractor.second.weight"] == task).sum() for task in range(4)] == [1024] * 4
    assert (owners["features_extractor.first.bias"] == 0).all()
    assert (owners["value_net.weight"] == FREE).all()


def test_packnet_prunes_the_smallest_weights_and_they_stay_zero_through_retraining(train):
    layers = []

    class Watched(PackNet):
        def _prune(self, share):
            layers.append(self.network.features_extractor.second.weight.detach().numpy().copy())
            super()._prune(share)

        def end_task(self, task):
            super().end_task(task)
            layers.append(self.network.features_extractor.second.weight.detach().numpy().copy())

    train(Watched, steps=30_000, retrain_share=0.3)
    before, after = abs(layers[0]), abs(layers[1])
    assert (after == 0).sum() == 2048
    assert before[after == 0].max() <= before[after > 0].min()
    assert (before != after)[after > 0].mean() > 0.5


@pytest.mark.parametrize("agent", ["sg", "ft", "ft-l2", "ewc", "replay", "packnet"])
def test_neither_resuming_nor_zero_shot_changes_the_result(train, monkeypatch, agent):
    options = {"steps": 10_000} | ({"fisher_states": 16} if agent == "ewc" else {})
    unbroken = train(agent, out="unbroken", **options)["runs"][0]
    agent_class, tasks = load_agent(agent), []

    def learn(self, task, learn=agent_class.learn):
        tasks.append(task.index)
        if tasks == [0, 1]:
            raise KeyboardInterrupt
        learn(self, task)

    monkeypatch.setattr(agent_class, "learn", learn)
    with pytest.raises(KeyboardInterrupt):
        train(agent, out="resumed", zero_shot=True, **options)
    resumed = train(agent, out="resumed", zero_shot=True, **options)["runs"][0]
    assert tasks == [0, 1, 1]
    assert (resumed["curves"], resumed["scores"][-1]) == (unbroken["curves"], unbroken["scores"][-1])
    torch.testing.assert_close(saved("resumed"), saved("unbroken"), rtol=0, atol=0)


def test_a_subclass_with_state_outside_its_memory_is_not_resumed_midway():
    agent = FineTuning(0)
    agent.memory["anchor"] = torch.zeros(1)
    assert agent.resumable
    agent.anchor = torch.zeros(1)
    assert not agent.resumable
