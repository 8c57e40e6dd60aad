import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from hicore_bench.cli.main import main
from tests.support import ROOT

# Steps, and the score on Task1 that they must reach. A random policy gets under 0.05.
TRIALS = {
    "gymnasium_loop": (150_000, 0.3),
    "sb3_ppo": (100_000, 0.2),
    "maskable_ppo": (60_000, 0.2),
    "new_method": (400_000, 0.3),
    "recurrent_ppo": (1100, None),  # it learns too slowly for a test, so it must only play
}


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_the_command_in_each_example_trains_it(example):
    (command,) = [line for line in example.read_text().splitlines() if line.startswith("hicore evaluate")]
    steps, least_score = TRIALS[example.stem]
    flags = [word.replace("examples/", f"{ROOT}/examples/") for word in shlex.split(command)[1:]]
    assert main([*flags, *f"--sequence hetero-l1 --seeds 10 --steps {steps} --out out".split()]) == 0
    (record,) = json.loads(Path("out/results.json").read_text())["runs"]
    assert all(steps - 256 < taken <= steps for taken in record["env_steps"])
    assert record["scores"][1][0] >= least_score if least_score else np.any(record["curves"])
