"""`wald bandit simulate`, `gittins` and `optimal`, beside the same work written for numba.

Both sides use all cores. numba's time leaves out its compiling; Wald's is that of a whole process.
"""

from collections.abc import Callable
from functools import partial

import bandits_peers as peers
import numpy as np
from timing import CORES, WALD, Task, best_times, command, on_all_cores, report

HORIZON = 10_000
RUNS = {("thompson", 10): 1024, ("thompson", 100): 128, ("ucb1", 10): 8192, ("ucb1", 100): 3072}
PRIOR = "beta(1.5, 1.5)"


def shared_out(work: Callable[..., object], items: peers.Array) -> Task:
    shares = np.array_split(items, CORES)
    return partial(on_all_cores, lambda core: work(shares[core]))


def compare(title: str, peer: Task, *arguments: object) -> None:
    report(
        title, best_times({"wald": command(WALD, "bandit", *arguments, "--json"), "numba": peer})
    )


def main() -> None:
    draws = np.random.default_rng(1)
    for (policy, arms), runs in RUNS.items():
        means = draws.permutation([0.5, *draws.uniform(0.35, 0.45, arms - 1).round(4)])
        seeds = draws.integers(2**64, size=runs, dtype=np.uint64)
        compare(
            f"{policy}, {arms} arms, {runs:,} runs",
            shared_out(partial(getattr(peers, policy), means, HORIZON), seeds),
            *("simulate", "--means", ",".join(map(str, means)), "--policy", policy),
            *("--horizon", HORIZON, "--runs", runs),
        )
    states = [(1.5 + wins, 1.5 + n - wins) for n in range(201) for wins in range(n + 1)]
    compare(
        f"Gittins indices of {len(states):,} states",
        shared_out(lambda share: peers.gittins_indices(share, 0.99), draws.permutation(states)),
        *("gittins", "--prior", PRIOR, "--discount-factor", 0.99, "--table", 200),
    )
    compare(
        "The optimal design for 400 trials",
        partial(peers.optimal_value, 400, 1.5, 1.5, CORES),
        *("optimal", "--prior", PRIOR, "--horizon", 400),
    )


if __name__ == "__main__":
    main()
