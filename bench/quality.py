"""Sampling plans, a Kiefer-Weiss test and a p chart, beside SciPy, numba and Arrow.

Wald's time is that of a whole process. The peers' leaves out imports and, as the best of several
rounds, compilation.
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import quality_peers as peers
from quality_peers import LOT, Risks
from timing import CORES, WALD, Task, best_times, command, on_all_cores, report


def compare(title: str, words: list[object], peer_name: str, peer: Task) -> None:
    report(title, best_times({"wald": command(WALD, *words), peer_name: peer}, rounds=5))


def rate_words(risks: Risks) -> list[object]:
    return ["--alpha", risks.alpha, "--beta", risks.beta, "--json"]


def design_words(risks: Risks) -> list[object]:
    return ["plan", "design", "--aql", risks.good, "--ltpd", risks.bad, *rate_words(risks)]


def listed(numbers: Iterable[object]) -> str:
    return ",".join(map(str, numbers))


def designs() -> None:
    tight = Risks(0.01, 0.0104, 0.001, 0.001)
    compare("single plan", design_words(tight), "SciPy", lambda: peers.smallest_single_plan(tight))
    usual = Risks(0.01, 0.014, 0.05, 0.1)
    words = [*design_words(usual), "--stages", 2]
    compare("double plan", words, "numba", lambda: peers.least_expected_n(usual))
    close = Risks(0.3, 0.315, 0.01, 0.02)
    words = ["sprt", "--null", "bernoulli(0.3)", "--alternative", "bernoulli(0.315)"]
    words += ["--design", "minimax", *rate_words(close)]
    compare("Kiefer-Weiss test", words, "numba", lambda: peers.kiefer_weiss(close))


def curve() -> None:
    size, middle = 2000, 100 * np.arange(1, 8)
    accept, reject = middle - 30, middle + 30
    accept[-1], reject[-1] = middle[-1], middle[-1] + 1
    defectives = 2 * np.arange(1, 50_001)
    at, shares = defectives / LOT, np.array_split(defectives, CORES)

    def evaluate() -> None:
        weights = peers.reach_weights(size, accept, reject)
        parts = on_all_cores(
            lambda core: peers.staged_curve(shares[core], size, accept, reject, weights)
        )
        accepted, sampled, spared = np.concatenate(parts).T
        outgoing = {"aoq": at * spared / LOT, "ati": LOT - spared}
        peers.write_csv({"at": at, "accept": accepted, "expected_n": sampled, **outgoing})

    words: list[object] = ["plan", "evaluate", "--n", listed([size] * 7), "--lot", LOT, "--csv"]
    words += ["--accept", listed(accept), "--reject", listed(reject), "--at", "2e-6:0.1:2e-6"]
    compare("7-stage hypergeometric curve", words, "numba and Arrow", evaluate)


def chart(path: Path) -> None:
    random = np.random.default_rng(1)
    size = random.integers(500, 2000, 1_000_000)
    peers.write_csv({"defectives": random.binomial(size, 0.07), "size": size}, path)
    words: list[object] = ["chart", "p", path, "--count", "defectives", "--size", "size", "--csv"]
    compare("p chart of a million rows", words, "NumPy and Arrow", lambda: peers.p_chart(path))


def hardest() -> None:
    """Searches that have no peer."""
    rare = "--null bernoulli(1e-5) --alternative bernoulli(5e-5) --prior 0.5 --sample-cost 1"
    costs = "--stages 2 --sample-cost 1 --defect-cost 10 --screen-cost 0.5"
    for line in (
        f"sprt --design bayes {rare} --false-alarm-cost 1e6 --miss-cost 1e6",
        "plan design --aql 1e-5 --ltpd 5e-5 --stages 7",
        "plan design --aql 1% --ltpd 1.1% --stages 2",
        "plan design --aql 1e-9 --ltpd 5e-9 --stages 2",
        f"plan optimize --lot 1e5 --prior beta(1,19) {costs}",
        f"plan optimize --lot 1e5 --prior uniform(0,0.1) {costs}",
    ):
        report(line, best_times({"wald": command(WALD, *line.split())}))


designs()
curve()
hardest()
with tempfile.TemporaryDirectory() as folder:
    chart(Path(folder) / "samples.csv")
