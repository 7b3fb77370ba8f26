"""Chains of decisions over a known stock, against backward induction in NumPy."""

import math

import numpy as np
import pytest
from command import answer, output, refusal

INVENTORY = """
    index t = 1..{weeks}; stock[0] = 0; demand[t] ~ poisson({rate}); lost[t] ~ binomial(2, {loss})
    decide order[t] in 0..{room} knowing stock[t - 1]
    stock[t] = max(min(stock[t - 1] + order[t], {room}) - demand[t] {losing}, 0)
    maximize sum(5 * min(stock[t - 1] + order[t], demand[t]) - 2 * order[t]
                 - 20 * (order[t] > 0) - 0.1 * stock[t] for t)
"""


def induct(weeks, rate, room, loss, tolerance):
    """The first order's values, and the objective's mean and sd under the best strategy."""
    demand, lost = np.arange(4 * rate + 30)[:, None], np.arange(3)
    chances = np.exp([[k * math.log(rate) - rate - math.lgamma(k + 1)] for k in demand[:, 0]])
    chances = chances * [(1 - loss) ** 2, 2 * loss * (1 - loss), loss**2]
    levels, held = np.arange(room + 1), np.arange(2 * room + 1)[:, None, None]
    left = np.maximum(np.minimum(held, room) - demand - lost, 0)
    gain, price = 5 * np.minimum(held, demand) - 0.1 * left, 2 * levels + 20 * (levels > 0)
    worth = mean = square = np.zeros(room + 1)

    def average(values):
        return (values * chances).sum(axis=(1, 2))

    for _ in range(weeks):
        after = average(gain + worth[left])
        if tolerance:
            after = -tolerance * np.log(average(np.exp(-(gain + worth[left]) / tolerance)))
        table = after[levels[:, None] + levels] - price
        worth, order = table.max(axis=1), table.argmax(axis=1)
        first = average(gain + mean[left])[levels + order]
        second = average(gain**2 + 2 * gain * mean[left] + square[left])[levels + order]
        mean, square = first - price[order], second - 2 * price[order] * first + price[order] ** 2
    return table[0], mean[0], math.sqrt(square[0] - mean[0] ** 2)


@pytest.mark.parametrize(
    ("weeks", "rate", "room", "loss", "tolerance"),
    [(5, 50, 300, 0, 0), (8, 9, 40, 0.3, 0), (8, 9, 40, 0.3, 60), (30, 4, 20, 0, 200)],
)
def test_time_and_memory_go_as_the_square_of_the_stock(weeks, rate, room, loss, tolerance):
    model = INVENTORY.format(**locals(), losing="- lost[t]" if loss else "")
    model += f"risk_tolerance {tolerance}" if tolerance else ""
    result = answer("solve", "-e", model, "--memory", "60MB", "--method", "exact")
    values, mean, sd = induct(weeks, rate, room, loss, tolerance)
    assert [option["value"] for option in result["options"].values()] == pytest.approx(values, 1e-9)
    profile = result["risk_profile"]
    assert (profile["mean"], profile["sd"]) == pytest.approx((mean, sd), rel=1e-8)
    for week in range(2, weeks + 1):
        rules = result["strategy"][f"order[{week}]"]
        assert {name for rule in rules for name in rule["when"]} == {f"stock[{week - 1}]"}
        assert sum(rule["probability"] for rule in rules) == pytest.approx(1)


FORESEEN = """
    index t = 1..{weeks}; stock[0] = 0; demand[t] ~ {law}
    decide order[t] in 0..6 knowing stock[t - 1]
    have[t] = min(stock[t - 1] + order[t], 8); stock[t] = max(have[t] - demand[t], 0)
    minimize sum(2 * order[t] + 0.3 * stock[t] - 5 * min(have[t], demand[t]) for t)
"""


