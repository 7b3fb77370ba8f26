"""Work large enough to be shared among threads gives what one thread gives. `.ci/run` also runs
these under ThreadSanitizer, whose reports fail a test."""

import os
import random
import shlex

import pytest
from command import ROOT, output

QUEUE = (
    "wage = 7; index t = 1..9; q[0] = 0; come[t] ~ poisson(9);"
    " decide k[t] in 0..9 knowing q[t - 1];"
    " go[t] ~ binomial(4 * k[t], 0.7); q[t] = min(max(q[t - 1] + come[t] - go[t], 0), 60);"
    " minimize sum(wage * k[t] + 3 * q[t] for t)"
)

LINES = [
    "solve examples/launch.wald --draws 1e5",
    "solve examples/newsvendor.wald --draws 1e5",
    "solve -e 'x ~ normal(0, 1); y ~ uniform(x, x + 1); decide d in 0..1 knowing y;"
    " maximize d * x' --draws 1e5",
    "query examples/launch.wald units margin --draws 1e5",
    "query -e 'm ~ uniform(0, 9); y ~ uniform(0, 2 * m); data y = [4.1, 3.8]' m --draws 1e4",
    "simulate examples/launch.wald --draws 1e5",
    "sensitivity examples/umbrella.wald --given forecast=rain --two-way p_sunshine,forecast_error",
    "sensitivity -e 'a = 3; p = 0.4; x ~ binomial(9, p); decide d in 0..9;"
    " maximize a * min(d, x) - d' --two-way a,p",
    f"solve -e '{QUEUE}'",
    f"solve -e '{QUEUE}; risk_tolerance 90'",
    f"sensitivity -e '{QUEUE}' --vary wage",
    "voi examples/launch.wald --draws 5e4",
    "voi --samples {}/treatment-draws.csv --options standard,new --about efficacy",
    "query examples/clinic.bif lung bronc --cases {}/patients.csv --csv",
    "query examples/clinic.bif lung --cases {}/patients.csv",
    "fit examples/clinic.bif --cases {}/patients.csv --out {}/fitted.bif --prior-count 100",
    "check {}/large.bif",
    "chart p {}/inspections.csv --count defective --size inspected",
    "sprt --null 'bernoulli(1%)' --alternative 'bernoulli(6%)' --alpha 5% --beta 10%",
    "plan evaluate --n 50,100 --accept 1,3 --reject 4,4 --at 0:1:1e-4",
    "plan optimize --lot 300 --stages 3 --prior 'beta(1, 19)' --sample-cost 2 --defect-cost 25"
    " --reject-cost 50 --screen-cost 1.3",
    "bandit simulate --means 0.4,0.5 --policy thompson,ucb1 --horizon 100",
    "bandit evaluate examples/headline-log.csv --policy thompson",
    "bandit compare --arm A=120/1000 --arm B=150/1000 --arm C=140/1000",
    "bandit gittins --discount-factor 0.9 --table 30",
    "bandit optimal --horizon 130",
    "learn examples/doses.csv --covariance examples/doses-covariance.csv",
]


def large_network(nodes=24, states=20):
    names = ", ".join(f"s{i}" for i in range(states))
    rows = "".join(
        f"(s{a}, s{b}) {', '.join(['0.05'] * states)};\n"
        for a in range(states)
        for b in range(states)
    )
    text = "network large {}\n"
    for i in range(nodes):
        text += f"variable x{i} {{ type discrete [ {states} ] {{ {names} }}; }}\n"
    for i in range(2):
        text += f"probability ( x{i} ) {{ table {', '.join(['0.05'] * states)}; }}\n"
    return text + "".join(f"probability ( x{i} | x0, x1 ) {{\n{rows}}}\n" for i in range(2, nodes))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The examples' tables, resampled to a few megabytes each."""
    path = tmp_path_factory.mktemp("large")
    for name, size in (("treatment-draws", 2.5e6), ("patients", 2.5e6), ("inspections", 3e5)):
        header, *rows = (ROOT / f"examples/{name}.csv").read_text().splitlines(keepends=True)
        chosen = random.Random(1).choices(rows, k=int(size * len(rows) / len("".join(rows))))
        (path / f"{name}.csv").write_text("".join([header, *chosen]))
    (path / "large.bif").write_text(large_network())
    return path


def on_threads(count, arguments):
    """Some commands have no --threads, and use the cores that they may run on."""
    if "--threads" in output(*arguments, "--help"):
        return output(*arguments, "--threads", count)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        return output(*arguments)
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("line", LINES, ids=lambda line: line[:50])
def test_threads_change_nothing(line, folder):
    arguments = [word.replace("{}", str(folder)) for word in shlex.split(line)]
    arguments += [] if "--csv" in line or line.startswith("simulate") else ["--json"]
    is_same = on_threads(3, arguments) == on_threads(1, arguments)
    assert is_same
