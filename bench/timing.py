"""What the benchmarks share: the built command, and timing things side by side."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[1]
WALD = Path(os.environ.get("WALD", ROOT / "build" / "wald"))
CORES = len(os.sched_getaffinity(0))

Task = Callable[[], object]
T = TypeVar("T")


def command(*arguments: object) -> Task:
    """A task that runs a program from the project's root, and drops its output."""
    words = [str(argument) for argument in arguments]
    return lambda: subprocess.run(words, cwd=ROOT, stdout=subprocess.DEVNULL, check=True)


def on_all_cores(work: Callable[[int], T]) -> list[T]:
    """Calls `work` with each core's number, on a thread for each."""
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, range(CORES)))


def best_times(tasks: Mapping[str, Task], rounds: int = 3) -> dict[str, float]:
    """Each task's least time, in seconds. They take turns, so a busy spell harms all alike."""
    best = dict.fromkeys(tasks, float("inf"))
    for _ in range(rounds):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def report(title: str, seconds: Mapping[str, float]) -> None:
    """Prints each time, and how many times that of "wald" it is."""
    print(title)
    for name, taken in seconds.items():
        print(f"  {name:<24}{1000 * taken:>12,.1f} ms{taken / seconds['wald']:>10.1f}x")
