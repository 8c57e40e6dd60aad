"""The same settings with another server, model or library behind them are another run."""

import shutil
from pathlib import Path

import pytest

from hicore_agent.llm.download import model_folder
from hicore_agent.settings import HiCoreSettings
from hicore_agent.sources import sources_of
from hicore_bench import HiCoreError
from tests.support import SMALL_MODEL

pytestmark = pytest.mark.usefixtures("warm_services")


def test_another_server_is_asked_and_named_without_its_credentials(run, server, monkeypatch):
    options = {"llm": "openai:stub", "steps": 64}
    for out in (None, "out"):
        run("hicore", out=out, **options)
    asked, other = len(server.requests), server.url.replace("127.0.0.1", "localhost")
    monkeypatch.setenv("OPENAI_BASE_URL", other.replace("//", "//me:secret@"))
    (record,) = run("hicore", **options)["runs"]
    assert len(server.requests) > asked
    assert record["provenance"]["sources"]["server"].rstrip("/") == other
    assert not any(b"secret" in file.read_bytes() for file in Path().rglob("*") if file.is_file())
    with pytest.raises(HiCoreError, match=r"server http://127\.0\.0\.1.*, not http://localhost"):
        run("hicore", out="out", **options)


def test_a_library_that_was_replaced_is_another_run(run):
    for steps in (64, 128):
        shutil.rmtree("earlier", ignore_errors=True)
        run("hicore", llm="oracle", steps=steps, out="earlier")
        run("hicore", llm="oracle", steps=64, settings={"library": "earlier"})
    assert len(list(Path("runs").iterdir())) == 2


def test_a_local_model_is_known_by_its_revision_or_its_files():
    def sources(model):
        return sources_of(HiCoreSettings(llm=f"local:{model}"), [0])

    folder = model_folder(SMALL_MODEL)
    assert sources(SMALL_MODEL) == {"model revision": folder.name}
    before = sources(shutil.copytree(folder, "tuned"))
    with Path("tuned/model.safetensors").open("r+b") as weights:
        weights.seek(10**8)
        weights.write(b"tuned")
    assert sources("tuned") != before
