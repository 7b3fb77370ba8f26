"""Repeated queries on a compiled network, without the cost of a report."""

from collections.abc import Mapping, Sequence
from typing import Any

from . import _core
from .calls import Loaded
from .spelling import by_name, lists_by_name

State = str | float
Posterior = dict[State, float]
Findings = Mapping[str, State | None] | None
Likelihoods = Mapping[str, Sequence[float]] | None


class Network:
    """Made by `Model.compile`. Threads can share it.

    Each query stands alone: `given` names states, and `likelihood` has a weight for each state.
    """

    def __init__(self, model: Loaded, names: tuple[str, ...]) -> None:
        self._made_from = (model, names)
        network = _core.network(model._handle, names)
        listed = _core.network_states(network)
        self._states = {name: tuple(states) for name, states in listed}
        codes = {
            name: {state: variable << 32 | position for position, state in enumerate(states)}
            for variable, (name, states) in enumerate(listed)
        }
        self._asker = _core.network_asker(network, self._states, codes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, self._made_from

    @property
    def states(self) -> dict[str, tuple[State, ...]]:
        """The states of each quantity."""
        return dict(self._states)

    def _ask(self, name: object, given: Findings, likelihood: Likelihoods) -> Any:
        if given is not None and type(given) is not dict:
            given = dict(by_name(given))
        weights = None if likelihood is None else dict(lists_by_name(likelihood))
        if weights and given and (both := [key for key in weights if given.get(key) is not None]):
            raise ValueError(f"{both[0]!r} has both a state and a likelihood; give one of them")
        return _core.network_ask(self._asker, name, given, weights)

    def posterior(
        self, name: str, given: Findings = None, likelihood: Likelihoods = None
    ) -> Posterior:
        """The probability of each state of one quantity."""
        found: Posterior = self._ask(name, given, likelihood)
        return found

    def posteriors(
        self, given: Findings = None, likelihood: Likelihoods = None
    ) -> dict[str, Posterior]:
        """The same for every quantity."""
        found: dict[str, Posterior] = self._ask(..., given, likelihood)
        return found

    def log_evidence(self, given: Findings = None, likelihood: Likelihoods = None) -> float:
        """The log probability of the findings."""
        return float(self._ask(None, given, likelihood))
