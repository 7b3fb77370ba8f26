"""`wald voi` on models, against closed forms and enumeration."""

import itertools
import math

import mpmath
import numpy as np
import pytest
from command import answer, output, refusal
from formulas import normal_gain
from pytest import approx

TRIAL = "examples/trial-size.wald"
SIMULATED = ("--method", "simulation")
ADOPT = 'decide d in {stay, adopt}; maximize if d == "adopt" then %s else 0'


def trial_gain(n):
    return normal_gain(1000, 2000**2 / math.hypot(2000, 10_000 / math.sqrt(n)))


def voi(text, *options):
    return answer("voi", "-e", text, *options)


def near(entry, truth, key="value"):
    return abs(entry[key] - truth) <= 4 * entry[key + "_se"]


def test_a_normal_trial_is_exact():
    options = (
        "--about",
        "trial_mean",
        "--over",
        "n=20:400:10",
        "--cost",
        "50000 + 2000*n",
        "--population",
        10000,
    )
    found = answer("voi", TRIAL, *options)
    assert (found["method"], found["best_at"]) == ("exact", 190)
    assert found["evpi"] == approx(normal_gain(1000, 2000), rel=1e-10)
    for point in found["curve"]:
        assert point["net"] == approx(
            10000 * trial_gain(point["at"]) - 50000 - 2000 * point["at"], rel=1e-10
        )
    assert output("voi", TRIAL, *options).startswith("Learn trial_mean first, with n = 190")


def test_a_saw_toothed_curve():
    model = (
        "n = 1; share ~ beta(2, 3); buyers ~ binomial(n, share);" + ADOPT % "1000 * (share - 0.5)"
    )
    found = voi(model, "--about", "buyers", "--over", "n=1:6:1", "--cost", "3*n")
    assert [point["value"] for point in found["curve"]] == approx(
        [0, 100 / 7, 100 / 7, 150 / 7, 150 / 7, 850 / 33], abs=1e-9
    )
    assert found["best_at"] == 4


def posterior_means(n, a, b):
    """After each count of a binomial with a beta prior, and the chance of that count."""
    chances = [
        mpmath.binomial(n, k) * mpmath.beta(a + k, b + n - k) / mpmath.beta(a, b)
        for k in range(n + 1)
    ]
    return (a + np.arange(n + 1)) / (a + b + n), np.array(chances, dtype=float)


def test_two_binomial_arms_are_exact():
    model = """n = 1; p0 ~ beta(12, 28); p1 ~ beta(2, 3)
        x0 ~ binomial(n, p0); x1 ~ binomial(2 * n, 1 - p1); lift = (p1 - p0) / 2
        decide d in {old, new, both}
        maximize case d {old: 90 * p0, new: 90 * (p0 + 2 * lift) - 7, both: 60 * (p0 + p1) - 13}"""
    found = voi(model, "--about", "x0,x1", "--over", "n=1,7,60")
    assert found["method"] == "exact"
    for point in found["curve"]:
        n = int(point["at"])
        (m0, w0), (m1, w1) = posterior_means(n, 12, 28), posterior_means(2 * n, 2, 3)
        m0 = m0[:, None]
        best = np.maximum(np.maximum(90 * m0, 90 * m1 - 7), 60 * (m0 + m1) - 13)
        assert point["value"] == approx(w0 @ best @ w1 - 29, rel=1e-10)


@pytest.mark.parametrize("sd", [1e-4, 1, 1e3])
def test_two_normal_arms_are_exact(sd):
    model = f"a ~ normal(1, 2); b ~ normal(0, {sd}); x ~ normal(a, 3); y ~ normal(b, {sd});"
    found = voi(model + ADOPT % "a - b", "--about", "x,y", "--about", "a,y", "--about", "x")
    variances = {"x,y": 16 / 13 + sd**2 / 2, "a,y": 4 + sd**2 / 2, "x": 16 / 13}
    assert found["evpi"] == approx(normal_gain(1, math.hypot(2, sd)), rel=1e-10)
    for about, variance in variances.items():
        assert found["information"][about]["value"] == approx(
            normal_gain(1, math.sqrt(variance)), rel=1e-10
        )


