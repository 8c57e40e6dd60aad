import json
import re
import shlex
from pathlib import Path

import pytest

from hicore_bench.cli.main import main
from hicore_bench.running.agents import load_agent, registered_agents
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = rf"(?s)```{language}\n(.*?)```"
    return [pytest.param(code, id=page.stem) for page in PAGES for code in re.findall(pattern, page.read_text("utf-8"))]


@pytest.fixture(autouse=True)
def task_file():
    (block,) = blocks("toml")
    Path("mine.toml").write_text(block.values[0])


@pytest.mark.parametrize("code", blocks("python"))
def test_python_blocks_run(code):
    exec(code, {"__name__": "docs"})


@pytest.mark.parametrize("code", blocks("sh"))
def test_commands_run(code):
    for line in code.splitlines():
        _, command, *flags = shlex.split(line, comments=True)
        shorter = ["--steps", "1000", "--seeds", "10"] if command == "evaluate" else []
        assert main([command, *flags, *shorter]) == 0


def test_every_setting_is_documented_with_its_default():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    for name in registered_agents():
        defaults = getattr(load_agent(name), "Settings", dict)()
        for key, value in dict(defaults).items():
            if isinstance(value, int | float):
                written = json.dumps(value) if isinstance(value, bool) else f"{value:g}"
                assert re.search(rf"`{key}`(=| \| ){written}\b", text), key


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (file or page.name)).read_text("utf-8", "replace"))
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_readmes_table_is_that_of_the_entries():
    rows = re.findall(r"(?m)^\| (\S+) \| (sparse|shaped) \| (\S+) ± \S+ \| (\S+) ±", PAGES[0].read_text("utf-8"))
    assert rows
    for agent, track, *shown in rows:
        results = json.loads((ROOT / f"leaderboard/entries/hicore4-{track}-{agent}/results.json").read_bytes())
        assert shown == [f"{results['metrics'][name]['mean']:.3f}" for name in ("A_N", "AUC")]
