"""How often two standard errors of `wald voi --samples` hold the true gain, on seeded samples.

Inputs are standard normal. The new option's advantage is a shape of them, plus normal noise.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from timing import WALD

Array = NDArray[np.float64]
SEEDS = {300: 100, 1000: 100, 5000: 40}  # For each number of rows.

# The number of inputs, the noise's standard deviation, and the mean advantage.
SHAPES: dict[str, tuple[int, float, Callable[[Array], Any]]] = {
    "linear": (3, 3, lambda x: x.sum(0) - 0.5),
    "smooth waves": (2, 1, lambda x: np.sin(2 * x[0]) + np.cos(2 * x[1]) * x[0] - 0.2),
    "greatest of six": (6, 0.5, lambda x: x.max(0) - 1.27),
    "wavy border": (2, 1, lambda x: np.where(x[1] > np.sin(2 * x[0]), 1, -3)),
    "wavy border, noisy": (2, 4, lambda x: np.where(x[1] > np.sin(2 * x[0]), 1, -3)),
    "vote of three": (3, 1, lambda x: np.where((x > 0).sum(0) >= 2, 1, -2)),
    "vote of five": (5, 1, lambda x: np.where((x > 0).sum(0) >= 3, 1, -1.5)),
    "x * y * z > 0.1": (3, 1, lambda x: np.where(x.prod(0) > 0.1, 2, -2)),
    "ring": (2, 1, lambda x: np.where(abs(np.hypot(x[0], x[1]) - 1.2) < 0.4, 2, -2.5)),
}


def estimate(shape: str, rows: int, seed: int, path: Path) -> tuple[float, float]:
    inputs, noise, mean = SHAPES[shape]
    draws = np.random.default_rng([seed, rows]).normal(size=(inputs + 1, rows))
    draws[-1] = mean(draws[:-1]) + noise * draws[-1]
    about = ",".join(f"x{i}" for i in range(inputs))
    np.savetxt(path, draws.T, "%.9g", ",", header=about + ",new", comments="")
    words = ["voi", "--samples", str(path), "--options", "0,new", "--about", about, "--json"]
    worth = json.loads(subprocess.check_output([WALD, *words]))["information"][about]
    return worth["value"], worth["value_se"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for shape in sys.argv[1:] or SHAPES:
            inputs, _, mean = SHAPES[shape]
            means = mean(np.random.default_rng(0).normal(size=(inputs, 4_000_000)))
            truth, cells = means.clip(0).mean() - max(means.mean(), 0), []
            for rows, seeds in SEEDS.items():
                found = [estimate(shape, rows, s, Path(folder, "draws.csv")) for s in range(seeds)]
                values, errors = np.array(found).T / truth
                covered = np.mean(abs(values - 1) <= 2 * errors)
                cells.append(f"{values.mean() - 1:+.0%} ± {errors.mean():.0%}, {covered:.0%}")
            print("|", " | ".join([shape, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
