import ast
import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT

PACKAGES = {"hicore_bench", "hicore_agent", "baselines", "leaderboard"}
BENCH_PARTS = ["tasks", "sim", "envs", "harness", "learner", "report", "cli"]


def imported_by(path):
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return names | {node.module for node in nodes if isinstance(node, ast.ImportFrom)}


def imports_of(folder):
    return {name for path in (ROOT / folder).rglob("*.py") for name in imported_by(path)}


@pytest.mark.parametrize("package", sorted(PACKAGES))
def test_the_packages_import_only_the_bench(package):
    assert {name.split(".")[0] for name in imports_of(package)} & PACKAGES | {package} == {package, "hicore_bench"}


def test_the_parts_of_the_bench_import_only_those_before_them():
    for place, part in enumerate(BENCH_PARTS):
        used = {name.split(".")[1] for name in imports_of(f"hicore_bench/{part}") if name.startswith("hicore_bench.")}
        assert part in used
        # A task hands out SB3's kind of env, and imports the adapter only then.
        assert used & set(BENCH_PARTS[place + 1 :]) == ({"learner"} if part == "harness" else set())


def test_nothing_needs_fork_or_a_module_that_windows_lacks():
    for package in PACKAGES:
        assert not imports_of(package) & {"fcntl", "resource", "pwd", "grp", "termios", "pty", "pickle"}
        sources = "".join(path.read_text("utf-8") for path in (ROOT / package).rglob("*.py"))
        assert not re.search(r"""os\.fork|["']fork(server)?["']|SIGKILL|/proc|/tmp|sched_""", sources)


def test_only_the_learner_imports_torch():
    sources = (ROOT / "hicore_bench").rglob("*.py")
    files = [
        path for path in sources if any(name.startswith(("torch", "stable_baselines3")) for name in imported_by(path))
    ]
    assert {path.parent.name for path in files} == {"learner"}


def test_constraints_pin_every_dependency_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line]
    pins = {canonicalize_name(name): version for name, version in lines}
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for requirement in map(Requirement, group):
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier
