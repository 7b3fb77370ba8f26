"""The quality benchmark's jobs in SciPy, numba and Arrow, written to be as fast as those allow."""

import math
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import pyarrow
import pyarrow.csv
from scipy import optimize, stats
from timing import CORES, on_all_cores

LOT = 1_000_000

Array = np.ndarray[Any, np.dtype[Any]]
Columns = dict[str, Array]
T = TypeVar("T")


def compiled(function: T) -> T:
    return cast(T, numba.njit(nogil=True, fastmath=True, error_model="numpy")(function))


def strict(function: T) -> T:
    return cast(T, numba.njit(nogil=True, error_model="numpy")(function))


def inlined(function: T) -> T:
    return cast(T, numba.njit(inline="always")(function))


@dataclass(frozen=True)
class Risks:
    """Reject at `good` with probability at most alpha, and accept at `bad` with at most beta."""

    good: float
    bad: float
    alpha: float
    beta: float


def write_csv(columns: Columns, path: str | Path = os.devnull) -> Columns:
    pyarrow.csv.write_csv(pyarrow.table(columns), path)
    return columns


def smallest_single_plan(risks: Risks) -> tuple[int, int]:
    """The first acceptance number whose least n for the consumer also suits the producer."""
    first, batch = 0, 64
    while True:
        accept = np.arange(first, first + batch)
        n = stats.nbinom.isf(risks.beta, accept + 1, risks.bad) + accept + 1
        fair = np.flatnonzero(stats.binom.sf(accept, n, risks.good) <= risks.alpha)
        if len(fair):
            return int(n[fair[0]]), int(accept[fair[0]])
        first, batch = first + batch, min(2 * batch, 2048)


def reach_weights(size: int, accept: Array, reject: Array) -> Array:
    """[stage, d]: the chance that a stage was begun, given d defectives by its end."""
    counts = np.arange(reject[-1])
    log_factorial = np.concatenate([[0], np.log(np.arange(1, size * len(accept) + 1)).cumsum()])

    def log_ways(n: int) -> Array:
        return np.asarray(log_factorial[n] - log_factorial[counts] - log_factorial[n - counts])

    weights = np.ones((len(accept), len(counts)))
    for stage in range(1, len(accept)):
        before = counts[accept[stage - 1] + 1 : reject[stage - 1], None]
        split = (
            log_ways(size * stage)[before]
            + log_ways(size)[abs(counts - before)]
            - log_ways(size * (stage + 1))
        )
        weights[stage] = (
            weights[stage - 1][before] * np.exp(np.where(counts >= before, split, -np.inf))
        ).sum(axis=0)
    return weights


@compiled
def log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


# Fastmath would make each term wait for a division.
@strict
def staged_curve(
    defectives: Array, size: int, accept: Array, reject: Array, weights: Array
) -> Array:
    """For each lot: the chance of acceptance, the expected sample, and the items spared."""
    curve = np.zeros((len(defectives), 3))
    for point, marked in enumerate(defectives):
        accepted, sampled, spared, low = 0.0, float(size), 0.0, 0
        for stage in range(len(accept)):
            if low > marked:
                break
            n = size * (stage + 1)
            chance = math.exp(
                log_choose(marked, low) + log_choose(LOT - marked, n - low) - log_choose(LOT, n)
            )
            stop = go_on = 0.0
            for d in range(low, reject[stage]):
                if d <= accept[stage]:
                    stop += chance * weights[stage, d]
                else:
                    go_on += chance * weights[stage, d]
                chance *= (marked - d) * (n - d) / ((d + 1) * (LOT - marked - n + d + 1))
            accepted, sampled, spared = (
                accepted + stop,
                sampled + size * go_on,
                spared + (LOT - n) * stop,
            )
            low = accept[stage] + 1
        curve[point] = accepted, sampled, spared
    return curve


@compiled
def binomial_tables(p: float, largest_n: int, counts: int) -> tuple[Array, Array]:
    """The mass and the distribution function, [n, count]."""
    mass, below = np.zeros((largest_n + 1, counts)), np.ones((largest_n + 1, counts))
    mass[0, 0] = 1
    for n in range(1, largest_n + 1):
        mass[n, 0] = below[n, 0] = mass[n - 1, 0] * (1 - p)
        for count in range(1, counts):
            mass[n, count] = mass[n - 1, count] * (1 - p) + mass[n - 1, count - 1] * p
            below[n, count] = below[n, count - 1] + mass[n, count]
    return mass, below


Tables = tuple[Array, Array]


