"""Exact inference beside pyAgrum: one query from a cold start, a file of cases, and EM.

Usage: networks.py [FILE.bif ...]. With no files it generates three networks.
"""

import csv
import io
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import pyagrum as gum
from timing import WALD, best_times, command, report

# Variables, states, parents, and how far back a parent may lie.
SHAPES = {"small": (40, 3, 2, 6), "long": (400, 4, 2, 7), "wide": (60, 5, 3, 6)}
ENGINES = {"pyAgrum lazy": gum.LazyPropagation, "pyAgrum Shafer-Shenoy": gum.ShaferShenoyInference}
CASES = 256
PEER_SECONDS = 1.0

Case = dict[str, str]


def generate(path: Path, count: int, states: int, parents: int, reach: int) -> Path:
    chance = random.Random(count)
    gum.initRandom(count)
    network = gum.BayesNet(path.stem)
    for child in range(count):
        network.add(gum.LabelizedVariable(f"x{child}", "", [f"s{i}" for i in range(states)]))
        for parent in chance.sample(range(max(child - reach, 0), child), min(parents, child)):
            network.addArc(parent, child)
    network.generateCPTs()
    gum.saveBN(network, str(path))
    return path


def draw_cases(network: Path, share: float, path: Path) -> list[Case]:
    """Saves draws from the network, of which each cell is kept with probability `share`."""
    chance = random.Random(1)
    words = [str(WALD), "simulate", str(network), "--draws", str(CASES)]
    draws = csv.DictReader(io.StringIO(subprocess.check_output(words, text=True)))
    cases = [
        {name: state for name, state in draw.items() if chance.random() < share} for draw in draws
    ]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, draws.fieldnames or [], restval="*")
        writer.writeheader()
        writer.writerows(cases)
    return cases


def infer(engine: Any, names: set[str], case: Case) -> None:
    engine.setEvidence(case)
    engine.makeInference()
    for name in names:
        engine.posterior(name)


def infer_cold(engine: Any, path: Path, case: Case) -> None:
    network = gum.loadBN(str(path))
    infer(engine(network), network.names(), case)


def time_for_all(engine: Any, network: Any, cases: list[Case]) -> float:
    """Answers cases for a second, and scales the time up to all of them."""
    compiled, names, start, done = engine(network), network.names(), time.perf_counter(), 0
    while done < len(cases) and time.perf_counter() - start < PEER_SECONDS:
        infer(compiled, names, cases[done])
        done += 1
    return (time.perf_counter() - start) * len(cases) / done


def race_queries(path: Path, folder: Path) -> None:
    cases = draw_cases(path, 0.1, folder / "cases.csv")
    given = [f"--given={name}={state}" for name, state in cases[0].items()]
    peers = {name: partial(infer_cold, engine, path, cases[0]) for name, engine in ENGINES.items()}
    cold = best_times({"wald": command(WALD, "query", path, "--json", *given), **peers})
    report(f"{path.stem}: read, compile and one query", cold)

    scoring = command(WALD, "query", path, "--cases", folder / "cases.csv", "--csv", "--threads=1")
    gum.setNumberOfThreads(1)
    network = gum.loadBN(str(path))
    scaled = {name: time_for_all(engine, network, cases) for name, engine in ENGINES.items()}
    report(f"{path.stem}: {CASES} cases on one thread", best_times({"wald": scoring}) | scaled)
    gum.setNumberOfThreads(0)


def learn(path: Path, cases: Path) -> None:
    """pyAgrum stops on the change in log likelihood, well before Wald's 1e-8 in each cell."""
    network = gum.loadBN(str(path))
    learner = gum.BNLearner(str(cases), network, ["*"])
    learner.useSmoothingPrior(1)
    learner.useEM(1e-4)
    learner.learnParameters(network.dag())


def race_learning(path: Path, folder: Path) -> None:
    cases = folder / "gaps.csv"
    draw_cases(path, 0.8, cases)
    fit = command(WALD, "fit", path, "--cases", cases, "--out", folder / "fitted.bif")
    seconds = best_times({"wald": fit, "pyAgrum": partial(learn, path, cases)}, rounds=1)
    report(f"{path.stem}: EM on {CASES} cases, a fifth of their cells unknown", seconds)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        named = [Path(word).resolve() for word in sys.argv[1:]]
        paths = named or [generate(folder / f"{key}.bif", *shape) for key, shape in SHAPES.items()]
        for path in paths:
            race_queries(path, folder)
        race_learning(paths[0], folder)


if __name__ == "__main__":
    main()
