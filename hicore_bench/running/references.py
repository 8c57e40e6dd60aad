"""Finding the reference for a run's FW."""

from collections.abc import Sequence
from pathlib import Path

from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.metrics import task_areas
from hicore_bench.protocol.reference import Reference
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import read_json

SHIPPED_FILE = Path(__file__).with_name("references.json")
GIVEN_FILE = "reference.json"


def reference_of_run(path: Path) -> Reference:
    folder = RunFolder(path)
    return Reference(folder.config(), {record.seed: task_areas(record.curves) for record in folder.finished_records()})


def fresh_agent_of(agent: type) -> str | None:
    """The registered agent that is this one started afresh. Not inherited: a subclass may learn differently."""
    return vars(agent).get("scratch_reference")


def given_reference(path: Path, config: RunConfig, agent: type, seeds: Sequence[int]) -> Reference:
    reference = reference_of_run(path)
    if mismatches := reference.mismatches(config, fresh_agent_of(agent), seeds):
        raise HiCoreError(f"{path} can't be this run's reference: {'; '.join(mismatches)}.")
    return reference


def find_reference(folder: RunFolder, config: RunConfig, agent: type, seeds: Sequence[int]) -> Reference | None:
    """The first that matches of: the one last given for this folder, the run itself, and the shipped ones."""
    fresh_agent, given = fresh_agent_of(agent), folder.path / GIVEN_FILE
    candidates = [read_json(given, Reference)] if given.exists() else []
    if config.scratch or config.agent == fresh_agent:
        candidates.append(reference_of_run(folder.path))
    candidates += read_json(SHIPPED_FILE, list[Reference])
    return next((reference for reference in candidates if not reference.mismatches(config, fresh_agent, seeds)), None)
