"""The sweeps behind the default hyperparameters: shaped track, validation levels, and seeds outside 0-4.

python benchmarks/sweep.py [AGENT ...]
"""

import sys
from pathlib import Path
from typing import Any

import hicore_bench

HARDEST = f"{Path(__file__).with_name('parts.toml')}:task4"

# `sg` tunes the PPO settings that every agent shares, on the task at which seeds fail. That takes many seeds to tell.
SHARED = [
    {"ent_coef": 0.04, "gae_lambda": 0.9, "lr_decay": 0},
    {"ent_coef": 0.06, "gae_lambda": 0.9, "lr_decay": 0.5},
    {"ent_coef": 0.08, "gae_lambda": 0.95, "lr_decay": 0},
    *({"ent_coef": entropy, "gae_lambda": 0.95, "lr_decay": 0.5} for entropy in (0.06, 0.08, 0.11)),
    {"ent_coef": 0.08, "gae_lambda": 0.98, "lr_decay": 0.5},
]
# Each method then gets values of its own setting, on all four tasks.
METHODS = {
    "ft-l2": ("l2_coef", (1e-5, 1e-4, 1e-3, 1e-2)),
    "ewc": ("ewc_coef", (0.1, 1, 10, 100)),
    "replay": ("cloning_coef", (0.03, 0.1, 0.3, 1)),
    "packnet": ("retrain_share", (0.05, 0.1, 0.2, 0.4)),
}


def print_row(agent: str, settings: dict[str, Any], **options: Any) -> None:
    results = hicore_bench.run(agent, reward="shaped", validation=True, settings=settings, quiet=True, **options)
    described = " ".join(f"{name}={value:g}" for name, value in settings.items())
    means = [f"{one['mean']:z.3f}" if (one := results["metrics"][name]) else "-" for name in ("A_N", "AUC", "FG")]
    whole = sum(min(run["scores"][-1]) >= 0.95 for run in results["runs"])
    print(f"| `{agent}` | `{described}` | {' | '.join(means)} | {whole} of {len(results['runs'])} |", flush=True)


def main(agents: list[str]) -> None:
    print("| agent | settings | A_N | AUC | FG | seeds that end all tasks at 0.95 |\n|---|---|---|---|---|---|")
    for agent in agents:
        if agent == "sg":
            for settings in SHARED:
                print_row(agent, settings, sequence=HARDEST, seeds=range(100, 124))
        else:
            name, values = METHODS[agent]
            for value in values:
                print_row(agent, {name: value}, seeds=range(100, 104))


if __name__ == "__main__":
    main(sys.argv[1:] or ["sg", *METHODS])