@pytest.mark.parametrize(
    ("arms", "method"),
    [
        (
            "a ~ beta(0.5, 0.5); b ~ exponential(rate = 2); x ~ geometric(a); y ~ poisson(9 * b)",
            "regression",
        ),
        (
            "a ~ beta(0.5, 0.7); b ~ exponential(rate = 2); x ~ binomial(5, a); y ~ poisson(9 * b)",
            "exact",
        ),
        ("a ~ uniform(0, 1); b ~ normal(0.5, 1); x ~ bernoulli(a); y ~ normal(b, 1)", "exact"),
        ("a ~ beta(2, 2); b ~ beta(2, 2); x ~ bernoulli(a); y ~ bernoulli(a)", "regression"),
        ("a ~ beta(2, 2); b ~ normal(a, 1); x ~ bernoulli(a); y ~ normal(b, 1)", "regression"),
    ],
)
def test_two_arms_agree_with_regression(arms, method):
    model = arms + "; decide d in {u, v, w}; minimize case d {u: a, v: b, w: 1 - a + b / 9}"
    asked = ("--about", "x,y", "--about", "a,y", "--about", "b", "--draws", 2e5)
    found, drawn = voi(model, *asked), voi(model, *asked, *SIMULATED)
    assert found["method"] == method
    assert near(drawn, found["evpi"], "evpi")
    for about, entry in found["information"].items():
        assert near(drawn["information"][about], entry["value"])


@pytest.mark.parametrize(
    "prior",
    [
        "x ~ gamma(shape = 3, rate = 2); y ~ poisson(4 * x)",
        "x ~ uniform(0, 1); y ~ negative_binomial(3, x)",
        "x ~ beta(4, 2); w ~ binomial(9, x); observe w == 5; y ~ binomial(20, x)",
        "x ~ normal(1, 1); y ~ normal(3 - 2 * x, 1)",
        "x ~ normal(1, 1); y ~ lognormal(meanlog = x, sdlog = 1)",
    ],
)
def test_closed_forms_agree_with_regression(prior):
    model = (
        prior + "; decide d in {a, b, c}; minimize case d {a: 1, b: 2 * x - 0.2, c: 3.2 - 1.5 * x}"
    )
    exact, drawn = (
        voi(model, "--about", "y"),
        voi(model, "--about", "y", "--draws", 2e5, *SIMULATED),
    )
    assert "evpi_se" not in exact or exact["evpi_se"] == 0
    assert near(drawn, exact["evpi"], "evpi")
    ours = exact["information"]["y"]
    assert (
        abs(drawn["information"]["y"]["value"] - ours["value"])
        <= 4 * drawn["information"]["y"]["value_se"]
    )


@pytest.mark.parametrize("seed", range(6))
def test_discrete_models_against_enumeration(seed):
    random = np.random.default_rng(seed)
    chances, payoffs = random.uniform(0.2, 0.8, 3), random.normal(0, 10, (3, 2, 2, 2))
    tolerance = 25 if seed % 2 else None
    cells = list(itertools.product((0, 1), repeat=3))
    terms = [
        f"({payoffs[(d, a, b, c)]}) * (d == {d} and a == {a} and b == {b} and c == {c})"
        for d in range(3)
        for a, b, c in cells
    ]
    model = "".join(f"{name} ~ bernoulli({p});" for name, p in zip("abc", chances, strict=True))
    model += f"decide d in 0..2; maximize {' + '.join(terms)}" + (
        "; risk_tolerance 25" if tolerance else ""
    )
    joint = np.einsum("i,j,k", *([1 - p, p] for p in chances))

    def value(hidden):
        utility = -np.exp(-payoffs / tolerance) if tolerance else payoffs
        mean = (utility * joint).sum(axis=hidden).max(axis=0).sum()
        return -tolerance * math.log(-mean) if tolerance else mean

    options = ("--about", "a", "--about", "b, c")
    exact, drawn = voi(model, *options), voi(model, *options, "--draws", 1e5, *SIMULATED)
    assert exact["evpi"] == approx(value(()) - value((1, 2, 3)), abs=1e-9)
    for about, hidden in (("a", (2, 3)), ("b, c", (1,))):
        truth = value(hidden) - value((1, 2, 3))
        assert exact["information"][about]["value"] == approx(truth, abs=1e-9)
        assert drawn["information"][about]["value"] == approx(
            truth, abs=4 * drawn["information"][about]["value_se"] + 1e-9
        )


