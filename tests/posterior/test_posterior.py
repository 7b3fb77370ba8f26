"""Sampled posteriors against sums over a grid, or formulas."""

import math

import numpy as np
import pytest
from command import SANITIZED, answer, output, refusal, run
from grids import DRAWS, check, errors, grid, lgamma, normal, poisson, table, truth, vague_sd
from mpmath import gammainc, log, ncdf

cdf = np.vectorize(lambda z: math.erfc(-z / math.sqrt(2)) / 2)


def log_beta(a, b):
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def binomial(k, n, p):
    return k * np.log(p) + (n - k) * np.log1p(-p) - np.log(n + 1) - log_beta(k + 1, n - k + 1)


def logit_normal():
    y, cell = grid((-4, 4), points=2000)
    p = 1 / (1 + np.exp(-y))
    model = "y ~ normal(0, 0.5); p = inv_logit(y); k ~ binomial(30, p); observe k == 22"
    return model, truth(normal(y, 0, 0.5) + binomial(22, 30, p) + cell, p=p)


def rare_event():
    model = "a ~ normal(2, 0.3); b ~ normal(0.5, 0.4); observe a + b > 4.9"
    beyond = math.exp(normal(4.8, 0, 1)) / cdf(-4.8)
    return model, {"a": 2 + 0.09 / 0.5 * beyond, "log_evidence": math.log(cdf(-4.8))}


def two_peaks():
    x, cell = grid((-4, 4), points=40000)
    model = "x ~ normal(0.5, 2); y ~ normal(x^2, 0.05); observe y == 9; high = x > 0"
    return model, truth(normal(x, 0.5, 2) + normal(9, x**2, 0.05) + cell, x=x, high=x > 0)


def groups(scores, errors):
    mean, sd, cell = grid((-60, 60), (0, 60), points=600)
    joint = normal(mean, 0, 10) + normal(sd, 0, 10) + math.log(2) + cell
    joint = joint + sum(
        normal(y, mean, np.hypot(sd, e)) for y, e in zip(scores, errors, strict=True)
    )
    model = f"""m ~ normal(0, 10); s ~ truncate(normal(0, 10), 0, inf); index g = 1..{len(scores)}
        error[g] = {errors}; seen[g] = {scores}; first = effect[1]
        effect[g] ~ normal(m, s); score[g] ~ normal(effect[g], error[g])
        observe score[g] == seen[g]"""
    first = mean + (scores[0] - mean) * sd**2 / (sd**2 + errors[0] ** 2)
    return model, truth(joint, m=mean, s=sd, first=first)


def eight_schools():
    """Rubin's coaching experiments of 1981."""
    return groups([28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18])


def many_groups():
    return groups(np.random.default_rng(1).normal(3, 6, 70).round(2).tolist(), [5] * 70)


def change_point():
    counts = np.array([4, 6, 3, 5, 7, 2, 1, 0, 2, 1, 1, 3])
    model = f"""index t = 1..12; seen[t] = {counts.tolist()}; last ~ binomial(12, 0.5)
        early ~ gamma(shape = 1, rate = 0.2); late ~ gamma(shape = 1, rate = 0.2)
        k[t] ~ poisson(if t <= last then early else late); observe k[t] == seen[t]"""
    last = np.arange(13)
    before = np.concatenate([[0], counts.cumsum()])
    joint = binomial(last, 12, 0.5) - lgamma(counts + 1).sum()
    for total, years in ((before, last), (counts.sum() - before, 12 - last)):
        joint += math.log(0.2) + lgamma(1 + total) - (1 + total) * np.log(0.2 + years)
    return model, truth(joint, last=last, early=(1 + before) / (0.2 + last))


def spike_and_slab():
    model = """kind ~ {null: 0.7, real: 0.3}; real = kind == "real"
        effect ~ if real then normal(0, 3) else 0; y ~ normal(effect, 1); observe y == 2.2"""
    joint = np.log([0.7, 0.3]) + normal(2.2, 0, np.sqrt([1, 10]))
    return model, truth(joint, real=np.array([0, 1]), effect=np.array([0, 0.9 * 2.2]))


def unknown_population():
    n = np.arange(45, 200)
    model = "n ~ poisson(20); k ~ binomial(n, 0.6); data k = [45, 31]"
    return model, truth(poisson(n, 20) + binomial(45, n, 0.6) + binomial(31, n, 0.6), n=n)


def unknown_limit():
    top, cell = grid((39, 80), points=20000)
    model = "top ~ exponential(rate = 0.5); x ~ uniform(0, top); data x = [12, 39, 25]"
    return model, truth(math.log(0.5) - top / 2 - 3 * np.log(top) + cell, top=top)


