"""`hicore submit`."""

import shlex
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import ValidationError

from hicore_bench.storage.folder import RESULTS_FILE, RunFolder
from hicore_bench.storage.results import Results, read_results
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import read_json, slug
from leaderboard.entry import NAME, About, Episodes, write_entry
from leaderboard.verification import verified_entry


def submit(run: Path, entries: Path, name: str | None, **about: Any) -> None:
    results = read_results(run / RESULTS_FILE)
    if not results.official:
        raise HiCoreError(f"{run} is not an official run: {', '.join(results.unofficial_because)}.")
    about = {"title": results.agent[:80]} | {key: value for key, value in about.items() if value}
    name = name or slug(f"{results.sequence} {results.config.reward} {about['title']}")
    if not NAME.fullmatch(name):
        raise HiCoreError(f"An entry's name has up to 80 small letters, digits and hyphens, unlike {name!r}.")
    folder = entries / name
    if folder.exists():
        raise HiCoreError(f"{folder} exists already. Choose another --name, or remove it first.")
    with TemporaryDirectory() as scratch:
        draft = Path(scratch, name)
        write_entry(draft, _about(about), read_json(run / RESULTS_FILE, dict), _episodes(run, results))
        try:
            verified_entry(draft)
            shutil.copytree(draft, folder)
        except HiCoreError as error:
            raise HiCoreError(str(error).replace(str(draft), str(run))) from None
        except OSError as error:
            raise HiCoreError(f"Can't write {folder}: {error}") from None
    if results.agent.startswith("__main__:"):
        print("This agent ran from a script, so no maintainer can run it again. For that, use --agent FILE.py:CLASS.")
    print(
        f"Wrote and verified {folder}. Its results.json shows your settings and stats to everyone.\n"
        f"To submit it, fork the HiCore repository, put this folder at leaderboard/entries/{name} there, and:\n\n"
        f"    git switch -c {name}\n"
        f"    git add leaderboard/entries/{name}\n"
        f"    git commit -m {shlex.quote(f'Add the entry {name}')}\n"
        f"    git push -u origin {name}\n\n"
        "Then open a pull request from that branch. With no clone, upload the folder on your fork's web page instead."
    )


def _about(given: dict[str, Any]) -> About:
    try:
        return About(**given)
    except ValidationError as error:
        first = error.errors()[0]
        raise HiCoreError(f"Bad --{first['loc'][0]}: {first['msg']}.") from None


def _episodes(run: Path, results: Results) -> Episodes:
    folder, rows = RunFolder(run), range(len(results.tasks) + 1)
    if not all(folder.episodes_file(seed.seed, row).exists() for seed in results.runs for row in rows):
        raise HiCoreError(
            f"{run} lacks its episodes, which runs keep since version 0.3. Run it again with a new --out."
        )
    return [[folder.episodes(seed.seed, row) for row in rows] for seed in results.runs]
