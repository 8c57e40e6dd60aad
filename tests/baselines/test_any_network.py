"""Every learning agent runs any network, and saves, resumes and gives it back."""

from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from hicore_bench import HiCoreError, load_policy, score
from hicore_bench.learner.agent import PPOAgent
from hicore_bench.running.agents import load_agent
from tests.support import QUICK, ROOT, measured

pytestmark = pytest.mark.usefixtures("warm_services")

OWN = "tests.bench.learner.networks"
BASELINES = ["sg", "ft", "ft-l2", "ewc", "replay", "packnet"]
HICORES = ["hicore", "hicore-plans", "hicore-ft", "hicore-sg", "hicore-once", "hicore-skills"]
NETWORKS = {
    "a user's": ("features", {"network": f"{OWN}:Towers"}),
    "a user's with memory": ("features", {"network": f"{OWN}:LSTM"}),
    "a user's transformer": ("features", {"network": f"{OWN}:Transformer"}),
    "centred with heads": ("grid", {"heads": "task"}),
    "gru with norms": ("minigrid", {"network": "gru", "layer_norm": True, "width": 16}),
    "cnn with heads and norms": ("pixels", {"heads": "task", "layer_norm": True, "width": 16}),
}
ROOMS = """
[tasks.Room2]
max_steps = 12
map = "####\\n#AA#\\n#AA#\\n####"
[tasks.Room3]
max_steps = 12
map = "#####\\n#AAA#\\n#AAA#\\n#####"
"""
CASES = [
    *((agent, "a user's") for agent in (*BASELINES, *HICORES)),
    *((agent, network) for agent in ("ewc", "replay", "packnet", "hicore") for network in list(NETWORKS)[1:]),
]


def saved(out):
    return load_file(next(Path(out).glob("seed-10/after-task-*/weights.safetensors")))


@pytest.mark.parametrize(("agent", "network"), CASES)
def test_it_resumes_as_an_unbroken_run_and_its_policies_give_their_scores(run, monkeypatch, agent, network):
    Path("short.toml").write_text(ROOMS)
    (obs, settings), agent_class, tasks = NETWORKS[network], load_agent(agent), []
    settings = (
        settings | {"n_envs": 16, "n_steps": 8, "batch_size": 64} | ({"llm": "oracle"} if agent in HICORES else {})
    )
    settings |= {"fisher_states": 4} if "fisher_states" in agent_class.Settings.model_fields else {}
    options = {"sequence": "short.toml", "steps": 512, "obs": obs, "settings": settings}
    whole = run(agent, out="whole", **options)

    def learn(self, task, learn=agent_class.learn):
        tasks.append(task.index)
        if tasks == [0, 1]:
            raise KeyboardInterrupt
        learn(self, task)

    monkeypatch.setattr(agent_class, "learn", learn)
    with pytest.raises(KeyboardInterrupt):
        run(agent, out="out", **options)
    assert measured(run(agent, out="out", **options)) == measured(whole)
    assert tasks == [0, 1, 1]
    torch.testing.assert_close(saved("out"), saved("whole"), rtol=0, atol=0)
    (record,) = whole["runs"]
    assert [score(load_policy("whole", name, 10), name) for name in ("Room2", "Room3")] == record["scores"][-1]
    assert min(record["scores"][-1]) > 0
    assert agent not in ("sg", "packnet", "hicore") or record["scores"][1][0] == record["scores"][2][0]


def test_each_task_trains_and_plays_with_its_own_head(run):
    heads = []

    class Watched(PPOAgent):
        def gradient_mask(self):
            return ~self.network.in_policy if len(heads) else None

        def end_task(self, task):
            heads.append(torch.stack([self.network.action_net.bias, self.network.later_heads[0][0].bias]).detach())

    Path("short.toml").write_text(ROOMS)
    (record,) = run(Watched, sequence="short.toml", steps=8192, settings=QUICK | {"heads": "task"})["runs"]
    assert [head.any(dim=1).tolist() for head in heads] == [[True, False], [True, True]]
    assert record["scores"][1][0] == record["scores"][2][0] > 0.1  # the shared layers were held still


def test_a_growing_network_never_forgets_and_is_loaded_whole(run):
    Path("short.toml").write_text(ROOMS)
    options = {
        "sequence": "short.toml",
        "steps": 30_000,
        "reward": "shaped",
        "settings": QUICK,
        "zero_shot": True,
        "out": "out",
    }
    (record,) = run(f"{ROOT}/examples/progressive.py:Progressive", **options)["runs"]
    assert record["scores"][1][0] == record["scores"][2][0] > 0.8
    assert record["stats"]["stored_parameters"] == 2 * (165 * 64 + 65 * 6) + 65 * 64 + 129 * 64
    assert score(load_policy("out", "Room2", 10), "Room2") == record["scores"][2][0]


