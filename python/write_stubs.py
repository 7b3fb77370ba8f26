"""Usage: write_stubs.py FOLDER. Writes operations.pyi into the built package under FOLDER."""

import importlib
import inspect
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HEADER = '''"""Written by the build, from the library's table of operations."""

from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import Any, Literal

from .models import Model
from .results import Result

_Path = str | PathLike[str]
_Text = str | float | timedelta | Mapping[str, Any] | Iterable[Any]
'''
ANNOTATIONS = {
    "flag": "bool",
    "text": "_Text",
    "names": "str | Iterable[str]",
    "number": "float | str",
    "probability": "float | str",
    "count": "float | str",
    "numbers": "float | str | Iterable[float | str]",
    "rows": "int | str | Iterable[int]",
    "distribution": "str | Mapping[Any, float]",
    "file": "_Path",
    "table": "_Path | Iterable[Any]",
    "model": "Model | _Path",
    "progress": "Callable[[str, float], object]",
    "executor": "Any",
}


def annotation(parameter: Any) -> str:
    if parameter.type == "choice":
        return f"Literal[{', '.join(map(repr, parameter.placeholder.split('|')))}]"
    single = ANNOTATIONS[parameter.type]
    is_listed = parameter.repeatable and parameter.type != "text"
    return f"{single} | Iterable[Any]" if is_listed else single


def declarations(operation: Any, as_method: bool) -> Iterator[str]:
    has_star = False
    pairs = zip(operation.parameters, operation.signature().parameters.values(), strict=True)
    for parameter, python in pairs:
        if python.kind == inspect.Parameter.KEYWORD_ONLY and not has_star:
            yield "*"
        has_star |= python.kind != inspect.Parameter.POSITIONAL_OR_KEYWORD
        star = "*" if python.kind == inspect.Parameter.VAR_POSITIONAL else ""
        default = {None: " | None = None", False: " = False"}.get(python.default, "")
        if as_method and parameter.type == "model":
            yield "self"
        elif not (as_method and parameter.name == "text"):
            yield f"{star}{python.name}: {annotation(parameter)}{default}"


def stub(operation: Any, name: str, as_method: bool = False) -> str:
    lines = "".join(f"    {line},\n" for line in declarations(operation, as_method))
    docstring = operation.docstring().replace("\\", "\\\\").replace('"""', r"\"\"\"")
    return f"def {name}(\n{lines}) -> Result:\n" + textwrap.indent(f'"""{docstring}"""\n', "    ")


def stubs(catalogue: Any) -> str:
    functions, classes = {}, defaultdict(list)
    for operation in catalogue.operations():
        first, *second = map(catalogue.python_name, operation.name.split())
        if second:
            classes[first].append("@staticmethod\n" + stub(operation, second[0]))
            continue
        functions[first] = stub(operation, first)
        if operation.takes_model:
            classes["ModelOperations"].append(stub(operation, first, as_method=True))
    public = sorted({*functions, *classes} - {"ModelOperations"})
    bodies = [
        f"class {name}:\n" + textwrap.indent("\n".join(members), "    ")
        for name, members in classes.items()
    ]
    return "\n".join([HEADER, f"__all__ = {public!r}\n", *functions.values(), *bodies])


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    text = stubs(importlib.import_module("wald.catalogue"))
    Path(sys.argv[1], "wald", "operations.pyi").write_text(text, encoding="utf-8")
