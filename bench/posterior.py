"""Effective draws a second from Wald, JAGS and NumPyro, each on two threads or chains.

Usage: python3 bench/posterior.py [MODEL...]
It needs Debian's `jags`. NumPyro joins in if this Python has it. `rows` as a MODEL times ten times
the data instead, and `sizes` the default run on large models beside a short one of JAGS.
"""

import importlib.util
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from timing import WALD, best_times, command, report

Array = NDArray[np.float64]
SEEDS = 5
WALD_DRAWS = 100_000
WARMUP = 1000


@dataclass
class Problem:
    wald: str  # With `{rows}` for the file.
    jags: str
    columns: dict[str, Array]
    watched: list[str]
    iterations: int  # Of each chain.


@dataclass
class Result:
    seconds: float
    effective: float  # Of the worst watched quantity.
    means: list[float]


def logistic(rows: int = 300) -> Problem:
    """No two doses are equal, so rows cannot be pooled."""
    random = np.random.default_rng(1)
    x = random.uniform(0, 50, rows)
    y = 1.0 * (random.uniform(size=rows) < 1 / (1 + np.exp(2 - 0.1 * x)))
    wald = """a ~ normal(0, 5); b ~ normal(0, 1); index i = rows("{rows}")
        y[i] ~ bernoulli(inv_logit(a + b * column(i, "x"))); observe y[i] == column(i, "y")"""
    jags = """a ~ dnorm(0, 0.04); b ~ dnorm(0, 1)
        for (i in 1:length(y)) { y[i] ~ dbern(p[i]); logit(p[i]) <- a + b * x[i] }"""
    return Problem(wald, jags, {"x": x, "y": y}, ["a", "b"], 5000)


def schools() -> Problem:
    """Rubin's eight schools: little data in each group."""
    wald = """m ~ normal(0, 10); s ~ truncate(normal(0, 10), 0, inf); index i = rows("{rows}")
        e[i] ~ normal(m, s); y[i] ~ normal(e[i], column(i, "x")); observe y[i] == column(i, "y")"""
    jags = """m ~ dnorm(0, 0.01); s ~ dnorm(0, 0.01) T(0,)
        for (i in 1:length(y)) { e[i] ~ dnorm(m, 1 / s^2); y[i] ~ dnorm(e[i], 1 / x[i]^2) }"""
    x = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
    y = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
    return Problem(wald, jags, {"x": x, "y": y}, ["m", "s"], 50_000)


def groups(count: int = 30) -> Problem:
    """Groups of 10 rows, with both spreads unknown."""
    random = np.random.default_rng(2)
    x = np.repeat(np.arange(1.0, count + 1), 10)
    y = random.normal(np.repeat(random.normal(5, 3, count), 10), 6)
    wald = """m ~ normal(0, 10); s ~ truncate(normal(0, 10), 0, inf)
        w ~ truncate(normal(0, 10), 0, inf); index g = 1..COUNT; index i = rows("{rows}")
        e[g] ~ normal(m, s); y[i] ~ normal(e[column(i, "x")], w); observe y[i] == column(i, "y")"""
    jags = """m ~ dnorm(0, 0.01); s ~ dnorm(0, 0.01) T(0,); w ~ dnorm(0, 0.01) T(0,)
        for (g in 1:max(x)) { e[g] ~ dnorm(m, 1 / s^2) }
        for (i in 1:length(y)) { y[i] ~ dnorm(e[x[i]], 1 / w^2) }"""
    return Problem(
        wald.replace("COUNT", str(count)), jags, {"x": x, "y": y}, ["m", "s", "w"], 10_000
    )


def rates(count: int) -> Problem:
    """A binomial count for each group, with normal log odds."""
    random = np.random.default_rng(3)
    x = random.integers(10, 100, count)
    y = random.binomial(x, 1 / (1 + np.exp(-random.normal(-2, 0.6, count))))
    wald = """m ~ normal(0, 10); s ~ truncate(normal(0, 10), 0, inf); index i = rows("{rows}")
        e[i] ~ normal(m, s); y[i] ~ binomial(column(i, "x"), inv_logit(e[i]))
        observe y[i] == column(i, "y")"""
    jags = """m ~ dnorm(0, 0.01); s ~ dnorm(0, 0.01) T(0,); t <- 1 / s^2
        for (i in 1:length(y)) {
            e[i] ~ dnorm(m, t); logit(p[i]) <- e[i]; y[i] ~ dbin(p[i], x[i]) }"""
    return Problem(wald, jags, {"x": 1.0 * x, "y": 1.0 * y}, ["m", "s"], 10_000)


