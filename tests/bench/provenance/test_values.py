"""What counts as the same program in memory: every value that the agent may read, but not the time of day."""

import sys
from types import ModuleType

import pytest

from hicore_bench.provenance.project import Project
from hicore_bench.provenance.values import Values

TOP = "import collections, datetime, functools, pydantic, random, threading, time, types, uuid\nimport numpy as np\n"
AGENT = "\nclass Agent:\n    def learn(self, task):\n        return VALUE\n"


@pytest.fixture
def digests(monkeypatch, tmp_path):
    """Of an agent that reads VALUE, in a script that starts anew."""

    monkeypatch.delitem(sys.modules, __name__, raising=False)  # its samples would count as code

    def load(name, source):
        module = ModuleType(name)
        monkeypatch.setitem(sys.modules, name, module)
        if name == "__main__" and "# notebook" in source:
            module._ih = ["", "not Python", source, source]
        else:
            (file := tmp_path / f"{name}.py").write_text(source)
            module.__file__ = str(file)
        exec(source, vars(module))
        return module

    def start(source):
        load("config", "import time\nRATE = 0\nSTART = time.time()")
        return Values(load("__main__", TOP + source + AGENT).Agent, Project.at(tmp_path)).digests

    return start


@pytest.mark.parametrize(
    "source",
    [
        "VALUE = time.time()",
        "VALUE = time.perf_counter()  # notebook",
        "NOW = datetime.datetime.now()\nFOLDER = f'runs/{NOW:%S.%f}'\nVALUE = {'folder': FOLDER}",
        "VALUE: str = uuid.uuid4().hex",
        "VALUE = np.random.default_rng()",
        "if True:\n    VALUE = random.Random()",
        "from config import START as VALUE",
        "import config as VALUE",
        "import numba\n@numba.experimental.jitclass([])\nclass VALUE:\n    def __init__(self): pass",
        "CONFIG = dict(start=time.time(), rate=0.001)\nVALUE = CONFIG['rate']",
    ],
)
def test_a_value_from_the_clock_or_from_chance_is_no_edit(digests, source):
    assert digests(source) == digests(source)


@pytest.mark.parametrize(
    "source",
    [
        "import config as VALUE\nVALUE.RATE = {}",
        "VALUE = types.SimpleNamespace(rate={}, lock=threading.Lock())",
        "VALUE = collections.OrderedDict(rate={}, lock=threading.Lock())",
        "VALUE = functools.partial(print, {}, threading.Lock())",
        "class VALUE(pydantic.BaseModel):\n    sizes: list = pydantic.Field(default_factory=lambda: [{}])",
        "HOURS = {}\nVALUE = time.time() + HOURS",
        "GIVEN = {}\nVALUE = GIVEN or int(time.time())",
        "VALUE = time.time()\nVALUE = {}",
        "argv = [{}]\nVALUE = time.time() * 0 + globals()['argv'][0]",
        "VALUE = time.time()\ndef choose():\n    global VALUE\n    VALUE = {}\nchoose()",
        "VALUE = dict(start=time.time())\nVALUE['rate'] = {}",
        "VALUE = random.Random()\nVALUE.seed({})",
        "VALUE = np.random.default_rng({})",
        "import config\nconfig.START = {}\nVALUE = config.START",
    ],
)
def test_a_value_that_the_script_chose_is_an_edit(digests, source):
    assert digests(source.format(1000)) != digests(source.format(2000))


@pytest.mark.parametrize(
    ("holder", "read"),
    [("dict", "['rate']"), ("types.SimpleNamespace", ".rate"), ("Arguments", ".rate")],
)
def test_only_the_part_of_a_config_that_is_read_counts(digests, holder, read):
    def known(rate, seed):
        source = "import dataclasses\n@dataclasses.dataclass\nclass Arguments:\n    rate: int\n    seed: int\n"
        return digests(f"{source}CONFIG = {holder}(rate={rate}, seed={seed})\ndef VALUE(): return CONFIG{read}")

    assert known(1, 1) == known(1, 2) != known(2, 2)
