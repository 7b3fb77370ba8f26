"""The Python package beside the command, and its direct calls beside pyAgrum and Vowpal Wabbit.

Usage: PYTHONPATH=build/python package.py [NETWORK.bif]. A peer that is not installed is left out.
"""

import importlib
import importlib.util
import random
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from timing import ROOT, WALD, Task, best_times, command, report

wald = importlib.import_module("wald")
LAUNCH = ROOT / "examples/launch.wald"
REPEATS = 200


def race_command(network: Path, cases: Path) -> None:
    means = "0.1,0.2,0.3,0.4,0.5"
    jobs: dict[str, tuple[Task, list[object]]] = {
        "solve, 20 million draws": (
            lambda: wald.solve(LAUNCH, draws=2e7).value,
            ["solve", LAUNCH, "--draws=2e7"],
        ),
        "voi, 2 million draws": (
            lambda: wald.voi(LAUNCH, draws=2e6).evpi,
            ["voi", LAUNCH, "--draws=2e6"],
        ),
        "bandit simulate, 20 million choices": (
            lambda: wald.bandit.simulate(means=means, horizon=5000, runs=4000).policies,
            ["bandit", "simulate", "--means", means, "--horizon=5000", "--runs=4000"],
        ),
        "simulate, a million draws": (
            lambda: wald.simulate(LAUNCH, "margin", "units", draws=1e6).draws.margin,
            ["simulate", LAUNCH, "margin", "units", "--draws=1e6"],
        ),
        "query, 50,000 cases to a frame": (
            lambda: wald.query(network, cases=cases).to_frame(),
            ["query", network, "--cases", cases, "--csv"],
        ),
    }
    for title, (call, words) in jobs.items():
        report(title, best_times({"wald": call, "the command": command(WALD, *words)}))


Case = dict[str, str]


def ask_wald(network: Any, target: str, cases: list[Case]) -> None:
    for given in cases:
        network.posterior(target, given)


def ask_pyagrum(engine: Any, target: str, cases: list[Case]) -> None:
    for given in cases:
        engine.setEvidence(given)
        engine.makeInference()
        engine.posterior(target)


def race_queries(path: Path, findings: int) -> None:
    """Each quantity is the target in turn. pyAgrum is told it first, and has its better engine."""
    gum = importlib.import_module("pyagrum")
    gum.setNumberOfThreads(1)
    model, network, chance = wald.load(path), gum.loadBN(str(path)), random.Random(1)
    compiled, draws = model.compile(), model.simulate(draws=REPEATS).to_dict()["draws"]
    times = []
    for target in draws:
        others = [name for name in draws if name != target]
        cases = [
            {name: draws[name][row] for name in chance.sample(others, min(findings, len(others)))}
            for row in range(REPEATS)
        ]
        tasks = {"wald": partial(ask_wald, compiled, target, cases)}
        for kind in gum.LazyPropagation, gum.ShaferShenoyInference:
            engine = kind(network)
            engine.setTargets({target})
            tasks[kind.__name__] = partial(ask_pyagrum, engine, target, cases)
        own, *peers = best_times(tasks).values()
        times.append({"wald": own, "pyAgrum": min(peers)})
    title = f"{REPEATS} queries a target on {path.name}, with {findings} observed"
    report(title, {tool: sum(each[tool] for each in times) for tool in times[0]})
    least = min(each["pyAgrum"] / each["wald"] for each in times)
    print(f"  The least lead on a target is {least:.0f}x")


def play_wald(arms: int, rewards: list[list[int]]) -> None:
    policy = wald.Bandit(arms, seed=1)
    for row in rewards:
        arm = policy.choose()
        policy.update(arm, row[arm])


def play_vowpal_wabbit(arms: int, rewards: list[list[int]]) -> None:
    module = importlib.import_module("vowpalwabbit")
    learner = module.Workspace(f"--cb_explore {arms} --epsilon 0.1 --quiet")
    for row in rewards:
        chances = learner.predict("|")
        arm = random.choices(range(arms), chances)[0]
        learner.learn(f"{arm + 1}:{-row[arm]}:{chances[arm]} |")
    learner.finish()


def race_choices(arms: int) -> None:
    rewards = [[int(random.random() < arm / arms) for arm in range(arms)] for _ in range(20_000)]
    players = {"wald": play_wald, "Vowpal Wabbit": play_vowpal_wabbit}
    tasks = {name: partial(play, arms, rewards) for name, play in players.items()}
    report(f"{len(rewards):,} choices and updates among {arms} arms", best_times(tasks))


def main() -> None:
    network = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "examples/clinic.bif"
    if importlib.util.find_spec("pandas"):
        with tempfile.TemporaryDirectory() as folder:
            cases = Path(folder, "cases.csv")
            draws = wald.simulate(network, draws=50_000).to_frame()
            draws[draws.columns[::4]].to_csv(cases, index=False)
            race_command(network, cases)
    if importlib.util.find_spec("pyagrum"):
        race_queries(network, 1)
        race_queries(network, 6)
    if importlib.util.find_spec("vowpalwabbit"):
        race_choices(10)


if __name__ == "__main__":
    main()
