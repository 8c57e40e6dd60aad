"""The published runs that `hicore reproduce` doesn't make. They go beside its own, in `runs/`. It resumes.

python benchmarks/study.py [--jobs N]
"""

import argparse
from pathlib import Path

from hicore_agent.study import SG, PlannedRun, carry_out

OUT = Path("runs")
SHAPED_SG, SKILLS = PlannedRun("sg", reward="shaped"), PlannedRun("hicore-skills")
SHAPED = (
    SHAPED_SG,
    *(PlannedRun(name, reward="shaped", reference=SHAPED_SG) for name in ("ft", "ft-l2", "packnet", "ewc", "replay")),
)
FROZEN = (
    PlannedRun("hicore-skills", settings={"freeze_after": 1}),
    PlannedRun("hicore-skills", "large4", settings={"library": (OUT / SKILLS.name).as_posix(), "freeze_after": 0}),
)
RUNS = (
    SKILLS,
    *FROZEN,
    *SHAPED,
    PlannedRun("hicore-skills", "long20"),
    PlannedRun("hicore-skills", "decoy4"),
    *(PlannedRun("hicore", "decoy4", control=control) for control in ("oracle", "all-goals")),
    *(PlannedRun(name, reference=SG) for name in ("ewc", "replay")),
    PlannedRun("random"),
    PlannedRun("solver", obs="grid"),
    *(PlannedRun(name, "decoy4") for name in ("sg", "hicore")),
    *(PlannedRun(name, "long20", "shaped") for name in ("ft", "packnet")),
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--jobs", type=int)
    for folder in carry_out(RUNS, OUT, jobs=parser.parse_args().jobs):
        print(f"Finished {folder}", flush=True)
