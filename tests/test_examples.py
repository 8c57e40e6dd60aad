import json
import shlex
from pathlib import Path

import pytest

from hicore_bench.cli.main import main
from tests.support import ROOT

# One door in a small map, twice, so that every example can be held to a high score. A random policy gets about 0.
SMALL = """
[sequences]
twice = ["Small", "Small"]
[tasks.Small]
max_steps = 40
keys = { blue = "A" }
map = "########\\n#AAAbBB#\\n#AAAbBB#\\n########"
"""
STEPS = {"sb3_ppo": 60_000, "maskable_ppo": 80_000, "sb3_dqn": 15_000, "recurrent_ppo": 35_000}  # or else 300,000


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_the_command_in_each_example_trains_it(example):
    (command,) = [line for line in example.read_text().splitlines() if line.startswith("hicore evaluate")]
    steps = STEPS.get(example.stem, 300_000)
    Path("small.toml").write_text(SMALL)
    flags = [word.replace("examples/", f"{ROOT}/examples/") for word in shlex.split(command)[1:]]
    assert main([*flags, *f"--sequence small.toml --seeds 10 --steps {steps} --out out".split()]) == 0
    (record,) = json.loads(Path("out/results.json").read_text())["runs"]
    assert all(steps - 256 < taken <= steps for taken in record["env_steps"])
    assert record["scores"][-1][-1] > 0.8
