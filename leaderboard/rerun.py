"""`hicore rerun`: a maintainer runs an entry's command again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hicore_bench.protocol.agent import implied_settings
from hicore_bench.protocol.description import describe_run
from hicore_bench.protocol.provenance import Provenance
from hicore_bench.provenance.importing import Imports
from hicore_bench.provenance.program import identified
from hicore_bench.running.agents import agent_name, code_digest, load_agent, names_code, project_of, registered_agents
from hicore_bench.running.runner import run
from hicore_bench.running.settings import profile_of
from hicore_bench.storage.folder import RESULTS_FILE
from hicore_bench.storage.results import Results, read_results
from hicore_bench.support.errors import HiCoreError
from leaderboard.tiers import grant
from leaderboard.verification import verified_entry


def rerun(
    entry_folder: Path,
    agent: str | None,
    llm: str | None,
    out: Path | None,
    settings: Sequence[tuple[str, Any]] = (),
    **options: Any,
) -> None:
    """Code and models are named by the maintainer, never by the entry."""
    entry = verified_entry(entry_folder)
    config = entry.results.config
    if agent is None and config.agent not in registered_agents():
        raise HiCoreError(
            f"The agent {config.agent!r} is the author's code. Get it, read it, and name it with --agent."
        )
    agent = agent or config.agent
    code = {name: value for name, value in config.settings.items() if names_code(name, value)}
    if code.keys() != dict(settings).keys():
        raise HiCoreError(
            f"The entry's settings name the author's code: {code or 'none'}. Read it, and give just those with --set."
        )
    with Imports(project_of(agent)).watched() as imports:
        agent_class = load_agent(agent)
        full = implied_settings(agent_class) | config.settings | dict(settings)
        is_the_code = _made(agent, agent_class, imports, entry.results, full if code else None)
    if not is_the_code:
        raise HiCoreError(f"{agent} is not the code that made this entry, whose agent is {config.agent!r}.")
    if (used := describe_run(config).language_model) not in (None, llm):
        raise HiCoreError(f"The entry's model is {used!r}. To download or call it, give the same with --llm.")
    out = out or Path("runs", f"rerun-{entry.name}")
    same = {name: getattr(config, name) for name in ("sequence", "steps", "obs", "reward", "zero_shot")}
    run(agent, out=out, settings=full, **same, **options)
    print(f"{entry.name} is reproduced. Commit {grant(entry, read_results(out / RESULTS_FILE))}.")


def _made(agent: str, agent_class: type, imports: Imports, results: Results, settings: dict[str, Any] | None) -> bool:
    """`settings` are given if they name code. Values and servers are left out: their effect shows in the scores."""
    if (agent_name(agent), code_digest(agent, agent_class)) != (results.config.agent, results.config.agent_code):
        return False
    with identified(agent_class, imports) as program:
        code = profile_of(agent_class, replace(results.config, settings=settings), [0]).code if settings else {}
        claimed, found = results.runs[0].provenance, program.including(code.values()).provenance
        return not (claimed and Provenance(claimed.files).conflicts(Provenance(found.files)))
