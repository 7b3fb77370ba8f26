"""Posteriors whose peaks are hard to find or to fit: conflicts, mixtures and groups."""

import math

import numpy as np
import pytest
from command import refusal
from grids import binomial, check, grid, lgamma, normal, poisson, table, truth, vague_sd


@pytest.mark.parametrize("centre", [22, 25, 30])
def test_data_that_conflict_with_the_prior_make_two_peaks(centre):
    """Either the mean is far out in its prior, or the sd is large."""
    y = np.random.default_rng(1).normal(size=200)[100:].round(2) + centre
    model = f"a ~ normal(0, 1); s ~ uniform(0, 100); y ~ normal(a, s); data y = {y.tolist()}"
    a, s, cell = grid((-3, 32), (0.4, 45), points=1500)
    joint = normal(a, 0, 1) + 100 * (normal(y.mean(), a, s) - y.var() / (2 * s**2))
    check(model, truth(joint + cell - math.log(100), a=a, s=s))


def test_a_peak_that_tempering_misses_is_found():
    y = np.random.default_rng(1).normal(22, 1, 100).round(2)
    model = f"a ~ normal(0, 1); s ~ uniform(0, 100); y ~ student_t(30, a, s); data y = {y.tolist()}"
    a, s, cell = grid((20, 23), (0.5, 2))
    peak = lgamma(15.5) - lgamma(15) - np.log(s * math.sqrt(30 * math.pi))
    joint = sum(peak - 15.5 * np.log1p(((row - a) / s) ** 2 / 30) for row in y)
    check(model, truth(joint + normal(a, 0, 1) + cell - math.log(100), a=a, s=s), 16000)


def marginal_of_rows(rows, sd, prior_sd):
    """The density of normal rows whose mean has a normal prior about 0."""
    n = len(rows)
    within = n * normal(rows.std(), 0, sd) - normal(0, 0, sd / math.sqrt(n))
    return within + normal(rows.mean(), 0, np.sqrt(prior_sd**2 + sd**2 / n))


@pytest.mark.parametrize(("level", "prior_sd"), [(50, 1000), (200, 16)])
@pytest.mark.parametrize("change", ["u ~ uniform(0, 39); c = floor(u)", "c ~ binomial(38, 0.3)"])
def test_a_change_point_under_vague_or_mistaken_priors(level, prior_sd, change, tmp_path):
    x = np.arange(40)
    y = np.random.default_rng(2).normal(level + 6 * (x > 12), 1).round(2)
    log_w, cell = grid((-2, 7), points=2000)
    w, c = np.exp(log_w), x[:-1, None]
    source, joint = vague_sd("w", w)
    model = f"""{table(tmp_path / "rows.csv", x=x, y=y)}{source}{change}
        a ~ normal(0, {prior_sd}); b ~ normal(0, {prior_sd})
        y[i] ~ normal(if column(i, "x") <= c then a else b, w); observe y[i] == column(i, "y")"""
    joint = joint + (-math.log(39) if "uniform" in change else binomial(c, 38, 0.3)) + cell
    joint = joint + [
        marginal_of_rows(y[:k], w, prior_sd) + marginal_of_rows(y[k:], w, prior_sd) for k in x[1:]
    ]
    check(model, truth(joint, w=w), 16000)


@pytest.mark.parametrize(
    ("count", "level", "spread", "prior_sd"),
    [(10, 100, 2, 10), (20, 70, 2, 10), (200, 100, 0.85, 1000)],
)
@pytest.mark.parametrize(
    "effect", ["e[g] ~ normal(m, s)", "z[g] ~ normal(0, 1); e[g] = m + s * z[g]"]
)
def test_groups_under_vague_or_mistaken_priors(count, level, spread, prior_sd, effect, tmp_path):
    random = np.random.default_rng(count)
    y = random.normal(random.normal(level, spread, (count, 1)), 3, (count, 5)).round(2)
    log_s, log_w, cell = grid((-7, 7), (0, 6), points=1200)
    s, w, means = np.exp(log_s), np.exp(log_w), y.mean(axis=1)
    (first, s_prior), (second, w_prior) = vague_sd("s", s), vague_sd("w", w)
    model = f"""{table(tmp_path / "rows.csv", g=np.arange(5 * count) // 5 + 1, y=y.ravel())}
        {first}{second}m ~ normal(0, {prior_sd}); index g = 1..{count}; {effect}
        y[i] ~ normal(e[column(i, "g")], w); observe y[i] == column(i, "y")"""
    within = 5 * normal(y.var(axis=1).mean() ** 0.5, 0, w) - normal(0, 0, w / math.sqrt(5))
    variance = s**2 + w**2 / 5
    joint = s_prior + w_prior + count * within + marginal_of_rows(means, variance**0.5, prior_sd)
    m = means.mean() * prior_sd**2 / (prior_sd**2 + variance / count)
    check(model, truth(joint + cell, m=m, s=s, w=w), 16000)


