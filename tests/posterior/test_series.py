"""Time series, against a Kalman filter or a filter over a grid of states."""

import math

import numpy as np
import pytest
from command import SANITIZED, answer, refusal
from grids import check, errors, grid, normal, poisson, table, truth, vague_sd

OBSERVE = 'observe y[i] == column(i, "y")'


def kalman(y, mean, variance, phi, s, w):
    """The log likelihood, and the last state's mean. A row that is NaN was not observed."""
    joint = 0
    for row in y:
        mean, variance = phi * mean, phi**2 * variance + s**2
        if not math.isnan(row):
            joint = joint + normal(row, mean, np.sqrt(variance + w**2))
            gain = variance / (variance + w**2)
            mean, variance = mean + gain * (row - mean), variance * (1 - gain)
    return joint, mean


def local_level(path, count, level):
    random, t = np.random.default_rng(count), np.arange(1, count + 1)
    y = (level + random.normal(random.normal(0, 0.4, count).cumsum(), 1)).round(2)
    seen = t % 7 != 3
    log_s, log_w, cell = grid((-5, 1.5), (-5, 1.5))
    s, w = np.exp(log_s), np.exp(log_w)
    (first, s_prior), (second, w_prior) = vague_sd("s", s), vague_sd("w", w)
    joint, last = kalman(np.where(seen, y, np.nan), 0, 1e12, 1, s, w)
    model = f"""{table(path, t=t[seen], y=y[seen])}{first}{second}index t = 1..{count}
        x[0] ~ normal(0, 1e6); x[t] ~ normal(x[t - 1], s); last = x[{count}]
        y[i] ~ normal(x[column(i, "t")], w); {OBSERVE}"""
    return model, truth(joint + s_prior + w_prior + cell, s=s, w=w, last=last)


@pytest.mark.parametrize(("count", "level"), [(40, 0), (200, 1e5)])
def test_a_local_level_with_gaps(count, level, tmp_path):
    check(*local_level(tmp_path / "rows.csv", count, level), 16000)


def test_a_decision_on_the_next_state(tmp_path):
    model, wanted = local_level(tmp_path / "rows.csv", 40, 0)
    model += f"""; next ~ normal(last, s); decide d in -1..1
        maximize d * (next - {wanted["last"] - 0.5})"""
    found = answer("solve", "-e", model, "--draws", 16000)
    assert abs(found["value"] - 0.5) < 4.5 * found["value_se"]


def test_a_series_with_a_count_at_the_top(tmp_path):
    y = np.random.default_rng(7).normal(np.sin(np.arange(16) / 3), 0.5).round(2)
    k, (w, cell) = np.arange(7)[:, None], grid((0.1, 1.5))
    joint, last = kalman(y, 0, 1, 1, (1 + k) / 10, w)
    joint = joint + np.log([[math.comb(6, n) / 64 / 1.4] for n in range(7)]) + cell
    model = f"""{table(tmp_path / "rows.csv", t=np.arange(1, 17), y=y)}index t = 1..16
        k ~ binomial(6, 0.5); w ~ uniform(0.1, 1.5); x[0] ~ normal(0, 1); last = x[16]
        x[t] ~ normal(x[t - 1], (1 + k) / 10); y[i] ~ normal(x[column(i, "t")], w); {OBSERVE}"""
    check(model, truth(joint, k=k, w=w, last=last), 16000)


def test_an_autoregression(tmp_path):
    random, x = np.random.default_rng(2), [0]
    for _ in range(80):
        x.append(random.normal(0.7 * x[-1], 1))
    y = random.normal(x[1:], 0.5).round(2)
    phi, s, cell = grid((-1, 1), (0.3, 2.5))
    joint, last = kalman(y, 0, 0, phi, s, 0.5)
    model = f"""{table(tmp_path / "rows.csv", t=np.arange(1, 81), y=y)}index t = 1..80
        phi ~ uniform(-1, 1); s ~ uniform(0, 5); x[0] = 0; x[t] ~ normal(phi * x[t - 1], s)
        last = x[80]; y[i] ~ normal(x[column(i, "t")], 0.5); {OBSERVE}"""
    check(model, truth(joint + cell - math.log(10), phi=phi, s=s, last=last), 16000)


@pytest.mark.parametrize("law", ["normal(", "student_t(1e6, "])
def test_a_trend_has_a_wider_band(law, tmp_path):
    """The t is as good as normal, but the states are renewed."""
    random, t = np.random.default_rng(3), np.arange(1, 41)
    y = random.normal(random.normal(random.normal(0, 0.2, 40).cumsum(), 0.5).cumsum(), 1).round(2)
    s, cell = grid((0, 1.5), points=200)
    sums = np.tril(np.ones((40, 40)))
    slopes = s[:, None, None] ** 2 * (sums @ sums @ sums.T @ sums.T) + 0.25 * sums @ sums.T
    spread = slopes + np.eye(40)
    solved = np.linalg.inv(spread) @ y
    joint = -(np.linalg.slogdet(2 * math.pi * spread)[1] + solved @ y) / 2 - s + cell
    model = f"""{table(tmp_path / "rows.csv", t=t, y=y)}index t = 1..40; s ~ exponential(mean = 1)
        b[0] = 0; b[t] ~ normal(b[t - 1], s); x[0] = 0; x[t] ~ normal(x[t - 1] + b[t], 0.5)
        middle = x[20]; y[i] ~ {law}x[column(i, "t")], 1); {OBSERVE}"""
    check(model, truth(joint, s=s, middle=(slopes[:, 19] * solved).sum(1)), 16000)


