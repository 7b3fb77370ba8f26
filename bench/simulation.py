"""`wald solve` by simulation, beside the same models written by hand for numba, on all cores.

Both sides find every option's mean, and the best option's spread and quantiles. numba's time
leaves out its compiling; Wald's is that of a whole process.
"""

import json
import subprocess
from collections.abc import Callable
from functools import partial

import numba
import numpy as np
from numpy.typing import NDArray
from timing import CORES, ROOT, WALD, Task, best_times, command, on_all_cores, report

Payoffs = NDArray[np.float64]
Filler = Callable[[np.random.Generator, Payoffs], None]


def launch(g: np.random.Generator, payoffs: Payoffs) -> None:
    """examples/launch.wald"""
    for draw in range(payoffs.shape[1]):
        price, wins = g.triangular(40, 50, 65), g.binomial(40, 0.25)
        units = g.lognormal(13, 0.4) * np.exp(3 * g.normal(0.03, 0.02)) * g.beta(8, 32)
        units *= (0.6 if g.random() < 0.3 else 1) * (price / 50) ** -g.normal(1.2, 0.2)
        margin = units * (price - g.gamma(25, 1.2))
        outlay = 1e6 + 3e6 * g.beta(7 / 3, 11 / 3) + g.poisson(2.5) * g.gamma(2, 50_000)
        payoffs[0, draw] = margin - outlay + wins * g.lognormal(10, 0.5)
        payoffs[1, draw] = 0.45 * margin - 0.3 * outlay + 50_000 * np.log1p(wins)
        payoffs[2, draw] = g.beta(4, 46) * units * price + (200_000 if wins > 10 else 100_000)


def cohort(g: np.random.Generator, payoffs: Payoffs) -> None:
    """examples/cohort.wald, with the dead and the impossible moves left out by hand."""
    discounts = 1.035 ** -np.arange(1.0, 41.0)
    fees = (0.0, 1500.0, 4500.0, 3500.0, 8000.0)
    for draw in range(payoffs.shape[1]):
        stay, fall = g.standard_gamma(85), g.standard_gamma(12)
        total = stay + fall + g.standard_gamma(3)
        stay, fall, remain = stay / total, fall / total, g.beta(42, 8)
        quality, sick_cost = g.beta(30, 20), g.gamma(25, 160)
        prevented = (0.0, 0.1, 0.25, g.beta(21, 39), g.beta(36, 24))
        for option in range(5):
            well, sick, qalys, cost = 1.0, 0.0, 0.0, 0.0
            for discount in discounts:
                spared = prevented[option] * well * fall
                well, sick = well * stay + spared, well * fall + sick * remain - spared
                qalys += (well + quality * sick) * discount
                cost += (fees[option] * well + sick_cost * sick) * discount
            payoffs[option, draw] = 30_000 * qalys - cost


def solve(fill: Filler, options: int, draws: int) -> tuple[Payoffs, float, Payoffs]:
    def share(core: int) -> Payoffs:
        payoffs = np.empty((options, draws // CORES))
        fill(np.random.Generator(np.random.PCG64DXSM(core)), payoffs)
        return payoffs

    shares = on_all_cores(share)
    means = np.mean([payoffs.mean(axis=1) for payoffs in shares], axis=0)
    best = np.concatenate([payoffs[means.argmax()] for payoffs in shares])
    return means, float(best.std()), np.quantile(best, [0.025, 0.25, 0.5, 0.75, 0.975])


def race(written: Filler, options: int, draws: int) -> None:
    fill = numba.njit(nogil=True, fastmath=True, error_model="numpy")(written)
    words = [str(WALD), "solve", f"examples/{written.__name__}.wald", f"--draws={draws}", "--json"]
    found = json.loads(subprocess.check_output(words, cwd=ROOT))["options"].values()
    for option, mean in zip(found, solve(fill, options, draws)[0], strict=True):
        assert abs(option["value"] - mean) < 7 * option["value_se"], "the two sides disagree"
    tasks: dict[str, Task] = {
        "wald": command(*words),
        "numba": partial(solve, fill, options, draws),
    }
    report(f"{written.__name__}, {draws:,} draws", best_times(tasks))


race(launch, 3, 4_000_000)
race(cohort, 5, 2_000_000)