@pytest.mark.parametrize("tolerance", [0, 40])
def test_perfect_information_solves_each_draw_of_the_demands(tolerance):
    model = FORESEEN.format(weeks=10, law="poisson(3)")
    model += f"risk_tolerance {tolerance}" if tolerance else ""
    result = answer("voi", "-e", model, "--about", "demand[2]", "--draws", 1500, "--threads", 2)
    stock, order = np.arange(9)[:, None], np.arange(7)
    have, cost = np.minimum(stock + order, 8), np.zeros((20_000, 9))
    for demand in np.random.default_rng(1).poisson(3, (10, 20_000, 1, 1)):
        left = np.maximum(have - demand, 0)
        later = np.take_along_axis(cost[:, :, None], left, axis=1)
        cost = (2 * order + 0.3 * left - 5 * np.minimum(have, demand) + later).min(axis=2)
    foreseen = cost[:, 0].mean()
    if tolerance:
        foreseen = tolerance * math.log(np.exp(cost[:, 0] / tolerance).mean())
    assert abs(result["value"] - foreseen - result["evpi"]) < 3.5 * result["evpi_se"] < 2


def test_fits_that_would_take_minutes_are_refused():
    model = FORESEEN.format(weeks=52, law="exponential(mean = 3)")
    assert "--draws" in refusal("voi", "-e", model)


REPLACEMENT = """
    index t = 1..{years}; wear[0] = 0
    decide renew[t] in 0..1 knowing wear[t - 1]
    start[t] = (1 - renew[t]) * wear[t - 1]; more[t] ~ binomial({parts} - start[t], {rate})
    wear[t] = start[t] + more[t]
    minimize sum({discount}^t * ({price} * renew[t] + start[t]^2 / 7) for t)
"""


@pytest.mark.parametrize("seed", range(4))
def test_wear_keeps_to_the_states_that_can_arise_and_quantiles_to_their_errors(seed):
    rng = np.random.default_rng(seed)
    years, parts, price = rng.integers([8, 30, 50], [60, 120, 400])
    rate, discount = rng.integers([2, 90], [9, 100]) / 100
    result = answer("solve", "-e", REPLACEMENT.format(**locals()), "--memory", "30MB")
    wear = np.arange(parts + 1)
    moves = np.zeros((parts + 1, parts + 1))
    for start, end in zip(*np.triu_indices(parts + 1), strict=True):
        ways = math.comb(parts - start, end - start)
        moves[start, end] = ways * rate ** (end - start) * (1 - rate) ** (parts - end)
    cost, policies = np.zeros(parts + 1), []
    for year in range(years, 0, -1):
        keep = discount**year * wear**2 / 7 + moves @ cost
        policies.insert(0, keep > keep[0] + discount**year * price)
        cost = np.minimum(keep, keep[0] + discount**year * price)
    assert (result["method"], result["value"]) == ("exact", pytest.approx(cost[0], rel=1e-11))
    state, total = np.zeros(50_000, int), 0
    for year, renews in enumerate(policies, 1):
        start = state * ~renews[state]
        total += discount**year * (price * renews[state] + start**2 / 7)
        state = start + rng.binomial(parts - start, rate)
    profile = result["risk_profile"]
    assert profile["sd"] == pytest.approx(total.std(), rel=0.02)
    for level, found in profile["quantiles"].items():
        assert abs(found - np.quantile(total, float(level))) < 0.05 * profile["sd"]
        assert 0 < profile["quantiles_se"][level] < 0.11 * profile["sd"]


@pytest.mark.parametrize("parents", ["ab", "ba"])
def test_periods_with_one_formula_rule_out_different_states(parents):
    model = "minimize (d0 - 2 * x0)^2 + (d1 - 2 * x1)^2"
    for t, parent in enumerate(parents):
        model += f"""
            a{t} ~ binomial(4, 0.5); b{t} ~ binomial(4, 0.5); c{t} ~ binomial({parent}{t}, 0.5)
            x{t} = a{t} + b{t} - c{t}; decide d{t} in {{2, 9}} knowing x{t}"""
    period = sum(
        math.comb(4, a)
        * math.comb(4, b)
        * math.comb(a, c)
        / 2 ** (8 + a)
        * min((d - 2 * (a + b - c)) ** 2 for d in (2, 9))
        for a, b, c in np.ndindex(5, 5, 5)
    )
    assert answer("solve", "-e", model)["value"] == pytest.approx(2 * period, rel=1e-12)


