import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ttest_ind

from hicore_bench import HiCoreError
from hicore_bench.protocol.config import OFFICIAL_SEEDS, RunConfig
from hicore_bench.provenance.versions import versions
from hicore_bench.running.agents import load_agent
from hicore_bench.running.references import find_reference
from hicore_bench.storage.folder import RunFolder
from tests.support import Wanderer, measured


class Veteran(Wanderer):
    """Solves a task only if it has trained on another before."""

    obs = "grid"

    def learn(self, task):
        self.total += 1

    def policy(self, task):
        return load_agent("solver")(0).policy(task) if self.total > 1 else None


def test_fw_is_the_gain_over_a_scratch_run_and_null_without_one(run):
    assert run(Veteran)["metrics"]["FW"] is None
    assert run(Veteran, scratch=True, out="fresh")["metrics"]["AUC"]["mean"] == 0
    results = run(Veteran, reference="fresh")
    assert results["metrics"]["FW"]["mean"] == 0.5
    assert results["runs"][0]["normalised_transfer"] == [0, 1]


def test_resuming_keeps_the_reference_that_was_given(run):
    run(Veteran, scratch=True, out="fresh")
    run(Veteran, reference="fresh")
    assert run(Veteran)["metrics"]["FW"]["mean"] == 0.5


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        (Veteran, {"scratch": False}, "not run with --scratch"),
        (Veteran, {"steps": 3000}, "steps 3000, not 2000"),
        (Veteran, {"seeds": [11]}, "lacks seed 10"),
        (Veteran, {"reward": "shaped"}, "reward shaped"),
        ("solver", {}, "agent solver"),
    ],
)
def test_a_reference_that_does_not_match_is_refused_before_training(run, agent, options, message):
    run(agent, out="fresh", **{"scratch": True} | options)
    with pytest.raises(HiCoreError, match=message):
        run(Veteran, reference="fresh", out="out")
    assert not Path("out").exists()


def test_sg_is_ft_from_scratch(run):
    options = {"steps": 60_000, "reward": "shaped"}
    single = run("sg", out="sg", **options)
    assert measured(run("ft", scratch=True, **options)) == measured(single)
    tuned = run("ft", reference="sg", **options)["metrics"]
    assert tuned["FW"]["mean"] == pytest.approx(tuned["AUC"]["mean"] - single["metrics"]["AUC"]["mean"])
    assert tuned["FW"]["mean"] != 0


def shipped_reference(name, reward="sparse", **settings):
    agent = load_agent(name)
    config = RunConfig(
        name, "hicore4", 5_000_000, "features", reward, agent.Settings(**{"network": "mlp"} | settings).model_dump()
    )
    reference = find_reference(RunFolder(Path()), config, agent, OFFICIAL_SEEDS)
    return reference and (reference.config.agent, reference.config.reward)


def test_shipped_references_match_the_defaults_and_nothing_else():
    assert shipped_reference("ft") == shipped_reference("packnet") == ("sg", "sparse")
    assert shipped_reference("ewc", "shaped", ewc_coef=3) == ("sg", "shaped")
    assert shipped_reference("hicore") == shipped_reference("hicore-once") == ("hicore-sg", "sparse")
    assert shipped_reference("ft", learning_rate=1e-4) is None
    earlier = {"ent_coef": 0.04, "gae_lambda": 0.9}
    assert shipped_reference("ft", **earlier, lr_decay=0) == ("sg", "sparse")
    assert shipped_reference("ft", **earlier) is shipped_reference("ft", **earlier, lr_decay=0, network="gru") is None
    assert shipped_reference("hicore", llm="oracle") is None


def test_a_reference_that_rounds_otherwise_is_not_paired_seed_by_seed(run):
    options = {"seeds": [10, 11, 12], "sequence": "hetero-l1"}
    run(Wanderer, scratch=True, out="fresh", **options)
    assert run(Wanderer, reference="fresh", **options)["reference_paired"]
    # As on another processor: the same seeds, with one another's luck.
    paths = sorted(Path("fresh").glob("seed-*/record.json"))
    records = [json.loads(path.read_text()) for path in paths]
    for path, record, other in zip(paths, records, records[1:] + records[:1], strict=True):
        path.write_text(json.dumps(record | {"curves": other["curves"], "versions": {"rounding": "other"}}))

    results = run(Wanderer, reference="fresh", **options)
    own, theirs = [one["metrics"]["AUC"] for one in results["runs"]], [np.mean(one["curves"]) for one in records]
    assert results["reference_paired"] is False
    assert [one["metrics"]["FW"] for one in results["runs"]] == pytest.approx(np.array(own) - np.mean(theirs))
    welch = ttest_ind(own, theirs, equal_var=False).confidence_interval()
    assert (results["metrics"]["FW"]["low"], results["metrics"]["FW"]["high"]) == pytest.approx(tuple(welch))


def test_numbas_target_is_part_of_how_a_run_rounds(monkeypatch):
    native = versions()["rounding"]
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    assert versions()["rounding"] != native
