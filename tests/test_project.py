import ast
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT


def imported_by(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return {name.split(".")[0] for name in names + [node.module for node in nodes if isinstance(node, ast.ImportFrom)]}


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [("hicore_bench", {"hicore_agent", "baselines"}), ("hicore_agent", {"baselines"}), ("baselines", {"hicore_agent"})],
)
def test_imports_run_one_way(package, forbidden):
    assert not [path for path in (ROOT / package).rglob("*.py") if imported_by(path) & forbidden]


def test_only_the_learner_imports_torch():
    files = [
        path for path in (ROOT / "hicore_bench").rglob("*.py") if imported_by(path) & {"torch", "stable_baselines3"}
    ]
    assert {path.parent.name for path in files} == {"learner"}


def test_constraints_pin_every_dependency_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line]
    pins = {canonicalize_name(name): version for name, version in lines}
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for requirement in map(Requirement, group):
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier
