"""Tuned numba code for bench/bandits.py."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function")


def jit(**options: object) -> Callable[[Function], Function]:
    decorator: Callable[[Function], Function] = numba.njit(**options)
    return decorator


compiled = jit(nogil=True, fastmath=True, error_model="numpy")
inlined = jit(inline="always")
Bits = np.uint64


def ziggurat_edges() -> Array:
    """The right edges of Marsaglia and Tsang's 128 equal layers under the normal density."""
    tail, area = 3.442619855899, 9.91256303526217e-3
    edges = [area / math.exp(-0.5 * tail**2), tail]
    while len(edges) < 128:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-0.5 * edges[-1] ** 2))))
    return np.array([*edges, 0.0])


EDGES = ziggurat_edges()
INSIDE = EDGES[1:] / EDGES[:-1]


@inlined
def next_bits(state: Bits) -> tuple[Bits, Bits]:
    """SplitMix64. Each sampler takes the state and returns it, so that it stays in a register."""
    state += Bits(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> Bits(30))) * Bits(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> Bits(27))) * Bits(0x94D049BB133111EB)
    return state, bits ^ (bits >> Bits(31))


@inlined
def uniform(state: Bits) -> tuple[Bits, Any]:
    state, bits = next_bits(state)
    return state, (np.int64(bits >> Bits(11)) + 0.5) * 2.0**-53


@inlined
def ziggurat_point(state: Bits) -> tuple[Bits, np.int64, Any]:
    state, bits = next_bits(state)
    return state, np.int64(bits & Bits(127)), np.int64(bits >> Bits(11)) * 2.0**-52 - 1


@compiled
def normal_at_edge(state: Bits, layer: np.int64, u: float) -> tuple[Bits, float]:
    """Finishes a normal draw whose first point was not plainly under the density."""
    while abs(u) >= INSIDE[layer]:
        while layer == 0:
            state, first = uniform(state)
            state, second = uniform(state)
            excess = -math.log(first) / EDGES[1]
            if -2 * math.log(second) >= excess**2:
                return state, math.copysign(EDGES[1] + excess, u)
        x = u * EDGES[layer]
        outer = math.exp(-0.5 * (EDGES[layer] ** 2 - x * x))
        inner = math.exp(-0.5 * (EDGES[layer + 1] ** 2 - x * x))
        state, height = uniform(state)
        if inner + height * (outer - inner) < 1:
            break
        state, layer, u = ziggurat_point(state)
    return state, u * EDGES[layer]


@inlined
def gamma(state: Bits, d: float, c: float) -> tuple[Bits, float]:
    """Marsaglia and Tsang's method, given d = shape - 1/3 and c = 1 / sqrt(9 d)."""
    while True:
        state, layer, u = ziggurat_point(state)
        if abs(u) < INSIDE[layer]:
            x = u * EDGES[layer]
        else:
            state, x = normal_at_edge(state, layer, u)
        v = 1 + c * x
        if v > 0:
            v = v * v * v
            x *= x
            state, u = uniform(state)
            if u < 1 - 0.0331 * x * x or math.log(u) < 0.5 * x + d * (1 - v + math.log(v)):
                break
    return state, d * v


@compiled
def thompson(means: Array, horizon: int, seeds: Array) -> Array:
    """Each seed's regret. Arm k's successes are at 2k and its failures at 2k + 1."""
    regrets, gaps = np.empty(len(seeds)), means.max() - means
    for run, state in enumerate(seeds):
        d = np.full(2 * len(means), 2 / 3)
        c = 1 / np.sqrt(9 * d)
        regret = 0.0
        for _ in range(horizon):
            highest, chosen = -1.0, 0
            for arm in range(len(means)):
                state, wins = gamma(state, d[2 * arm], c[2 * arm])
                state, losses = gamma(state, d[2 * arm + 1], c[2 * arm + 1])
                odds = wins / losses
                if odds > highest:
                    highest, chosen = odds, arm
            state, u = uniform(state)
            count = 2 * chosen + (u >= means[chosen])
            d[count] += 1
            c[count] = 1 / math.sqrt(9 * d[count])
            regret += gaps[chosen]
        regrets[run] = regret
    return regrets


