"""Sampled posteriors against sums over a grid, or formulas."""

import math

import numpy as np
import pytest
from command import SANITIZED, answer, output, refusal, run
from grids import (
    DRAWS,
    binomial,
    check,
    errors,
    grid,
    lgamma,
    log_beta,
    normal,
    poisson,
    table,
    truth,
)
from mpmath import gammainc, log, ncdf

cdf = np.vectorize(lambda z: math.erfc(-z / math.sqrt(2)) / 2)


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
