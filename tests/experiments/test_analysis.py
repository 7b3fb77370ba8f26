"""bandit compare and bandit evaluate."""

import mpmath
import numpy as np
import pytest
from command import answer, output, refusal
from pytest import approx


def compare(*arms, options=()):
    return answer("bandit", "compare", *(f"--arm={arm}" for arm in arms), *options)


def table(**columns):
    lines = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def test_known_comparisons():
    tiny = compare("A=1/1", "B=2/2")
    assert tiny["best"] == "B"
    assert tiny["arms"]["A"]["probability_best"] == approx(0.4, abs=1e-11)
    assert tiny["arms"]["B"]["expected_loss"] == approx(1 / 12, abs=1e-11)
    alike = compare("A=100/50000", "B=100/50000")["arms"]["B"]
    assert (alike["probability_best"], alike["expected_loss"]) == approx((0.5, 0.0001131414703))
    four = compare("A=12/200", "B=19/210", "C=3/25", "D=0/0", options=["--prior", "beta(2, 30)"])
    assert [arm["probability_best"] for arm in four["arms"].values()] == approx(
        [0.04486209671, 0.3812973029, 0.3939234979, 0.1799171025], abs=1e-9
    )


def test_the_lift_between_two_uniform_beliefs():
    arm = compare("A=0/0", "B=0/0")["arms"]["B"]
    edge = 1 - 0.05**0.5
    assert (arm["lift_low"], arm["lift_high"]) == approx((-edge, edge), rel=1e-4)
    assert (arm["relative_lift_low"], arm["relative_lift_high"]) == approx((-0.95, 19), rel=1e-4)


@pytest.mark.parametrize(
    ("a", "b"), [((12, 100), (150, 1000)), ((0, 4000), (3, 9)), ((1, 30), (2, 25))]
)
def test_lift_intervals_hold_their_share_of_draws(a, b):
    rng = np.random.default_rng(1)
    first, second = (rng.beta(k + 1, n - k + 1, 1_000_000) for k, n in (a, b))
    arm = compare("A={}/{}".format(*a), "B={}/{}".format(*b), options=["--level=80%"])["arms"]["B"]
    for key, draws in (("lift", second - first), ("relative_lift", second / first - 1)):
        assert np.mean(draws < arm[f"{key}_low"]) == approx(0.1, abs=0.0012)
        assert np.mean(draws > arm[f"{key}_high"]) == approx(0.1, abs=0.0012)


def test_normal_rewards_have_student_posteriors():
    a, b = np.array([1.0, 2.5, 4.0]), np.array([3.0, -1, 9, 2, 4])
    log = table(group=["a"] * 3 + ["b"] * 5, spent=[*a, *b])
    options = ["--arm-column", "group", "--reward-column", "spent", "--reward", "normal"]
    arm = answer("bandit", "compare", "--data", "-", *options, stdin=log)["arms"]["b"]
    scale_a, scale_b = (x.std(ddof=1) / len(x) ** 0.5 for x in (a, b))

    def over_b(function):  # b has 4 degrees of freedom; z is its distance above a's mean.
        def integrand(t):
            z = (b.mean() + scale_b * t - a.mean()) / scale_a
            return 3 / 8 * (1 + t * t / 4) ** -2.5 * function(z)

        return float(mpmath.quad(integrand, [-mpmath.inf, -3, -1, 0, 1, 3, mpmath.inf]))

    def below(z):
        return 0.5 + z / (2 * mpmath.sqrt(2 + z * z))

    assert arm["probability_best"] == approx(over_b(below), abs=1e-10)
    loss = scale_a * over_b(lambda z: (mpmath.sqrt(2 + z * z) - z) / 2)
    assert arm["expected_loss"] == approx(loss, abs=1e-9)
    assert over_b(lambda z: below(z - arm["lift_low"] / scale_a)) == approx(0.975, abs=1e-6)


def test_equal_rewards_do_not_make_an_arm_certain():
    log = table(arm="AAAABBBB", reward=[0, 0, 0, 0, 0, 0, 0, 30])
    arms = answer("bandit", "compare", "--data", "-", "--reward", "normal", stdin=log)["arms"]
    assert arms["A"]["mean_high"] > 5


