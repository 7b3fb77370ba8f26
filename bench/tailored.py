"""Wald beside NumPy scripts that are each written for one model. Both are whole processes."""

import sys

from timing import WALD, best_times, command, report

INVENTORY = """price = 5; cost = 2; fee = 20; rent = 0.1
index t = 1..52; stock[0] = 0; demand[t] ~ poisson({rate})
decide order[t] in 0..{room} knowing stock[t - 1]
stock[t] = max(min(stock[t - 1] + order[t], {room}) - demand[t], 0)
maximize sum(price * min(stock[t - 1] + order[t], demand[t]) - cost * order[t]
             - fee * (order[t] > 0) - rent * stock[t] for t)
"""

INVENTORY_SCRIPT = """
demand, stock = np.arange({rate} + int(10 * {rate}**0.5) + 9), np.arange({room} + 1)
chances = np.cumprod(np.r_[np.exp(-{rate}), {rate} / demand[1:]])
held, after = np.arange(2 * {room} + 1)[:, None], stock[:, None] + stock
left = np.maximum(np.minimum(held, {room}) - demand, 0)
def solve(price=5, cost=2, fee=20, rent=0.1, tolerance=None):
    gains, outlay = price * np.minimum(held, demand) - rent * left, cost * stock + fee * (stock > 0)
    worth, mean_gain = np.zeros({room} + 1), gains @ chances
    for _ in range(52):
        ahead = (-tolerance * np.log(np.exp((gains + worth[left]) / -tolerance) @ chances)
                 if tolerance else mean_gain + worth[left] @ chances)
        worth = (options := ahead[after] - outlay).max(axis=1)
    return options[0]
"""

INVENTORY_SWEEP = """
for name, base in dict(price=5, cost=2, fee=20, rent=0.1).items():
    points = [(x, solve(**{name: x})) for x in base * np.linspace(0.8, 1.2, 33)]
    for (low, before), (high, later) in zip(points, points[1:]):
        for k in range(*sorted([before.argmax(), later.argmax()])):
            a, b, at_a, at_b = low, high, before[k + 1] - before[k], later[k + 1] - later[k]
            while abs(b - a) > 1e-7 * b and at_a != at_b:
                a, at_a, b = b, at_b, b - at_b * (b - a) / (at_b - at_a)
                at_b = np.diff(solve(**{name: b}))[k]
            print(name, k, b)"""

QUEUE = """index t = 1..96; queue[0] = 0; arrive[t] ~ poisson(20 + 8 * (t > 40))
decide staff[t] in 0..12 knowing queue[t - 1]
served[t] ~ binomial(4 * staff[t], 0.7)
queue[t] = min(max(queue[t - 1] + arrive[t] - served[t], 0), 150)
minimize sum(9 * staff[t] + 1.5 * queue[t] for t)"""

QUEUE_SCRIPT = """from math import comb
queue, arrive, served, staff = np.arange(151), np.arange(92), np.arange(49), np.arange(13)
service = np.array([[comb(4 * k, j) * 0.7**j * 0.3**(4 * k - j) for k in staff] for j in served])
left, cost = np.clip(np.arange(242)[:, None] - served, 0, 150), np.zeros(151)
for t in range(96, 0, -1):
    rate = 20 + 8 * (t > 40)
    chances = np.cumprod(np.r_[np.exp(-rate), rate / arrive[1:]])
    ahead = (cost + 1.5 * queue)[left] @ service
    cost = (chances @ ahead[queue[:, None] + arrive] + 9 * staff).min(axis=1)
print(cost[0])"""

SEATS = """index t = 1..300; seats[0] = 150
decide price[t] in {80, 100, 120, 140, 160, 180, 200, 220, 250, 300} knowing seats[t - 1]
want[t] ~ poisson(3 * exp(-price[t] / 100) * (1 + t / 300))
sold[t] = min(want[t], seats[t - 1]); seats[t] = seats[t - 1] - sold[t]
maximize sum(price[t] * sold[t] for t)"""

SEATS_SCRIPT = """
prices, seats, want = np.r_[80:221:20, 250, 300], np.arange(151), np.arange(35)
sold, worth, plan = np.minimum(seats[:, None], want), np.zeros(151), []
left = seats[:, None] - sold
for t in range(300, 0, -1):
    rates = 3 * np.exp(-prices / 100) * (1 + t / 300)
    chances = np.cumprod(np.vstack([np.exp(-rates), rates / want[1:, None]]), axis=0)
    options = prices * (sold @ chances) + worth[left] @ chances
    worth = options.max(axis=1)
    plan.insert(0, (options, rates, chances))
print(worth[150])"""

SEATS_RULES_AND_RISK = """
chance, earned, random = 1.0 * (seats == 150), np.zeros(151), np.random.default_rng(1)
held, total = np.full(10**4, 150), np.zeros(10**4)
for options, rates, chances in plan:
    best = options.argmax(axis=1)
    values = earned / np.maximum(chance, 1e-300) + options.max(axis=1)
    rules = zip(seats.tolist(), prices[best].tolist(), chance.tolist(), values.tolist())
    print("\\n".join("%d %d %.3g %.2f" % rule for rule in rules))
    moves = chances.T[best]
    gains = (earned[:, None] + (chance * prices[best])[:, None] * sold) * moves
    earned = np.bincount(left.ravel(), gains.ravel())
    chance = np.bincount(left.ravel(), (chance[:, None] * moves).ravel())
    bought = np.minimum(random.poisson(rates[best[held]]), held)
    total, held = total + prices[best[held]] * bought, held - bought
print(total.std(), np.quantile(total, [0.025, 0.5, 0.975]))"""

