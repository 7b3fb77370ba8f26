"""Frames, arrays, dicts and lists as tables. Neither NumPy nor pandas is imported here."""

from __future__ import annotations

import math
import os
from array import array
from collections.abc import Mapping
from numbers import Real
from typing import Any

from . import _core
from .spelling import is_many, spell

Cells = bytes | tuple[str | None, ...]  # Doubles, or text.


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def is_missing(cell: object) -> bool:
    is_nan = isinstance(cell, float) and math.isnan(cell)
    return cell is None or is_nan or type(cell).__name__ in ("NAType", "NaTType")


def pack(column: Any) -> Cells:
    if hasattr(column, "to_numpy"):
        column = column.to_numpy()
    if getattr(getattr(column, "dtype", None), "kind", "O") in "biuf":
        numbers = column.astype("float64", copy=False)
        packed: bytes = (
            numbers.filled(math.nan) if hasattr(numbers, "filled") else numbers
        ).tobytes()
        return packed
    cells = [None if is_missing(cell) else cell for cell in column]
    if all(cell is None or isinstance(cell, Real) for cell in cells):
        return array("d", [math.nan if cell is None else cell for cell in cells]).tobytes()
    return tuple(
        cell if cell is None else spell(cell) if isinstance(cell, Real) else str(cell)
        for cell in cells
    )


def named_columns(data: Any) -> list[tuple[Any, Any]]:
    if hasattr(data, "columns") and hasattr(data, "index"):
        # Labels down the side, as in a payoff table, are its first column. Row numbers are not.
        index = data.index
        is_labelled = index.name is not None or index.dtype.kind not in "iu"
        return [*([(index.name or "", index)] if is_labelled else []), *data.items()]
    if isinstance(data, Mapping):
        return list(data.items())
    if names := getattr(getattr(data, "dtype", None), "names", None):
        return [(name, data[name]) for name in names]
    if not is_many(data):
        raise TypeError(f"expected a path, a frame, an array, a dict or a list, not {data!r}")
    if getattr(data, "ndim", 1) == 2:
        return [(f"x{number}", column) for number, column in enumerate(data.T, start=1)]
    if hasattr(data, "dtype"):
        return [(getattr(data, "name", None) or "value", data)]
    rows = list(data)
    if rows and isinstance(rows[0], Mapping):
        names = dict.fromkeys(name for row in rows for name in row)
        return [(name, [row.get(name) for row in rows]) for name in names]
    return [("value", rows)]


class Table:
    """A copy of some columns, which later changes to them do not reach."""

    def __init__(self, data: Any) -> None:
        self.columns = tuple((str(name), pack(column)) for name, column in named_columns(data))

    def handle(self) -> _core.Handle:
        first = self.columns[0][1] if self.columns else ()
        return _core.table(self.columns, len(first) // (8 if isinstance(first, bytes) else 1))
