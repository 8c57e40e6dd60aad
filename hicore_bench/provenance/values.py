"""What an agent's class is in memory: its methods, and the values that they read.

A class typed at a prompt has no file, and a script can set a value after importing it. No file shows either.
"""

import dis
import hashlib
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from hicore_bench.provenance.drawn import drawn_values
from hicore_bench.provenance.project import Project, file_of, is_namespace

_PLAIN = (type(None), bool, int, float, complex, str, range, type(Ellipsis))
_BAGS = (Namespace, SimpleNamespace, partial, dict, list, tuple)  # a resource in one says nothing of its other parts


class Place(NamedTuple):
    """Where an importable module holds a value."""

    module: str
    path: str


class _Key(NamedTuple):
    name: str
    is_item: bool


class Values:
    """`digests` is by the name that the code uses. Of libraries' classes and functions, only the names count."""

    def __init__(self, agent: type, project: Project) -> None:
        self.digests: dict[str, str] = {}
        self.placed: dict[Place, Any] = {}
        self.files: set[Path] = set()
        self.modules: set[str] = set()
        self._project, self._drawn = project, drawn_values(project)
        self._waiting: list[Any] = []
        self._queued: dict[int, Any] = {}
        self._met: dict[int, tuple[Any, str]] = {}  # the value is held, so that no other takes its id
        for base in agent.__mro__:
            self._queue(base)
        while self._waiting:
            item = self._waiting.pop(0)
            if isinstance(item, ModuleType):
                self._visit_module(item)
            else:
                (self._visit_class if isinstance(item, type) else self._visit_function)(item)

    def digest(self, value: Any) -> str:
        with warnings.catch_warnings(action="ignore"):
            return _digest(self._guarded(value).encode(errors="backslashreplace"))

    def _queue(self, item: Any) -> None:
        if id(item) not in self._queued:
            self._queued[id(item)] = item
            self._waiting.append(item)

    def _is_users(self, item: Any) -> bool:
        if isinstance(item, FunctionType):
            file = item.__globals__.get("__file__")
            return self._project.owns(file) if isinstance(file, str) else not self._is_library(item.__module__)
        return not self._is_library(item.__module__)

    def _is_library(self, name: object) -> bool:
        module = sys.modules.get(str(name))
        if name == "__main__" or module is None:
            return str(name).partition(".")[0] in sys.stdlib_module_names
        return not ((file := file_of(module)) and self._project.owns(file))

    def _record(self, module: str, path: str, value: Any, is_importable: bool = True) -> None:
        name = path if module == "__main__" else f"{module.removeprefix('hicore_user_agent_')}.{path}"
        digest = self.digest(value)
        # Classes from one factory share their names.
        earlier = self.digests.get(name, digest)
        self.digests[name] = digest if earlier == digest else _digest(f"{earlier}{digest}".encode())
        if is_importable:
            self._place(module, path, value)

    def _place(self, module: str, path: str, value: Any) -> None:
        if module != "__main__" and module in sys.modules:
            self.placed[Place(module, path)] = value

    def _note_module(self, name: str) -> None:
        if name != "__main__" and (file := file_of(sys.modules.get(name))) and self._project.owns(file):
            self.files.add(file)
            self.modules.add(name)

    def _visit_module(self, module: ModuleType) -> None:
        """Code that holds a module whole, as with `getattr(config, name)`, may read any of it."""
        for name, value in list(vars(module).items()):
            if not name.startswith("_") and not isinstance(value, ModuleType):
                self._record(module.__name__, name, value)

    def _visit_class(self, cls: type) -> None:
        is_users, module = self._is_users(cls), str(cls.__module__)
        self._note_module(module)
        for base in cls.__bases__ if is_users else ():
            self._guarded(base)
        for name, member in list(vars(cls).items()):
            function = getattr(member, "__func__", member) if isinstance(member, classmethod | staticmethod) else member
            is_code = isinstance(function, FunctionType) and self._is_users(function)
            path = f"{cls.__qualname__}.{name}"
            if is_code or (is_users and not name.startswith(("__", "_abc_"))):  # a library's class may be patched
                self._record(module, path, member, "<" not in path)
            elif is_users and name == "__pydantic_fields__":
                defaults = {key: (field.default, field.default_factory) for key, field in member.items()}
                self._record(module, path, defaults, False)
        if is_users:
            self._record(module, f"{cls.__qualname__}.__bases__", cls.__bases__, False)

    def _visit_function(self, function: FunctionType) -> None:
        namespace = function.__globals__
        module = str(namespace.get("__name__"))
        is_module = getattr(sys.modules.get(module), "__dict__", None) is namespace
        if is_module:
            self._note_module(module)
        for code in _code_objects(function.__code__):
            steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
            for index, step in enumerate(steps):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace:
                    self._visit_read(module, step.argval, namespace[step.argval], steps[index + 1 :], is_module)
                elif step.opname == "IMPORT_NAME" and step.argval:
                    self._visit_import(step.argval, code)

    def _visit_read(self, module: str, path: str, value: Any, steps: list[dis.Instruction], is_placed: bool) -> None:
        """Of `config.RATE`, `args.rate` or `CONFIG["rate"]`, only that part counts."""
        keys = _keys(steps)
        while isinstance(value, ModuleType) and self._holds_users(value) and keys and keys[0].name in vars(value):
            self._note_module(value.__name__)
            module, path, is_placed = value.__name__, keys.pop(0).name, True
            value = vars(value)[path]
        if path.startswith("__") or isinstance(value, ModuleType):
            self._guarded(value)
            return
        if is_placed:  # whole, since a worker's module may lack it
            self._place(module, path, value)
        for key in keys:
            parts = self._parts(value, key.is_item)
            if key.name not in parts:
                break
            path, value = f"{path}.{key.name}", parts[key.name]
        self._record(module, path, value, False)

    def _parts(self, value: Any, as_items: bool) -> dict[str, Any]:
        if as_items:
            return value if type(value) is dict else {}
        is_holder = isinstance(value, Namespace | SimpleNamespace) or self._is_users(type(value))
        return getattr(value, "__dict__", {}) if is_holder and not isinstance(value, type) else {}

    def _holds_users(self, module: ModuleType) -> bool:
        return not self._is_library(module.__name__) or is_namespace(module)

    def _visit_import(self, name: str, code: CodeType) -> None:
        self.modules |= {name, *(f"{name}.{inner}" for inner in code.co_names)}
        for loaded in (name, *(f"{name}.{inner}" for inner in code.co_names)):
            if loaded in sys.modules and not self._is_library(loaded):
                for attribute in sorted(vars(sys.modules[loaded]).keys() & code.co_names):
                    if isinstance(value := vars(sys.modules[loaded])[attribute], ModuleType):
                        self._note_module(value.__name__)
                    else:
                        self._visit_read(loaded, attribute, value, [], True)

    def _guarded(self, value: Any) -> str:
        """What can't be taken apart is a resource, such as a file or a logger's thread, and only its type counts."""
        try:
            return self._text(value, self._guarded)
        except Exception:
            return f"<{type(value).__qualname__}>"

    def _whole(self, value: Any) -> str:
        """For the parts of a library's object: one that holds a resource is a resource."""
        return self._text(value, self._whole)

    def _text(self, value: Any, part: Callable[[Any], str]) -> str:
        value = self._drawn.get(id(value), value)
        if type(value) in _PLAIN or isinstance(value, Path):
            return repr(str(value).replace(str(self._project.home), "") if isinstance(value, str | Path) else value)
        if id(value) not in self._met:
            self._met[id(value)] = value, "itself"  # for a value that holds itself
            try:
                text = self._code_text(value) or self._data_text(value, part)
            finally:
                del self._met[id(value)]
            self._met[id(value)] = value, _digest(text.encode(errors="backslashreplace"))
        return self._met[id(value)][1]

    def _code_text(self, value: Any) -> str | None:
        if isinstance(value, ModuleType):
            self._note_module(value.__name__)
            if value.__name__ != "__main__" and not self._is_library(value.__name__):
                self._queue(value)
            return value.__name__
        if isinstance(value, CodeType):
            return self._guarded((value.co_code, value.co_consts, value.co_names, value.co_varnames))
        if isinstance(value, type | FunctionType) and self._is_users(value):
            self._queue(value)
            if isinstance(value, FunctionType):
                return self._guarded((value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__))
        if isinstance(value, property | cached_property):
            return self._guarded(value.fget if isinstance(value, property) else value.func)
        if isinstance(value, classmethod | staticmethod) or "__wrapped__" in getattr(value, "__dict__", ()):
            return self._guarded(value.__wrapped__)
        return value.__qualname__ if isinstance(value, type | FunctionType | BuiltinFunctionType) else None

    def _data_text(self, value: Any, part: Callable[[Any], str]) -> str:
        kind = type(value)
        if kind in (bytes, bytearray):
            return _digest(value)
        if (is_set := isinstance(value, set | frozenset)) or kind in (list, tuple, dict):
            parts = list(map(part, value.items() if kind is dict else value))
            return f"{kind.__name__}({','.join(sorted(parts) if is_set else parts)})"
        if kind is CellType:
            return part(value.cell_contents)
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):  # its own parts hold addresses
            return part(value.detach().cpu().double().numpy())
        if kind.__module__.startswith("numba.") and hasattr(value, "jit_methods"):  # its name holds an address
            return part(value.jit_methods)
        pieces = value.__reduce_ex__(4)
        if isinstance(pieces, str):  # a library's constant, by name
            return pieces
        pieces = [list(piece) if isinstance(piece, Iterator) else piece for piece in pieces]
        return (part if isinstance(value, _BAGS) or self._is_users(kind) else self._whole)(pieces)


def _keys(steps: list[dis.Instruction]) -> list[_Key]:
    """The attributes and named items that the first steps read, each from the one before."""
    keys, rest = [], iter(steps)
    for step in rest:
        is_item = step.opname == "LOAD_CONST" and isinstance(step.argval, str) and next(rest).opname == "BINARY_SUBSCR"
        if not is_item and step.opname not in ("LOAD_ATTR", "LOAD_METHOD"):
            break
        keys.append(_Key(step.argval, is_item))
    return keys


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
