"""Remake the references for FW that ship with the package. It takes about 15 minutes on two cores.

python benchmarks/references.py
"""

from pathlib import Path

import hicore_bench
from hicore_bench.files import write_json
from hicore_bench.harness.reference import SHIPPED_FILE, Reference

RUNS = [("sg", "sparse"), ("sg", "shaped"), ("hicore-sg", "sparse")]


def main() -> None:
    references = []
    for agent, reward in RUNS:
        out = Path("runs", f"{agent}-{reward}")
        hicore_bench.run(agent, reward=reward, out=out)
        references.append(Reference.of_run(out))
    write_json(SHIPPED_FILE, references)


if __name__ == "__main__":
    main()
