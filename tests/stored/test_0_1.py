"""What version 0.1.0 stored still opens. Its seed 10 is finished, and seed 11 is halfway."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import measured

pytestmark = pytest.mark.usefixtures("warm_services")

STORED = Path(__file__).with_name("0.1.0")
RESULTS = json.loads((STORED / "results.json").read_text())
SETTINGS = RESULTS["config"]["settings"]


def test_a_run_resumes_with_its_results_plans_and_library(run, server):
    shutil.copytree(STORED, "out")
    results = run("hicore", seeds=[10, 11], steps=RESULTS["steps_per_task"], settings=SETTINGS, out="out")
    assert measured(results)[:1] == measured(RESULTS)
    assert results["runs"][1]["scores"][2][0] == results["runs"][1]["scores"][1][0] > 0.4
    assert results["runs"][1]["stats"]["llm_calls"] == 2
    (prompt,) = server.prompts()
    assert "An earlier task" in prompt


def test_a_library_starts_a_new_run_with_its_plans_and_networks(run, server):
    (record,) = run("hicore", steps=64, settings=SETTINGS | {"library": str(STORED)})["runs"]
    assert record["scores"][-1] == pytest.approx(RESULTS["runs"][0]["scores"][-1], abs=0.1)
    assert [prompt.count("An earlier task") for prompt in server.prompts()] == [2, 2]
