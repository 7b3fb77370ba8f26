"""Sampling plans: curves against enumeration, and the searches against brute force."""

import functools
import itertools
import math
import random

import mpmath
import numpy as np
import pytest
from command import answer, output, refusal
from pytest import approx


def listed(numbers):
    return ",".join(map(str, numbers))


def plan_words(stages):
    sizes, accept, reject = zip(*stages, strict=True)
    return ["--n", listed(sizes), "--accept", listed(accept), "--reject", listed(reject)]


def stages_of(found):
    return list(zip(found["n"], found["accept"], found["reject"], strict=True))


def law(kind, at, lot=0):
    """The chance of k more defectives in `size` items, after `found` in `taken`."""

    @functools.cache
    def chance(taken, found, size, k):
        if kind == "poisson":
            return math.exp(-size * at) * (size * at) ** k / math.factorial(k)
        if k > size:
            return 0.0
        if kind == "binomial":
            return math.comb(size, k) * at**k * (1 - at) ** (size - k)
        bad = round(at * lot) - found
        ways = math.comb(bad, k) * math.comb(lot - taken - bad, size - k)
        return ways / math.comb(lot - taken, size)

    return chance


def follow(stages, chance):
    """The average sample, and (probability, items, defectives) for each way to accept."""
    going, taken, size_sum, accepts = {0: 1.0}, 0, 0.0, []
    for index, (size, accept, reject) in enumerate(stages):
        size_sum += size * sum(going.values())
        reached = dict.fromkeys(range(reject), 0.0)
        for found, mass in going.items():
            for total in range(found, reject):
                reached[total] += mass * chance(taken, found, size, total - found)
        taken += size
        limit = reject if index == len(stages) - 1 else accept
        accepts += [(mass, taken, found) for found, mass in reached.items() if found <= limit]
        going = {found: mass for found, mass in reached.items() if found > limit and mass > 0}
    return size_sum, accepts


def acceptance(stages, chance):
    return sum(mass for mass, _, _ in follow(stages, chance)[1])


@pytest.mark.parametrize("seed", range(18))
def test_curve_agrees_with_enumeration(seed):
    rng, lot = random.Random(seed), 100
    kind = ["binomial", "hypergeometric", "poisson"][seed % 3]
    stages = []
    for stage in range(rng.randint(1, 5)):
        accept = rng.randint(-1, 2 * stage + 1)
        stages.append((rng.randint(1, 20), accept, accept + rng.randint(2, 6)))
    words = [*plan_words(stages), "--lot", lot, "--distribution", kind, "--at", "0:1:0.01"]
    found = answer("plan", "evaluate", *words)
    for point in found["curve"]:
        at = point["at"]
        size, accepts = follow(stages, law(kind, at, lot))
        passed = sum(
            mass * (round(at * lot) - seen if kind == "hypergeometric" else at * (lot - taken))
            for mass, taken, seen in accepts
        )
        assert point["accept"] == approx(sum(mass for mass, _, _ in accepts), rel=1e-10, abs=0)
        assert (point["expected_n"], point["aoq"]) == approx((size, passed / lot), rel=1e-10)
        assert point["ati"] == approx(lot - sum(mass * (lot - n) for mass, n, _ in accepts))
    worst = max(point["aoq"] for point in found["curve"])
    if kind == "hypergeometric":
        assert found["aoql"] == approx(worst, rel=1e-12)
    assert found["aoql"] >= worst * (1 - 1e-12)


def test_a_large_plan_keeps_its_digits():
    words = ["--n", 2_000_000, "--accept", 20_000, "--at", "0.001,0.0099,0.01,0.0105,0.5"]
    curve = answer("plan", "evaluate", *words)["curve"]
    assert (curve[0]["accept"], curve[-1]["accept"]) == (approx(1, rel=1e-11), 0)
    for point in curve[1:-1]:
        p = mpmath.mpf(point["at"])
        term, total = mpmath.binomial(2_000_000, 20_000) * p**20_000 * (1 - p) ** 1_980_000, 0
        for k in range(20_000, 18_500, -1):
            total, term = total + term, term * k / (2_000_001 - k) * (1 - p) / p
        assert point["accept"] == approx(float(total), rel=1e-8, abs=0)


