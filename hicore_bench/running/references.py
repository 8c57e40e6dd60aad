"""Finding the reference for a run's FW."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.metrics import task_areas
from hicore_bench.protocol.reference import Reference
from hicore_bench.running.agents import registered_agents
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import read_json

GIVEN_FILE = "reference.json"


def reference_of_run(path: Path) -> Reference:
    folder = RunFolder(path)
    return Reference(folder.config(), {record.seed: task_areas(record.curves) for record in folder.finished_records()})


def shipped_file(agent: str) -> Path:
    """Where a registered agent's package keeps the references that it ships."""
    return Path(str(files(registered_agents()[agent].module.partition(".")[0]))) / "references.json"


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
    if fresh_agent in registered_agents() and (shipped := shipped_file(fresh_agent)).exists():
        candidates += read_json(shipped, list[Reference])
    return next((reference for reference in candidates if not reference.mismatches(config, fresh_agent, seeds)), None)