TWO_QUEUES = """index t = 1..40; a[0] = 0; b[0] = 0; x[t] ~ poisson(2); y[t] ~ poisson(3)
decide k[t] in 0..6 knowing a[t - 1], b[t - 1]
a[t] = min(max(a[t - 1] - k[t], 0) + x[t], 25)
b[t] = min(max(b[t - 1] - (6 - k[t]), 0) + y[t], 25)
minimize sum(2 * a[t] + b[t] for t)"""

TWO_QUEUES_SCRIPT = """
length, arrive, cost = np.arange(26), np.arange(30), np.zeros((26, 26))
def growth(rate):
    table, chances = np.zeros((26, 26)), np.cumprod(np.r_[np.exp(-rate), rate / arrive[1:]])
    np.add.at(table, (length[:, None], np.minimum(length[:, None] + arrive, 25)), chances)
    return table
first, second, served = growth(2), growth(3), lambda k: np.maximum(length - k, 0)
for _ in range(40):
    ahead = first @ (cost + 2 * length[:, None] + length) @ second.T
    cost = np.min([ahead[served(k)][:, served(6 - k)] for k in range(7)], axis=0)
print(cost[0, 0])"""

SCREENING = """prior = 0.1; hit = 0.8; slip = 0.15; fee = 2; saved = 50; harm = 10
ill ~ bernoulli(prior); result ~ bernoulli(if ill then hit else slip)
decide test in 0..1
decide treat in 0..1 knowing result when test == 1
maximize treat * (if ill then saved else -harm) - fee * test"""

SCREENING_SCRIPT = """
def options(prior, hit, slip, fee, saved, harm):
    treat = lambda ill, well: np.maximum(prior * ill * saved - (1 - prior) * well * harm, 0)
    return treat(1, 1), treat(hit, slip) + treat(1 - hit, 1 - slip) - fee
base = dict(prior=0.1, hit=0.8, slip=0.15, fee=2, saved=50, harm=10)
for name in base:
    points = base[name] * np.linspace(0.8, 1.2, 1001)
    blind, tested = options(**base | {name: points})
    print(np.maximum(blind, tested)[[0, -1]], points[1:][np.diff(tested > blind)])"""

RANKING = """index k = 1..30; x[k] ~ normal(0, 1); decide d in 0..2
maximize case d {0: 0, 1: sum(x[k] / k for k) - 0.2, 2: sum(x[k]^2 / k for k) / 4 - 1.1}"""

RANKING_SCRIPT = """
x, weights = np.random.default_rng(1).normal(size=(30, 10**6)), 1 / np.arange(1, 31)
gains = np.array([weights @ x - 0.2, weights @ x**2 / 4 - 1.1])
for row in x:
    bins = np.clip(row * 8 + 32, 0, 63).astype(int)
    print(np.max([np.bincount(bins, gain) for gain in gains], axis=0).clip(0).sum() / 10**6)"""


def compare(title: str, words: str, model: str, script: str) -> None:
    tasks = {"wald": command(WALD, *words.split(), "-e", model)}
    if words == "solve":
        tasks = {"wald --brief": command(WALD, "solve", "--brief", "-e", model)} | tasks
    tasks["NumPy"] = command(sys.executable, "-c", "import numpy as np\n" + script)
    report(title, best_times(tasks))


def inventory(room: int, rate: int) -> tuple[str, str]:
    return INVENTORY.format(room=room, rate=rate), INVENTORY_SCRIPT.format(room=room, rate=rate)


def main() -> None:
    for room, rate in (20, 5), (100, 15), (300, 50), (1000, 170):
        model, script = inventory(room, rate)
        compare(f"up to {room} in stock", "solve", model, script + "print(solve().max())")
    model, script = inventory(300, 50)
    averse = model + "risk_tolerance 500", script + "print(solve(tolerance=500).max())"
    compare("up to 300, under a risk tolerance", "solve", *averse)
    compare("a queue", "solve", QUEUE, QUEUE_SCRIPT)
    compare("two queues", "solve", TWO_QUEUES, TWO_QUEUES_SCRIPT)
    compare("pricing seats", "solve", SEATS, SEATS_SCRIPT)
    compare("with rules and risk", "solve", SEATS, SEATS_SCRIPT + SEATS_RULES_AND_RISK)
    compare("sensitivity of a screening tree", "sensitivity", SCREENING, SCREENING_SCRIPT)
    words = "sensitivity --vary price --vary cost --vary fee --vary rent"
    for room, rate in (20, 5), (100, 15), (300, 50):
        model, script = inventory(room, rate)
        compare(f"sensitivity with up to {room} in stock", words, model, script + INVENTORY_SWEEP)
    compare("ranking 30 inputs", "voi", RANKING, RANKING_SCRIPT)


if __name__ == "__main__":
    main()