def test_a_fine_grid_agrees_with_lone_points():
    words = [*plan_words([(900, 20, 60), (900, 70, 100), (900, 125, 126)]), "--lot", 50_000]
    grid = ["--at", "0:0.2:0.00004"]
    curve = answer("plan", "evaluate", *words, *grid)["curve"]
    lone = answer("plan", "evaluate", *words, "--at", listed(p["at"] for p in curve[::-173]))
    for near, far in zip(curve[::-173], lone["curve"], strict=True):
        assert near == approx(far, rel=1e-10, abs=1e-300)
    plain = answer("plan", "evaluate", *words, *grid, "--threads", 1, env={"WALD_ISA": "baseline"})
    assert plain["curve"] == curve


def test_defectives_round_half_up_in_decimal():
    words = ["--n", 1, "--accept", 0, "--lot", 100, "--at", "0.145,0.1449,0.285,0.005"]
    curve = answer("plan", "evaluate", *words)["curve"]
    assert [point["accept"] for point in curve] == approx([0.85, 0.86, 0.71, 0.99])


def least_double(good, bad, alpha, beta, single, largest):
    """Every first stage; for each, every second stage that could improve on the best so far."""
    best = single
    for n1 in range(1, single):
        for accept, reject in itertools.combinations(range(-1, n1 + 2), 2):
            go_on = sum(good(0, 0, n1, k) for k in range(accept + 1, reject))
            if go_on == 0 or acceptance([(n1, accept, accept + 1)], bad) > beta:
                continue
            if acceptance([(n1, reject - 1, reject)], good) < 1 - alpha:
                continue
            for n2 in range(1, min(largest - n1, int((best - n1) / go_on)) + 1):
                for last in range(reject - 1, n1 + n2):
                    stages = [(n1, accept, reject), (n2, last, last + 1)]
                    if acceptance(stages, bad) > beta:
                        break
                    if acceptance(stages, good) >= 1 - alpha:
                        best = min(best, n1 + n2 * go_on)
    return best


@pytest.mark.parametrize("seed", range(15))
def test_single_and_double_plans_are_the_best(seed):
    rng, lot = random.Random(seed), 40
    kind = ["binomial", "hypergeometric", "poisson"][seed % 3]
    aql = rng.randint(0, 6) / lot
    ltpd, alpha, beta = aql + rng.randint(8, 14) / lot, rng.choice([0.05, 0.13]), 0.11
    words = ["--aql", aql, "--ltpd", ltpd, "--alpha", alpha, "--beta", beta, "--lot", lot]
    words += ["--distribution", kind]
    good, bad = law(kind, aql, lot), law(kind, ltpd, lot)
    single = next(
        (n, c, c + 1)
        for n in range(1, lot + 1)
        for c in range(n)
        if acceptance([(n, c, c + 1)], bad) <= beta
        and acceptance([(n, c, c + 1)], good) >= 1 - alpha
    )
    assert stages_of(answer("plan", "design", *words)) == [single]
    double = answer("plan", "design", *words, "--stages", 2)
    assert double["exhaustive"]
    assert double["expected_n"] == approx(least_double(good, bad, alpha, beta, single[0], lot))
    assert double["alpha"] == approx(1 - acceptance(stages_of(double), good))
    assert double["beta"] == approx(acceptance(stages_of(double), bad))


def test_the_best_double_plan_for_parts_per_million():
    """Against every first size, each with the least second that protects the consumer."""
    words = ["--aql", 1e-5, "--ltpd", 5e-5, "--distribution", "poisson", "--stages", 2]
    found = answer("plan", "design", *words)
    assert (found["accept"], found["reject"], found["exhaustive"]) == ([0, 3], [4, 4], True)

    def masses(mean):
        return [np.exp(-mean) * mean**d / math.factorial(d) for d in range(4)]

    def accepted(rate, first, second):
        one, two = masses(rate * first), masses(rate * second)
        return one[0] + sum(one[d] * sum(two[: 4 - d]) for d in (1, 2, 3))

    first, second = np.arange(50_000, 100_000), np.full(50_000, 2**18)
    for step in 2 ** np.arange(17, -1, -1):
        second -= step * (accepted(5e-5, first, second - step) <= 0.1)
    sizes = first + second * sum(masses(1e-5 * first)[1:])
    best = np.where(accepted(1e-5, first, second) >= 0.95, sizes, np.inf).argmin()
    assert found["n"] == [first[best], second[best]]


@pytest.mark.parametrize(("kind", "lot"), [("binomial", 1000), ("hypergeometric", 100)])
def test_three_stages_meet_the_risks_and_say_that_they_may_not_be_best(kind, lot):
    words = ["plan", "design", "--aql", "5%", "--ltpd", "20%", "--lot", lot, "--distribution", kind]
    found = answer(*words, "--stages", 3)
    assert acceptance(stages_of(found), law(kind, 0.05, lot)) >= 0.95
    assert acceptance(stages_of(found), law(kind, 0.2, lot)) <= 0.1
    assert found["expected_n"] < min(23.6971, answer(*words, "--stages", 2)["expected_n"])
    assert not found["exhaustive"]