QUEUE = """
    index t = 1..{periods}; queue[0] = 0; arrive[t] ~ poisson(20); fire[t] ~ bernoulli(1e-6)
    decide staff[t] in 0..12 knowing queue[t - 1]; served[t] ~ binomial(4 * staff[t], 0.7)
    queue[t] = min(max(queue[t - 1] + arrive[t] - served[t], 0), 150)
    minimize sum(9 * staff[t] + sqrt(2) * queue[t] + {loss} * fire[t] for t)
"""


@pytest.mark.parametrize("loss", [1e9, -1e12])
def test_a_rare_huge_payoff_leaves_the_quantiles_where_they_were(loss):
    usual, found = (
        answer("solve", "-e", QUEUE.format(periods=60, loss=size))["risk_profile"]
        for size in (0, loss)
    )
    for level, quantile in usual["quantiles"].items():
        gap = abs(found["quantiles"][level] - quantile)
        assert gap < min(usual["sd"], 2 * found["quantiles_se"][level])


def test_quantiles_of_sums_far_from_zero():
    model = """index i = 1..30; x[i] ~ binomial(3, 0.3); decide d in {1}
        maximize sum(sqrt(i) * x[i] + 3e15 * (i == 17) * (x[i] < 5) for i)"""
    profile = answer("solve", "-e", model)["risk_profile"]
    assert abs(profile["median"] - profile["mean"]) < 2 * profile["sd"]


def test_groups_of_outcomes_suit_the_memory():
    model = """
        index t = 1..4; s[0] = 3; a[t] ~ binomial(40, 0.5)
        decide d[t] in 0..40 knowing s[t - 1], a[t]
        b[t] ~ binomial(d[t], 0.4); c[t] ~ hypergeometric(s[t - 1] + 1, 40, 3)
        s[t] = min(max(a[t] - b[t], 0) + c[t], 40)
        minimize sum(0.9^t * (if t < 4 then 1.3^d[t] + 2 * b[t]
                              else -(c[t] - a[t])^2 - (s[t - 1] - d[t])^2) for t)"""
    assert answer("solve", "-e", model, "--memory", "100MB")["method"] == "exact"


@pytest.mark.parametrize(
    "change",
    ["+ come - go", "- come + go", "- come - go", "- come + go + staff", "+ come - go - staff"],
)
def test_a_queue_whose_terms_are_taken_in_another_order(change):
    written = change.replace("come", "come[t]").replace("go", "go[t]").replace("staff", "staff[t]")
    model = f"""index t = 1..3; queue[0] = 12; decide staff[t] in 0..3 knowing queue[t - 1]
        come[t] ~ binomial(10, 0.5); go[t] ~ binomial(3 * staff[t], 0.5)
        queue[t] = min(max(queue[t - 1] {written}, 0), 25)
        minimize sum(2 * staff[t] + (queue[t] - 9)^2 for t)"""
    queue, staff, come, go = np.ogrid[:26, :4, :11, :10]
    ways = np.vectorize(math.comb)
    chances = ways(10, come) * ways(3 * staff, go) / 2.0 ** (10 + 3 * staff)
    after = eval(f"queue {change}", {"queue": queue, "staff": staff, "come": come, "go": go})
    after, cost = np.clip(after, 0, 25), np.zeros(26)
    for _ in range(3):
        cost = (chances * (2 * staff + (after - 9) ** 2 + cost[after])).sum(axis=(2, 3)).min(axis=1)
    assert answer("solve", "-e", model)["value"] == pytest.approx(cost[12], rel=1e-12)


