"""The models that a Hi-Core agent calls. One copy, in processes of their own, serves all the seeds of a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from hicore_agent.llm.cache import ReplyCache
from hicore_agent.llm.download import model_folder
from hicore_agent.memory.library import Library
from hicore_agent.planning.controls import CONTROLS
from hicore_agent.planning.plan import Plan, Planner, Question
from hicore_agent.planning.planner import ModelPlanner
from hicore_agent.settings import HiCoreSettings
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.processes import Host, Hosted

if TYPE_CHECKING:
    from hicore_agent.llm.remote import RemoteModel

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Services:
    embedder: Hosted
    neighbours: Hosted
    local_model: Hosted | None
    local_version: str

    def library(self) -> Library:
        return Library(self.embedder.embed, self.neighbours.search)

    def planner(self, settings: HiCoreSettings) -> Planner:
        if settings.llm in CONTROLS:
            return CONTROLS[settings.llm]
        if self.local_model is not None:
            return ModelPlanner(self.local_model, ReplyCache(self.local_version))
        model = remote_model(settings)
        return ModelPlanner(model, ReplyCache(f"{settings.llm} at {model.server}"))


class NoServices:
    """For an agent that only plays what it has learnt."""

    def library(self) -> Library:
        return Library(self._refuse, self._refuse)

    def planner(self, settings: HiCoreSettings) -> Planner:
        return self

    def plan(self, question: Question) -> Plan:
        self._refuse()

    def _refuse(self, *_: object) -> NoReturn:
        raise HiCoreError("A loaded Hi-Core agent plays the tasks of its run. To plan others, use --set library=DIR.")


def remote_model(settings: HiCoreSettings) -> "RemoteModel":
    from hicore_agent.llm.remote import RemoteModel  # the client takes a second to import

    return RemoteModel(settings.llm.removeprefix("openai:"))


def memory_needed(settings: HiCoreSettings) -> int:
    """In bytes, for a seed with services of its own: the processes with torch, and a local model's weights."""
    kind, _, name = settings.llm.partition(":")
    weights = sum(file.stat().st_size for file in model_folder(name).glob("*.safetensors")) if kind == "local" else 0
    return int(1.2e9 + 1.25 * weights)


@contextmanager
def start_services(settings: HiCoreSettings, device: str = "cpu") -> Iterator[Services]:
    """Downloads what is missing. Each model loads when it is first called."""
    kind, _, name = settings.llm.partition(":")
    folder = model_folder(name) if kind == "local" else None
    embedding_folder = model_folder(EMBEDDING_MODEL)
    with (
        Host(HF_HUB_DISABLE_PROGRESS_BARS="1", TRANSFORMERS_VERBOSITY="error") as models,
        Host() as without_torch,
    ):
        yield Services(
            models.hold("hicore_agent.memory.embedding:Embedder", embedding_folder),
            without_torch.hold("hicore_agent.memory.nearest:NearestNeighbours"),
            models.hold("hicore_agent.llm.local:LocalModel", folder, device) if folder else None,
            _version(folder) if folder else "",
        )


def _version(folder: Path) -> str:
    """It changes with the model's weights, settings, tokenizer or template, so that no cached reply outlives them."""
    decoding = 2  # raise it when the same files may give another reply
    files = sorted(file for kind in ("safetensors", "json", "jinja") for file in folder.glob(f"*.{kind}"))
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    return f"{folder} {stamps} decoding {decoding}"