def nested_limits():
    top, x, cell = grid((1, 3), (0, 1))
    model = "top ~ uniform(1, 3); x ~ triangular(0, 0, top); y ~ normal(x, 0.3); observe y == 1.8"
    return model, truth(np.log(1 - x) + normal(1.8, x * top, 0.3) + cell, top=top, x=x * top)


def vague_precision():
    data = np.array([1.2, -0.4, 2.5, 0.7, 1.9])
    m, y, cell = grid((-30, 30), (-14, 5), points=1500)
    prior = normal(m, 0, 100) + 0.001 * (y + math.log(0.001)) - 0.001 * np.exp(y) - lgamma(0.001)
    model = f"""m ~ normal(0, 100); precision ~ gamma(shape = 0.001, rate = 0.001)
        x ~ normal(m, 1 / sqrt(precision)); data x = {data.tolist()}"""
    joint = prior + sum(normal(x, m, np.exp(-y / 2)) for x in data) + cell
    return model, truth(joint, m=m, precision=np.exp(y))


def pooled_rates():
    wins = [3, 9, 5, 14, 7]
    a, b, cell = grid((0.2, 10), (0.2, 10))
    model = f"""a ~ uniform(0.2, 10); b ~ uniform(0.2, 10); index g = 1..5; seen[g] = {wins}
        p[g] ~ beta(a, b); k[g] ~ binomial(20, p[g]); observe k[g] == seen[g]; first = p[1]"""
    each = (log_beta(a + k, b + 20 - k) - log_beta(a, b) + math.log(math.comb(20, k)) for k in wins)
    return model, truth(sum(each) - 2 * math.log(9.8) + cell, a=a, first=(a + 3) / (a + b + 20))


def correlated():
    model = """a ~ normal(1, 2); b ~ lognormal(meanlog = 0, sdlog = 0.5); c ~ normal(0, 1)
        correlate a, b = 0.6; correlate a, c = -0.3; y ~ normal(a, 1)
        observe b == 2; observe y == 0; log_b = log(b)"""
    covariance = np.array([[0.25, 0.6], [0.6, 5]])  # Of log b and y.
    seen = np.array([math.log(2), -1])
    pull = np.linalg.solve(covariance, seen)
    density = -seen @ pull / 2 - math.log(2 * math.pi * math.sqrt(np.linalg.det(covariance)) * 2)
    return model, {"a": 1 + pull @ [0.6, 4], "c": pull @ [0, -0.6], "log_evidence": density}


def ruled_out_faults():
    s, cell = grid((0, 9), points=4000)
    model = "s ~ normal(1, 1); observe s > 0; x ~ normal(0, s); y ~ normal(x, 1); observe y == 3"
    return model, truth(normal(s, 1, 1) + normal(3, 0, np.hypot(s, 1)) + cell, s=s)


MODELS = [logit_normal, rare_event, two_peaks, eight_schools, unknown_population]
MODELS += [many_groups, change_point, spike_and_slab, unknown_limit, nested_limits]
MODELS += [vague_precision, pooled_rates, correlated, ruled_out_faults]


@pytest.mark.parametrize("case", MODELS)
def test_means_and_evidence(case):
    check(*case(), 16000 if case is many_groups else DRAWS)