def test_a_growing_network_is_refused_by_the_methods_that_need_one_size(run):
    settings = {"network": f"{ROOT}/examples/progressive.py:Columns"}
    for agent in ("ft-l2", "ewc", "packnet"):
        with pytest.raises(HiCoreError, match="its network can't grow"):
            run(agent, settings=settings)
    (record,) = run("replay", settings=settings)["runs"]
    assert record["scores"][1][0] == record["scores"][2][0]


def test_a_library_whose_skills_have_heads_is_refused_before_any_training(run):
    run("hicore-skills", settings={"llm": "oracle", "heads": "task"}, out="heads")
    with pytest.raises(HiCoreError, match="trained with heads=task"):
        run("hicore-skills", settings={"llm": "oracle", "library": "heads"}, out="out")
    assert not Path("out").exists()


def built(run, **settings):
    networks = []

    class Watched(PPOAgent):
        def learn(self, task):
            self.start_learner(task)
            networks.append(self.network)

    run(Watched, settings=settings, out=f"out-{len(settings)}")
    return networks[-1]


def test_a_networks_own_defaults_hold_until_a_setting_is_given(run):
    attention = built(run, network=f"{OWN}:Transformer").block.self_attn
    assert (attention.embed_dim, attention.num_heads) == (8, 2)
    assert built(run, network=f"{OWN}:Transformer", width=64).block.self_attn.embed_dim == 64


def test_settings_pass_through_a_subclass_to_a_built_in_network(run):
    network = built(run, network=f"{OWN}:WithDropout", width=8, heads="task")
    assert (network.action_net.in_features, len(network.later_heads)) == (8, 1)


def test_a_users_heads_for_each_task_can_be_left_out_of_the_policy(run):
    network = built(run, network=f"{OWN}:Headed", heads="task")
    assert torch.equal(network.in_policy, network.mask_of(*network.trunk.parameters()))


def test_one_centred_network_crosses_the_maps_and_learns_from_the_grid(run):
    (record,) = run("ft", obs="grid", steps=150_000, reward="shaped", settings=QUICK)["runs"]
    assert np.min([record["scores"][1][0], record["scores"][2][1]]) > 0.8


NETWORK = """
import torch
from torch import nn
from beside import SIZE

class Net(nn.Module):
    def __init__(self, space, num_actions):
        super().__init__()
        self.hidden, self.last = nn.Linear({inputs}, SIZE), nn.Linear(SIZE, num_actions)
    def forward(self, observations):
        logits = self.last(self.hidden(observations))
        return {outputs}
"""


def write_network(inputs=164, outputs="logits, logits[:, 0]", size=4):
    Path("nets").mkdir(exist_ok=True)
    Path("nets/mine.py").write_text(NETWORK.format(inputs=inputs, outputs=outputs))
    Path("nets/beside.py").write_text(f"SIZE = {size}")
    return {"network": "nets/mine.py:Net"}


def test_an_edit_to_a_networks_helper_makes_another_run(run):
    for size in (4, 5):
        (record,) = run("ft", settings=write_network(size=size))["runs"]
        assert record["stats"]["stored_parameters"] == 165 * size + (size + 1) * 5
    run("ft", settings=write_network(), out="out")
    with pytest.raises(HiCoreError, match=r"code has changed, in nets/beside\.py"):
        run("ft", settings=write_network(size=6), out="out")


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        ({"inputs": 100}, {}, r"failed on a batch of float32 observations of shape \(6, 164\)"),
        ({"outputs": "logits"}, {}, r"must return logits of shape \(6, 5\) and values of shape \(6,\)"),
        ({"outputs": "logits, logits[:, :1]"}, {}, r"gave \(6, 5\), \(6, 1\)"),
        ({"outputs": "logits, logits[:, :1].squeeze()"}, {}, r"For 1 observation.* gave \(1, 5\), \(\)"),
        ({"outputs": "logits.detach(), logits[:, 0]"}, {}, "No gradient"),
        ({"inputs": "space.n"}, {}, "num_actions. failed: AttributeError"),
        ({}, {"width": 32}, "no argument `width`"),
        ({}, {"heads": "task"}, "no argument `num_heads`"),
        ({}, {"network": f"{OWN}:Transformer", "heads": "task"}, "beside a method `select_task`"),
        ({}, {"network": f"{OWN}:Headed"}, r"failed with select_task\(1\): IndexError"),
        ({}, {"network": f"{OWN}:Unregistered"}, "neither parameters nor buffers"),
        ({}, {"sequence_length": 4}, "for a recurrent network"),
        ({}, {"network": "nets/mine.py"}, "Name the class too"),
        ({}, {"network": "nets/other.py:Net"}, "no network file"),
        ({}, {"network": "json:JSONDecoder"}, "subclass of torch"),
        ({}, {"network": "centered"}, "Did you mean 'centred'"),
        ({}, {"network": "centred"}, "It takes --obs grid"),
    ],
)
def test_a_network_that_cannot_work_is_refused_before_any_training(run, source, settings, cause):
    with pytest.raises(HiCoreError, match=cause):
        run("ft", settings=write_network(**source) | settings)
    assert not Path("runs").exists()
