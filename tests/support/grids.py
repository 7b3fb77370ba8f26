"""Posteriors as sums over a grid, and the comparison of sampled ones with them."""

import math

import numpy as np
from command import SANITIZED, answer

lgamma = np.vectorize(math.lgamma)
DRAWS = 2e4 if SANITIZED else 5e4


def normal(x, mean, sd):
    return -0.5 * ((x - mean) / sd) ** 2 - np.log(sd * math.sqrt(2 * math.pi))


def log_beta(a, b):
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def binomial(k, n, p):
    return k * np.log(p) + (n - k) * np.log1p(-p) - np.log(n + 1) - log_beta(k + 1, n - k + 1)


def poisson(k, rate):
    return k * np.log(rate) - rate - lgamma(k + 1)


def grid(*ranges, points=300):
    """Midpoints, and the log of a cell's size."""
    axes = [low + (high - low) * (np.arange(points) + 0.5) / points for low, high in ranges]
    cell = sum(math.log((high - low) / points) for low, high in ranges)
    return (*np.meshgrid(*axes, sparse=True), cell)


def truth(log_joint, **questions):
    peak = log_joint.max()
    weights = np.exp(log_joint - peak)
    means = {name: (weights * value).sum() / weights.sum() for name, value in questions.items()}
    return means | {"log_evidence": peak + math.log(weights.sum())}


def errors(model, wanted, *options):
    """Each figure's error in standard errors, and the answer."""
    names = [name for name in wanted if name != "log_evidence"]
    result = answer("query", "-e", model, *names, "--method", "simulation", *options)
    found = {"log_evidence": (result["log_evidence"], result["log_evidence_se"])}
    for name, belief in result["results"].items():
        key = "probability" if "probability" in belief else "mean"
        found[name] = belief[key], belief[f"{key}_se"]
    return {name: (found[name][0] - wanted[name]) / found[name][1] for name in wanted}, result


def check(model, wanted, draws=DRAWS):
    scores, result = errors(model, wanted, "--draws", draws)
    assert max(map(abs, scores.values())) < 4.5, scores
    assert result["effective_draws"] >= draws * 0.08
    assert result["log_evidence_se"] < 0.15


def table(path, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return f'index i = rows("{path}")\n'


def vague_sd(name, sd):
    """The usual gamma(0.001, 0.001) for a precision, and its density in the log of the sd."""
    model = f"t{name} ~ gamma(shape = 0.001, rate = 0.001); {name} = 1 / sqrt(t{name})\n"
    return model, 0.001 * np.log(0.001 / sd**2) - lgamma(0.001) - 0.001 / sd**2 + math.log(2)