@pytest.mark.parametrize(
    "law, data, density",
    [
        (
            "lognormal(meanlog = t, sdlog = t)",
            [2, 9],
            lambda x, t: normal(np.log(x), t, t) - np.log(x),
        ),
        (
            "gamma(shape = t, rate = t)",
            [0.5, 2],
            lambda x, t: t * np.log(t * x) - t * x - np.log(x) - lgamma(t),
        ),
        ("beta(t, 2)", [0.3, 0.8], lambda x, t: np.log(x ** (t - 1) * (1 - x) * t * (t + 1))),
        ("exponential(mean = t)", [0.5, 2], lambda x, t: -x / t - np.log(t)),
        (
            "student_t(t, 1, t)",
            [0, 7],
            lambda x, t: (
                -(t + 1) / 2 * np.log1p((x - 1) ** 2 / t**3)
                - 1.5 * np.log(t)
                - log_beta(t / 2, 0.5)
            ),
        ),
        ("poisson(exp(t))", [0, 7, 7], lambda x, t: poisson(x, np.exp(t))),
        ("geometric(t / 4)", [0, 3], lambda x, t: np.log(t / 4 * (1 - t / 4) ** x)),
        (
            "negative_binomial(t, 0.4)",
            [0, 3, 3],
            lambda x, t: binomial(t - 1, t + x - 1, 0.4) + math.log(0.4),
        ),
        (
            "pert(0, t, 4)",
            [1, 3],
            lambda x, t: np.log((x / 4) ** t * (1 - x / 4) ** (4 - t) / 4) - log_beta(1 + t, 5 - t),
        ),
        (
            "truncate(normal(t, 2), 1, inf)",
            [1.2, 3],
            lambda x, t: normal(x, t, 2) - np.log(cdf((t - 1) / 2)),
        ),
        ("{1: t / 4, 5: rest}", [1, 5, 5], lambda x, t: np.log(t / 4 if x == 1 else 1 - t / 4)),
        (
            "if t > 2 then poisson(2) else geometric(0.3)",
            [1, 4],
            lambda x, t: np.where(t > 2, poisson(x, 2), np.log(0.3 * 0.7**x)),
        ),
    ],
)
def test_the_density_of_each_law(law, data, density):
    t, cell = grid((1, 3), points=2000)
    wanted = truth(sum(density(x, t) for x in data) + cell - math.log(2), t=t)
    check(f"t ~ uniform(1, 3); x ~ {law}; data x = {data}", wanted, 2e4)


def test_censored_rows(tmp_path):
    lives = np.random.default_rng(2).weibull(1.5, 30) * 10
    hours, failed = np.minimum(lives, 11).round(2), (lives < 11) * 1
    model = f"""{table(tmp_path / "lives.csv", hours=hours, failed=failed)}
        k ~ uniform(0.3, 4); s ~ uniform(3, 30); life[i] ~ weibull(shape = k, scale = s)
        when column(i, "failed") == 1 observe life[i] == column(i, "hours")
        when column(i, "failed") == 0 observe life[i] > column(i, "hours")"""
    k, s, cell = grid((0.3, 4), (3, 30))
    rows = zip(hours, failed, strict=True)
    joint = sum(f * np.log(k / x * (x / s) ** k) - (x / s) ** k for x, f in rows)
    check(model, truth(joint + cell - math.log(3.7 * 27), k=k, s=s))


CDFS = {
    "normal(t, 0.7)": lambda x, t: cdf((x - t) / 0.7),
    "lognormal(meanlog = 0.5, sdlog = t)": lambda x, t: cdf((math.log(x) - 0.5) / t),
    "exponential(rate = t)": lambda x, t: -np.expm1(-x * t),
    "weibull(shape = t, scale = 3)": lambda x, t: -np.expm1(-((x / 3) ** t)),
    "gamma(shape = t, rate = 3)": np.vectorize(
        lambda x, t: float(gammainc(t, 0, 3 * x, regularized=True))
    ),
}


@pytest.mark.parametrize("law", CDFS)
def test_rows_censored_on_either_side_or_both(law, tmp_path):
    low, high = [0, 0.3, 1, 2.5, 3, 4], [0.8, 0.5, 3, 2.6, 0, 0]
    model = f"""{table(tmp_path / "rows.csv", low=low, high=high)}t ~ uniform(1, 3); x[i] ~ {law}
        when column(i, "low") == 0 observe x[i] < column(i, "high")
        when column(i, "high") == 0 observe x[i] > column(i, "low")
        when column(i, "low") * column(i, "high") > 0 observe (
            column(i, "low") < x[i] < column(i, "high"))"""
    t, cell = grid((1, 3))
    below = CDFS[law]
    rows = zip(low, high, strict=True)
    joint = sum(np.log((below(b, t) if b else 1) - (below(a, t) if a else 0)) for a, b in rows)
    check(model, truth(joint + cell - math.log(2), t=t), 2e4)


def test_a_probit_link_keeps_its_far_tail():
    model = "t ~ normal(-40, 0.01); y ~ binomial(3, pnorm(t)); observe y == 1"
    t, cell = grid((-40.1, -39.9))
    joint = normal(t, -40, 0.01) + [float(log(3 * ncdf(z))) for z in t]
    check(model, truth(joint + cell, t=t), 2e4)