@inlined
def acceptance(tables: Tables, n1: int, accept1: int, reject1: int, n2: int, accept2: int) -> float:
    mass, below = tables
    total: float = below[n1, accept1] if accept1 >= 0 else 0.0
    for count in range(accept1 + 1, min(reject1, accept2 + 1)):
        total += mass[n1, count] * below[n2, accept2 - count]
    return total


@compiled
def largest_acceptance(
    bad: Tables, beta: float, n1: int, accept1: int, reject1: int, n2: int, ceiling: int
) -> int:
    """The largest second acceptance number up to `ceiling` that protects the consumer."""
    low, high, stride = ceiling, ceiling + 1, 1
    while low > accept1 and acceptance(bad, n1, accept1, reject1, n2, low) > beta:
        low, high, stride = max(low - stride, accept1), low, 2 * stride
    while high - low > 1:
        middle = (low + high) // 2
        if acceptance(bad, n1, accept1, reject1, n2, middle) > beta:
            high = middle
        else:
            low = middle
    return low


@compiled
def least_double_plan(
    first_sizes: Array, good: Tables, bad: Tables, alpha: float, beta: float, best: float
) -> float:
    """The least expected sample of any double plan with one of these first sizes, or `best`.

    Only second sizes that would improve on the best are tried, largest first. Once a size fails
    even with a coin flip at the threshold, every smaller one fails too (Neyman and Pearson).
    """
    (mass, below), (_, bad_below) = good, bad
    largest_n, counts = mass.shape[0] - 1, mass.shape[1]
    for n1 in first_sizes:
        for accept1 in range(-1, counts - 2):
            if accept1 >= 0 and bad_below[n1, accept1] > beta:
                break
            go_on, ceiling = 0.0, counts - 2
            for reject1 in range(accept1 + 2, counts):
                go_on += mass[n1, reject1 - 1]
                if below[n1, reject1 - 1] < 1 - alpha:
                    continue
                most = int(min(largest_n, max(best - n1, 0) / go_on))
                accept2 = ceiling = largest_acceptance(
                    bad, beta, n1, accept1, reject1, most, ceiling
                )
                if ceiling < reject1 - 1:
                    break
                for n2 in range(most, 0, -1):
                    accept2 = largest_acceptance(bad, beta, n1, accept1, reject1, n2, accept2)
                    if acceptance(good, n1, accept1, reject1, n2, accept2 + 1) < 1 - alpha:
                        break
                    if acceptance(good, n1, accept1, reject1, n2, accept2) >= 1 - alpha:
                        best = n1 + n2 * go_on
    return best


