"""Sharing a simulation among the workers of an executor, as wald/cluster.h describes.

A task makes the whole call again, restores the passes that are over, computes its ranges of the
pass in hand, and stops. So a task needs nothing from any other, and can be run again if it is lost.
"""

from __future__ import annotations

import math
import os
import tempfile
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any, NamedTuple

from . import _core
from .calls import Call, Progress, Value

MOST_BYTES_A_TASK = 16 << 20
TASKS_A_WORKER = 2  # Each task repeats the set-up, so they are few.


class Task(NamedTuple):
    version: str
    call: Call
    files: dict[str, tuple[str, bytes]]  # By option: the worker may have none of the leader's.
    history: tuple[bytes, ...]
    first: int = 0
    end: int = 0


class Finished(Exception):
    """Carries a task's tallies out of the call that it cuts short."""


def compute(task: Task) -> bytes:
    """Runs on a worker."""
    if task.version != _core.version:
        raise RuntimeError(f"a worker has Wald {_core.version}, but the leader has {task.version}")
    history = deque(task.history)

    def distribute(work: _core.Handle, _count: int, _size: int) -> bool:
        if history:
            _core.pass_restore(work, history.popleft())
            return True
        if (tallies := _core.pass_compute(work, task.first, task.end)) is not None:
            raise Finished(tallies)
        return False

    with tempfile.TemporaryDirectory(prefix="wald-") as folder:
        paths = {}
        for option, (name, content) in task.files.items():
            paths[option] = f"{folder}/{option}-{name}"
            Path(paths[option]).write_bytes(content)
        arguments: list[tuple[str, Value]] = [
            (name, paths.get(name) or value) for name, value in task.call.arguments
        ]
        if all(name != "threads" for name, _ in arguments):
            arguments.append(("threads", "1"))  # The executor has a worker for each core.
        try:
            Call(task.call.operation, arguments).run(None, distribute)
        except Finished as finished:
            return bytes(finished.args[0])
    raise RuntimeError("a worker's simulation ended before the pass that it was to compute")


class Leader:
    """The `distribute` of the call whose answer is wanted."""

    def __init__(self, executor: Any, call: Call, files: list[str], progress: Progress | None):
        if hasattr(executor, "get_executor"):  # A Dask client.
            self.workers = max(1, sum(executor.nthreads().values()))
            self.executor: Executor = executor.get_executor(pure=False)
        else:
            self.workers = getattr(executor, "_max_workers", None) or os.cpu_count() or 1
            self.executor = executor
        paths = {name: Path(str(value)) for name, value in call.arguments if name in files}
        contents = {option: (path.name, path.read_bytes()) for option, path in paths.items()}
        self.task = Task(_core.version, call, contents, ())
        self.progress = progress

    def shares(self, count: int, size: int) -> Iterator[tuple[int, int]]:
        step = math.ceil(count / (TASKS_A_WORKER * self.workers))
        step = max(1, min(step, MOST_BYTES_A_TASK // max(size, 1)))
        return ((first, min(first + step, count)) for first in range(0, count, step))

    def share_out(self, work: _core.Handle, count: int, size: int) -> None:
        """Keeps a few tasks ahead, so that tallies wait for their turn in bounded memory."""
        pending: deque[tuple[int, int, Future[bytes]]] = deque()

        def merge_next() -> None:
            first, end, future = pending[0]
            _core.pass_merge(work, end - first, future.result())
            pending.popleft()
            if self.progress:
                self.progress("simulating", end / count)

        try:
            for first, end in self.shares(count, size):
                task = self.task._replace(first=first, end=end)
                pending.append((first, end, self.executor.submit(compute, task)))
                if len(pending) > 2 * TASKS_A_WORKER * self.workers:
                    merge_next()
            while pending:
                merge_next()
        finally:
            for *_, future in pending:
                future.cancel()

    def __call__(self, work: _core.Handle, count: int, size: int) -> bool:
        if count > 1:
            self.share_out(work, count, size)
        elif (tallies := _core.pass_compute(work, 0, count)) is not None:
            _core.pass_merge(work, count, tallies)
        else:
            return False
        self.task = self.task._replace(history=(*self.task.history, _core.pass_result(work)))
        return True