@pytest.mark.parametrize("level", [0, 4])
def test_counts_with_a_drifting_rate(level, tmp_path):
    random = np.random.default_rng(4)
    y = random.poisson(np.exp(level + np.sin(np.arange(100) / 8)))
    (s, cell), (x, width) = grid((0.03, 0.8), points=60), grid((level - 5, level + 4), points=400)
    joint, last = -s + cell, []
    for k, sd in enumerate(s):
        step, belief = np.exp(normal(x[:, None], x, sd) + width), np.exp(normal(x, 0, 5) + width)
        for count in y:
            belief = (step @ belief) * np.exp(poisson(count, np.exp(x)))
            joint[k] += math.log(belief.sum())
            belief /= belief.sum()
        last.append(belief @ np.exp(x))
    model = f"""{table(tmp_path / "rows.csv", t=np.arange(1, 101), y=y)}index t = 1..100
        s ~ exponential(mean = 1); x[0] ~ normal(0, 5); x[t] ~ normal(x[t - 1], s)
        last = exp(x[100]); y[i] ~ poisson(exp(x[column(i, "t")])); {OBSERVE}"""
    check(model, truth(joint, s=s, last=np.array(last)), 16000)


def student(x, mean, sd):
    """With 4 degrees of freedom."""
    return np.log(3 / 8 / sd) - 2.5 * np.log1p(((x - mean) / sd) ** 2 / 4)


def funnel(path, kind, count=20):
    """Either sd can take all the noise, so the posterior has a thin tail where `w` is small."""
    random, x = np.random.default_rng(1), [0]
    drift, written = lambda x: x, "x[t - 1]"
    if kind == "curved":
        drift, written = lambda x: x / np.sqrt(1 + x**2 / 4), "x[t - 1] / sqrt(1 + x[t - 1]^2 / 4)"
    for _ in range(count):
        x.append(random.normal(drift(x[-1]), 0.4))
    y = random.normal(x[1:], 0.7).round(2)
    laws = {True: (student, "student_t(4, "), False: (normal, "normal(")}
    (step, step_law), (row, row_law) = laws[kind == "t steps"], laws[kind == "t rows"]
    (s, w, cell), (x, width) = grid((0.1, 1.5), (0.1, 1.5), points=50), grid((-7, 7), points=200)
    joint = np.full((50, 50), cell - 2 * math.log(1.4))
    for k, sd in enumerate(s[0]):
        move, belief = (
            np.exp(step(x, drift(x)[:, None], sd) + width),
            np.exp(normal(x, 0, 1) + width),
        )
        for seen in y:
            belief = belief @ move * np.exp(row(seen, x, w))
        joint[:, k] += np.log(belief.sum(1))
    model = f"""{table(path, t=np.arange(1, count + 1), y=y)}index t = 1..{count}
        s ~ uniform(0.1, 1.5); w ~ uniform(0.1, 1.5); x[0] ~ normal(0, 1)
        x[t] ~ {step_law}{written}, s); y[i] ~ {row_law}x[column(i, "t")], w); {OBSERVE}"""
    return model, truth(joint, s=s, w=w)


@pytest.mark.parametrize("kind", ["t rows", "t steps", "curved"])
def test_a_funnel_leaves_no_bias(kind, tmp_path):
    scores, result = errors(*funnel(tmp_path / "rows.csv", kind), *["--draws", 16000] * SANITIZED)
    assert max(map(abs, scores.values())) < 3, scores
    assert result["effective_draws"] > 5000
    assert result["log_evidence_se"] < 0.01


@pytest.mark.parametrize("is_renewed", [False, True])
def test_threads_and_instruction_sets_change_nothing(is_renewed, tmp_path):
    path = tmp_path / "rows.csv"
    model, _ = funnel(path, "t rows") if is_renewed else local_level(path, 40, 0)
    words = "query", "-e", model, "s", "--draws", 2000
    assert answer(*words, "--threads", 3, env={"WALD_ISA": "baseline"}) == answer(*words)


@pytest.mark.parametrize("mean", ["m", "0"])
def test_an_sd_that_sinks_below_rounding_is_refused(mean):
    model = f"""index g = 1..6; m ~ normal(0, 10); s ~ gamma(shape = 0.001, rate = 0.001)
        e[g] ~ normal({mean}, s); y[g] ~ normal(e[g], 1); observe y[g] == g / 10"""
    assert "cannot be told from 0" in refusal("query", "-e", model, "s")
