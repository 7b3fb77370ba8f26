"""Repeated queries on a compiled network, without the cost of a report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _core
from .calls import Loaded

State = str | float
Findings = Mapping[str, State | None] | None
Likelihoods = Mapping[str, Sequence[float]] | None


class Network:
    """Made by `Model.compile`. Threads can share it.

    Each query stands alone: `given` names states, and `likelihood` has a weight for each state.
    """

    def __init__(self, model: Loaded, names: tuple[str, ...]) -> None:
        self._made_from = (model, names)
        self._handle = _core.network(model._handle, names)
        self._idle_cases: list[_core.Handle] = []
        self._is_slow = True
        self._states = {name: tuple(states) for name, states in _core.network_states(self._handle)}

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, self._made_from

    @property
    def states(self) -> dict[str, tuple[State, ...]]:
        """The states of each quantity."""
        return dict(self._states)

    def _ask(
        self, names: Iterable[str], given: Findings, likelihood: Likelihoods
    ) -> tuple[float, list[dict[State, float]]]:
        try:
            case = self._idle_cases.pop()
        except IndexError:
            case = _core.network_case(self._handle)
        try:
            log_evidence, self._is_slow = _core.case_enter(
                case,
                dict(given) if given is not None else None,
                dict(likelihood) if likelihood is not None else None,
                self._is_slow,
            )
            states = self._states
            return log_evidence, [_core.case_posterior(case, n, states.get(n, ())) for n in names]
        finally:
            self._idle_cases.append(case)

    def posterior(
        self, name: str, given: Findings = None, likelihood: Likelihoods = None
    ) -> dict[State, float]:
        """The probability of each state of one quantity."""
        return self._ask((name,), given, likelihood)[1][0]

    def posteriors(
        self, given: Findings = None, likelihood: Likelihoods = None
    ) -> dict[str, dict[State, float]]:
        """The same for every quantity."""
        return dict(zip(self._states, self._ask(self._states, given, likelihood)[1], strict=True))

    def log_evidence(self, given: Findings = None, likelihood: Likelihoods = None) -> float:
        """The log probability of the findings."""
        return self._ask((), given, likelihood)[0]