def test_two_standard_errors_hold_the_truth():
    model = (
        "x ~ normal(0, 2); z ~ normal(0, 1.5); y ~ normal(x, 2); noise ~ normal(0, 1);"
        + ADOPT % "0.5 + x + z"
    )
    truths = {"y": normal_gain(0.5, math.sqrt(2)), "x": normal_gain(0.5, 2)}
    scores = []
    for seed in range(1, 81):
        found = voi(
            model,
            "--about",
            "y",
            "--about",
            "x",
            "--about",
            "noise",
            "--draws",
            10000,
            *SIMULATED,
            "--seed",
            seed,
            "--threads",
            1,
        )
        worth = found["information"]
        assert (
            0
            == worth["noise"]["value"]
            <= worth["y"]["value"]
            <= worth["x"]["value"]
            <= found["evpi"]
        )
        scores += [
            (worth[name]["value"] - truth) / worth[name]["value_se"]
            for name, truth in truths.items()
        ]
        scores.append((found["evpi"] - normal_gain(0.5, 2.5)) / found["evpi_se"])
    assert 0.9 <= np.mean(np.abs(scores) <= 2) <= 0.995
    assert abs(np.mean(scores)) < 0.35


def test_noise_is_worth_nothing_even_in_a_tie():
    model = "x ~ normal(0, 1); z ~ normal(0, 1); noise ~ normal(0, 1);" + ADOPT % "x * z"
    for seed in range(1, 6):
        assert near(
            voi(model, "--about", "noise", "--draws", 20000, "--seed", seed)["information"][
                "noise"
            ],
            0,
        )


def test_a_family_of_twenty():
    model = (
        "index i = 1..20; x[i] ~ normal(0, 1); z ~ normal(0, 2);"
        + ADOPT % "z + 20 * (max(x[i] for i) - 2)"
    )
    best_of_twenty = lambda m: 20 * mpmath.npdf(m) * mpmath.ncdf(m) ** 19  # noqa: E731
    truth = float(mpmath.quad(lambda m: 20 * (m - 2) * best_of_twenty(m), [2, 9]))
    assert near(voi(model, "--about", "x", "--draws", 5e4)["information"]["x"], truth)


def test_a_jump_is_not_blurred():
    model = "x ~ normal(0, 1); w ~ normal(0, 1); z ~ normal(0, 1);"
    found = voi(model + ADOPT % "z + 4 * (x > 0.5 and w > 0) - 1", "--about", "x,w")
    assert near(found["information"]["x,w"], 1.5 * float(mpmath.ncdf(-0.5)))


def test_a_continuous_decision():
    model = (
        "x ~ normal(5, 1); z ~ normal(0, 0.5); decide q in between(0, 10); minimize (q - x - z)^2"
    )
    found = voi(model, "--about", "x", "--draws", 5e4)
    assert near(found, 1.25, "evpi") and near(found["information"]["x"], 1)


def test_a_posterior_that_is_sampled():
    model = (
        "x ~ normal(0, 1); z ~ normal(0, 1); w ~ normal(x + z, 1); observe w == 0.6;"
        + ADOPT % "x + z"
    )
    found = voi(model, "--about", "x", "--draws", 5e4)
    assert near(found, normal_gain(0.4, math.sqrt(2 / 3)), "evpi")
    assert near(found["information"]["x"], normal_gain(0.4, math.sqrt(1 / 6)))


def test_a_later_decision_that_sees_a_signal():
    model = "x ~ normal(10, 40); y ~ normal(x, 30);"
    model += 'decide d in {stay, adopt} knowing y; maximize x * (d == "adopt")'
    assert near(
        voi(model, "--about", "x", "--draws", 2e5),
        normal_gain(10, 40) - normal_gain(10, 32),
        "evpi",
    )


def test_a_curve_is_over_the_whole_of_a_name_with_spaces():
    model = "price = 5; `price cap` = 1; effect ~ normal(1, 0.5);"
    model += ADOPT % "`price cap` * effect - 2 * price"
    (point,) = voi(model, "--over", " price cap = 12")["curve"]
    assert point["evpi"] == approx(normal_gain(2, 6))


