"""The C extension. A handle is a capsule, which frees what it holds."""

from collections.abc import Callable
from typing import Any, NewType

Handle = NewType("Handle", object)
_Parameter = tuple[str, str, str | None, str, str | None, bool, bool, bool]
_Texts = tuple[str, ...]

version: str

def operations() -> list[tuple[str, str, str | None, list[_Parameter]]]: ...
def run(
    operation: str,
    arguments: tuple[tuple[str, bytes | Handle | None], ...],
    progress: Callable[[str, float], object] | None,
    distribute: Callable[[Handle, int, int], bool] | None,
    /,
) -> Handle:
    """`distribute` takes a pass, its number of ranges, and the bytes in one range's tally."""

def document_tree(document: Handle, packs_numbers: bool, /) -> dict[str, Any]:
    """A packed list of numbers is a bytearray of doubles."""

def document_columns(document: Handle, /) -> list[tuple[str, int, memoryview | list[str | None]]]:
    """Each column's name, wald_item_type and cells."""

def document_text(document: Handle, format: int, /) -> str: ...
def table(
    columns: tuple[tuple[str, bytes | tuple[str | None, ...]], ...], rows: int, /
) -> Handle: ...
def model(
    source: bytes,
    is_path: bool,
    scenario: tuple[_Texts, ...],
    limited_memory: bool,
    normalize: bool,
    encoding: str | None,
    files: tuple[tuple[bytes, bytes | Handle], ...],
    /,
) -> Handle: ...
def model_files(model: Handle, /) -> list[tuple[bytes, bytes]]: ...
def network(model: Handle, names: _Texts, /) -> Handle: ...
def network_states(network: Handle, /) -> list[tuple[str, list[Any]]]: ...
def network_asker(
    network: Handle, states: dict[str, tuple[Any, ...]], codes: dict[str, dict[Any, int]], /
) -> Handle:
    """A state's code is its position, plus 2^32 times that of its quantity."""

def network_ask(
    asker: Handle, name: object, given: dict[str, Any] | None, likelihood: dict[str, Any] | None, /
) -> Any:
    """A quantity's posterior; for `...` every one; or for None the log evidence."""

def pass_compute(work: Handle, first: int, end: int, /) -> bytes | None:
    """None if it failed, in which case the interrupted call reports why."""

def pass_merge(work: Handle, count: int, tallies: bytes, /) -> None: ...
def pass_result(work: Handle, /) -> bytes: ...
def pass_restore(work: Handle, result: bytes, /) -> None: ...
def policy_names() -> list[str]: ...
def bandit_new(
    kind: int, arms: int, is_normal: bool, features: int, settings: dict[str, float], /
) -> Handle: ...
def bandit_choose(bandit: Handle, context: object, available: bytes | None, /) -> int: ...
def bandit_update(bandit: Handle, context: object, arm: int, reward: float, /) -> None: ...
def bandit_probabilities(
    bandit: Handle, context: object, available: bytes | None, /
) -> list[float]: ...
def bandit_save(bandit: Handle, /) -> bytes: ...
def bandit_start(bandit: Handle, seed: int, key: int, state: bytes | None, /) -> None: ...
