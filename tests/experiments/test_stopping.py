"""learn and stop."""

import math
from fractions import Fraction

import numpy as np
import pytest
from command import answer, output, refusal
from pytest import approx


def test_correlated_gradients_of_the_example():
    found = answer("learn", "examples/doses.csv", "--covariance", "examples/doses-covariance.csv")
    assert (found["measure"], found["best"]) == ("dose20", "dose30")
    assert [row["gradient"] for row in found["alternatives"].values()] == approx(
        [0.2480640781866, 0.3588604740485, 0.001442985667101, 0.2843345050485, 0.3314351835259]
    )


@pytest.mark.parametrize("correlated", [False, True])
def test_gradients_agree_with_a_fine_grid(tmp_path, correlated):
    rng = np.random.default_rng(5)
    root = rng.normal(size=(12, 4))
    covariance = root @ root.T if correlated else np.diag(rng.random(12))
    means, noises = rng.normal(size=12).round(1), rng.integers(0, 3, 12)
    beliefs = "name,mean,sd,noise_sd\n" + "".join(
        f"a{i},{means[i]},{covariance[i, i] ** 0.5},{noises[i]}\n" for i in range(12)
    )
    lines = ["name," + ",".join(f"a{i}" for i in range(12))]
    lines += [f"a{i}," + ",".join(map(str, covariance[i])) for i in rng.permutation(12)]
    (tmp_path / "c.csv").write_text("\n".join(lines))
    options = ["--covariance", tmp_path / "c.csv"] if correlated else []
    found = answer("learn", "-", *options, stdin=beliefs)["alternatives"]
    z = np.linspace(-9, 9, 36001)
    weights = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()
    for i in range(12):
        slopes = covariance[i] / (covariance[i, i] + noises[i] ** 2) ** 0.5
        gain = (means + np.outer(z, slopes)).max(axis=1) @ weights - means.max()
        assert found[f"a{i}"]["gradient"] == approx(gain, abs=1e-7)


def test_gradients_too_small_for_a_double_are_still_ranked():
    beliefs = "name,mean,sd,noise_sd\nA,0,0,1\nB,-900,1,1\nC,-800,1,1\n"
    assert answer("learn", "-", stdin=beliefs)["measure"] == "C"


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ("A,1,0.5\nB,0.2,1", "symmetric"),
        ("A,1,1.5\nB,1.5,1", "semidefinite"),
        ("A,2,0\nB,0,1", "square of the sd"),
        ("A,1,0\nC,0,1", "no row for 'B'"),
    ],
)
def test_bad_covariances(tmp_path, matrix, message):
    (tmp_path / "c.csv").write_text(f"name,A,B\n{matrix}\n")
    beliefs = "name,mean,sd,noise_sd\nA,0,1,1\nB,1,1,1\n"
    assert message in refusal("learn", "-", "--covariance", tmp_path / "c.csv", stdin=beliefs)


@pytest.mark.parametrize("n", [*range(1, 13), 97, 150])
def test_secretary_against_every_rule(n):
    chances = [Fraction(1, n)]
    chances += [Fraction(r, n) * sum(Fraction(1, k) for k in range(r, n)) for r in range(1, n)]
    rule = answer("stop", "secretary", "--n", n)
    assert (rule["skip"], rule["success"]) == (chances.index(max(chances)), approx(max(chances)))


@pytest.mark.parametrize(
    "chances", [[0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1], [0.1, 0.2], [0.3, 1, 0.1, 0], [1], [0, 0]]
)
def test_odds_against_every_start(chances):
    def exactly_one(tail):
        return sum(
            p * math.prod(1 - q for q in tail[:i] + tail[i + 1 :]) for i, p in enumerate(tail)
        )

    wins = [exactly_one(chances[start:]) for start in range(len(chances))]
    rule = answer("stop", "odds", ",".join(map(str, chances)))
    assert rule["success"] == approx(max(wins)) == wins[rule["start"] - 1]


def from_masses(masses):
    return lambda t: sum(p * max(x, t) for x, p in masses.items())


def from_lognormal(t):
    def below(z):
        return math.erfc(-z / 2**0.5) / 2

    return t * below(math.log(t) / 2) + math.exp(2) * below(2 - math.log(t) / 2)