def least_expected_n(risks: Risks) -> float:
    """A coarse pass over the first size finds a good plan, which then prunes the full pass."""
    single_n, _ = smallest_single_plan(risks)
    counts = int(3 * single_n * risks.bad) + 10
    good, bad = (binomial_tables(p, 2 * single_n, counts) for p in (risks.good, risks.bad))
    search = partial(least_double_plan, good=good, bad=bad, alpha=risks.alpha, beta=risks.beta)
    coarse = search(np.arange(single_n // 3, single_n, single_n // 40 + 1), best=float(single_n))
    return min(
        on_all_cores(lambda core: search(np.arange(1 + core, int(coarse) + 1, CORES), best=coarse))
    )


@compiled
def log_ratio(p: float, middle: float) -> tuple[float, float]:
    """The log-likelihood ratio of p to `middle`, for each success and for each trial."""
    per_trial = math.log((1 - p) / (1 - middle))
    return math.log(p / middle) - per_trial, per_trial


@compiled
def continuation(
    good: float, bad: float, middle: float, log_reject: float, log_accept: float
) -> Array:
    """[n] holds the first and last sums at which to go on, given the log costs of the two errors.

    Backward induction under `middle`, in the triangle where both errors cost over one trial.
    """
    (reject_s, reject_n), (accept_s, accept_n) = log_ratio(good, middle), log_ratio(bad, middle)
    horizon = (
        int(
            (log_reject / reject_s - log_accept / accept_s)
            / (accept_n / accept_s - reject_n / reject_s)
        )
        + 1
    )
    offsets = np.arange(int(log_accept / accept_s - log_reject / reject_s) + 8)
    reject_growth, accept_growth = np.exp(reject_s * offsets), np.exp(accept_s * offsets)
    later, cost = np.zeros(horizon + 3), np.zeros(horizon + 3)
    stopping, going = np.empty(len(offsets)), np.zeros((horizon + 1, 2), np.int64)
    for n in range(horizon, -1, -1):
        low = max(math.floor(-(log_accept + accept_n * n) / accept_s), 0)
        high = min(math.ceil(-(log_reject + reject_n * n) / reject_s), n)
        start = max(low - 1, 0)
        rejecting = math.exp(log_reject + reject_s * start + reject_n * n)
        accepting = math.exp(log_accept + accept_s * start + accept_n * n)
        row = cost[start:]
        for k in range(high + 2 - start):
            row[k] = stopping[k] = min(rejecting * reject_growth[k], accepting * accept_growth[k])
        row, ahead = cost[low:], later[low:]
        for k in range(high + 1 - low if n < horizon else 0):
            row[k] = min(row[k], 1 + ahead[k] + middle * (ahead[k + 1] - ahead[k]))
        while low <= high and cost[low] == stopping[low - start]:
            low += 1
        while low <= high and cost[high] == stopping[high - start]:
            high -= 1
        going[n] = low, high
        later, cost = cost, later
    return going


@compiled
def exits(going: Array, middle: float) -> Array:
    """Rows n, sum and probability under `middle`, with a column for each place to stop."""
    found, count = np.empty((3, 4 * len(going))), 0
    mass, ahead = np.zeros(len(going) + 2), np.zeros(len(going) + 2)
    mass[0], low, high = 1.0, 0, 0
    for n in range(1, len(going)):
        source, row = mass[low:], ahead[low:]
        row[0], row[high - low + 1] = source[0] * (1 - middle), source[high - low] * middle
        for k in range(high - low):
            row[k + 1] = source[k + 1] + middle * (source[k] - source[k + 1])
        mass, ahead, high = ahead, mass, high + 1
        while low <= high and (low < going[n, 0] or high > going[n, 1]):
            total = low if low < going[n, 0] else high
            found[0, count], found[1, count], found[2, count] = n, total, mass[total]
            low, high, count = low + (total == low), high - (total != low), count + 1
        if low > high:
            break
    return found[:, :count]


def shifted(stops: Array, middle: float, p: float) -> Array:
    """The probability of each exit under p instead of `middle`."""
    per_success, per_trial = log_ratio(p, middle)
    return np.asarray(stops[2] * np.exp(per_success * stops[1] + per_trial * stops[0]))


def peak_expected_n(stops: Array, middle: float, risks: Risks) -> float:
    peak = optimize.minimize_scalar(
        lambda p: -(shifted(stops, middle, p) * stops[0]).sum(),
        bounds=(risks.good, risks.bad),
        options={"xatol": (risks.bad - risks.good) / 1000},
    )
    return float(-peak.fun)


def kiefer_weiss(risks: Risks) -> float:
    """The least worst-case expected sample that meets both risks.

    Broyden's method finds the two error costs and the fraction where the sample peaks.
    """
    gap, margin = risks.bad - risks.good, 1e-3

    def misses(x: Array) -> tuple[Array, Array]:
        middle = risks.good + gap * x[2]
        n, total, mass = stops = exits(
            continuation(risks.good, risks.bad, middle, x[0], x[1]), middle
        )
        good, bad = shifted(stops, middle, risks.good), shifted(stops, middle, risks.bad)
        rejected = good * math.exp(x[0] - x[1]) < bad
        slope = (
            gap
            * (mass * n * (total - middle * n)).sum()
            / (middle * (1 - middle) * (mass * n).sum())
        )
        rates = np.log([good[rejected].sum() / risks.alpha, bad[~rejected].sum() / risks.beta])
        return np.array([*(rates + margin), slope / 20]), stops

    z = stats.norm.isf([risks.alpha, risks.beta])
    fixed_n = risks.good * (1 - risks.good) * (z.sum() / gap) ** 2
    x = np.array([*np.log(1.6 * fixed_n / z.sum() / stats.norm.pdf(z)), z[0] / z.sum()])
    miss, stops = misses(x)
    nudges = np.diag([0.1, 0.1, 0.01])
    jacobian = np.column_stack([(misses(x + nudge)[0] - miss) / nudge.sum() for nudge in nudges])
    for _ in range(50):
        if abs(miss).max() <= margin:
            return peak_expected_n(stops, risks.good + gap * x[2], risks)
        step = np.linalg.solve(jacobian, -miss)
        x += step
        miss, stops = misses(x)
        jacobian += np.outer(miss, step) / (step @ step)
    raise ArithmeticError(f"the baseline did not converge for {risks}")


def p_chart(path: Path) -> Columns:
    table = pyarrow.csv.read_csv(path)
    count, size = table["defectives"].to_numpy(), table["size"].to_numpy()
    center = count.sum() / size.sum()
    reach = 3 * np.sqrt(center * (1 - center) / size)
    return write_csv(
        {"value": count / size, "lower": np.maximum(center - reach, 0), "upper": center + reach}
    )
