"""A bandit policy in memory. For one that must survive a restart, see `wald.bandit.new`."""

import os
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal

from . import _core

Context = Sequence[float] | None


class Bandit:
    """Chooses among arms, and learns from their rewards. Threads can share it, and it pickles.

    Args:
        arms: Their names, or how many there are, in which case they count from 0.
        policy: Any of those that `wald.bandit.simulate` takes.
        features: The length of a context.
        seed: Makes the choices repeatable. By default each policy has draws of its own.
        settings: prior_a, prior_b, sd, epsilon, exploration, ridge, discount_factor or half_life.
    """

    def __init__(
        self,
        arms: int | Iterable[Hashable],
        policy: str = "thompson",
        *,
        reward: Literal["binary", "normal"] | None = None,
        features: int = 0,
        seed: int | None = None,
        **settings: float,
    ) -> None:
        self.arms: tuple[Any, ...] = tuple(arms if isinstance(arms, Iterable) else range(arms))
        self._positions = {arm: position for position, arm in enumerate(self.arms)}
        names = _core.policy_names()
        if isinstance(arms, str) or len(self._positions) != len(self.arms):
            raise ValueError(f"arms must be a count or a list of different names, not {arms!r}")
        if policy not in names:
            raise ValueError(f"there is no policy {policy!r}; there are: {', '.join(names)}")
        if reward not in ("binary", "normal", None):
            raise ValueError(f"reward is 'binary' or 'normal', not {reward!r}")
        is_normal = reward == "normal" or (reward is None and "sd" in settings)
        self._recipe = (names.index(policy), len(self.arms), is_normal, features, settings)
        self._seed, self._generation = seed, 0
        self._start(None)

    def _start(self, state: bytes | None) -> None:
        self._handle = _core.bandit_new(*self._recipe)
        seed = int.from_bytes(os.urandom(8)) if self._seed is None else self._seed
        _core.bandit_start(self._handle, seed, self._generation, state)

    def __getstate__(self) -> dict[str, Any]:
        # A copy has learnt the same, but does not replay the draws that were already used.
        state = _core.bandit_save(self._handle)
        return vars(self) | {"_handle": state, "_generation": self._generation + 1}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._start(fields["_handle"])

    def _position(self, arm: Hashable) -> int:
        try:
            return self._positions[arm]
        except KeyError:
            raise ValueError(f"there is no arm {arm!r}; there are: {self.arms}") from None

    def _flags(self, among: Iterable[Hashable] | None) -> bytes | None:
        if among is None:
            return None
        positions = set(map(self._position, among))
        return bytes(position in positions for position in range(len(self.arms)))

    def choose(self, context: Context = None, among: Iterable[Hashable] | None = None) -> Any:
        """The next arm to try, out of all or of `among`. It is pending until its `update`."""
        flags = None if among is None else self._flags(among)
        return self.arms[_core.bandit_choose(self._handle, context, flags)]

    def update(self, arm: Hashable, reward: float, context: Context = None) -> None:
        """Learns from an arm's reward."""
        _core.bandit_update(self._handle, context, self._position(arm), reward)

    def probabilities(
        self, context: Context = None, among: Iterable[Hashable] | None = None
    ) -> dict[Any, float]:
        """Each arm's true chance of being the next choice."""
        chances = _core.bandit_probabilities(self._handle, context, self._flags(among))
        return dict(zip(self.arms, chances, strict=True))
