"""Frames, arrays, dicts and lists as tables. Neither NumPy nor pandas is imported here."""

from __future__ import annotations

import math
import os
from array import array
from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Real
from typing import Any

from . import _core
from .spelling import is_many, is_missing, spell

Cells = bytes | tuple[str | None, ...]  # Doubles, or text.


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def fits_double(cell: object) -> bool:
    """Long identifiers go as text, since as doubles two of them could become one."""
    if isinstance(cell, float):
        return True
    return abs(int(cell)) <= 2**53 if isinstance(cell, Integral) else isinstance(cell, Real)


def kind_of(column: Any) -> str:
    return str(getattr(getattr(column, "dtype", None), "kind", "O"))


def is_numeric(column: Any) -> bool:
    kind = kind_of(column)
    if kind in "iu" and len(column):
        return fits_double(int(column.min())) and fits_double(int(column.max()))
    return kind in "bf"


def pack_dates(dates: Any) -> Cells:
    """As ISO 8601, without the time of day or the fractions of a second if no date has them."""
    for unit in "s", "D":
        coarse = dates.astype(f"datetime64[{unit}]")
        if (coarse.astype(dates.dtype).view("int64") == dates.view("int64")).all():
            dates = coarse
    return tuple(None if text == "NaT" else text for text in dates.astype(str).tolist())


def pack(column: Any) -> Cells:
    if hasattr(column, "to_numpy"):
        column = column.to_numpy()
    if is_numeric(column):
        numbers = column.astype("float64", copy=False)
        packed: bytes = (
            numbers.filled(math.nan) if hasattr(numbers, "filled") else numbers
        ).tobytes()
        return packed
    if kind_of(column) == "M":
        return pack_dates(column)
    cells = (
        column.tolist() if kind_of(column) in "iuOU" and hasattr(column, "tolist") else [*column]
    )
    if set(map(type, cells)) == {str}:
        return tuple(cells)
    cells = [None if is_missing(cell) else cell for cell in cells]
    if all(cell is None or fits_double(cell) for cell in cells):
        return array("d", [math.nan if cell is None else cell for cell in cells]).tobytes()
    return tuple(
        cell if cell is None else spell(cell) if isinstance(cell, Real) else str(cell)
        for cell in cells
    )


def index_columns(index: Any) -> list[tuple[Any, Any]]:
    """Labels down the side, as in a payoff table. Nameless row numbers and dates are not data."""
    levels = map(index.get_level_values, range(index.nlevels))
    return [
        (level.name or "", level)
        for level in levels
        if level.name is not None or level.dtype.kind not in "iuM"
    ]


def numbered(columns: Iterable[Any]) -> list[tuple[Any, Any]]:
    return [(f"x{number}", column) for number, column in enumerate(columns, start=1)]


def named_columns(data: Any) -> list[tuple[Any, Any]]:
    if hasattr(data, "columns") and hasattr(data, "index"):
        return [*index_columns(data.index), *data.items()]
    if isinstance(data, Mapping):
        for name, column in data.items():
            if not is_many(column) or isinstance(column, Mapping | Set):
                raise TypeError(
                    f"the column {name!r} must be a list, not a {type(column).__name__}"
                )
        return list(data.items())
    # A record array, an Arrow table or a Polars frame.
    names = getattr(getattr(data, "dtype", None), "names", None)
    if names := names or getattr(data, "column_names", None) or getattr(data, "columns", None):
        return [(name, data[name]) for name in names]
    if not is_many(data):
        raise TypeError(f"expected a path, a frame, an array, a dict or a list, not {data!r}")
    if getattr(data, "ndim", 1) == 2:
        return numbered(data.T)
    if hasattr(data, "dtype"):
        return [(getattr(data, "name", None) or "value", data)]
    rows = list(data)
    if rows and isinstance(rows[0], Mapping):
        names = dict.fromkeys(name for row in rows for name in row)
        return [(name, [row.get(name) for row in rows]) for name in names]
    if rows and is_many(rows[0]):
        if len(set(map(len, rows))) > 1:
            raise ValueError("the rows of a table must all be of one length")
        columns = zip(*rows, strict=True)
        fields = getattr(rows[0], "_fields", None)
        return list(zip(fields, columns, strict=True)) if fields else numbered(columns)
    return [("value", rows)]


class Table:
    """A copy of some columns, which later changes to them do not reach."""

    def __init__(self, data: Any) -> None:
        self.columns = tuple((str(name), pack(column)) for name, column in named_columns(data))

    def handle(self) -> _core.Handle:
        first = self.columns[0][1] if self.columns else ()
        return _core.table(self.columns, len(first) // (8 if isinstance(first, bytes) else 1))
