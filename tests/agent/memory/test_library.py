import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from hicore_agent.memory.library import NetworkShape
from hicore_agent.planning.experience import Experience
from hicore_agent.planning.feedback import Feedback
from hicore_agent.planning.goals import Goal
from hicore_bench import HiCoreError, describe

SHAPE = NetworkShape((164,), 64)


def experience(name):
    return Experience(name, describe(name, 10), "why", (Goal.plain("has_key", "red"),), Feedback(9, {"target": 1}, 0.9))


def test_a_k_above_the_librarys_size_gives_each_entry_once(services):
    library = services.library()
    assert library.retrieve(describe("Task2"), k=5) == []
    library.add(experience("Task1"))
    assert [match.experience for match in library.retrieve(describe("Task2"), k=5)] == [experience("Task1")]


def test_the_nearest_report_comes_first(services):
    library = services.library()
    for name in ("Task1", "Task3", "Task4"):
        library.add(experience(name))
    nearest, other = library.retrieve(describe("Task3", 10), k=2)
    assert nearest.experience.task_id == "Task3"
    assert other.similarity < nearest.similarity == pytest.approx(1, abs=1e-5)


def test_embeddings_follow_meaning_and_not_spelling(services):
    query, alike, unlike = map(
        services.embedder.embed, ["The door is locked.", "A gate won't open.", "The tax is due."]
    )
    assert query @ alike > query @ unlike + 0.2


@pytest.mark.skipif(sys.platform != "linux", reason="reads each process's memory maps")
def test_faiss_and_torch_never_share_a_process(services):
    library = services.library()
    library.add(experience("Task1"))
    library.retrieve(describe("Task2"), k=1)
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    files = [" ".join(part.path for part in process.memory_maps()) for process in processes if process.cmdline()]
    (with_faiss,) = [names for names in files if "swigfaiss" in names]
    assert "libtorch" not in with_faiss


def test_it_saves_as_plain_data_and_opens_whole(services):
    library, reopened, weights = services.library(), services.library(), np.arange(5, dtype=np.float32)
    library.add(experience("Task1"))
    library.add_network("Task1", SHAPE, weights)
    library.save(Path())
    assert {path.name for path in Path().iterdir()} == {"library.json", "library.safetensors"}
    reopened.load(Path())
    assert reopened.retrieve(describe("Task2"), k=1) == library.retrieve(describe("Task2"), k=1)
    assert np.array_equal(reopened.network("Task1", SHAPE), weights)
    assert reopened.network("Task1", NetworkShape((11, 11, 3), 64)) is None


@pytest.mark.parametrize(
    ("file", "contents", "message"),
    [
        ("library.json", '{"format": 2}', "has format 2"),
        ("library.json", '{"format": 1, "experiences": 3}', "damaged at experiences"),
        ("library.safetensors", "cut", "missing or damaged"),
    ],
)
def test_a_newer_or_damaged_library_is_refused(services, file, contents, message):
    services.library().save(Path())
    Path(file).write_text(contents)
    with pytest.raises(HiCoreError, match=message):
        services.library().load(Path())


def test_a_flipped_bit_in_a_runs_library_is_refused_before_any_work(run, warm_services):
    run("hicore", llm="oracle", out="first")
    arrays = Path("first/seed-10/after-task-2/library.safetensors")
    data = bytearray(arrays.read_bytes())
    data[-1] ^= 1
    arrays.write_bytes(data)
    with pytest.raises(HiCoreError, match=r"library\.safetensors is damaged"):
        run("hicore", llm="oracle", settings={"library": "first"}, out="second")
    assert not Path("second").exists()
