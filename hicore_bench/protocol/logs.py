"""What a seed tells the outside while it runs: TensorBoard scalars, progress and notes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter


@dataclass(frozen=True)
class Update:
    seed: int
    steps_done: int | None = None
    note: str | None = None
    saved: bool = False  # the seed's folder has just been brought up to date


class SeedLog:
    def __init__(self, seed: int, folder: Path, send: Callable[[Update], None]) -> None:
        self._seed, self._folder, self._send = seed, folder, send
        self._writer: RecordWriter | None = None

    @contextmanager
    def for_task(self, index: int) -> Iterator[None]:
        """Each task has an event file, so that a task repeated after an interruption is logged once."""
        suffix = f".task-{index + 1}"
        self._folder.mkdir(exist_ok=True)
        for stale in self._folder.glob(f"*{suffix}"):
            stale.unlink()
        # TensorBoard's own writer has a thread, where a full disk would go unnoticed.
        with (self._folder / f"events.out.tfevents.{int(time.time())}{suffix}").open("wb") as file:
            self._writer = RecordWriter(file)
            self._writer.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
            try:
                yield
            finally:
                self._writer = None

    def scalar(self, name: str, value: float, step: int) -> None:
        if self._writer:
            event = Event(wall_time=time.time(), step=step)
            event.summary.value.add(tag=name, simple_value=float(value))
            self._writer.write(event.SerializeToString())

    def progress(self, steps_done: int) -> None:
        if self._writer:
            self._writer.flush()
        self._send(Update(self._seed, steps_done=steps_done))

    def saved(self) -> None:
        self._send(Update(self._seed, saved=True))

    def note(self, text: str) -> None:
        self._send(Update(self._seed, note=text))
