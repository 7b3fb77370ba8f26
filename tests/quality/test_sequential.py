"""Sequential tests: exact risks against simulation and other routes, and runs on data."""

import itertools
import json
import math
import select
import subprocess

import numpy as np
import pytest
from command import WALD, answer, output, refusal
from pytest import approx

RUNS = 20_000
RATES = ["--alpha", 0.05, "--beta", 0.1]
COSTS = ["--prior", 0.3, "--false-alarm-cost", 200, "--miss-cost", 500, "--sample-cost", 1]
SPELLINGS = {
    "bernoulli": "bernoulli({})",
    "poisson": "poisson({})",
    "normal": "normal({}, 2)",
    "exponential": "exponential(mean = {})",
}
PAIRS = [
    ("bernoulli", 0.1, 0.3),
    ("bernoulli", 0.9, 0.7),
    ("poisson", 1.1, 2),
    ("poisson", 40, 36),
    ("normal", 10, 11),
    ("normal", 0, -2.5),
    ("exponential", 200, 100),
    ("exponential", 1, 2.5),
]


def hypotheses(family, null, alternative):
    spelling = SPELLINGS[family]
    return ["--null", spelling.format(null), "--alternative", spelling.format(alternative)]


def draw(rng, family, mean, count):
    if family == "bernoulli":
        return rng.random(count) < mean
    return rng.normal(mean, 2, count) if family == "normal" else getattr(rng, family)(mean, count)


def limits(test, n):
    """Accept and reject, with NaN where the test cannot."""
    if "max_n" in test:
        row = test["boundary"][n - 1]
        return [math.nan if row[key] is None else row[key] for key in ("accept", "reject")]
    lines = test["lines"]
    return [lines[key] + lines["slope"] * n for key in ("accept", "reject")]


def simulate(test, family, mean, towards):
    """Whether each run accepted, and its size, by the rule as it is reported."""
    rng, sums, accepted, sizes = np.random.default_rng(1), np.zeros(RUNS), [], []
    for n in itertools.count(1):
        sums = sums + draw(rng, family, mean, len(sums))
        accept, reject = limits(test, n)
        accepts, rejects = towards * (accept - sums) >= 0, towards * (sums - reject) >= 0
        accepted.append(accepts[accepts | rejects])
        sizes.append(np.full(len(accepted[-1]), n))
        sums = sums[~(accepts | rejects)]
        if len(sums) == 0:
            return np.concatenate(accepted), np.concatenate(sizes)


def assert_agrees(accept, expected_n, accepted, sizes):
    assert accepted.mean() == approx(accept, abs=4.5 * math.sqrt(accept * (1 - accept) / RUNS))
    assert sizes.mean() == approx(expected_n, abs=4.5 * sizes.std() / math.sqrt(RUNS) + 1e-4)


@pytest.mark.parametrize("design", ["wald", "calibrated", "minimax", "bayes"])
@pytest.mark.parametrize("is_capped", [False, True])
@pytest.mark.parametrize(("family", "null", "alternative"), PAIRS)
def test_exact_risks_agree_with_simulation(family, null, alternative, is_capped, design):
    words = hypotheses(family, null, alternative)
    fixed_n = answer("test", *words, *RATES)["n"]
    words += ["--design", design, *(COSTS if design == "bayes" else RATES)]
    test = answer("sprt", *words, *(["--max-n", fixed_n + 2] if is_capped else []))
    towards, sizes = math.copysign(1, alternative - null), test["expected_n"]
    assert_agrees(1 - test["alpha"], sizes["null"], *simulate(test, family, null, towards))
    assert_agrees(test["beta"], sizes["alternative"], *simulate(test, family, alternative, towards))
    worst = simulate(test, family, test["worst_at"], towards)[1]
    assert worst.mean() == approx(sizes["worst"], rel=0.025)
    if is_capped:
        assert test["max_n"] <= fixed_n + 2
    if design != "bayes" and (is_capped or design != "wald"):
        assert test["alpha"] <= 0.05 and test["beta"] <= 0.1