def test_published_plans():
    assert stages_of(answer("plan", "design", "--aql", "1.5%", "--ltpd", "10%")) == [(52, 2, 3)]
    tight = ["--aql", 0.001, "--ltpd", 0.0015, "--alpha", 0.01, "--beta", 0.01]
    assert stages_of(answer("plan", "design", *tight)) == [(107512, 132, 133)]
    assert stages_of(answer("plan", "design", "--ltpd", "5%", "--zero")) == [(45, 0, 1)]
    text = output("plan", "design", "--aql", "1%", "--ltpd", "5%")
    assert text.rstrip().endswith("Sample 132. Accept with 3 or fewer defectives.")


NODES, WEIGHTS = np.polynomial.legendre.leggauss(60)
UNIT = (NODES + 1) / 2
PRIORS = {
    "beta(1, 2)": (UNIT, WEIGHTS * (1 - UNIT)),
    "uniform(0.05, 0.55)": (0.05 + UNIT / 2, WEIGHTS / 2),
    "{0: 0.3, 0.1: 0.3, 0.6: 0.4}": (np.array([0, 0.1, 0.6]), np.array([0.3, 0.3, 0.4])),
}


class Lot:
    """Costs as joint expectations over the prior, with no use of bands or of monotone rules."""

    def __init__(self, seed, size):
        rng = random.Random(seed)
        self.size, self.prior = size, list(PRIORS)[seed % 3]
        self.costs = {
            "sample": rng.choice([0.5, 2, 3, 4]),
            "defect": rng.choice([10, 14]),
            "reject": rng.choice([0, 10, 30]),
            "screen": rng.choice([0.5, 2.5, 2.5]),
            "stage": rng.choice([0, 0.2, 1]),
        }
        self.sequence = functools.cache(self.sequence)

    def words(self):
        costs = [word for name, cost in self.costs.items() for word in (f"--{name}-cost", cost)]
        return ["plan", "optimize", "--lot", self.size, "--prior", self.prior, *costs]

    def sequence(self, n, found):
        fractions, weights = PRIORS[self.prior]
        return float(weights @ (fractions**found * (1 - fractions) ** (n - found)))

    def cost(self, ends, limits=None):
        """With the best choice after every result, or with (accept, reject) for each stage."""

        @functools.cache
        def onwards(stage, n, found):
            rest, mass, costs = self.size - n, self.sequence(n, found), self.costs
            accept = rest * costs["defect"] * self.sequence(n + 1, found + 1)
            reject = (costs["reject"] + rest * costs["screen"]) * mass
            if limits and stage > 0 and not limits[stage - 1][0] < found < limits[stage - 1][1]:
                return accept if found <= limits[stage - 1][0] else reject
            if stage == len(ends):
                return min(accept, reject)
            size = ends[stage] - n
            go_on = (costs["stage"] + size * costs["sample"]) * mass + sum(
                math.comb(size, k) * onwards(stage + 1, ends[stage], found + k)
                for k in range(size + 1)
            )
            return go_on if limits else min(accept, reject, go_on)

        return onwards(0, 0, 0)


