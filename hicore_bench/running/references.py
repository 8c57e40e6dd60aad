"""Finding the reference for a run's FW."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hicore_bench.protocol.agent import implied_settings
from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.metrics import task_areas
from hicore_bench.protocol.provenance import Provenance
from hicore_bench.protocol.reference import Reference
from hicore_bench.provenance.program import Program
from hicore_bench.running.agents import registered_agents
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import read_json
from hicore_bench.support.packages import package_folder

GIVEN_FILE = "reference.json"


def reference_of_run(path: Path) -> Reference:
    folder = RunFolder(path)
    records = [record for record in folder.finished_records() if not record.uncounted_steps]
    return Reference(
        folder.config(),
        {record.seed: task_areas(record.curves) for record in records},
        {record.seed: record.versions["rounding"] for record in records if "rounding" in record.versions},
    )


def shipped_file(agent: str) -> Path | None:
    """Where a registered agent's package keeps the references that it ships."""
    folder = package_folder(registered_agents()[agent]) if agent in registered_agents() else None
    return folder and folder / "references.json"


def fresh_agent_of(agent: type) -> str | None:
    """The registered agent that is this one started afresh. Not inherited: a subclass may learn differently."""
    return vars(agent).get("scratch_reference")


def given_reference(path: Path, config: RunConfig, agent: type, seeds: Sequence[int], program: Program) -> Reference:
    reference = _completed(reference_of_run(path), agent)
    same_code = reference.config.agent == config.agent
    expected = program.provenance if same_code else Provenance(sources=program.provenance.sources)
    mismatches = reference.mismatches(config, fresh_agent_of(agent), seeds)
    for record in RunFolder(path).records():
        if stored := record.provenance and (
            record.provenance if same_code else Provenance(sources=record.provenance.sources)
        ):
            mismatches = mismatches or stored.conflicts(expected, program.project.digest_now)
    if mismatches:
        raise HiCoreError(f"{path} can't be this run's reference: {'; '.join(mismatches)}.")
    return reference


def find_reference(folder: RunFolder, config: RunConfig, agent: type, seeds: Sequence[int]) -> Reference | None:
    """The first that matches of: the one last given for this folder, the run itself, and the shipped ones."""
    fresh_agent, given = fresh_agent_of(agent), folder.path / GIVEN_FILE
    candidates = [read_json(given, Reference)] if given.exists() else []
    if config.scratch or config.agent == fresh_agent:
        candidates.append(reference_of_run(folder.path))
    if fresh_agent and (shipped := shipped_file(fresh_agent)) and shipped.exists():
        candidates += read_json(shipped, list[Reference])
    complete = (_completed(reference, agent) for reference in candidates)
    return next((reference for reference in complete if not reference.mismatches(config, fresh_agent, seeds)), None)


def _completed(reference: Reference, agent: type) -> Reference:
    """Or a setting that it is too old to have could have any value in the run."""
    return replace(
        reference, config=replace(reference.config, settings=implied_settings(agent) | reference.config.settings)
    )
