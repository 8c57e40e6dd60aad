"""Values that a module draws from the clock or from chance, such as `START = time.time()`.

They differ at every start, so each is known by the expression that gives it. Otherwise its run could never resume.
"""

import ast
import re
import sys
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from types import FunctionType
from typing import Any
from uuid import UUID

from numpy.random import Generator, RandomState

from hicore_bench.provenance.project import Project, file_of
from hicore_bench.provenance.sources import parsed

_DRAWS = re.compile(
    r"\b((time|perf_counter|monotonic)(_ns)?|today|utcnow|getpid|gethostname|uuid[14]|default_rng|Random|RandomState)"
    r"\(\)|\b(now|mkdtemp|TemporaryDirectory|time\.strftime)\("
)
_CHOICES = re.compile(r"\b(or|if|get|getattr|argv|environ|getenv)\b")  # only the value shows what these gave
# No containers: what is put into one later isn't in its expression.
_KINDS = (str, int, float, Path, date, UUID, TemporaryDirectory, Random, Generator, RandomState)


def drawn_values(project: Project) -> dict[int, FunctionType]:
    """By each value's id, its expression as a function of its module."""
    modules = [sys.modules["__main__"], *(module for _, module, _ in project.loaded())]
    texts = {module: _texts(module) for module in modules}
    if not texts[modules[0]]:  # a bare prompt, which may have set anything
        return {}
    everything = "\n".join(text for parts in texts.values() for text in parts)
    found = {}
    for module, parts in texts.items():
        if not any(map(_DRAWS.search, parts)):
            continue
        drawn = set[str]()
        for name, expression in _assigned_once(parts):
            value, text = vars(module).get(name), ast.unparse(expression)
            reads = {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}
            if isinstance(value, _KINDS) and (_DRAWS.search(text) or reads & drawn) and not _CHOICES.search(text):
                is_set_again = re.search(rf"(?<!self)\.{name}\s*=[^=]|\b{name}\.seed\(", everything)
                is_shared = len(str(value)) < 4  # Python keeps one object for each small number and letter
                if not (is_set_again or is_shared):
                    drawn.add(name)
                    found[id(value)] = FunctionType(compile(ast.Expression(expression), "", "eval"), vars(module))
    return found


def _texts(module: Any) -> list[str]:
    """A module's source, or a notebook's cells."""
    if (file := file_of(module)) and file.suffix.lower() == ".py" and file.is_file():
        return [file.read_text("utf-8-sig", "replace")]
    cells = vars(module).get("_ih")
    return cells if isinstance(cells, list) else []


def _assigned_once(texts: list[str]) -> Iterator[tuple[str, ast.expr]]:
    """A cell that ran twice counts once."""
    given: dict[str, dict[str, ast.expr | None]] = {}
    for text in texts:
        for name, expression in _bindings(parsed(text)):
            given.setdefault(name, {})[ast.unparse(expression) if expression else ""] = expression
    for name, ways in given.items():
        expression, *others = ways.values()
        if expression and not others:
            yield name, expression


def _bindings(node: ast.AST, is_global: bool = True) -> Iterator[tuple[str, ast.expr | None]]:
    """The module's names that it sets, each with its expression if it is a plain assignment."""
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if is_global:
            yield name, value
        case ast.Name(name, ast.Store()) if is_global:
            yield name, None
        case ast.Global(names):
            yield from ((name, None) for name in names)
        case _:
            has_scope = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            for child in ast.iter_child_nodes(node):
                yield from _bindings(child, is_global and not has_scope)