def series(count: int) -> Problem:
    """A local level: a random walk, seen with noise."""
    random = np.random.default_rng(5)
    y = random.normal(random.normal(0, 0.3, count).cumsum(), 1)
    wald = f"""s ~ exponential(mean = 1); w ~ exponential(mean = 1); index t = 1..{count}
        e[0] ~ normal(0, 10); e[t] ~ normal(e[t - 1], s); index i = rows("{{rows}}")
        y[i] ~ normal(e[column(i, "x")], w); observe y[i] == column(i, "y")"""
    jags = """s ~ dexp(1); w ~ dexp(1); e[1] ~ dnorm(0, 0.01)
        for (i in 1:length(y)) {
            e[i + 1] ~ dnorm(e[i], 1 / s^2); y[i] ~ dnorm(e[x[i] + 1], 1 / w^2) }"""
    return Problem(wald, jags, {"x": np.arange(1.0, count + 1), "y": y}, ["s", "w"], 10_000)


def coefficients(count: int) -> Problem:
    """A logistic regression on 1,000 rows of correlated covariates."""
    random = np.random.default_rng(4)
    x = random.normal(size=(count, 1000)) + random.normal(0, 0.5, 1000)
    y = 1.0 * (random.uniform(size=1000) < 1 / (1 + np.exp(-random.normal(0, 0.25, count) @ x)))
    terms = range(count)
    wald = f"""{"; ".join(f"b{k} ~ normal(0, 5)" for k in terms)}; index i = rows("{{rows}}")
        y[i] ~ bernoulli(inv_logit({" + ".join(f'b{k} * column(i, "x{k}")' for k in terms)}))
        observe y[i] == column(i, "y")"""
    jags = f"""{"; ".join(f"b{k} ~ dnorm(0, 0.04)" for k in terms)}
        for (i in 1:length(y)) {{
            y[i] ~ dbern(p[i]); logit(p[i]) <- {" + ".join(f"b{k} * x{k}[i]" for k in terms)} }}"""
    return Problem(wald, jags, {f"x{k}": x[k] for k in terms} | {"y": y}, ["b0", "b1"], 10_000)


def wald_arguments(problem: Problem, folder: Path, draws: int | None) -> list[str]:
    rows = folder / f"{len(problem.columns['y'])}.csv"
    cells = np.column_stack(list(problem.columns.values()))
    np.savetxt(rows, cells, "%.17g", ",", header=",".join(problem.columns), comments="")
    model = problem.wald.format(rows=rows)
    options = ["--threads=2", *([f"--draws={draws}"] if draws else [])]
    return [str(WALD), "query", "-e", model, *problem.watched, *options]


def run_wald(problem: Problem, folder: Path, draws: int | None = WALD_DRAWS) -> Result:
    """Effective draws are the variance over the squared standard error, pooled over seeds."""
    arguments = wald_arguments(problem, folder, draws)
    start = time.perf_counter()
    outputs = [
        subprocess.check_output([*arguments, "--json", f"--seed={seed + 1}"])
        for seed in range(SEEDS)
    ]
    seconds = (time.perf_counter() - start) / SEEDS
    runs = [list(json.loads(output)["results"].values()) for output in outputs]
    shares = np.array([[(belief["mean_se"] / belief["sd"]) ** 2 for belief in run] for run in runs])
    return Result(seconds, 1 / shares.mean(axis=0).max(), [belief["mean"] for belief in runs[0]])


def effective_size(chain: Array) -> float:
    """By Geyer's initial positive sequence."""
    power = abs(np.fft.rfft(chain - chain.mean(), 2 * len(chain))) ** 2
    covariances = np.fft.irfft(power)[: len(chain)]
    pairs = covariances[::2] + covariances[1::2]
    return float(len(chain) / (2 * pairs[: int(np.argmax(pairs <= 0))].sum() / covariances[0] - 1))


