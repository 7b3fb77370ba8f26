"""Repeated queries on a compiled network, without the cost of a report."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from . import _core
from .calls import Loaded

State = str | float
Findings = Mapping[str, State | None] | None
Likelihoods = Mapping[str, Sequence[float]] | None

# Below this, giving up the GIL and waiting for it again would cost more than a query.
SECONDS_WORTH_RELEASING = 2e-4


class Network:
    """Made by `Model.compile`. Threads can share it.

    Each query stands alone: `given` names states, and `likelihood` has a weight for each state.
    """

    def __init__(self, model: Loaded, names: tuple[str, ...]) -> None:
        self._made_from = (model, names)
        self._handle = _core.network(model._handle, names)
        self._idle_cases: list[_core.Handle] = []
        self._states = {name: tuple(states) for name, states in _core.network_states(self._handle)}
        self._is_large = True
        started = time.perf_counter()
        self.log_evidence()
        self._is_large = time.perf_counter() - started > SECONDS_WORTH_RELEASING

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, self._made_from

    @property
    def states(self) -> dict[str, tuple[State, ...]]:
        """The states of each quantity."""
        return dict(self._states)

    def _take_case(self) -> _core.Handle:
        try:
            return self._idle_cases.pop()
        except IndexError:
            return _core.network_case(self._handle)

    def posterior(
        self, name: str, given: Findings = None, likelihood: Likelihoods = None
    ) -> dict[State, float]:
        """The probability of each state of one quantity."""
        case = self._take_case()
        found: dict[State, float]
        found = _core.case_ask(case, self._states, self._is_large, name, given, likelihood)
        self._idle_cases.append(case)
        return found

    def posteriors(
        self, given: Findings = None, likelihood: Likelihoods = None
    ) -> dict[str, dict[State, float]]:
        """The same for every quantity."""
        case, states, is_large = self._take_case(), self._states, self._is_large
        _core.case_ask(case, states, is_large, None, given, likelihood)
        found = {name: _core.case_read(case, states, is_large, name) for name in states}
        self._idle_cases.append(case)
        return found

    def log_evidence(self, given: Findings = None, likelihood: Likelihoods = None) -> float:
        """The log probability of the findings."""
        case = self._take_case()
        found: float = _core.case_ask(case, self._states, self._is_large, None, given, likelihood)
        self._idle_cases.append(case)
        return found