@pytest.mark.parametrize("law", ["bernoulli(inv_logit({}))", "poisson(exp({}))"])
def test_a_regression_is_the_same_in_any_units(law, tmp_path):
    """Against importance sampling about the maximum, in units of 1."""
    random = np.random.default_rng(5)
    x = np.column_stack([np.ones(400), random.normal(3, 1, (400, 11)).round(3)])
    units, is_count = 10.0 ** random.integers(-1, 6, 12), "poisson" in law
    y = random.poisson(2, 400) if is_count else random.integers(0, 2, 400)
    columns = {f"x{k}": x[:, k] * units[k] for k in range(12)}
    linear = " + ".join(f'b{k} * column(i, "x{k}")' for k in range(12))
    model = table(tmp_path / "rows.csv", y=y, **columns)
    model += "".join(f"b{k} ~ normal(0, 100); " for k in range(12))
    model += f'y[i] ~ {law.format(linear)}; observe y[i] == column(i, "y")'
    b = np.zeros(12)
    for _ in range(20):
        mean = np.exp(x @ b) if is_count else 1 / (1 + np.exp(-x @ b))
        covariance = np.linalg.inv(x.T * (mean if is_count else mean * (1 - mean)) @ x)
        b += covariance @ x.T @ (y - mean)
    z, factor = random.normal(size=(40000, 12)), 1.05 * np.linalg.cholesky(covariance)
    draws = b + z @ factor.T
    eta = draws @ x.T
    joint = eta @ y - (np.exp(eta) if is_count else np.logaddexp(0, eta)).sum(1)
    joint += (normal(draws / units, 0, 100) - normal(z, 0, 1)).sum(1) - lgamma(y + 1).sum()
    joint += np.log(np.diag(factor) / units).sum() - math.log(len(z))
    check(model, truth(joint, b0=draws[:, 0] / units[0], b1=draws[:, 1] / units[1]), 16000)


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


def test_a_column_of_truth_values_counts_as_ones_and_zeros(tmp_path):
    y, kept = ["TRUE", "false", "True", "FALSE"], ["TRUE", "TRUE", "TRUE", "FALSE"]
    model = f"""{table(tmp_path / "rows.csv", y=y, kept=kept)}p ~ beta(1, 1); y[i] ~ bernoulli(p)
        when column(i, "kept") observe y[i] == column(i, "y")"""
    assert answer("query", "-e", model, "p")["results"]["p"]["mean"] == pytest.approx(3 / 5)


def test_a_continuous_choice_finds_a_narrow_hill():
    model = """x ~ normal(0, 1); decide p in between(0, 100)
        maximize p * (p < 30 + x) + 40 * exp(-((p - 90) / 0.5)^2)"""
    assert answer("solve", "-e", model, "--draws", 1e4)["value"] == pytest.approx(40, abs=0.01)


@pytest.mark.parametrize("forcing_tempering", ["", "; observe a < 100"])
def test_a_long_sorted_file_joins_in_stages(forcing_tempering, tmp_path):
    random = np.random.default_rng(3)
    x = np.sort(random.uniform(0, 5, 4200)).round(6)
    y = random.normal(1 + 2 * x, 3).round(3)
    model = f"""{table(tmp_path / "line.csv", x=x, y=y)}a ~ normal(0, 10); b ~ normal(0, 10)
        y[i] ~ normal(a + b * column(i, "x"), 3); observe y[i] == column(i, "y")"""
    design = np.column_stack([np.ones_like(x), x])
    precision = design.T @ design / 9 + np.eye(2) / 100
    mean = np.linalg.solve(precision, design.T @ y / 9)
    evidence = normal(y, design @ mean, 3).sum() + normal(mean, 0, 10).sum()
    evidence += math.log(2 * math.pi) - math.log(np.linalg.det(precision)) / 2
    check(model + forcing_tempering, {"a": mean[0], "b": mean[1], "log_evidence": evidence}, 16000)


def test_rows_look_up_their_group(tmp_path):
    random = np.random.default_rng(4)
    group = random.integers(0, 3, 40)
    y = random.normal(group, 2).round(2)
    model = f"""{table(tmp_path / "rows.csv", g=["abc"[g] for g in group], y=y)}
        index g = {{a, b, c}}; s ~ uniform(0.5, 6); level[g] ~ normal(0, 3); first = level["a"]
        y[i] ~ normal(level[column(i, "g")], s); observe y[i] == column(i, "y")"""
    s, cell = grid((0.5, 6), points=2000)
    joint, levels = cell - math.log(5.5), []
    for rows in (y[group == g] for g in range(3)):
        variance = 1 / (len(rows) / s**2 + 1 / 9)
        levels.append(rows.sum() / s**2 * variance)
        joint += sum(normal(row, levels[-1], s) for row in rows) + normal(levels[-1], 0, 3)
        joint -= normal(0, 0, np.sqrt(variance))
    check(model, truth(joint, s=s, first=levels[0]))


