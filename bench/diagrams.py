"""Influence diagrams beside pyAgrum: read an XMLBIF file and find the best strategy."""

import json
import math
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyagrum as gum
import wald
from timing import WALD, Task, best_times, command, report

# Stages, states, options, and whether each decision sees the state or only a signal of it.
SHAPES = {
    "24 stages, 10 states, seen": (24, 10, 3, True),
    "100 stages, 30 states, seen": (100, 30, 4, True),
    "5 stages, 4 states, hidden": (5, 4, 2, False),
    "8 stages, 4 states, hidden": (8, 4, 2, False),
}


def generate(path: Path, stages: int, states: int, options: int, is_seen: bool) -> list[str]:
    """Saves a controlled Markov chain with random tables, and gives its decisions."""
    chance = np.random.default_rng(stages)
    diagram = gum.InfluenceDiagram()

    def add_chance(name: str, count: int, *parents: str) -> None:
        diagram.addChanceNode(gum.LabelizedVariable(name, "", count))
        for parent in parents:
            diagram.addArc(parent, name)
        rows = diagram.cpt(name).domainSize() // count
        shares = chance.multinomial(1000 - count, chance.dirichlet(np.ones(count), rows)) + 1
        diagram.cpt(name).fillWith((shares / 1000).ravel().tolist())

    add_chance("s0", states)
    for t in range(stages):
        if not is_seen:
            add_chance(f"x{t}", 2, f"s{t}")
        diagram.addDecisionNode(gum.LabelizedVariable(f"d{t}", "", options))
        diagram.addArc(f"s{t}" if is_seen else f"x{t}", f"d{t}")
        diagram.addUtilityNode(gum.LabelizedVariable(f"u{t}", "", 1))
        diagram.addArc(f"s{t}", f"u{t}")
        diagram.addArc(f"d{t}", f"u{t}")
        diagram.utility(f"u{t}").fillWith(chance.integers(0, 10, states * options).tolist())
        add_chance(f"s{t + 1}", states, f"s{t}", f"d{t}")
    diagram.saveBIFXML(str(path))
    return [f"d{t}" for t in range(stages)]


def solve(path: Path, remembered: list[str]) -> float:
    diagram = gum.loadID(str(path))
    engine = gum.ShaferShenoyLIMIDInference(diagram)
    if remembered:
        engine.addNoForgettingAssumption(remembered)
    engine.makeInference()
    return float(engine.MEU()["mean"])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "diagram.bifxml"
        for title, shape in SHAPES.items():
            decisions = generate(path, *shape)
            # Where the state is seen the past is of no use, and pyAgrum is quicker without it.
            peer = partial(solve, path, [] if shape[3] else decisions)
            words = [str(WALD), "solve", str(path), "--json"]
            value = json.loads(subprocess.check_output(words))["value"]
            if not math.isclose(value, peer(), rel_tol=1e-6):
                raise SystemExit(f"{title}: Wald has {value}, and pyAgrum {peer()}")
            # The operations' types are written only when the package is built.
            own = partial(wald.solve, path)  # type: ignore[attr-defined]
            tasks: dict[str, Task] = {
                "wald": own,
                "wald, as a process": command(*words),
                "pyAgrum": peer,
            }
            report(title, best_times(tasks, rounds=7))


if __name__ == "__main__":
    main()