@pytest.mark.parametrize("method", [(), SIMULATED])
def test_curves_over_a_price(method):
    model = "price = 1; effect ~ normal(1, 0.5);" + ADOPT % "price * effect - 10"
    for point in voi(model, "--over", "price=8,12", *method)["curve"]:
        mean, sd = point["at"] - 10, point["at"] / 2
        assert point["best"] == ("adopt" if mean > 0 else "stay")
        assert point["evpi"] == approx(normal_gain(mean, sd), rel=0.02 if method else 1e-10)
        assert point["probability_best"][1] == approx(
            float(mpmath.ncdf(mean / sd)), abs=0.01 if method else 1e-10
        )


def test_what_a_decision_affects():
    model = (
        "severe ~ bernoulli(0.4); decide dose in {0, 1};"
        "cured ~ bernoulli(if severe == 1 then 0.2 + 0.5 * dose else 0.9);"
        "maximize 100 * cured - 15 * dose"
    )
    found = voi(model)
    assert (found["evpi"], found["excluded"], list(found["information"])) == (
        approx(9),
        ["cured"],
        ["severe"],
    )
    assert near(voi(model, "--draws", 1e5, *SIMULATED), 9, "evpi")
    assert "'cured' depends on a decision" in refusal("voi", "-e", model, "--about", "cured")


def test_precision_and_threads():
    options = ("voi", TRIAL, "--about", "trial_mean", "--precision", 0.6, *SIMULATED)
    found = answer(*options, "--threads", 1)
    assert found["information"]["trial_mean"]["value_se"] <= 0.6
    assert found == answer(*options, "--threads", 3, env={"WALD_ISA": "baseline"})


def test_refusals():
    assert "did you mean 'benefit'?" in refusal("voi", TRIAL, "--about", "benfit")
    assert "constants alone" in refusal("voi", TRIAL, "--cost", "benefit")
    assert "no decision" in refusal("voi", TRIAL, "--do", "treatment=adopt")


def test_a_curve_of_several_groups():
    found = answer("voi", TRIAL, "--about", "trial_mean", "--about", "benefit", "--over", "n=10,90")
    for point in found["curve"]:
        assert point["information"]["trial_mean"]["value"] == approx(trial_gain(point["at"]))
        assert point["information"]["benefit"]["value"] == approx(normal_gain(1000, 2000))
    assert found["best_about"] == "benefit"


@pytest.mark.parametrize(
    ("size", "formula", "advantage"),
    [
        (5, "prod(x[i] for i)", lambda x: x.prod(0)),
        (20, "max(x[i] for i) - 1.87", lambda x: x.max(0) - 1.87),
        (1, "floor(3 * x[1]) - 3 * x[1] + 0.5", lambda x: np.floor(3 * x[0]) - 3 * x[0] + 0.5),
    ],
)
def test_shapes_that_splines_miss(size, formula, advantage):
    means = advantage(np.random.default_rng(0).normal(size=(size, 400_000)))
    text = f"index i = 1..{size}; x[i] ~ normal(0, 1); e ~ normal(0, 2); "
    found = voi(text + ADOPT % f"{formula} + e", "--about", "x", "--draws", 300_000)
    assert near(found["information"]["x"], np.maximum(means, 0).mean() - max(means.mean(), 0))


def test_a_long_ranking_finds_a_saw_tooth_and_is_the_same_on_any_threads():
    text = "index i = 1..40; x[i] ~ normal(0, 1);" + ADOPT % (
        "8 * (floor(30 * x[1]) - 30 * x[1] + 0.5) + sum(x[i] / i for i) - x[1]"
    )
    found = voi(text, "--threads", 2, "--draws", 250_000)
    assert near(found["information"]["x[1]"], 1)
    for i in (2, 3, 40):
        assert near(found["information"][f"x[{i}]"], normal_gain(0, 1 / i))
    assert found == voi(text, "--threads", 1, "--draws", 250_000)


def test_a_narrow_bump_that_needs_nested_draws_is_valued_by_its_thresholds():
    text = "x ~ uniform(0, 1); e ~ normal(0, 1);" + ADOPT % "9 * exp(-(100 * x - 30)^2) - 1 + e"
    edge = math.sqrt(math.log(9))
    gain = (9 * math.sqrt(math.pi) * math.erf(edge) - 2 * edge) / 100
    assert near(voi(text, "--about", "x")["information"]["x"], gain)