@pytest.mark.parametrize(("level", "prior_sd"), [(50, 1000), (50, 10), (170, 10)])
def test_a_mixture_under_vague_or_mistaken_priors(level, prior_sd, tmp_path):
    """At the highest level, the rarer component is best left empty."""
    random = np.random.default_rng(100)
    y = random.normal(level + 5 * (random.random(100) < 0.3), 1).round(2)
    second = (level + 2, level + 8) if level < 100 else (-60, 60)
    a, b, log_w, cell = grid((level - 1.5, level + 3), second, (-0.6, 1.4), points=60)
    w = np.exp(log_w)
    source, joint = vague_sd("w", w)
    parts = [(normal(row, a, w) + math.log(0.7), normal(row, b, w) + math.log(0.3)) for row in y]
    joint = joint + normal(a, 0, prior_sd) + normal(b, 0, prior_sd) + cell
    joint = joint + sum(np.logaddexp(*part) for part in parts)
    unclear = int(np.argmin(abs(y - level - 2.8)))
    model = f"""{table(tmp_path / "rows.csv", y=y)}{source}label = 1 * z[{unclear + 1}]
        a ~ normal(0, {prior_sd}); b ~ normal(0, {prior_sd}); z[i] ~ bernoulli(0.3)
        y[i] ~ normal(if z[i] == 1 then b else a, w); observe y[i] == column(i, "y")"""
    label = (
        {"label": np.exp(parts[unclear][1] - np.logaddexp(*parts[unclear]))} if level < 100 else {}
    )
    check(model, truth(joint, a=a, b=b, w=w, **label), 16000)


@pytest.mark.parametrize("level", [0, 200])
def test_a_regression_with_many_coefficients_for_its_rows(level, tmp_path):
    """At the higher level a lesser peak puts it all down to noise."""
    random = np.random.default_rng(6)
    x = random.normal(0, 1, (200, 70)).round(2)
    y = random.normal(level + x @ random.normal(0, 0.5, 70), 1).round(2)
    s, cell = grid((0.5, 2))
    variances, axes = np.linalg.eigh(100 + x @ x.T)
    spreads = variances + s[:, None] ** 2
    joint = normal(y @ axes, 0, np.sqrt(spreads)).sum(1) + cell - math.log(1000)
    model = table(tmp_path / "rows.csv", y=y, **{f"x{k}": x[:, k] for k in range(70)})
    terms = " + ".join(f'b[{k}] * column(i, "x{k}")' for k in range(70))
    model += f"""index k = 0..69; b[k] ~ normal(0, 1); a ~ normal(0, 10); s ~ uniform(0, 1000)
        y[i] ~ normal(a + {terms}, s); observe y[i] == column(i, "y")"""
    check(model, truth(joint, s=s, a=100 * (y @ axes / spreads) @ axes.sum(0)), 16000)


def swappable(path, weights, priors):
    y = np.random.default_rng(5).normal(6 * (np.arange(30) % len(weights)), 1).round(2)
    model = table(path, y=y) + "".join(f"m{k} ~ normal({at}, 300); " for k, at in enumerate(priors))
    states = ", ".join(f"{k}: {weight}" for k, weight in enumerate(weights))
    mean = " + ".join(f"(z[i] == {k}) * m{k}" for k in range(len(weights)))
    return (
        y,
        f'{model}z[i] ~ {{{states}}}; y[i] ~ normal({mean}, 1); observe y[i] == column(i, "y")',
    )


@pytest.mark.parametrize("weights", [(0.4, 0.6), (0.25, 0.25, 0.5)])
def test_every_order_of_a_mixture_has_its_weight(weights, tmp_path):
    priors = [0, 300, -400][: len(weights)]
    y, model = swappable(tmp_path / "rows.csv", weights, priors)
    *means, cell = grid(*[(-2, 14)] * len(weights), points=64)
    joint = cell + sum(normal(mean, at, 300) for mean, at in zip(means, priors, strict=True))
    for row in y:
        parts = zip(weights, means, strict=True)
        joint = joint + np.log(sum(weight * np.exp(normal(row, at, 1)) for weight, at in parts))
    check(model, truth(joint, m0=means[0], m1=means[1]), 16000)


def test_a_mixture_with_too_many_orders_is_refused(tmp_path):
    _, model = swappable(tmp_path / "rows.csv", [0.2] * 5, [0] * 5)
    assert "put them in order" in refusal("query", "-e", model, "m0")


