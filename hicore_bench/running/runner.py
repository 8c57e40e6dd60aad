"""A whole run: check the request, run the seeds that aren't finished, and write the results."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from loky import cpu_count

from hicore_bench.envs.own_tasks import find_sequence
from hicore_bench.protocol.agent import Profile
from hicore_bench.protocol.config import MAX_SEED, OFFICIAL_SEEDS, RunConfig
from hicore_bench.running.agents import agent_name, check_settings, code_digest, is_built_in, load_agent
from hicore_bench.running.display import print_results, progress_bars
from hicore_bench.running.references import GIVEN_FILE, find_reference, given_reference
from hicore_bench.running.workers.jobs import Job, run_seeds
from hicore_bench.running.workers.schedule import jobs_for
from hicore_bench.storage.folder import RESULTS_FILE, RunFolder
from hicore_bench.storage.summary import build_results
from hicore_bench.storage.versions import versions
from hicore_bench.support.errors import HiCoreError, missing_extra, whole_number
from hicore_bench.support.files import naming_a_full_disk, write_json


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
    seeds = _checked_seeds(seeds)
    found, file = find_sequence(sequence)
    steps = found.steps if steps is None else whole_number("steps", steps, 1)
    jobs = None if jobs is None else whole_number("jobs", jobs, 1)
    if ray and not find_spec("ray"):
        raise missing_extra("--ray", "ray", "ray")
    agent_class: Any = load_agent(agent)
    config = RunConfig(
        agent=agent_name(agent),
        sequence=f"{file.name}:{found.name}" if file else found.name,
        steps=steps,
        obs=obs or str(getattr(agent_class, "obs", "features")),
        reward=reward,
        settings=dict(settings or {}) | ({} if llm is None else {"llm": llm}),
        zero_shot=zero_shot,
        scratch=scratch,
        validation=validation,
        agent_code=code_digest(agent, agent_class),
        own_tasks=found.tasks if file else None,
        device=device,
    )
    profile = (hasattr(agent_class, "check_run") and agent_class.check_run(config, seeds)) or Profile(config.settings)
    software = versions(agent_class)
    config = replace(config, settings=profile.settings)
    check_settings(agent_class, config.settings)
    given = given_reference(Path(reference).expanduser(), config, agent_class, seeds) if reference else None
    folder = RunFolder(Path(out).expanduser() if out else config.default_folder(seeds, software["source"]))
    folder.claim(config)
    job = Job(agent, config, folder.path.resolve(), software)
    with naming_a_full_disk(folder.path):
        if given:
            write_json(folder.path / GIVEN_FILE, given)
        try:
            _run_unfinished(job, agent_class, profile, seeds, jobs, ray, quiet)
        except BaseException:
            with suppress(HiCoreError, OSError):  # the first failure is the one to report
                _write_results(job, agent_class, profile)
            raise
        results = _write_results(job, agent_class, profile)
    if not quiet:
        print_results(results, config, folder.path / RESULTS_FILE)
    return results


def _checked_seeds(seeds: Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        raise HiCoreError(f"seeds must be a list, such as [0, 1, 2], not {seeds!r}.")
    checked = [whole_number("A seed", seed, 0, MAX_SEED) for seed in seeds]
    if not checked or len(set(checked)) < len(checked):
        raise HiCoreError(f"Give at least one seed, and each only once, not {checked}.")
    return checked


def _write_results(job: Job, agent_class: type, profile: Profile) -> dict[str, Any]:
    """Of all the finished seeds: other commands may have added theirs."""
    folder = RunFolder(job.folder)
    with folder.locked():
        folder.require_config(job.config)
        if not (records := folder.finished_records()):
            raise HiCoreError(f"No seed has finished in {job.folder}.")
        reference = find_reference(folder, job.config, agent_class, [record.seed for record in records])
        results = build_results(job.config, profile, job.versions, records, reference)
        write_json(job.folder / RESULTS_FILE, results)
    return results


def _run_unfinished(
    job: Job, agent_class: Any, profile: Profile, seeds: list[int], jobs: int | None, ray: str | None, quiet: bool
) -> None:
    folder = RunFolder(job.folder)
    tasks_done = {seed: folder.record(seed).tasks_done for seed in seeds}
    unfinished = {seed: done for seed, done in tasks_done.items() if done < len(job.config.tasks)}
    if not unfinished:
        return
    with ExitStack() as stack:
        if not ray:
            job = stack.enter_context(job.sharing(agent_class))
        send = (lambda _: None) if quiet else stack.enter_context(progress_bars(job.config, unfinished))
        if ray:
            from hicore_bench.running.workers.cluster import run_on_cluster  # Ray is an extra

            run_on_cluster(ray, job, profile.inputs, list(unfinished), jobs or len(unfinished), send)
        else:
            run_seeds(job, list(unfinished), jobs or _default_jobs(job.config, len(unfinished)), send)


def _default_jobs(config: RunConfig, seeds: int) -> int:
    is_light = is_built_in(config.agent) and config.device == "cpu"
    return jobs_for(seeds, cpu_count()) if is_light else cpu_count()
