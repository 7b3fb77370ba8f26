"""Bounds and fixed tests, against mpmath and against trying every size and threshold."""

import math
import random

import mpmath
import pytest
from command import answer, output, refusal
from pytest import approx


def masses(family, mean, n):
    if family == "bernoulli":
        return [math.comb(n, k) * mean**k * (1 - mean) ** (n - k) for k in range(n + 1)]
    rate = n * mean
    return [math.exp(k * math.log(rate) - rate - math.lgamma(k + 1)) for k in range(40 + 12 * n)]


def rates(family, null, alternative, n):
    """Alpha and beta for every threshold, from the strictest."""
    pairs = list(zip(masses(family, null, n), masses(family, alternative, n), strict=True))
    alpha, beta = 0.0, 1.0
    yield alpha, beta
    for under_null, under_alternative in reversed(pairs) if alternative > null else pairs:
        alpha, beta = alpha + under_null, beta - under_alternative
        yield alpha, beta


def random_hypotheses(rng):
    family = rng.choice(["bernoulli", "poisson"])
    low = round(rng.uniform(0.03, 0.7), 2)
    means = [low, round(low + rng.uniform(0.15, 0.28), 2)]
    if family == "poisson":
        means = [round(4 * mean, 2) for mean in means]
    rng.shuffle(means)
    words = ["--null", f"{family}({means[0]})", "--alternative", f"{family}({means[1]})"]
    return family, *means, words


def test_bounds_leave_the_stated_tail():
    found = answer("bound", "--failures", 3, "--trials", 200, "--confidence", "99%")
    assert mpmath.betainc(4, 197, 0, found["upper"], regularized=True) == approx(0.99, rel=1e-12)
    assert mpmath.betainc(3, 198, 0, found["lower"], regularized=True) == approx(0.01, rel=1e-11)
    assert "rule_of_three" not in found


def test_no_failures_and_all_failures():
    found = answer("bound", "--failures", 0, "--trials", 10)
    assert (found["lower"], found["rule_of_three"]) == (0, 0.3)
    assert found["upper"] == approx(1 - 0.05**0.1, rel=1e-12)
    assert answer("bound", "--failures", 0, "--trials", 2)["rule_of_three"] == 1
    assert answer("bound", "--failures", 5, "--trials", 5)["upper"] == 1
    assert answer("bound", "--failures", 2, "--upper", "1%")["trials"] == 628


@pytest.mark.parametrize("seed", range(16))
def test_smallest_size_is_the_first_that_works(seed):
    rng = random.Random(seed)
    family, null, alternative, words = random_hypotheses(rng)
    alpha, beta = rng.choice([0.01, 0.05, 0.2]), rng.choice([0.05, 0.1, 0.3])
    found = answer("test", *words, "--alpha", alpha, "--beta", beta)
    for n in range(1, found["n"] + 1):
        best = [pair for pair in rates(family, null, alternative, n) if pair[0] <= alpha][-1]
        assert (best[1] <= beta) == (n == found["n"])
    assert (found["alpha"], found["beta"]) == approx(best, rel=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_least_cost_beats_every_size_and_threshold(seed):
    rng = random.Random(seed)
    family, null, alternative, words = random_hypotheses(rng)
    prior, false_alarm, miss = rng.choice([0.05, 0.3, 0.7]), rng.choice([20, 300]), 200
    costs = ["--prior", prior, "--false-alarm-cost", false_alarm, "--miss-cost", miss]
    found = answer("test", *words, *costs, "--sample-cost", 1)
    blind = min((1 - prior) * false_alarm, prior * miss)
    sampled = min(
        n + (1 - prior) * false_alarm * alpha + prior * miss * beta
        for n in range(1, int(blind) + 2)
        for alpha, beta in rates(family, null, alternative, n)
    )
    assert found["expected_cost"] == approx(min(blind, sampled), rel=1e-9)


def test_continuous_sizes():
    normal = ["--null", "normal(100, 15)", "--alternative", "normal(105, 15)"]
    found = answer("test", *normal, "--alpha", 0.025, "--beta", 0.1)
    assert (found["n"], found["threshold"]) == (95, approx(9786.550488208))
    lives = ["--null", "exponential(mean = 1000)", "--alternative", "exponential(mean = 500)"]
    found = answer("test", *lives, "--alpha", 0.1, "--beta", 0.1)
    assert (found["n"], found["side"]) == (15, "at_most")
    below = mpmath.gammainc(15, 0, found["threshold"] / 1000, regularized=True)
    assert below == approx(0.1, rel=1e-11)


def test_rare_events_at_either_end_need_the_same_size():
    def size(null, alternative):
        words = ["--null", f"bernoulli({null})", "--alternative", f"bernoulli({alternative})"]
        return answer("test", *words, "--alpha", 0.05, "--beta", 0.1)["n"]

    assert size(2**-24, 2**-23) == size(1 - 2**-24, 1 - 2**-23) > 2e8


def test_data_give_a_p_value_and_a_posterior():
    words = ["--null", "poisson(1)", "--alternative", "poisson(2)", "--alpha", 0.05, "--prior", 0.2]
    found = answer("test", *words, "--data", "-", stdin="x\n3\n1\n4\n")
    assert found["p_value"] == approx(1 - sum(masses("poisson", 1, 3)[:8]))
    odds = 0.25 * 2**8 * math.exp(-3)
    assert (found["decision"], found["posterior"]) == ("reject", approx(odds / (1 + odds)))


def test_both_sides_double_the_smaller_tail():
    words = ["--null", "normal(0, 2)", "--side", "both", "--alpha", 0.05, "--data", "-"]
    found = answer("test", *words, stdin="x\n-3\n-1\n-2\n-2\n")
    assert (found["p_value"], found["decision"]) == (approx(math.erfc(2**0.5)), "reject")
    assert found["lower_threshold"] == approx(-4 * 1.959963984540054)


def test_text_ends_in_an_instruction():
    words = ["--null", "bernoulli(0.1)", "--alternative", "bernoulli(0.3)"]
    text = output("test", *words, "--n", 20, "--alpha", 0.05)
    assert text.rstrip().endswith("is 5 or more; otherwise accept it.")


@pytest.mark.parametrize(
    ("null", "alternative", "beta", "cause"),
    [
        ("poisson(2)", "poisson(2)", 0.1, "are equal"),
        ("poisson(2)", "poisson(3)", 0.96, "add up to 1"),
        ("poisson(2)", "poisson(3)", 0, "beta must be above 0"),
        ("poisson(2)", "normal(3, 1)", 0.1, "same family"),
        ("normal(0, 1)", "normal(1, 2)", 0.1, "same sd"),
        ("beta(1, 2)", "beta(2, 1)", 0.1, "one observation"),
        ("bernoulli(0)", "bernoulli(0.1)", 0.1, "above 0"),
        ("normal(0, 1)", "normal(1e-9, 1)", 0.1, "1e15"),
    ],
)
def test_refusals(null, alternative, beta, cause):
    words = ["--null", null, "--alternative", alternative, "--alpha", 0.05, "--beta", beta]
    assert cause in refusal("test", *words)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("x\n0\n1\n2\n", "row 4"),
        ("x\n0\n\n1\n", "empty"),
        ("x\n0\nyes\n", "yes"),
        ("x\n", "rows"),
        ("x\n\n1\n", "empty"),
    ],
)
def test_bad_data_are_refused(data, cause):
    words = ["--null", "bernoulli(0.1)", "--side", "at_least", "--alpha", 0.05, "--data", "-"]
    assert cause in refusal("test", *words, stdin=data)
