"""The one exception that Wald raises for what it refuses."""

from enum import IntEnum
from typing import Any


class Status(IntEnum):
    """What kind of refusal it is. The values are those of `wald_status` in C."""

    BAD_INPUT = 1
    BAD_USAGE = 2
    IMPOSSIBLE = 3
    NO_ANSWER = 4
    UNSUPPORTED = 5
    TOO_LARGE = 6
    NO_MEMORY = 7
    IO = 8
    CANCELLED = 9


class Error(Exception):
    """A refusal. `str(error)` has the place, the cause, and the line with a caret.

    `file`, `line` and `column` are None where they do not apply; in a table they are its row and
    column.
    """

    def __init__(
        self, whole: str, status: int, message: str, file: str, line: int, column: int
    ) -> None:
        super().__init__(whole)
        self.status = Status(status)
        self.message = message
        self.file = file or None
        self.line = line or None
        self.column = column or None

    def __reduce__(self) -> tuple[Any, ...]:
        return Error, (str(self), self.status, self.message, self.file, self.line, self.column)