def test_a_family_of_results_is_worth_its_sufficient_statistic():
    text = """index i = 1..20; s ~ uniform(1, 3); y[i] ~ normal(0, s)
              squares ~ gamma(shape = 10, scale = 2 * s^2); """
    found = voi(text + ADOPT % "s - 2", "--about", "y", "--about", "squares", "--draws", 400_000)
    assert near(found["information"]["y"], found["information"]["squares"]["value"])


def test_a_later_decision_finds_a_jump():
    text = """x ~ normal(0, 1); y ~ normal(0, 1); e ~ normal(0, 1); decide d in {0, 1} knowing %s
              maximize d * (e + if %s > 1 then 1 else -20)"""
    for known, total, sd in [("x", "x", 1), ("x, y", "x + y", math.sqrt(2))]:
        found = answer("solve", "-e", text % (known, total), "--draws", 200_000)
        assert near(found, float(mpmath.ncdf(-1 / sd)))


def test_coupled_continuous_decisions():
    text = """x ~ normal(0, 1); e ~ normal(0, 1)
              decide a in between(-6, 6); decide b in between(-6, 6)
              minimize (a + b - x - e)^2 + (a - 2 * b)^2"""
    assert near(voi(text, "--about", "x", "--draws", 50_000)["information"]["x"], 1)


BID = "worth ~ normal(110, 10); rival ~ normal(100, 15); decide bid in between(0, 200);"
WIN = "if bid > rival then worth - bid else 0"


def best_bids(centres, sd):
    """The expected profit of the best bid against a normal rival, for each of its means."""
    z = np.linspace(-6, 6, 2401)
    chance = np.array([math.erfc(-score / math.sqrt(2)) / 2 for score in z])
    return ((110 - np.array(centres)[:, None] - sd * z) * chance).max(1).clip(0)


@pytest.mark.parametrize(
    "model",
    [
        BID + "maximize " + WIN,
        BID + f"profit ~ normal({WIN}, 5); maximize profit",
        BID.replace("110", "90") + "minimize if bid < rival then worth - bid else 0",
    ],
)
def test_a_bid_follows_the_rivals(model):
    found, now = voi(model, "--about", "rival", "--draws", 1e5), best_bids([100], 15)[0]
    assert near(found["information"]["rival"], 10 + normal_gain(10, 15) - now)
    assert near(found, 10 + normal_gain(10, math.sqrt(325)) - now, "evpi")


def test_a_bid_keeps_a_margin_from_a_signal_of_the_rivals():
    model = BID + "signal ~ normal(rival, 1); maximize " + WIN
    z, sd = np.linspace(-5, 5, 201), (1 + 1 / 225) ** -0.5
    informed = np.average(
        best_bids(100 + math.sqrt(225 - sd**2) * z, sd), weights=np.exp(-z * z / 2)
    )
    found = voi(model, "--about", "signal", "--draws", 1e5)
    assert near(found["information"]["signal"], informed - best_bids([100], 15)[0])


def test_stock_follows_demand():
    model = """demand ~ normal(100, 20); price ~ normal(10, 1); decide stock in between(0, 200)
               maximize price * min(stock, demand) - 6 * stock"""
    found = voi(model, "--about", "demand", "--draws", 1e5)
    assert near(found["information"]["demand"], 77.2685)  # 200 times the density at the 40% point.


@pytest.mark.parametrize(
    ("results", "pays", "truth"),
    [
        ("y[i] ~ normal(m, 20)", "m + 0.1", normal_gain(0.1, math.sqrt(0.6))),
        ("y[i] ~ lognormal(meanlog = m, sdlog = 20)", "m + 0.1", normal_gain(0.1, math.sqrt(0.6))),
        ("y[i] ~ normal(0, 1)", "y[1] + m", normal_gain(0, 1)),  # Its sum would not tell y[1].
    ],
)
def test_a_result_for_each_of_many_patients(results, pays, truth):
    model = f"index i = 1..600; m ~ normal(0, 1); {results};" + ADOPT % pays
    assert near(voi(model, "--about", "y", "--draws", 5e4)["information"]["y"], truth)


def test_a_study_that_does_not_pay_once_points_to_the_population():
    asked = ("voi", TRIAL, "--about", "trial_mean", "--cost", 5000)
    assert "--population" in output(*asked)
    assert "--population" not in output(*asked, "--population", 2)