def test_true_and_false_are_rewards():
    log = table(arm="ABAB", reward=["True", "FALSE", "yes", "0"])
    assert answer("bandit", "compare", "--data", "-", stdin=log) == compare("A=2/2", "B=0/2")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--arm A=120/100 --arm B=1/2", 1, "120 successes in 100"),
        ("--arm A=1/2 --arm A=1/2", 1, "twice"),
        ("--arm A=1/2", 1, "two arms"),
        ("--arm A=0.5/2 --arm B=1/2", 1, "whole"),
        ("--arm A=12% --arm B=1/2", 2, "A=120/1000"),
        ("--data -", 1, "row 3"),
        ("", 2, "--data"),
    ],
)
def test_compare_refusals(options, status, message):
    log = table(arm="AB", reward=[1, 2.5])
    assert message in refusal("bandit", "compare", *options.split(), status=status, stdin=log)


def random_log(rows, chances, means, seed):
    rng = np.random.default_rng(seed)
    arms = rng.choice(len(means), rows, p=chances)
    rewards = (rng.random(rows) < np.array(means)[arms]).astype(int)
    logged = np.array(chances)[arms]
    return arms, rewards, logged, table(arm=arms, reward=rewards, probability=logged)


def test_estimators_by_their_definitions():
    arms, rewards, logged, log = random_log(500, [0.6, 0.3, 0.1], [0.2, 0.5, 0.7], 2)
    target = np.array([0, 1 / 3, 2 / 3])
    value = answer("bandit", "evaluate", "-", "--target", "1=1/3,2=2/3", stdin=log)
    weights = target[arms] / logged
    means = np.array([rewards[arms == k].mean() for k in range(3)])
    snips = weights @ rewards / weights.sum()
    terms = {
        "ips": weights * rewards,
        "snips": snips + weights * (rewards - snips) / weights.mean(),
        "doubly_robust": target @ means + weights * (rewards - means[arms]),
    }
    for key, each in terms.items():
        assert (value[key], value[f"{key}_se"]) == approx(
            (each.mean(), each.std(ddof=1) / 500**0.5)
        )


def test_a_replay_of_an_uneven_log_agrees_with_simulation():
    *_, log = random_log(6000, [0.7, 0.2, 0.1], [0.2, 0.5, 0.7], 3)
    words = ["bandit", "evaluate", "-", "--policy", "ucb1"]
    value = answer(*words, "--threads", 1, stdin=log)
    assert value == answer(*words, "--threads", 3, stdin=log)
    assert value["steps"] == approx(600, rel=0.1)
    options = ["--means", "0.2,0.5,0.7", "--policy", "ucb1", "--horizon", 600, "--runs", 500]
    simulated = answer("bandit", "simulate", *options)
    truth = 0.7 - simulated["policies"]["ucb1"]["regret"] / 600
    assert abs(value["snips"] - truth) < 3 * value["snips_se"] < 0.08
    assert output(*words, stdin=log).startswith("Switch to ucb1")


def test_a_replay_passes_contexts_on():
    rng = np.random.default_rng(4)
    arms, side = rng.integers(0, 2, 1000), rng.integers(0, 2, 1000)
    rewards = (arms == side).astype(int)
    log = table(arm=arms, reward=rewards, probability=[0.5] * 1000, x1=side, x2=1 - side)
    assert answer("bandit", "evaluate", "-", "--policy", "linucb", stdin=log)["snips"] > 0.9


@pytest.mark.parametrize(
    ("target", "log", "message"),
    [
        ("A=1", "arm,reward\nA,1\nB,0\n", "no column 'probability'"),
        ("A=1", "arm,reward,probability\nA,1,0.5\nB,0,\n", "row 3"),
        ("A=1", "arm,reward,probability\nA,1,0.5\nB,0,1.5\n", "at most 1"),
        ("A=0.5,B=0.4", "arm,reward,probability\nA,1,0.5\nB,0,0.5\n", "sum to 0.9"),
        ("A=0.5,C=0.5", "arm,reward,probability\nA,1,0.5\nB,0,0.5\n", "never chose an arm 'C'"),
        ("A=0.5,A=0.5", "arm,reward,probability\nA,1,0.5\nB,0,0.5\n", "twice"),
    ],
)
def test_evaluate_refusals(target, log, message):
    assert message in refusal("bandit", "evaluate", "-", "--target", target, stdin=log)


def test_a_replay_is_only_as_precise_as_its_log():
    replay = ["bandit", "evaluate", "examples/headline-log.csv", "--policy", "thompson"]
    assert answer(*replay, "--draws", 7)["runs"] == 7
    few = answer(*replay, "--precision", 0.5)
    assert few["snips_se"] <= 0.5
    assert "more rows" in refusal(*replay, "--precision", few["snips_se"] / 2)


