import pytest
import torch

from hicore_bench import HiCoreError
from hicore_bench.learner.passes import DevicePasses
from tests.bench.learner.networks import learner_and_env
from tests.support import QUICK, measured, needs_gpu


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize(
    ("obs", "network"), [("features", "mlp"), ("grid", "centred"), ("minigrid", "gru"), ("pixels", "cnn")]
)
def test_passes_on_a_device_make_the_same_updates(obs, network, device):
    (plain, moved), envs = zip(
        *(learner_and_env(obs, network=network, n_steps=16, batch_size=128) for _ in "12"), strict=True
    )
    moved._passes_for = moved.network.slots, 0, DevicePasses(moved.network, torch.device(device))
    before = plain.network.weights.detach().clone()
    for learner, env in zip((plain, moved), envs, strict=True):
        learner.train(env, 512)
    assert (plain.network.weights - before).abs().max() > 0.01
    torch.testing.assert_close(moved.network.weights, plain.network.weights, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("device", "cause"), [("gpu", "Unknown device 'gpu'"), ("cuda:99", "no device cuda:99")])
@pytest.mark.parametrize("agent", ["ft", "hicore"])
def test_a_device_that_is_not_there_is_refused(run, agent, device, cause):
    with pytest.raises(HiCoreError, match=cause):
        run(agent, device=device)


@needs_gpu
@pytest.mark.parametrize("agent", ["sg", "ft-l2", "ewc", "replay", "packnet"])
def test_methods_learn_on_the_gpu_and_repeat_themselves(run, agent):
    options = {"device": "cuda", "reward": "shaped", "obs": "grid", "steps": 200_000, "settings": QUICK}
    torch.cuda.reset_peak_memory_stats()
    first = run(agent, **options)
    assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()
    several = run(agent, seeds=[10, 11, 12], jobs=3, **options)
    assert measured(several)[:1] == measured(first)
    assert all(record["scores"][1][0] > 0.8 for record in several["runs"])
