"""One call of an operation, as data that can be run here or sent to a worker."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import NamedTuple

from . import _core
from .tables import Table

Progress = Callable[[str, float], object]
Distribute = Callable[["_core.Handle", int, int], bool]


class Loaded:
    """What a call needs of a model."""

    _handle: _core.Handle


Value = str | Loaded | Table | None  # None is a flag.


def to_core(value: Value) -> bytes | _core.Handle | None:
    if isinstance(value, Loaded):
        return value._handle
    if isinstance(value, Table):
        return value.handle()
    return None if value is None else os.fsencode(value)


class Call(NamedTuple):
    operation: str
    arguments: list[tuple[str, Value]]

    def run(self, progress: Progress | None, distribute: Distribute | None = None) -> _core.Handle:
        arguments = tuple((name, to_core(value)) for name, value in self.arguments)
        return _core.run(self.operation, arguments, progress, distribute)