def test_a_uniform_prior_is_the_default():
    assert compare("A=1/3", "B=2/5", options=["--prior=uniform(0, 1)"]) == compare("A=1/3", "B=2/5")


def test_an_arm_typed_in_another_case_is_not_a_new_arm(tmp_path):
    (tmp_path / "log.csv").write_text("arm,reward\nold,1\nnew,0\nOld,1\n")
    message = refusal("bandit", "compare", "--data", tmp_path / "log.csv")
    assert "row 4" in message
    assert "'old' and 'Old'" in message


SUMMARY = ["bandit", "compare", "--data", "-", "--arm-column", "v", "--reward-column", "won"]


def test_a_table_of_counts_and_a_named_control():
    text = table(v=["B", "A", "B", "C"], won=[70, 120, 80, 9], n=[400, 1000, 600, 90])
    found = answer(*SUMMARY, "--trials-column", "n", "--control", "A", stdin=text)
    assert found == compare("A=120/1000", "B=150/1000", "C=9/90")
    assert "--trials-column" in refusal(*SUMMARY, stdin=text)
    assert "not an arm" in refusal(*SUMMARY, "--trials-column", "n", "--control", "D", stdin=text)
    assert "--arm-column" in refusal(*SUMMARY[:4], stdin=text)
    swapped = table(v=["A", "B"], won=[9, 90], n=[90, 9])
    assert "row 3" in refusal(*SUMMARY, "--trials-column", "n", stdin=swapped)


def test_a_table_of_means_is_the_log_that_it_sums_up():
    random = np.random.default_rng(1)
    arms, days = ["A", "B", "A"], [random.gamma(2, 9, size) for size in (5, 40, 12)]
    log = table(v=np.repeat(arms, [5, 40, 12]), won=np.concatenate(days))
    means, sds = [day.mean() for day in days], [day.std(ddof=1) for day in days]
    text = table(v=arms, won=means, sd=sds, n=[5, 40, 12])
    found = answer(*SUMMARY, "--trials-column", "n", "--sd-column", "sd", stdin=text)
    for name, arm in answer(*SUMMARY, "--reward", "normal", stdin=log)["arms"].items():
        assert found["arms"][name] == approx(arm)
    amounts = [*SUMMARY, "--trials-column", "n", "--reward", "normal"]
    assert "--sd-column" in refusal(*amounts, stdin=text, status=2)


def test_rewards_as_exports_write_them():
    clean = answer(*SUMMARY, stdin=table(v="ABABAB", won=[0, 1, 0, 0, 1, 1]))
    assert answer(*SUMMARY, stdin=table(v="ABABAB", won=[*"ftNn", "WAHR", "oui"])) == clean
    gaps = table(v="ABABAB", won=["", 1, "NA", "NULL", 1, 1])
    assert "add --missing-as-zero" in refusal(*SUMMARY, stdin=gaps)
    assert answer(*SUMMARY, "--missing-as-zero", stdin=gaps) == clean
    assert "thousands" in refusal("bandit", "compare", "--arm=A=1/1.000", "--arm=B=0/9", status=2)


def test_a_log_with_its_own_column_names_is_imported(tmp_path):
    output("bandit", "new", tmp_path / "a.db", "--arms", "A,B", "--window", "1h")
    text = table(v=["A", "B", "B"], won=[0, 1, 1])
    output("bandit", "import", tmp_path / "a.db", "-", *SUMMARY[4:], stdin=text)
    assert answer("bandit", "status", tmp_path / "a.db")["arms"]["B"]["mean"] == 0.75


def test_no_winner_while_only_successes_have_come_in(tmp_path):
    file = tmp_path / "a.db"
    output("bandit", "new", file, "--arms", "A,B", "--window", "1h")
    output("bandit", "import", file, "-", stdin=table(arm=["A"] * 99 + ["B"], reward=[1] * 100))
    output("bandit", "choose", file, "--count", 9)
    assert output("bandit", "status", file).startswith("Wait for the pending choices")


def test_wide_characters_line_up_in_a_table():
    text = output("bandit", "compare", "--arm", "日本語の腕=1/10", "--arm", "b=2/10")
    assert "\n  日本語の腕  10 " in text
    assert "\n  b           10 " in text
