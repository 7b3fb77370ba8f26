"""Models: read once, then asked many times."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from . import _core
from .calls import Loaded
from .networks import Network
from .operations import ModelOperations
from .spelling import spell_named
from .tables import Table


class Model(ModelOperations, Loaded):
    """A model from text in the model language. `load` reads one from a file.

    It never changes, so threads can share it. A pickle holds its text and data, and needs no file.

    Args:
        data: Frames, arrays or dicts to use in place of the data files of these names.
        set, given, likelihood, do, limited_memory, normalize, encoding: As for `solve`. They then
            hold for every question put to this model.
    """

    def __init__(
        self,
        text: str | os.PathLike[str],
        *,
        data: Mapping[str, Any] | None = None,
        set: Any = None,
        given: Any = None,
        likelihood: Any = None,
        do: Any = None,
        limited_memory: bool = False,
        normalize: bool = False,
        encoding: str | None = None,
    ) -> None:
        self._source = text.encode() if isinstance(text, str) else os.fsencode(text)
        self._is_path = not isinstance(text, str)
        scenario = tuple(map(spell_named, (set, given, likelihood, do)))
        self._reading = (scenario, limited_memory, normalize, encoding)
        self._tables = {os.fsencode(name): Table(table) for name, table in (data or {}).items()}
        self._open([])

    def _open(self, files: list[tuple[bytes, bytes]]) -> None:
        tables = [(name, table.handle()) for name, table in self._tables.items()]
        self._handle = _core.model(self._source, self._is_path, *self._reading, (*tables, *files))

    def __getstate__(self) -> tuple[Any, ...]:
        files = _core.model_files(self._handle)
        return self._source, self._is_path, self._reading, self._tables, files

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._source, self._is_path, self._reading, self._tables, files = state
        self._open(files)

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<wald.Model from {os.fsdecode(self._source) if self._is_path else 'text'}>"

    def compile(self, *names: str) -> Network:
        """A junction tree for repeated queries on these quantities, or on all."""
        return Network(self, names)


class FileName(NamedTuple):
    """Tells `Model` to read a file. Unlike pathlib's, its name stays as it was typed."""

    name: str

    def __fspath__(self) -> str:
        return self.name


def load(path: str | os.PathLike[str], **reading: Any) -> Model:
    """Reads a `.wald` file or another tool's network, plain or gzipped. Keywords are `Model`'s."""
    return Model(FileName(os.fspath(path)), **reading)
