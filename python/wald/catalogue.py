"""The library's table of operations, as Python signatures and docstrings."""

import inspect
import keyword
import textwrap
from typing import NamedTuple

from . import _core


def python_name(name: str) -> str:
    name = name.replace("-", "_")
    return name + "_" if keyword.iskeyword(name) else name


class Parameter(NamedTuple):
    name: str
    type: str
    placeholder: str | None
    help: str
    fallback: str | None
    positional: bool
    required: bool
    repeatable: bool

    def to_python(self) -> inspect.Parameter:
        name = python_name(self.name)
        if self.positional and self.repeatable:
            return inspect.Parameter(name, inspect.Parameter.VAR_POSITIONAL)
        default = False if self.type == "flag" else None
        return inspect.Parameter(
            name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD
            if self.positional
            else inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if self.required else default,
        )

    def explain(self) -> str:
        shape = f" ({self.placeholder})" if self.type in ("text", "choice", "names") else ""
        default = f" Default: {self.fallback}." if self.fallback else ""
        return f"{python_name(self.name)}{shape}: {self.help}.{default}"


PROGRESS = Parameter(
    "progress", "progress", None,
    "Called during long work with the activity and the share done; raise in it to stop",
    None, False, False, False,
)  # fmt: skip
EXECUTOR = Parameter(
    "executor", "executor", None,
    "A Dask client or a concurrent.futures executor to share the draws; the answer is the same",
    None, False, False, False,
)  # fmt: skip
DISTRIBUTED = ("solve", "voi", "query", "bandit simulate")


class Operation(NamedTuple):
    name: str
    summary: str
    description: str | None
    parameters: list[Parameter]

    @property
    def takes_model(self) -> bool:
        return self.parameters[0].type == "model"

    def signature(self) -> inspect.Signature:
        parameters = [parameter.to_python() for parameter in self.parameters]
        if self.takes_model and any(p.positional and p.required for p in self.parameters[1:]):
            parameters[0] = parameters[0].replace(default=inspect.Parameter.empty)
        return inspect.Signature(parameters)

    def docstring(self) -> str:
        paragraphs = [f"{self.summary}.", *(self.description or "").splitlines()]
        arguments = [
            textwrap.fill(each.explain(), 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
            for each in self.parameters
        ]
        text = "\n\n".join(textwrap.fill(paragraph, 96) for paragraph in paragraphs if paragraph)
        return "\n".join([text, "", "Args:", *arguments, ""])


def operations() -> list[Operation]:
    found = []
    for name, summary, description, rows in _core.operations():
        parameters = [Parameter(*row) for row in rows]
        parameters.sort(key=lambda each: (not each.positional, each.type != "model"))
        parameters += [PROGRESS, EXECUTOR] if name in DISTRIBUTED else [PROGRESS]
        found.append(Operation(name, summary, description, parameters))
    return found
