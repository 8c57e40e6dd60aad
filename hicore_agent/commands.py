"""This package's part of the `hicore` command, which finds it through an entry point."""

from pathlib import Path

from hicore_bench.cli.arguments import Commands, add_run_place_flags, add_size_flags, path


def add_commands(commands: Commands) -> None:
    summary = "run the paper's whole study and report it; the same command again resumes"
    add = commands.add("reproduce", "hicore_agent.reproduce:reproduce", summary)
    add(
        "--out", type=path, default=Path("runs"), metavar="DIR", help="where the runs and the report go (default: runs)"
    )
    add("--llm", metavar="SPEC", help="local[:MODEL] (default) or openai:MODEL")
    add_size_flags(add)
    add_run_place_flags(add)
