"""What each built-in network learns, on seeds that no tuning used. The runs go under `runs/`, and it resumes.

python benchmarks/networks.py
"""

from pathlib import Path
from typing import Any

import hicore_bench
from hicore_bench.protocol.metrics import SOLVED_SCORE
from hicore_bench.report.tables import Estimate

TASKS = Path(__file__).with_name("parts.toml")
ORACLE = {"agent": "hicore", "llm": "oracle"}
SHAPED = {"agent": "sg", "reward": "shaped"}
RUNS: list[dict[str, Any]] = [
    ORACLE | {"seeds": range(20, 40)},
    *(ORACLE | {"obs": "grid", "sequence": name} for name in ("hicore4", *(f"hetero-l{n}" for n in range(1, 5)))),
    SHAPED | {"obs": "minigrid", "sequence": f"{TASKS}:first3", "steps": 2_000_000, "settings": {"network": "gru"}},
    SHAPED | {"obs": "pixels", "sequence": f"{TASKS}:task1", "steps": 1_500_000},
]

if __name__ == "__main__":
    print("| network | `--obs` | agent | tasks | steps a task | A_N | AUC | lowest score | seeds that solve all |")
    print("|---" * 9 + "|")
    for options in RUNS:
        results = hicore_bench.run(**options, quiet=True)
        config, lowest = results["config"], [min(run["scores"][-1]) for run in results["runs"]]
        tasks = ", ".join(task.removeprefix("HiCore/").removesuffix("-v0") for task in results["tasks"])
        agent = "`hicore --llm oracle`" if "llm" in options else "`sg`, shaped"
        means = [str(Estimate(**results["metrics"][name])) for name in ("A_N", "AUC")]
        network = config["settings"]["network"]
        cells = [f"`{network}`", f"`{config['obs']}`", agent, tasks, f"{config['steps']:,}", *means]
        solving = sum(score >= SOLVED_SCORE for score in lowest)
        print(f"| {' | '.join(cells)} | {min(lowest):.2f} | {solving} of {len(lowest)} |", flush=True)