@pytest.mark.parametrize(("family", "null", "alternative"), PAIRS)
def test_each_design_wins_on_its_own_measure(family, null, alternative):
    words = hypotheses(family, null, alternative)
    wald, calibrated, minimax = (
        answer("sprt", *words, *RATES, *COSTS, "--design", design)
        for design in ("wald", "calibrated", "minimax")
    )
    bayes = answer("sprt", *words, *COSTS, "--design", "bayes")
    capped = answer("sprt", *words, *COSTS, "--design", "bayes", "--max-n", 1000)
    assert bayes["expected_cost"] == approx(capped["expected_cost"], rel=1e-5)
    assert all(
        bayes["expected_cost"] < test["expected_cost"] for test in (wald, calibrated, minimax)
    )
    assert calibrated["expected_n"]["null"] < wald["expected_n"]["null"]
    assert minimax["expected_n"]["worst"] < min(calibrated["expected_n"]["worst"], wald["fixed_n"])


@pytest.mark.parametrize(
    ("family", "null", "alternative", "prior"),
    [
        ("bernoulli", 0.001, 0.005, 0.3),
        ("bernoulli", 0.999, 0.995, 0.5),
        ("poisson", 0.006, 0.002, 0.5),
        ("poisson", 0.006, 0.002, 0.001),
    ],
)
def test_bayes_bounds_for_rare_events_agree_with_induction(family, null, alternative, prior):
    costs = ["--prior", prior, "--false-alarm-cost", 9e3, "--miss-cost", 2e4, "--sample-cost", 1]
    words = ["sprt", *hypotheses(family, null, alternative), *costs]
    endless, capped = answer(*words), answer(*words, "--max-n", 40_000)
    assert endless["expected_cost"] == approx(capped["expected_cost"], rel=1e-9)
    assert endless.get("boundary", [])[:2000] == capped.get("boundary", [])[:2000]


def test_worst_size_is_the_peak_of_the_curve():
    words = [*hypotheses("bernoulli", 0.01, 0.1), *RATES, "--at", "0:0.2:0.0002"]
    test = answer("sprt", *words)
    peak = max(point["expected_n"] for point in test["curve"])
    assert test["expected_n"]["worst"] == approx(peak, rel=1e-5)
    assert test["curve"][0] == {"at": 0, "accept": 1, "expected_n": 24}


def test_gamblers_ruin():
    words = [*hypotheses("bernoulli", 0.45, 0.55), "--alpha", 0.001, "--beta", 0.001]
    test = answer("sprt", *words, "--at", 0.5)
    assert test["curve"] == [{"at": 0.5, "accept": approx(0.5), "expected_n": approx(35**2)}]
    assert test["alpha"] == approx(1 / (1 + (0.55 / 0.45) ** 35), rel=1e-10)


@pytest.mark.parametrize(
    ("gap", "rate"), [(0.08, 0.05), (0.6, 1e-8), (2, 1e-8), (1, 0.05), (8, 0.01)]
)
def test_normal_risks_solve_the_integral_equation(gap, rate):
    test = answer("sprt", *hypotheses("normal", 0, gap), "--alpha", rate, "--beta", 0.1)
    low, high, slope = (test["lines"][key] / 2 for key in ("accept", "reject", "slope"))
    nodes, weights = np.polynomial.legendre.leggauss(int(2 * (high - low)) + 40)
    x, weights = low + (nodes + 1) * (high - low) / 2, weights * (high - low) / 2
    starts = np.append(x, 0)
    step = np.exp(-((x - starts[:, None] + slope) ** 2) / 2) * weights / math.sqrt(2 * math.pi)
    crossing = np.array([math.erfc((high - start + slope) / 2**0.5) / 2 for start in starts])
    gains = np.column_stack([crossing, np.ones(len(starts))])
    solved = np.linalg.solve(np.eye(len(x)) - step[:-1], gains[:-1])
    alpha, size = gains[-1] + step[-1] @ solved
    assert (test["alpha"], test["expected_n"]["null"]) == approx((alpha, size), rel=2e-5, abs=0)


