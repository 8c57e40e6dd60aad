"""Which module may import which. Imports inside functions and for type checkers count too."""

import ast
import re
import tomllib
from graphlib import TopologicalSorter

import pytest

from hicore_agent.planning.controls import CONTROLS
from hicore_agent.skills import SkillsSettings
from hicore_bench.learner.consolidation import ConsolidationSettings
from tests.support import ROOT

# Each package's folders and modules. One may import only those before it.
LAYERS = {
    "hicore_bench": "support tasks sim envs protocol provenance storage running learner report __init__ cli evaluate",
    "hicore_agent": "__init__ llm planning training settings memory description services sources agent variants skills "
    "trials benchmark study reproduce commands",
    "baselines": "__init__ scripted sg ft l2 ewc replay packnet",
    "leaderboard": "__init__ entry verification tiers standings submit verify rerun site commands",
}
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path.read_text("utf-8")
    for package in LAYERS
    for path in (ROOT / package).rglob("*.py")
}


def imported_by(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            home = getattr(node, "module", None)
            for alias in node.names:
                names = [f"{home}.{alias.name}", f"{home}.{alias.name}.__init__"] if home else []
                plain = home or alias.name
                yield next((name for name in [*names, f"{plain}.__init__"] if name in SOURCES), plain)


IMPORTS = {module: set(imported_by(source)) for module, source in SOURCES.items()}


@pytest.mark.parametrize("package", LAYERS)
def test_every_module_has_a_layer_and_imports_only_earlier_ones_and_the_bench(package):
    order = LAYERS[package].split()
    modules = [module for module in SOURCES if module.startswith(f"{package}.")]
    assert {module.split(".")[1] for module in modules} == set(order)
    for module in modules:
        for used in IMPORTS[module] & SOURCES.keys():
            its_package, layer, *_ = used.split(".")
            is_earlier = its_package == package and order.index(layer) <= order.index(module.split(".")[1])
            assert is_earlier or its_package == "hicore_bench" != package, f"{module} imports {used}"


def test_no_modules_import_each_other_in_a_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) > SOURCES.keys()


def test_only_the_learner_and_the_sb3_adapter_import_torch():
    heavy = ("torch", "stable_baselines3")
    users = {module for module, used in IMPORTS.items() if any(name.startswith(heavy) for name in used)}
    assert {name for name in users if re.match(r"hicore_bench\.(?!learner)|leaderboard", name)} == {
        "hicore_bench.envs.sb3"
    }


def test_nothing_needs_fork_or_a_module_that_windows_lacks():
    for module, source in SOURCES.items():
        assert not IMPORTS[module] & {"fcntl", "resource", "pwd", "grp", "termios", "pty", "pickle"}
        assert not re.search(r"""os\.fork|["']fork(server)?["']|SIGKILL|/proc|/tmp|sched_""", source)


def test_the_bench_and_the_leaderboard_name_no_agent_and_nothing_of_an_agents_own():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    agents = project["entry-points"]["hicore_bench.agents"].keys() - {"hicore"}  # which is the command's name too
    settings = SkillsSettings.model_fields.keys() - ConsolidationSettings.model_fields.keys() - {"llm"}
    private = {*agents, *settings, *CONTROLS, "plans.json", "failed_plans"} - {"library", "random"}  # everyday words
    for module, source in SOURCES.items():
        texts = {node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)}
        if module.startswith(("hicore_bench", "leaderboard")):
            assert not texts & private, module