def judge_chains(seconds: float, chains: Array) -> Result:
    """The axes are quantity, chain and iteration."""
    effective = min(sum(map(effective_size, quantity)) for quantity in chains)
    return Result(seconds, effective, chains.mean(axis=(1, 2)).tolist())


def run_jags(problem: Problem, folder: Path, modules: str) -> Result:
    (folder / "model.bug").write_text(f"model {{ {problem.jags} }}")
    data = (
        f'"{name}" <- c({", ".join(map(str, cells))})\n' for name, cells in problem.columns.items()
    )
    (folder / "data.R").write_text("".join(data))
    monitors = "".join(f"monitor {name}\n" for name in problem.watched)
    for chain in range(2):
        (folder / f"{chain}.R").write_text(
            f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {chain + 1}\n'
        )
        (folder / f"{chain}.cmd").write_text(
            f'{modules}model in "model.bug"\ndata in "data.R"\ncompile\nparameters in "{chain}.R"\n'
            f"initialize\nupdate {WARMUP}\n{monitors}update {problem.iterations}\n"
            f"coda *, stem(c{chain})\n"
        )
    start = time.perf_counter()
    running = [
        subprocess.Popen(["jags", f"{chain}.cmd"], cwd=folder, stdout=subprocess.DEVNULL)
        for chain in range(2)
    ]
    if any([process.wait() for process in running]):
        sys.exit("jags failed")
    seconds = time.perf_counter() - start
    draws = np.array([np.loadtxt(folder / f"c{chain}chain1.txt")[:, 1] for chain in range(2)])
    return judge_chains(seconds, draws.reshape(2, len(problem.watched), -1).swapaxes(0, 1))


def run_numpyro(name: str, problem: Problem) -> dict[str, Result]:
    from posterior_numpyro import sample

    first, again, chains = sample(name, problem.columns, problem.watched, WARMUP)
    return {
        "NumPyro": judge_chains(first, chains),
        "NumPyro, compiled": judge_chains(again, chains),
    }


def race(name: str, problem: Problem, folder: Path) -> None:
    results = {
        "wald": run_wald(problem, folder),
        "JAGS": run_jags(problem, folder, ""),
        "JAGS, glm module": run_jags(problem, folder, "load glm\n"),
    }
    if importlib.util.find_spec("numpyro"):
        results |= run_numpyro(name, problem)
    show(name, problem, results)


def show(name: str, problem: Problem, results: dict[str, Result]) -> None:
    print(f"{name}: seconds, effective draws a second, Wald's lead, means of {problem.watched}")
    own = results["wald"].effective / results["wald"].seconds
    for tool, result in results.items():
        rate, means = result.effective / result.seconds, np.round(result.means, 3)
        print(f"  {tool:<20}{result.seconds:>7.2f}{rate:>12,.0f}{own / rate:>8.1f}x  {means}")


def scale(folder: Path) -> None:
    sizes = {"wald": 1000, "10 times the rows": 10_000, "100 times the rows": 100_000}
    tasks = {
        name: command(*wald_arguments(logistic(rows), folder, 16_000))
        for name, rows in sizes.items()
    }
    report("A logistic regression on 1,000 rows", best_times(tasks, rounds=1))


def sizes(folder: Path) -> None:
    problems = {f"{count} normal groups": groups(count) for count in (100, 300, 1000)}
    problems |= {f"{count} binomial groups": rates(count) for count in (100, 300, 1000)}
    problems |= {f"series of {count}": series(count) for count in (200, 1000)}
    for name, problem in (problems | {"50 coefficients": coefficients(50)}).items():
        problem.iterations = 1000
        results = {
            "wald": run_wald(problem, folder, None),
            "wald, 2,000 draws": run_wald(problem, folder, 2000),
            "JAGS, glm module": run_jags(problem, folder, "load glm\n"),
        }
        show(name, problem, results)


def main() -> None:
    problems = {"logistic": logistic(), "schools": schools(), "groups": groups()}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or problems:
            if name == "rows":
                scale(Path(folder))
            elif name == "sizes":
                sizes(Path(folder))
            else:
                race(name, problems[name], Path(folder))


if __name__ == "__main__":
    main()
