"""One choice and its update, among 10 arms: Wald from C, and Vowpal Wabbit from Python.

Needs the `vowpalwabbit` package, and the program built from bench/choices.c.
"""

import random
import subprocess
import time
from importlib.metadata import version

import vowpalwabbit
from timing import WALD

ARMS = 10
FEATURES = 5
ROUNDS = 20_000


def vowpal_wabbit(options: str, features: int) -> float:
    """Nanoseconds a round, with the contexts' text made beforehand."""
    draws = random.Random(1)
    contexts = [
        " ".join(f"x{i}:{draws.random():.3f}" for i in range(features)) for _ in range(ROUNDS)
    ]
    learner = vowpalwabbit.Workspace(f"--cb_explore {ARMS} {options} --quiet")
    start = time.thread_time()
    for context in contexts:
        chances = learner.predict(f"| {context}")
        arm = draws.choices(range(ARMS), chances)[0]
        cost = -int(draws.random() < 0.4 + 0.01 * arm)
        learner.learn(f"{arm + 1}:{cost}:{chances[arm]} | {context}")
    return (time.thread_time() - start) / ROUNDS * 1e9


def main() -> None:
    printed = subprocess.check_output([WALD.with_name("bench_choices")], text=True)
    plain, contextual = (
        min(vowpal_wabbit("--epsilon 0.1", n) for _ in range(3)) for n in (0, FEATURES)
    )
    print(f"Vowpal Wabbit {version('vowpalwabbit')}, epsilon-greedy: {plain:,.0f} ns")
    print(f"  with {FEATURES} features: {contextual:,.0f} ns")
    for name, taken in map(str.split, printed.splitlines()):
        peer = contextual if name.startswith("lin") else plain
        print(f"{name:<20}{float(taken):>8.0f} ns{peer / float(taken):>8.0f}x")


if __name__ == "__main__":
    main()