# Each with E[max(offer, t)], for t above 0.
OFFERS = {
    "uniform(0, 1)": lambda t: (1 + t * t) / 2,
    "exponential(mean = 3)": lambda t: t + 3 * math.exp(-t / 3),
    "lognormal(meanlog = 0, sdlog = 2)": from_lognormal,
    "poisson(4)": from_masses({k: math.exp(-4) * 4**k / math.factorial(k) for k in range(60)}),
    "geometric(0.2)": from_masses({k: 0.2 * 0.8**k for k in range(200)}),
    "binomial(9, 0.5)": from_masses({k: math.comb(9, k) / 512 for k in range(10)}),
    "negative_binomial(size = 3, p = 0.5)": from_masses(
        {k: math.comb(k + 2, k) / 2 ** (k + 3) for k in range(99)}
    ),
    "hypergeometric(marked = 4, unmarked = 6, drawn = 3)": from_masses(
        {k: math.comb(4, k) * math.comb(6, 3 - k) / 120 for k in range(4)}
    ),
    "{300: 0.3, 280: 0.7}": from_masses({280: 0.7, 300: 0.3}),
    "{7: 1}": from_masses({7: 1}),
}


@pytest.mark.parametrize("offer", OFFERS)
@pytest.mark.parametrize(("cost", "discount"), [(0, 1), (0.02, 1), (0.01, 0.9)])
def test_offers_against_closed_forms(offer, cost, discount):
    words = ["stop", "offers", "--offer", offer, "--cost", cost, "--discount-factor", discount]
    values = [OFFERS[offer](1e-300) - cost]
    for _ in range(499):
        values.append(OFFERS[offer](discount * values[-1]) - cost)
    rule = answer(*words, "--n", 500)
    assert rule["value"] == approx(values[-1], rel=1e-9)
    assert rule["thresholds"] == approx([discount * v for v in values[-2::-1]], rel=1e-9)
    if cost:
        rule = answer(*words)
        assert rule["value"] == approx(OFFERS[offer](rule["threshold"]) - cost, rel=1e-11)
        assert rule["threshold"] == approx(discount * rule["value"])


def test_offers_worse_than_waiting_for_ever():
    text = output("stop", "offers", "--offer", "uniform(-9, -5)", "--discount-factor", 0.9)
    assert text.startswith("Take no offer")


@pytest.mark.parametrize(
    ("offer", "options", "message"),
    [
        ("normal(100, 20)", "", "cost"),
        ("normal(100, 20)", "--n 0", "--n"),
        ("normal(100, 20)", "--cost -1", "0 or more"),
        ("normal(100, 20)", "--discount-factor 1.1", "at most 1"),
        ("student_t(1, 0, 1)", "--n 3", "no finite mean"),
        ("{1: 0.5, 2: 0.6}", "--n 3", "1.1"),
        ("{low: 0.5, high: 0.5}", "--n 3", "numbers"),
    ],
)
def test_offer_refusals(offer, options, message):
    assert message in refusal("stop", "offers", "--offer", offer, *options.split())


@pytest.mark.parametrize(
    ("problem", "label"),
    [
        (["secretary", "--n", 100], "Best: 37"),
        (["secretary", "--n", 1], "Best: 0"),
        (["odds", "0.5,0.4,0.3,0.25,0.2,0.15,0.1"], "Best: 3"),
        (["offers", "--offer", "uniform(0, 1)", "--cost", 0.02], "Without end"),
    ],
)
def test_each_rule_has_a_chart(tmp_path, problem, label):
    output("stop", *problem, "--svg", tmp_path / "chart.svg")
    assert label in (tmp_path / "chart.svg").read_text()


@pytest.mark.parametrize(("cost", "value"), [(0, 0), (0.25, -0.5)])
def test_waiting_for_ever_has_its_exact_value(cost, value):
    problem = ["--offer", "uniform(-2, -1)", "--discount-factor", 0.5, "--cost", cost]
    assert answer("stop", "offers", *problem)["value"] == value


@pytest.mark.parametrize("offer", ["{5: 0.25, 1: rest}", "weights {1: 3, 5: 1}"])
def test_a_table_of_offers_is_written_as_in_a_model(offer):
    result = answer("stop", "offers", "--offer", offer, "--cost", 0.1)
    assert result["threshold"] == pytest.approx(5 - 0.1 / 0.25)
