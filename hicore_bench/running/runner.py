"""A whole run: check the request, run the seeds that aren't finished, and write the results."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from loky import cpu_count

from hicore_bench.envs.own_tasks import find_sequence
from hicore_bench.protocol.agent import Profile
from hicore_bench.protocol.config import OFFICIAL_SEEDS, RunConfig, flag_of
from hicore_bench.provenance.importing import Imports
from hicore_bench.provenance.program import identified
from hicore_bench.provenance.versions import own_source, versions
from hicore_bench.running.agents import agent_name, code_digest, is_built_in, load_agent, project_of
from hicore_bench.running.arguments import check_flags, checked_seeds, checked_settings, refuse_blanks
from hicore_bench.running.display import print_notices, print_results, progress_bars
from hicore_bench.running.earlier_work import default_folder, notices_for
from hicore_bench.running.references import GIVEN_FILE, find_reference, given_reference
from hicore_bench.running.settings import settle
from hicore_bench.running.workers.jobs import Job, run_seeds
from hicore_bench.running.workers.schedule import jobs_for
from hicore_bench.storage.folder import RESULTS_FILE, RunFolder
from hicore_bench.storage.summary import build_results
from hicore_bench.support.errors import HiCoreError, missing_extra, whole_number
from hicore_bench.support.files import naming_a_full_disk, write_json


class _Where(NamedTuple):
    jobs: int | None
    ray: str | None
    quiet: bool


def run(
    agent: str | type,
    *,
    sequence: str | os.PathLike[str] = "hicore4",
    seeds: Iterable[int] = OFFICIAL_SEEDS,
    steps: int | None = None,
    out: str | os.PathLike[str] | None = None,
    llm: str | None = None,
    obs: str | None = None,
    reward: str = "sparse",
    settings: Mapping[str, Any] | None = None,
    zero_shot: bool = False,
    scratch: bool = False,
    validation: bool = False,
    reference: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    device: str = "cpu",
    quiet: bool = False,
) -> dict[str, Any]:
    """Train and evaluate an agent, and return the contents of `results.json`.

    The arguments are the flags of `hicore evaluate`; `settings` is `--set`. The same call again resumes.
    """
    seeds, chosen = checked_seeds(seeds), checked_settings(settings, llm)
    found, file = find_sequence(sequence)
    where = _Where(None if jobs is None else whole_number("jobs", jobs, 1), ray, quiet)
    check_flags(zero_shot=zero_shot, scratch=scratch, validation=validation, quiet=quiet)
    refuse_blanks(out=out, reference=reference, ray=ray, obs=obs)
    if ray and not find_spec("ray"):
        raise missing_extra("--ray", "ray", "ray")
    given = [*["obs"] * (obs is not None), *["steps"] * (steps is not None), *map(flag_of, chosen)]
    named = RunFolder(Path(out).expanduser()) if out else None
    with (
        Imports(project_of(agent)).watched() as imports,
        identified(agent_class := load_agent(agent), imports) as program,
    ):
        request = RunConfig(
            agent=agent_name(agent),
            sequence=f"{file.name}:{found.name}" if file else found.name,
            steps=found.steps if steps is None else whole_number("steps", steps, 1),
            obs=obs or str(getattr(agent_class, "obs", "features")),
            reward=reward,
            settings=chosen,
            zero_shot=zero_shot,
            scratch=scratch,
            validation=validation,
            agent_code=code_digest(agent, agent_class),
            own_tasks=found.tasks if file else None,
            device=device,
        )
        config, profile, kept = settle(agent_class, request, given, seeds, named)
        program = program.including(profile.code.values())
        program = replace(program, provenance=replace(program.so_far(imports), sources=profile.sources))
        against = reference and given_reference(Path(reference).expanduser(), config, agent_class, seeds, program)
        folder = named or default_folder(config, seeds, program)
        folder.claim(config, given, agent if isinstance(agent, str) else None)
        folder.require_program(program.provenance, program.project.digest_now)
        unfinished = {seed: done for seed in seeds if (done := folder.record(seed).tasks_done) < len(config.tasks)}
        notices = notices_for(folder, kept, seeds, unfinished, is_default=not named)
        if unfinished and not quiet:
            print_notices(notices)
        job = Job(agent, config, folder.path.resolve(), program, own_source())
        with naming_a_full_disk(folder.path):
            if against:
                write_json(folder.path / GIVEN_FILE, against)
            try:
                _run_seeds(job, imports, agent_class, profile, unfinished, where)
            except BaseException:
                with suppress(HiCoreError, OSError):  # the first failure is the one to report
                    _write_results(job, agent_class, profile)
                raise
            results = _write_results(job, agent_class, profile)
    if quiet:
        print_notices(notices)
    else:
        print_results(results, config, folder.path / RESULTS_FILE, notices)
    return results


def _write_results(job: Job, agent_class: type, profile: Profile) -> dict[str, Any]:
    """Of all the finished seeds: other commands may have added theirs."""
    folder = RunFolder(job.folder)
    with folder.locked():
        folder.require_config(job.config)
        if not (records := folder.finished_records()):
            raise HiCoreError(f"No seed has finished in {job.folder}.")
        for record in records:
            if record.provenance and record.provenance.late_files:  # seeds on Ray can't see each other's
                folder.require_program(record.provenance)
        reference = find_reference(folder, job.config, agent_class, [record.seed for record in records])
        paired = reference is None or reference.rounds_like(records)
        results = build_results(job.config, profile, versions(job.config.device), records, reference, paired)
        write_json(job.folder / RESULTS_FILE, results)
    return results


def _run_seeds(
    job: Job, imports: Imports, agent_class: Any, profile: Profile, unfinished: dict[int, int], where: _Where
) -> None:
    """`unfinished` has the tasks that each seed has done."""
    jobs, ray, quiet = where
    if not unfinished:
        return
    with ExitStack() as stack:
        if not ray:
            job = stack.enter_context(job.sharing(agent_class, imports))
        send = (lambda _: None) if quiet else stack.enter_context(progress_bars(job.config, unfinished))
        if ray:
            from hicore_bench.running.workers.cluster import run_on_cluster  # Ray is an extra

            run_on_cluster(ray, job, agent_class, profile, list(unfinished), jobs or len(unfinished), send)
        else:
            run_seeds(job, imports, list(unfinished), jobs or _default_jobs(job.config, len(unfinished)), send)


def _default_jobs(config: RunConfig, seeds: int) -> int:
    is_light = is_built_in(config.agent) and config.device == "cpu"
    return jobs_for(seeds, cpu_count()) if is_light else cpu_count()
