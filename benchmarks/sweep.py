"""The sweeps behind the default hyperparameters: shaped track, validation levels, and seeds outside 0-4.

python benchmarks/sweep.py [AGENT ...]
"""

import sys
from typing import Any

import hicore_bench

SEEDS = (100, 101)
STEPS = 3_000_000

# `sg` tunes the PPO settings that every agent shares. Each method then gets four values of its own setting.
SWEEPS: dict[str, list[dict[str, Any]]] = {
    "sg": [{"learning_rate": rate, "ent_coef": entropy} for rate in (2e-3, 4e-3) for entropy in (0.02, 0.04, 0.06)],
    "ft-l2": [{"l2_coef": value} for value in (1e-4, 1e-3, 1e-2, 1e-1)],
    "ewc": [{"ewc_coef": value} for value in (0.1, 1, 10, 100)],
    "replay": [{"cloning_coef": value} for value in (0.03, 0.1, 0.3, 1)],
    "packnet": [{"retrain_share": value} for value in (0.05, 0.1, 0.2, 0.4)],
}


def main(agents: list[str]) -> None:
    print("| agent | settings | A_N | AUC | FG |\n|---|---|---|---|---|")
    for agent in agents:
        for settings in SWEEPS[agent]:
            results = hicore_bench.run(
                agent, seeds=SEEDS, steps=STEPS, reward="shaped", validation=True, settings=settings, quiet=True
            )
            described = " ".join(f"{name}={value:g}" for name, value in settings.items())
            means = " | ".join(f"{results['metrics'][name]['mean']:.3f}" for name in ("A_N", "AUC", "FG"))
            print(f"| `{agent}` | `{described}` | {means} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(SWEEPS))