CLINIC = """index t = 1..24; queue[0] = 0; come[t] ~ poisson(6)
    decide staff[t] in 0..5 knowing queue[t - 1]; go[t] ~ binomial(3 * staff[t], 0.7)
    queue[t] = min(max(queue[t - 1] + come[t] - go[t], 0), 40)
    minimize sum(7 * staff[t] + 2 * queue[t] for t)"""


def plan_clinic():
    """The chances of the next queue by queue and staff; and each period's staff and cost to go."""
    queue, staff, come, go = np.ogrid[:41, :6, :60, :16]
    chances = np.vectorize(math.comb)(3 * staff, go) * 0.7**go * 0.3 ** (3.0 * staff - go)
    chances = chances * np.exp(come * math.log(6) - 6 - np.vectorize(math.lgamma)(come + 1))
    moves = np.zeros((41, 6, 41))
    np.add.at(moves, (queue, staff, np.clip(queue + come - go, 0, 40)), chances)
    cost, plan = np.zeros(41), []
    for _ in range(24):
        options = moves @ (cost + 2 * np.arange(41)) + 7 * np.arange(6)
        cost = options.min(axis=1)
        plan.insert(0, (options.argmin(axis=1), cost))
    return moves, plan


def test_the_rules_and_the_quantiles_of_a_long_queue_are_exact():
    result = answer("solve", "-e", CLINIC)
    moves, plan = plan_clinic()
    totals = np.arange(24 * 115 + 1)
    joint = np.outer(np.arange(41) == 0, totals == 0) * 1.0
    for period, (staff, cost) in enumerate(plan, 1):
        for rule in result["strategy"][f"staff[{period}]"] if period > 1 else []:
            queue = rule["when"][f"queue[{period - 1}]"]
            chance = joint[queue].sum()
            assert rule["choose"] == staff[queue]
            assert rule["probability"] == pytest.approx(chance, rel=1e-9, abs=1e-18)
            if chance > 1e-9:
                assert rule["value"] == pytest.approx(joint[queue] @ totals / chance + cost[queue])
        paid = np.array([np.roll(row, 7 * k) for row, k in zip(joint, staff, strict=True)])
        joint = moves[np.arange(41), staff].T @ paid
        joint = np.array([np.roll(row, 2 * queue) for queue, row in enumerate(joint)])
    profile, below = result["risk_profile"], joint.sum(axis=0).cumsum()
    assert not {"quantiles_se", "outcomes"} & set(profile)
    assert profile["quantiles"] == {
        k: np.searchsorted(below, float(k)) for k in profile["quantiles"]
    }


@pytest.mark.parametrize("words", [["-e", CLINIC], ["examples/launch.wald", "--draws", "999"]])
def test_a_brief_answer_lacks_only_the_rules_and_the_risk_profile(words):
    whole = answer("solve", *words)
    del whole["strategy"], whole["risk_profile"]
    assert answer("solve", *words, "--brief") == whole


def test_capped_counts_have_their_outcomes_listed():
    model = """index t = 1..6; s[0] = 0; want[t] ~ poisson(2.4)
        decide o[t] in 0..8 knowing s[t - 1]; have[t] = min(s[t - 1] + o[t], 8)
        s[t] = max(have[t] - want[t], 0)
        maximize sum(12.99 * min(have[t], want[t]) - 2.5 * o[t] - 0.13 * s[t] for t)"""
    result = answer("solve", "-e", model)
    outcomes = result["risk_profile"]["outcomes"]
    assert sum(o["value"] * o["probability"] for o in outcomes) == pytest.approx(result["value"])


def test_a_brief_table_keeps_a_continuous_choice():
    words = ["solve", "examples/newsvendor.wald", "--brief", "--draws", "9999"]
    header, row = (line.split(",") for line in output(*words, "--csv").splitlines())
    assert float(row[header.index("best")]) == answer(*words)["best"]