@pytest.mark.parametrize("seed", range(36))
def test_least_cost_plan_beats_every_schedule(seed):
    stages = 1 + seed // 3 % 3
    lot = Lot(seed, [60, 30, 14][stages - 1])
    found = answer(*lot.words(), "--stages", stages)
    ends = range(1, lot.size + 1)
    schedules = [s for count in range(stages + 1) for s in itertools.combinations(ends, count)]
    assert found["exhaustive"]
    assert found["expected_cost"] == approx(min(map(lot.cost, schedules)), rel=1e-9)
    limits = list(zip(found["accept"], found["reject"], strict=True))
    as_reported = lot.cost(list(itertools.accumulate(found["n"])), limits)
    assert found["expected_cost"] == approx(as_reported, rel=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_sequential_plan_is_the_best_over_every_sequence(seed):
    lot = Lot(seed, 50)
    found = answer(*lot.words(), "--stages", "sequential")
    assert found["expected_cost"] == approx(lot.cost(range(1, 51)), rel=1e-9)
    limits = [
        (-1 if row["accept"] is None else row["accept"], row["reject"] or 99 * (row["reject"] != 0))
        for row in found["boundary"]
    ]
    assert found["expected_cost"] == approx(lot.cost(range(1, len(limits) + 1), limits), rel=1e-9)


def test_quadrature_agrees_with_the_closed_form():
    words = ["plan", "optimize", "--lot", 2000, "--sample-cost", 2, "--defect-cost", 25]
    words += ["--screen-cost", 1.3, "--stages", "sequential", "--prior"]
    closed, numeric = (
        answer(*words, "beta(0.5, 9)"),
        answer(*words, "truncate(beta(0.5, 9), 0, 0.99)"),
    )
    assert numeric["expected_cost"] == approx(closed["expected_cost"], rel=1e-7)


@pytest.mark.parametrize(
    ("words", "plan", "inspect_all"),
    [
        ("c0 --lot 120 --aql 10%", (5, 0, 1), False),
        ("c0 --lot 400 --aql 0.010%", (400, 0, 1), True),
        ("105e --lot 1000 --aql 0.10%", (125, 0, 1), False),
        ("105e --lot 1000 --aql 0.25%", (50, 0, 1), False),
        ("105e --lot 1000 --aql 0.40%", (125, 1, 2), False),
        ("105e --lot 40 --aql 0.25%", (40, 0, 1), True),
        ("105e --lot 5000 --aql 1.0% --level III --inspection tightened", (315, 5, 6), False),
        ("105e --lot 600000 --aql 0.025% --inspection tightened", (3150, 1, 2), False),
        ("105e --lot 1000 --aql 2.5% --inspection reduced", (32, 2, 5), False),
        ("105e --lot 1000 --aql 250% --level S-4", (13, 44, 45), False),
    ],
)
def test_standard_plans(words, plan, inspect_all):
    found = answer("plan", "standard", *words.split())
    assert (stages_of(found), found["inspect_all"]) == ([plan], inspect_all)
    aql, kind = float(words.split()[4].rstrip("%")) / 100, found["distribution"]
    assert found["alpha"] == approx(1 - acceptance([plan], law(kind, aql)))
    assert acceptance([plan], law(kind, found["ltpd"])) == approx(0.1)


def test_a_risk_met_exactly_is_not_reported_above_its_limit():
    found = answer("plan", "design", "--aql", "5%", "--ltpd", 1, "--lot", 20)
    assert (found["n"], found["alpha"]) == ([1], 0.05)


def test_standard_risks_are_binomial_wherever_they_can_be():
    found = answer("plan", "standard", "105e", "--lot", 500, "--aql", "25%")
    for kind, risks in [("binomial", found), ("poisson", found["poisson"])]:
        assert risks["alpha"] == approx(1 - acceptance(stages_of(found), law(kind, 0.25)))
        assert acceptance(stages_of(found), law(kind, risks["ltpd"])) == approx(0.1)
    few = answer("plan", "standard", "105e", "--lot", 8, "--aql", "65%")
    assert (few["distribution"], few["alpha"]) == ("poisson", few["poisson"]["alpha"])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("evaluate --n 50,100 --accept 1,3 --lot 120", "more than the lot of 120"),
        ("evaluate --n 50,100 --accept 1", "needs 2 numbers"),
        ("evaluate --n 50 --accept 2 --reject 2", "must be above the acceptance number"),
        ("evaluate --n 50.5 --accept 2", "whole numbers"),
        ("evaluate --n 50 --accept 2 --at 5", "fraction defective"),
        ("evaluate --n 1e9 --accept 1e8", "2,000,000"),
        ("design --aql 5% --ltpd 1%", "below the LTPD"),
        ("design --aql 1% --ltpd 5% --alpha 0.5 --beta 0.5", "add up to 1"),
        ("design --aql 3% --ltpd 4% --lot 20", "both round to 1"),
        ("design --aql 1% --ltpd 5% --stages 21", "20 stages"),
        ("design --aql 1% --ltpd 1.01% --stages 2", "2,000"),
        ("optimize --lot 1e8 --prior beta(1,9)", "10,000,000"),
        ("optimize --lot 100 --prior normal(0.1,0.1)", "outside 0 to 1"),
        ("optimize --lot 100 --prior {2:1}", "from 0 to 1"),
        ("optimize --lot 100 --prior beta(1,9) --defect-cost -1", "defect cost"),
        ("standard 105e --lot 1000 --aql 0.01", "% sign"),
        ("standard c0 --lot 1000 --aql 2%", "1.5%, 2.5%"),
    ],
)
def test_refusals(words, cause):
    assert cause in refusal("plan", *words.split())
