"""A year of weekly orders, beside backward induction in NumPy. Both are whole processes."""

import sys

from timing import WALD, best_times, command, report

MODEL = """index t = 1..52; stock[0] = 0; demand[t] ~ poisson({rate})
decide order[t] in 0..{room} knowing stock[t - 1]
stock[t] = max(min(stock[t - 1] + order[t], {room}) - demand[t], 0)
maximize sum(5 * min(stock[t - 1] + order[t], demand[t]) - 2 * order[t] - 20 * (order[t] > 0)
             - 0.1 * stock[t] for t)"""

SCRIPT = """import numpy as np
demand, stock = np.arange({rate} + int(10 * {rate}**0.5) + 9), np.arange({room} + 1)
chances = np.cumprod(np.r_[np.exp(-{rate}), {rate} / demand[1:]])
held, after = np.arange(2 * {room} + 1)[:, None], stock[:, None] + stock
left = np.maximum(np.minimum(held, {room}) - demand, 0)
gain, price = (5 * np.minimum(held, demand) - 0.1 * left) @ chances, 2 * stock + 20 * (stock > 0)
worth = np.zeros({room} + 1)
for _ in range(52):
    worth = ((gain + worth[left] @ chances)[after] - price).max(axis=1)
print(worth[0])"""

for room, rate in (20, 5), (100, 15), (300, 50), (1000, 170):
    tasks = {
        "wald": command(WALD, "solve", "-e", MODEL.format(room=room, rate=rate)),
        "NumPy": command(sys.executable, "-c", SCRIPT.format(room=room, rate=rate)),
    }
    report(f"up to {room} in stock", best_times(tasks))
