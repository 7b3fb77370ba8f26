"""Python values, spelt as the options of the command line. The library does all the checking."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Number, Real
from typing import Any


def is_many(value: object) -> bool:
    is_single = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_single


def is_missing(cell: object) -> bool:
    is_nan = isinstance(cell, float) and math.isnan(cell)
    return cell is None or is_nan or type(cell).__name__ in ("NAType", "NaTType")


def by_name(value: Any) -> Any:
    """A series with labels, such as a frame's row, is a dict. Its gaps are left out."""
    if hasattr(value, "dtype") and hasattr(value, "items") and value.index.dtype.kind not in "iu":
        return {name: item for name, item in value.items() if not is_missing(item)}
    return value


def lists_by_name(value: Any) -> Any:
    """The same, for items that are lists. It refuses those with labels, which would be ignored."""
    value = by_name(value)
    for name, item in value.items() if isinstance(value, Mapping) else ():
        if isinstance(by_name(item), Mapping):
            raise TypeError(f"the values for {name!r} go by their order, not by name: give a list")
    return value


def spell(value: Any, joint: str = ",") -> str:
    """One option's value: `[1, 2]` is "1,2", and `{"A": 0.5, "B": 0.5}` is "A=0.5,B=0.5"."""
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return ",".join(spell_each(value))
    if is_many(value):
        return joint.join(map(spell, value))
    if hasattr(value, "item"):  # A NumPy scalar.
        return spell(value.item())
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Real):
        return (
            str(int(value))
            if isinstance(value, Integral)
            else repr(float(value)).removesuffix(".0")
        )
    if isinstance(value, Number):  # A Decimal.
        return str(value)
    if hasattr(value, "total_seconds"):
        return f"{spell(value.total_seconds())}s"
    raise TypeError(f"expected text, a number or a list of them, not {value!r}")


def spell_each(value: Any, joint: str = ",") -> tuple[str, ...]:
    """The values of an option that can be repeated: one for each item of a list or a dict."""
    if value is None:
        return ()
    if isinstance(value, Mapping):
        items = ((name, item) for name, item in value.items() if item is not None)
        return tuple(f"{name}={spell(item, joint)}" for name, item in items)
    return tuple(map(spell, value)) if is_many(value) else (spell(value),)


def spell_named(value: Any, placeholder: str = "") -> tuple[str, ...]:
    """The same for NAME=VALUE. A pair is joined as the placeholder shows, as in NAME=LOW:HIGH."""
    joint = next((mark for mark in ":/" if mark in placeholder), ",")
    return spell_each(lists_by_name(value) if joint == "," else by_name(value), joint)


def spell_names(value: Any) -> str:
    """Each item of a list is one name, whatever is in it."""

    def quote(name: str) -> str:
        if name.count('"') % 2:
            raise ValueError(f"a name in a list cannot have a lone quotation mark: {name!r}")
        return f'"{name}"' if '"' not in name and re.search(r"[,(\[{]", name) else name

    if not is_many(value):
        return spell(value)
    if isinstance(value, Mapping):
        value = spell_each(value)
    return ",".join(spell_names(item) if is_many(item) else quote(spell(item)) for item in value)


def spell_distribution(value: Any) -> str:
    """A dict or a series gives each value's probability."""
    if not hasattr(value, "items"):
        return spell(value)
    pairs = (f"{spell(outcome)}: {spell(chance)}" for outcome, chance in value.items())
    return "{" + ", ".join(pairs) + "}"
