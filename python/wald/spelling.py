"""Python values, spelt as the options of the command line. The library does all the checking."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any


def is_many(value: object) -> bool:
    is_single = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_single


def spell(value: Any) -> str:
    """One option's value: `[1, 2]` is "1,2", and `{"A": 0.5, "B": 0.5}` is "A=0.5,B=0.5"."""
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return ",".join(spell_each(value))
    if is_many(value):
        return ",".join(map(spell, value))
    if hasattr(value, "item"):  # A NumPy scalar.
        return spell(value.item())
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Real):
        return str(int(value)) if isinstance(value, Integral) else repr(float(value))
    raise TypeError(f"expected text, a number or a list of them, not {value!r}")


def spell_each(value: Any) -> tuple[str, ...]:
    """The values of an option that can be repeated: one for each item of a list or a dict."""
    if value is None:
        return ()
    if isinstance(value, Mapping):
        return tuple(f"{name}={spell(item)}" for name, item in value.items() if item is not None)
    return tuple(map(spell, value)) if is_many(value) else (spell(value),)