@pytest.mark.parametrize(
    ("family", "lines", "means"),
    [
        ("normal", "0.15,-40,50", "-50,0.1,0.15,5,0.2,4"),
        ("bernoulli", "0.10198,-55,71", "0,0.095,0.1,0.10198,0.104,1"),
        ("bernoulli", "0.5,-90.3,100", "0.498,0.5,0.503"),
        ("exponential", "10,-400,450", "5,9.7,10,10.2"),
    ],
)
def test_lines_far_apart_agree_with_a_test_followed_stage_by_stage(family, lines, means):
    words = [*hypotheses(family, 0.1, 0.3), "--lines", lines, "--at", means]
    endless, capped = answer("sprt", *words), answer("sprt", *words, "--max-n", 700_000)
    for solved, followed in zip(endless["curve"], capped["curve"], strict=True):
        assert solved == approx(followed, rel=1e-6 if family == "normal" else 1e-8, abs=1e-9)


def test_risks_from_narrower_tests_state_their_error():
    """The figures are those of the forward recursion over the whole test, which takes seconds."""
    words = [*hypotheses("bernoulli", 0.3, 0.3028), "--alpha", 0.1, "--beta", 0.1]
    found = answer("sprt", *words)
    assert abs(found["alpha"] - 0.09965390018) < found["alpha_se"] < 1e-5
    assert abs(found["expected_n"]["worst"] - 129983.567) < found["expected_n"]["worst_se"] < 10
    assert found["method"] == "approximation" and "approximate" in output("sprt", *words)


@pytest.mark.parametrize(
    ("family", "null", "alternative", "cap"),
    [
        *(
            (*rare, cap)
            for rare in [
                ("bernoulli", 0.01, 0.05),
                ("bernoulli", 0.99, 0.95),
                ("poisson", 0.2, 0.1),
            ]
            for cap in ([], ["--max-n", 230])
        ),
        ("bernoulli", 0.09, 0.075, []),
        ("poisson", 2, 2.3, []),
        ("poisson", 2, 1.8, ["--max-n", 500]),
    ],
)
def test_rare_events_and_weighted_exits_agree_with_one_observation_at_a_time(
    family, null, alternative, cap
):
    test = answer("sprt", *hypotheses(family, null, alternative), *RATES, *cap)
    step = [math.exp(-null) * null**k / math.factorial(k) for k in range(25)]
    towards, masses, alpha, size, n = math.copysign(1, alternative - null), [1], 0, 0, 0
    while (left := np.sum(masses)) > 1e-13:
        size, n = size + left, n + 1
        masses = np.trim_zeros(
            np.convolve(masses, step if family == "poisson" else [1 - null, null]), "b"
        )
        accept, reject = (towards * (np.arange(len(masses)) - x) for x in limits(test, n))
        alpha += masses[reject >= 0].sum()
        masses[(accept <= 0) | (reject >= 0)] = 0
    assert (test["alpha"], test["expected_n"]["null"]) == approx((alpha, size), rel=1e-9)


def test_parts_per_billion_are_a_life_test():
    rare = answer("sprt", *hypotheses("bernoulli", 1e-9, 2e-9), *RATES)
    words = [*hypotheses("exponential", 1e9, 5e8), *RATES, "--time", "t", "--data", "-"]
    life = answer("sprt", *words, stdin="t\n1\n")
    assert (rare["alpha"], rare["beta"]) == approx((life["alpha"], life["beta"]), rel=1e-7)
    assert rare["expected_n"]["null"] * 1e-9 == approx(life["expected_n"]["null"], rel=1e-7)


