"""The leaderboard's part of the `hicore` command, which finds it through an entry point."""

from pathlib import Path

from hicore_bench.cli.arguments import Commands, add_run_place_flags, add_settings_flag, path

ENTRIES = Path("leaderboard", "entries")


def add_commands(commands: Commands) -> None:
    add = commands.add("submit", "leaderboard.submit:submit", "turn a finished official run into a verified entry")
    add("run", type=path, metavar="DIR", help="the run's folder")
    add("--title", help="the row's name (default: the agent's)")
    add("--authors")
    add("--description", help="what the method is, and how it was tuned")
    add("--url", help="of its code or paper")
    add("--own-simulator", action="store_true", help="the agent searches, or steps a simulator of its own")
    add("--name", default=None, help="of the entry's folder (default: from the sequence, track and title)")
    add("--entries", type=path, default=ENTRIES, metavar="DIR", help=f"where that goes (default: {ENTRIES})")

    add = commands.add("verify", "leaderboard.verify:verify", "replay entries, and give their tiers")
    add("paths", type=path, nargs="+", metavar="ENTRY", help="an entry's folder, or a folder of entries")

    add = commands.add("rerun", "leaderboard.rerun:rerun", "for maintainers: run an entry again, and grant its tier")
    add("entry_folder", type=path, metavar="ENTRY")
    add("--agent", default=None, help="the author's code, as for `evaluate`; not needed for a registered agent")
    add("--llm", default=None, metavar="SPEC", help="the entry's language model, if it has one")
    add_settings_flag(add, "the author's code that a setting names, as in network=FILE.py:CLASS")
    add("--reference", metavar="DIR", help="for the entry's FW, unless its reference ships")
    add("--out", type=path, default=None, metavar="DIR", help="the run's folder (default: runs/rerun-NAME)")
    add_run_place_flags(add)

    add = commands.add("site", "leaderboard.site:build_site", "verify the entries and build the leaderboard's site")
    add("--out", type=path, required=True, metavar="DIR", help="a new folder, or that of an earlier site")
    add("--entries", type=path, default=ENTRIES, metavar="DIR", help=f"default: {ENTRIES}")