@compiled
def ucb1(means: Array, horizon: int, seeds: Array) -> Array:
    """The regret of one run for each seed, with tables for sqrt(2 ln t) and 1 / sqrt(n)."""
    regrets, gaps, arms = np.empty(len(seeds)), means.max() - means, len(means)
    steps = np.arange(1, horizon + 1)
    urgency, inverse_root = np.sqrt(2 * np.log(steps)), 1 / np.sqrt(steps)
    for run, state in enumerate(seeds):
        pulls, wins, average, width = (
            np.zeros(arms, np.int64),
            np.zeros(arms),
            np.zeros(arms),
            np.zeros(arms),
        )
        regret = 0.0
        for step in range(horizon):
            chosen = step
            if step >= arms:
                highest, scale = -1.0, urgency[step - 1]
                for arm in range(arms):
                    bound = average[arm] + scale * width[arm]
                    if bound > highest:
                        highest, chosen = bound, arm
            state, u = uniform(state)
            wins[chosen] += u < means[chosen]
            width[chosen] = inverse_root[pulls[chosen]]
            pulls[chosen] += 1
            average[chosen] = wins[chosen] / pulls[chosen]
            regret += gaps[chosen]
        regrets[run] = regret
    return regrets


@compiled
def look_back(
    chance: float, step: float, charge: float, discount: float, gain: Array, pulls: Array
) -> None:
    """Moves the net gain and the discounted pulls back a trial. A win adds `step` to `chance`."""
    for wins in range(len(gain) - 1):
        p = chance + step * np.int32(wins)
        playing = p - charge + discount * (gain[wins] + p * (gain[wins + 1] - gain[wins]))
        pulled = 1 + discount * (pulls[wins] + p * (pulls[wins + 1] - pulls[wins]))
        gain[wins] = max(playing, 0.0)
        pulls[wins] = pulled * (playing > 0)


@compiled
def gittins_index(a: float, b: float, discount: float, lookahead: int) -> float:
    """Newton's method on the charge for each pull at which playing on just breaks even."""
    gain, pulls = np.empty(lookahead + 1), np.empty(lookahead + 1)
    charge = (a + math.sqrt(a * b / (a + b + 1))) / (a + b)
    while True:
        for wins in range(lookahead + 1):
            margin = (a + wins) / (a + b + lookahead) - charge
            gain[wins], pulls[wins] = (
                max(margin, 0.0) / (1 - discount),
                (margin > 0) / (1 - discount),
            )
        for trials in range(lookahead - 1, 0, -1):
            look_back(
                a / (a + b + trials),
                1 / (a + b + trials),
                charge,
                discount,
                gain[: trials + 2],
                pulls,
            )
        p = a / (a + b)
        first_gain = p - charge + discount * (gain[0] + p * (gain[1] - gain[0]))
        step = first_gain / (1 + discount * (pulls[0] + p * (pulls[1] - pulls[0])))
        charge += step
        if abs(step) < 1e-5:
            return charge


@compiled
def gittins_indices(states: Array, discount: float) -> Array:
    lookahead = int(5 / (1 - discount))  # Keeps the error under 5e-7.
    return np.array([gittins_index(a, b, discount, lookahead) for a, b in states])


@compiled
def block_starts(trials: int) -> Array:
    """A layer has a block for each split of its trials: [first's wins, second's wins]."""
    starts = np.zeros(trials + 2, np.int64)
    for first in range(trials + 1):
        starts[first + 1] = starts[first] + (first + 1) * (trials - first + 1)
    return starts


@jit(fastmath=True, error_model="numpy", parallel=True)
def step_back(trials: int, a: float, b: float, later: Array, values: Array, threads: int) -> None:
    starts, later_starts = block_starts(trials), block_starts(trials + 1)
    for thread in numba.prange(threads):
        for first in range(np.int64(thread), trials + 1, threads):
            width = trials - first + 1
            chance = (a + np.arange(width)) / (a + b + width - 1)
            for wins in range(first + 1):
                p = (a + wins) / (a + b + first)
                lost = later[later_starts[first + 1] + wins * width :]
                won = lost[width:]
                other = later[later_starts[first] + wins * (width + 1) :]
                row = values[starts[first] + wins * width :]
                for k in range(width):
                    row[k] = max(
                        lost[k] + p * (1 + won[k] - lost[k]),
                        other[k] + chance[k] * (1 + other[k + 1] - other[k]),
                    )


def optimal_value(horizon: int, a: float, b: float, threads: int) -> float:
    """Backward induction on two layers. It does not use the symmetry between the arms."""
    size = block_starts(horizon)[-1]
    later, values = np.zeros(size), np.empty(size)
    for trials in reversed(range(horizon)):
        step_back(trials, a, b, later, values, threads)
        later, values = values, later
    return float(later[0])