def test_published_kiefer_weiss_design():
    """Novikov, Novikov and Farkhshatov (2022) give 93.79."""
    words = [*hypotheses("bernoulli", 0.05, 0.15), "--alpha", 0.025, "--beta", 0.025]
    test = answer("sprt", *words, "--design", "minimax")
    assert max(test["alpha"], test["beta"]) <= 0.025
    assert 93.55 <= test["expected_n"]["worst"] <= 94.2


def test_bayes_cost_is_that_of_the_full_tree():
    horizon, later = 400, None
    for n in range(horizon, -1, -1):
        ones = np.arange(n + 1)
        belief = 1 / (1 + 0.7 / 0.3 * np.exp(-ones * math.log(3) - (n - ones) * math.log(7 / 9)))
        cost, chance = np.minimum(500 * belief, 200 * (1 - belief)), 0.1 + 0.2 * belief
        if n < horizon:
            cost = np.minimum(cost, 1 + chance * later[1:] + (1 - chance) * later[:-1])
        later = cost
    test = answer("sprt", *hypotheses("bernoulli", 0.1, 0.3), *COSTS)
    assert test["expected_cost"] == approx(later[0], rel=1e-9)


@pytest.mark.parametrize("family", SPELLINGS)
def test_dear_observations_are_not_taken(family):
    test = answer("sprt", *hypotheses(family, 0.1, 0.3), *COSTS[:-1], 150)
    assert (test["expected_cost"], test["expected_n"]["null"], test["alpha"]) == (140, 0, 1)


@pytest.mark.parametrize(("null", "alternative"), [(200, 100), (100, 180)])
@pytest.mark.parametrize("cap", [[], ["--max-n", 30]])
def test_life_test_on_time_agrees_with_simulation(null, alternative, cap):
    words = [*hypotheses("exponential", null, alternative), *RATES, *cap]
    test = answer("sprt", *words, "--data", "-", "--time", "t", stdin="t\n1\n")
    rng, times, outcomes, sizes = np.random.default_rng(2), np.zeros(RUNS), [], []
    deadline = max(test["lines"]["accept"], test["lines"]["reject"])
    for n in itertools.count(1):
        times += rng.exponential(null, len(times))
        accept, reject = limits(test, n)
        early, next_deadline = (reject, accept) if null > alternative else (accept, reject)
        is_late, is_early = times >= deadline, times <= early
        outcomes += [is_late[is_late | is_early] == (null > alternative)]
        sizes += [n - is_late[is_late | is_early]]
        times, deadline = times[~(is_late | is_early)], next_deadline
        if len(times) == 0:
            break
    simulated = np.concatenate(outcomes), np.concatenate(sizes)
    assert_agrees(1 - test["alpha"], test["expected_n"]["null"], *simulated)


def test_life_test_accepts_between_failures():
    words = [*hypotheses("exponential", 200, 100), "--alpha", 0.1, "--beta", 0.1, "--data", "-"]
    data = "t,failed\n120,1\n250,0\n30,1\n900,1\nnot read,7\n"
    test = answer("sprt", *words, "--time", "t", "--failed", "failed", stdin=data)
    assert (test["decision"], test["stopped_at"]) == ("accept", 4)
    assert test["stopped_time"] == approx(200 * math.log(9 * 4))
    assert test["log_likelihood_ratio"] == approx(-math.log(9))
    assert test["beta"] == approx((1 - test["alpha"]) / 9, rel=1e-10)


def test_touching_a_line_stops_the_test():
    words = [*hypotheses("bernoulli", 0.02, 0.2), "--lines", "0.1,-0.7,1.7", "--data", "-"]
    assert answer("sprt", *words, stdin="x\n" + "0\n" * 9)["stopped_at"] == 7
    assert answer("sprt", *words, stdin="x\n1\n0\n1\n0\n")["stopped_at"] == 3
    assert answer("sprt", *words, stdin="x\n1\n0\n")["decision"] == "continue"


