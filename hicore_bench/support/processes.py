"""Child processes that start clean on every system, and never outlive their parent.

They come from loky: unlike `multiprocessing`, it needs no `__main__` guard and can send a notebook's classes.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.managers import BaseManager
from pkgutil import resolve_name
from typing import Any

import psutil
from loky.backend import get_context, resource_tracker

from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.threads import ONE_THREAD

CONTEXT = get_context("loky")


@contextmanager
def deaf_to_interrupts() -> Iterator[None]:
    """Around a child's start. It inherits the blocked signal, so Ctrl-C can't break its imports with a traceback."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    resource_tracker.ensure_running()  # starting it unblocks the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def follow_parent(parent_id: int) -> None:
    """Leave Ctrl-C to the parent, and exit when it does, even if it is killed."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class _Held:
    _loading = threading.Lock()  # model libraries change global settings while they load

    def __init__(self, target: str, arguments: tuple[Any, ...]) -> None:
        self._target, self._arguments = target, arguments
        self._instance: Any = None
        # One thread for all callers: memory that a thread frees is not reused by the others.
        self._thread = ThreadPoolExecutor(1)

    def call(self, method: str, *arguments: Any) -> Any:
        return self._thread.submit(self._call, method, arguments).result()

    def _call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        if self._instance is None:
            with self._loading:
                self._instance = resolve_name(self._target)(*self._arguments)
        return getattr(self._instance, method)(*arguments)


class Hosted:
    """Stands for an object in a Host. It can be sent to jobs; their calls take turns."""

    def __init__(self, target: str, proxy: Any) -> None:
        self._target, self._proxy = target, proxy

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._call, method)

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            return self._proxy.call(method, *arguments)
        except (EOFError, ConnectionError):
            raise HiCoreError(f"The process with {self._target} has ended. Is the machine out of memory?") from None


class _Manager(BaseManager):
    pass


_Manager.register("Held", _Held)


def _start_host(parent_id: int, environment: dict[str, str]) -> None:
    os.environ.update(environment)
    follow_parent(parent_id)


class Host:
    """A process that holds objects too large to copy into every job, or that can't share a process with torch."""

    def __init__(self, **environment: str) -> None:
        self._environment = ONE_THREAD | environment
        self._manager: Any = _Manager(ctx=CONTEXT)

    def __enter__(self) -> "Host":
        with deaf_to_interrupts():
            self._manager.start(_start_host, (os.getpid(), self._environment))
        return self

    def __exit__(self, *exception: object) -> None:
        self._manager.shutdown()

    def hold(self, target: str, *arguments: Any) -> Hosted:
        """An instance of `module:Class`, made at its first call."""
        return Hosted(target, self._manager.Held(target, arguments))