def test_two_standard_errors_hold_the_truth_95_times_in_100():
    seeds = 3 if SANITIZED else 40
    scores = np.array(
        [
            score
            for model, wanted in (case() for case in MODELS[:5])
            for seed in range(1, seeds + 1)
            for score in errors(model, wanted, "--seed", seed, "--draws", 16000)[0].values()
        ]
    )
    slack = 3.5 * math.sqrt(0.95 * 0.05 / len(scores))
    assert (abs(scores) < 2).mean() == pytest.approx(0.95, abs=slack)


def test_a_bounded_quantity_has_an_sd_however_skewed():
    model = "p ~ beta(0.01, 0.01); k ~ binomial(5, 0.9 * p); observe k == 5"
    belief = answer("query", "-e", model, "p", "--draws", DRAWS)["results"]["p"]
    assert abs(belief["sd"] - math.sqrt(5.01 * 0.01 / 5.02**2 / 6.02)) < 4.5 * belief["sd_se"]


def test_a_network_is_sampled_as_the_junction_tree_answers_it(tmp_path):
    network = tmp_path / "chain.bif"
    source = """a ~ {x: 0.2, y: 0.5, z: 0.3}
        b ~ case a {x: {u: 0.9, v: 0.1}, y: {u: 0, v: 1}, z: {u: 0.4, v: 0.6}}
        c ~ case b {u: {s: 0.7, t: 0.3}, v: {s: 0.1, t: 0.9}}"""
    output("convert", "-e", source, network)
    arguments = "query", network, "a", "--given", "c=s", "--likelihood", "b=0.3,0.8"
    wanted = answer(*arguments)["results"]["a"]["probabilities"]
    belief = answer(*arguments, "--method", "simulation", "--draws", DRAWS)["results"]["a"]
    for state, chance in wanted.items():
        assert (
            abs(belief["probabilities"][state] - chance) < 4.5 * belief["probabilities_se"][state]
        )


@pytest.mark.parametrize("case", [pooled_rates, change_point, many_groups])
def test_threads_and_instruction_sets_change_nothing(case):
    model, wanted = case()
    arguments = "query", "-e", model, next(iter(wanted)), "--draws", 2000
    first = answer(*arguments, "--threads", 1)
    assert answer(*arguments, "--threads", 3, env={"WALD_ISA": "baseline"}) == first
    assert answer(*arguments, env={"WALD_ISA": "avx2"}) == first


def test_decisions_and_information_use_the_posterior():
    y, cell = grid((-4, 4), points=4000)
    gain = 1 / (1 + np.exp(-y)) - 0.6
    wanted = truth(
        normal(y, 0, 0.5) + binomial(22, 30, gain + 0.6) + cell,
        now=gain,
        knowing=np.maximum(gain, 0),
    )
    model = logit_normal()[0] + '; decide d in {stay, go}; maximize (p - 0.6) * (d == "go")'
    solved, valued = (
        answer(command, "-e", model, "--draws", DRAWS) for command in ("solve", "voi")
    )
    assert abs(solved["value"] - wanted["now"]) < 4.5 * solved["value_se"]
    assert abs(valued["evpi"] - (wanted["knowing"] - wanted["now"])) < 4.5 * valued["evpi_se"]
    draws = answer("simulate", "-e", logit_normal()[0], "p", "--draws", 4000)["draws"]["p"]
    assert len(draws) == 4000
    assert np.mean(draws) - 0.6 == pytest.approx(wanted["now"], abs=0.006)


@pytest.mark.parametrize(
    "model, words",
    [
        ("x ~ uniform(0, 1); y ~ uniform(0, 1); observe x + y > 3", "impossible"),
        (
            "x ~ normal(0, 1); s ~ normal(1, 1); y ~ normal(x, s); observe y == 2",
            "sd must be positive",
        ),
        ("x ~ normal(1, 1); y ~ poisson(x); data y = [0, 2]", "row 1"),
        ("x ~ normal(1, 1); y ~ normal(0, 1); observe log(x) > y", "not a number"),
    ],
)
def test_refusals(model, words):
    assert words in refusal("query", "-e", model, "x", "--draws", 1000)


def test_a_collapse_is_refused():
    """Only a few islands may meet a spike that outweighs the rest, where nothing leads to it."""
    model = """x ~ uniform(0, 1)
        y ~ normal(0, if abs(x - 0.3) < 1e-5 then 1e-12 else 1); observe y == 0"""
    runs = (run("query", "-e", model, "x", "--draws", 1000, "--seed", s) for s in range(1, 40))
    assert any(done.returncode == 1 and "collapsed" in done.stderr for done in runs)