def test_groups_with_an_intercept_and_a_slope_each(tmp_path):
    random, count, x = np.random.default_rng(8), 60, np.arange(1.0, 5)
    y = random.normal(random.normal(0, 3, (count, 1)) + random.normal(0, 1, (count, 1)) * x, 1)
    s, t, cell = grid((1, 6), (0.3, 2), points=150)
    spread = np.eye(4) + s[..., None, None] ** 2 + t[..., None, None] ** 2 * np.outer(x, x)
    inverse = np.linalg.inv(spread)
    joint = -(
        count * np.linalg.slogdet(2 * math.pi * spread)[1] + (inverse * (y.T @ y)).sum((2, 3))
    )
    first, slope = s**2 * (inverse @ y[0]).sum(2), t**2 * (inverse @ y[0] @ x)
    rows = table(
        tmp_path / "rows.csv", g=np.arange(y.size) // 4 + 1, x=np.tile(x, count), y=y.ravel()
    )
    model = f"""{rows}s ~ uniform(0, 10); t ~ uniform(0, 10); index g = 1..{count}
        e[g] ~ normal(0, s); f[g] ~ normal(0, t); first = e[1]; slope = f[1]; both = e[1] * f[1]
        y[i] ~ normal(e[column(i, "g")] + f[column(i, "g")] * column(i, "x"), 1)
        observe y[i] == column(i, "y")"""
    both = first * slope - (s * t) ** 2 * (inverse @ x).sum(2)
    wanted = truth(joint / 2 + cell - math.log(100), s=s, t=t, first=first, slope=slope, both=both)
    check(model, wanted, 16000)


def test_counts_of_every_size_have_their_modes_found(tmp_path):
    random = np.random.default_rng(9)
    y = random.poisson(np.exp(random.normal(5, 2, 200)))
    m, s, cell = grid((4, 6), (1.4, 2.8), points=40)
    joint = normal(m, 0, 10) - math.log(10) + cell
    for k in y:
        reach = 12 / math.sqrt(k + 1)
        e, width = grid((math.log(k + 1) - reach, math.log(k + 1) + reach), points=100)
        terms = normal(e, m[..., None], s[..., None]) + poisson(k, np.exp(e)) + width
        joint = joint + np.log(np.exp(terms).sum(2))
    model = f"""{table(tmp_path / "rows.csv", y=y)}m ~ normal(0, 10); s ~ uniform(0, 10)
        e[i] ~ normal(m, s); y[i] ~ poisson(exp(e[i])); observe y[i] == column(i, "y")"""
    check(model, truth(joint, m=m, s=s), 16000)


@pytest.mark.parametrize(
    "effect", ["e[g] ~ normal(m, s)", "z[g] ~ normal(0, 1); e[g] = m + s * z[g]"]
)
def test_rates_that_overflow_under_a_vague_prior_are_no_fault(effect, tmp_path):
    """The groups do not differ, and every fourth has no rows."""
    g = np.array([k for k in range(1, 41) if k % 4])
    n = 2 + g % 7
    y = np.random.default_rng(3).poisson(n)
    m, log_s, z, cell = grid((-0.6, 0.6), (-5, 0.5), (-6, 6), points=60)
    s, weight = np.exp(log_s), np.exp(normal(z, 0, 1)) * 12 / 60
    source, joint = vague_sd("s", s)
    joint = joint + normal(m, 0, 100) + cell - math.log(12 / 60)
    for k, size in zip(y, n, strict=True):
        terms = np.exp(poisson(k, size * np.exp(m + s * z))) * weight
        joint = joint + np.log(terms.sum(2, keepdims=True))
    model = f"""{table(tmp_path / "rows.csv", g=g, n=n, y=y)}{source}m ~ normal(0, 100)
        index g = 1..40; {effect}; empty = e[4]^2
        y[i] ~ poisson(column(i, "n") * exp(e[column(i, "g")])); observe y[i] == column(i, "y")"""
    check(model, truth(joint, m=m, s=s, empty=m**2 + s**2))


def test_a_rate_that_is_infinite_or_negative_is_still_a_fault():
    for rate in ("exp(a) / k", "exp(a) - 1"):
        model = f"a ~ normal(0, 1000); k ~ bernoulli(0.5); y ~ poisson({rate}); observe y == 3"
        assert "valid" in refusal("query", "-e", model, "a")


def test_skewed_groups_are_drawn_exactly(tmp_path):
    """With so few trials, no group's posterior is near a normal."""
    random = np.random.default_rng(6)
    y = random.binomial(3, 1 / (1 + np.exp(-random.normal(-1.5, 2, 150))))
    m, s, z, cell = grid((-3.5, 0), (0.7, 4.5), (-7, 7), points=120)
    effect = m + s * z
    p, weight = 1 / (1 + np.exp(-effect)), np.exp(normal(z, 0, 1)) * 14 / 120
    kinds = [np.exp(binomial(k, 3, p.clip(0, 1 - 1e-15))) * weight for k in range(4)]
    joint = normal(m, 0, 5) - math.log(10) + cell - math.log(14 / 120)
    joint = joint + sum((y == k).sum() * np.log(kinds[k].sum(2, keepdims=True)) for k in range(4))
    squared = np.average(effect**2, 2, kinds[y[0]], keepdims=True)
    model = f"""{table(tmp_path / "rows.csv", y=y)}m ~ normal(0, 5); s ~ uniform(0, 10)
        e[i] ~ normal(m, s); y[i] ~ binomial(3, inv_logit(e[i])); observe y[i] == column(i, "y")
        squared = e[1]^2"""
    check(model, truth(joint, m=m, s=s, squared=squared))