@pytest.mark.parametrize("means", [(5000, 1), (1, 5000)])
def test_bayes_test_of_very_different_lives(means):
    """One observation, judged at an even likelihood ratio, is nearly the best that can be done."""
    cut = math.log(5000) / (1 - 1 / 5000)
    single = 1 + 50 * (math.exp(-cut) - math.expm1(-cut / 5000))
    costs = ["--prior", 0.5, "--false-alarm-cost", 100, "--miss-cost", 100, "--sample-cost", 1]
    found = answer("sprt", *hypotheses("exponential", *means), "--design", "bayes", *costs)
    assert 1 < found["expected_cost"] <= single


def test_a_stream_is_answered_before_it_ends():
    words = [WALD, "sprt", *hypotheses("poisson", 1, 2), *map(str, RATES), "--data", "-", "--json"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as wald:
        wald.stdin.write("flaws\n4\n5\n")
        wald.stdin.flush()
        assert wald.wait(timeout=60) == 0
        assert json.load(wald.stdout)["stopped_at"] == 2


def test_alarms_on_a_stream_come_as_they_happen():
    words = [WALD, "sprt", *hypotheses("poisson", 1, 2), "--cusum", "3", "--data", "-", "--csv"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as wald:
        wald.stdin.write("flaws\n4\n5\n")
        wald.stdin.flush()
        assert select.select([wald.stdout], [], [], 60)[0]
        assert wald.stdout.readline() + wald.stdout.readline() == "alarms\n2\n"
        assert wald.communicate("0\n9\n0\n")[0] == "4\n"
    assert output(*words[1:], stdin="flaws\n0\n") == "alarms\n"
    assert "row 3" in refusal(*words[1:], stdin="flaws\n0\n-1\n")


@pytest.mark.parametrize("ratio", [3, 0.2])
@pytest.mark.parametrize("mode", [["--cusum", 1.3], ["--restart", "--alpha", 0.2, "--beta", 0.4]])
def test_false_alarms_over_every_history(ratio, mode):
    risks = np.random.default_rng(3).uniform(0.1, 0.6, 12).round(3)
    lower, upper = (0, 1.3) if "--cusum" in mode else (math.log(0.5), math.log(3))

    def alarms(history):
        total = 0
        for row, (risk, event) in enumerate(zip(risks, history, strict=True), 1):
            total += event * math.log(ratio) - math.log1p((ratio - 1) * risk)
            if total >= upper:
                yield row
            total *= lower < total < upper

    chance = sum(
        np.where(history, risks, 1 - risks).prod()
        for history in itertools.product([0, 1], repeat=12)
        if any(alarms(history))
    )
    seen = [int(ratio > 1)] * 12
    data = "risk,event\n" + "".join(f"{r},{e}\n" for r, e in zip(risks, seen, strict=True))
    words = ["--odds-ratio", ratio, "--risk", "risk", "--column", "event", "--data", "-"]
    found = answer("sprt", *words, *mode, stdin=data)
    assert found["alarms"] == list(alarms(seen))
    assert found["false_alarm_probability"] == approx(chance, rel=1e-10)


@pytest.mark.parametrize("ratio", [2, 0.5])
def test_false_alarms_over_a_long_period(ratio):
    """With these means every value of the ratio is a whole number of fifths of log(2)."""
    fifths = np.random.default_rng(5).integers(1, 4, 3000)
    expected, sign = fifths * math.log(2) / 5 / abs(ratio - 1), 1 if ratio > 1 else -1
    masses, chance = np.eye(50)[0], 0
    for allowance, mean in zip(fifths, expected, strict=True):
        after = np.zeros(51)
        for count in range(20):
            places = np.clip(np.arange(50) + sign * (5 * count - allowance), 0, 50)
            np.add.at(after, places, masses * math.exp(-mean) * mean**count / math.factorial(count))
        masses, chance = after[:50], chance + after[50]
    words = ["--rate-ratio", ratio, "--expected", "e", "--column", "o", "--data", "-"]
    data = "e,o\n" + "".join(f"{e:.17g},0\n" for e in expected)
    found = answer("sprt", *words, "--cusum", 10 * math.log(2), stdin=data)
    assert found["false_alarm_probability"] == approx(chance, rel=1e-9)


@pytest.mark.parametrize("ratio", [2, 0.5])
def test_false_alarms_over_a_very_long_period(ratio):
    """Rows all alike have a geometric tail. With one changed by a hair, they need the grid."""
    words = ["--odds-ratio", ratio, "--risk", "r", "--column", "y", "--cusum", 8, "--data", "-"]
    alike, changed = (
        answer("sprt", *words, stdin=f"r,y\n{first},0\n" + "0.2,0\n" * 900_000)
        for first in (0.2, 0.2000001)
    )
    assert (alike["method"], changed["method"]) == ("exact", "approximation")
    chance, error = changed["false_alarm_probability"], changed["false_alarm_probability_se"]
    assert abs(chance - alike["false_alarm_probability"]) < error < 4e-3 * chance


def test_false_alarms_on_counts_agree_with_simulation():
    rng = np.random.default_rng(4)
    expected, totals, alarmed = rng.uniform(0.5, 9, 150).round(2), np.zeros(RUNS), False
    for mean in expected:
        totals = np.maximum(totals + rng.poisson(mean, RUNS) * math.log(1.5) - mean / 2, 0)
        alarmed |= totals >= 4
    words = ["--rate-ratio", 1.5, "--expected", "e", "--column", "o", "--cusum", 4, "--data", "-"]
    found = answer("sprt", *words, stdin="e,o\n" + "".join(f"{e},0\n" for e in expected))
    assert found["false_alarm_probability"] == approx(alarmed.mean(), abs=0.014)


@pytest.mark.parametrize(("family", "null", "alternative"), PAIRS[::2])
def test_same_bits_on_any_machine(family, null, alternative):
    words = [
        "sprt",
        *hypotheses(family, null, alternative),
        *RATES,
        "--design",
        "minimax",
        "--json",
    ]
    plain = output(*words, "--threads", 1, env={"WALD_ISA": "baseline"})
    assert plain == output(*words, "--threads", 3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--alpha", 0.6, "--beta", 0.5], "add up to 1"),
        (["--alpha", 0, "--beta", 0.5], "alpha must be above 0"),
        ([*RATES, "--max-n", 20], "ends by 20"),
        ([*RATES, "--max-n", 20, "--design", "minimax"], "ends by 20"),
        ([*RATES, "--max-n", 1e7], "limited"),
        ([*RATES, "--at", 1.5], "1.5"),
        (["--lines", "0.1,1,2"], "signed"),
        (["--lines", "1.5,-1,2"], "slope"),
        (["--lines", "0.1,-1e6,1e6"], "too many"),
    ],
)
def test_refusals(words, cause):
    assert cause in refusal("sprt", *hypotheses("bernoulli", 0.05, 0.15), *words)


@pytest.mark.parametrize(
    ("data", "cause"),
    [("r,y\n0.1,0\n1.2,0\n", "row 3, column 'r'"), ("r,y\n0.1,2\n", "row 2, column 'y'")],
)
def test_a_bad_cell_is_named(data, cause):
    words = ["--odds-ratio", 2, "--risk", "r", "--column", "y", "--cusum", 4, "--data", "-"]
    assert cause in refusal("sprt", *words, stdin=data)


@pytest.mark.parametrize(("data", "cause"), [("x\n0\n\n1\n", "row 3"), ("x\n", "no rows")])
def test_no_observation_is_lost(data, cause, tmp_path):
    words = ["sprt", *hypotheses("bernoulli", 0.05, 0.15), *RATES, "--data"]
    (tmp_path / "data.csv").write_text(data)
    assert cause in refusal(*words, "-", stdin=data)
    assert cause in refusal(*words, tmp_path / "data.csv")
