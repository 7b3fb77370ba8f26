"""`wald bandit simulate`, against exact regret from a forward recursion over all states."""

import functools
import math
from collections import defaultdict

import mpmath
import numpy as np
import pytest
from command import answer, output, refusal

PLAIN = "thompson,ucb1,kl-ucb,epsilon-greedy,gittins,knowledge-gradient,uniform"
NODES, WEIGHTS = np.polynomial.legendre.leggauss(24)


def simulate(*arguments, **options):
    return answer("bandit", "simulate", *arguments, **options)


def listed(numbers):
    return ",".join(map(str, numbers))


def agrees(policy, key, wanted):
    return abs(policy[key] - wanted) <= 4.5 * policy[f"{key}_se"] + 1e-9


# A rule gives each arm's chance from (wins, losses) seen, pending choices and rounds left.


def highest(scores):
    ties = [score >= max(scores) - 1e-11 for score in scores]
    return [tie / sum(ties) for tie in ties]


@functools.cache
def beta_on_nodes(a, b):
    """The density and CDF at x = sin^2, where halves in the shapes leave no singularity."""
    angles = (NODES + 1) * math.pi / 4
    density = np.sin(angles) ** (2 * a - 1) * np.cos(angles) ** (2 * b - 1) * WEIGHTS
    below = [float(mpmath.betainc(a, b, 0, x, regularized=True)) for x in np.sin(angles) ** 2]
    return density / density.sum(), np.array(below)


def thompson(seen, pending, left, prior=1):
    beliefs = [beta_on_nodes(prior + wins, prior + losses) for wins, losses in seen]
    all_below = np.prod([below for _, below in beliefs], axis=0)
    return [density @ (all_below / below) for density, below in beliefs]


@functools.cache
def divergence_bound(p, room):
    low, high = p, 1.0
    while high - low > 1e-14:
        q = (low + high) / 2
        divergence = sum(x * math.log(x / y) for x, y in ((p, q), (1 - p, 1 - q)) if x)
        low, high = (q, high) if divergence < room else (low, q)
    return low


def ucb(seen, pending, left, bound):
    tries = [sum(arm) + waiting for arm, waiting in zip(seen, pending, strict=True)]
    means = [arm[0] / sum(arm) if sum(arm) else 0.5 for arm in seen]
    pairs = zip(means, tries, strict=True)
    return highest([bound(p, math.log(sum(tries)) / n) if n else 99 for p, n in pairs])


def posterior_means(seen):
    return [(wins + 1) / (wins + losses + 2) for wins, losses in seen]


def knowledge_gradient(seen, pending, left):
    means, scores = posterior_means(seen), []
    for arm, (wins, losses) in enumerate(seen):
        won, lost = (
            max(posterior_means([*seen[:arm], after, *seen[arm + 1 :]]))
            for after in ((wins + 1, losses), (wins, losses + 1))
        )
        gain = means[arm] * won + (1 - means[arm]) * lost - max(means)
        scores.append(means[arm] + left * gain)
    return highest(scores)


@functools.cache
def gittins_indices():
    table = answer("bandit", "gittins", "--discount-factor", 0.99, "--table", 12)["table"]
    return {(row["a"] - 1, row["b"] - 1): row["index"] for row in table}


RULES = {
    "thompson": thompson,
    "ucb1": functools.partial(ucb, bound=lambda p, room: p + math.sqrt(2 * room)),
    "kl-ucb": functools.partial(ucb, bound=divergence_bound),
    "epsilon-greedy": lambda seen, *_: [
        0.9 * p + 0.1 / len(seen) for p in highest(posterior_means(seen))
    ],
    "gittins": lambda seen, *_: highest([gittins_indices()[arm] for arm in seen]),
    "knowledge-gradient": knowledge_gradient,
    "uniform": lambda seen, *_: [1 / len(seen)] * len(seen),
}


def exact_regret(rule, means, horizon, batch=1):
    fresh = ((0, 0),) * len(means)
    states, regret = {(fresh, fresh): 1.0}, 0.0
    for played in range(1, horizon + 1):
        following = defaultdict(float)
        for (seen, true), chance in states.items():
            pending = [sum(now) - sum(then) for now, then in zip(true, seen, strict=True)]
            for arm, share in enumerate(rule(seen, pending, horizon - played)):
                regret += chance * share * (max(means) - means[arm])
                for won, p in ((1, means[arm]), (0, 1 - means[arm])) if share else ():
                    after = (true[arm][0] + won, true[arm][1] + 1 - won)
                    after = (*true[:arm], after, *true[arm + 1 :])
                    following[seen if played % batch else after, after] += chance * share * p
        states = following
    return regret


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize(
    ("means", "horizon", "batch"), [((0.2, 0.7, 0.45), 9, 1), ((0.6, 0.3), 10, 4)]
)
def test_regret_is_the_exact_value(name, means, horizon, batch):
    options = ["--means", listed(means), "--horizon", horizon, "--batch", batch]
    policy = simulate(*options, "--policy", name, "--runs", 200_000)["policies"][name]
    assert agrees(policy, "regret", exact_regret(RULES[name], means, horizon, batch))


def test_thompson_with_shapes_below_one():
    options = ["--means", "0.2,0.7", "--horizon", 8, "--prior", "beta(0.5, 0.5)", "--runs", 200_000]
    wanted = exact_regret(functools.partial(thompson, prior=0.5), (0.2, 0.7), 8)
    assert agrees(simulate(*options)["policies"]["thompson"], "regret", wanted)


def test_a_hundred_choices_against_a_longer_recursion():
    got = simulate(
        "--means", "0.4,0.5", "--horizon", 100, "--runs", 50_000, "--policy", "thompson,ucb1"
    )
    assert agrees(got["policies"]["thompson"], "regret", 3.31135)
    assert agrees(got["policies"]["thompson"], "best_arm_share", 0.66887)
    assert agrees(got["policies"]["ucb1"], "regret", 3.92581)
    last = got["policies"]["ucb1"]["curve"][-1]
    assert (last["at"], last["regret"]) == (100, got["policies"]["ucb1"]["regret"])


@pytest.mark.parametrize("arms", [3, 52, 53, 104, 170])
def test_ties_are_fair_among_any_number_of_arms(arms):
    for best in (0, arms // 2, arms - 1):
        means = listed(int(arm == best) for arm in range(arms))
        got = simulate("--means", means, "--horizon", 2, "--policy", "ucb1", "--runs", 10_000)
        assert agrees(got["policies"]["ucb1"], "best_arm_share", 1 / arms)


def test_normal_thompson_tries_each_arm_and_then_samples():
    got = simulate("--means", "0,1", "--sd", 2, "--horizon", 3, "--runs", 200_000)
    assert agrees(got["policies"]["thompson"], "regret", 1 + float(mpmath.ncdf(-1 / 4)))


def test_normal_policies_ignore_the_units():
    options = ["--policy", PLAIN, "--horizon", 200, "--runs", 64]
    small = simulate("--means", "0,0.5,1.5", "--sd", 1, *options)["policies"]
    large = simulate("--means", "-9000,-8500,-7500", "--sd", 1000, *options)["policies"]
    for name, policy in small.items():
        assert large[name]["regret"] == pytest.approx(1000 * policy["regret"])
        assert name == "uniform" or policy["regret"] < small["uniform"]["regret"] / 3


def test_the_asymptote():
    def asymptote(means, *options):
        return simulate("--means", means, "--runs", 2, *options).get("asymptote")

    assert asymptote("0.5" + ",0.4" * 9, "--horizon", 10_000) == pytest.approx(411.6759333658)
    assert asymptote("0,0.5,1,1.5", "--sd", 1, "--horizon", 1000) == pytest.approx(50.65687204587)
    assert asymptote("0,1", "--horizon", 10) == 0
    assert asymptote("0.4,0.5", "--horizon", 10, "--discount-factor", 0.9) is None


def test_regret_is_discounted_from_the_second_choice():
    options = ["--means", "0,1", "--horizon", 3, "--discount-factor", 0.5, "--runs", 100_000]
    assert agrees(simulate(*options, "--policy", "uniform")["policies"]["uniform"], "regret", 0.875)


def test_contexts_help_in_any_order_of_columns():
    rows = [(i % 3 == 0, i % 3 > 0) for i in range(300)]
    plain = "x1,x2,A,B\n" + "".join(
        f"{a:d},{b:d},{0.1 + 0.8 * a},{0.1 + 0.8 * b}\n" for a, b in rows
    )
    mixed = "X2;A;x1;B\r\n" + "".join(
        f"{b:d};{10 + 80 * a}%;{a:d};{10 + 80 * b}%\r\n" for a, b in rows
    )
    options = ["--scenario", "-", "--policy", "thompson,linucb,linear-thompson", "--runs", 200]
    got, again = (simulate(*options, stdin=text)["policies"] for text in (plain, mixed))
    assert got["thompson"]["regret"] > 80
    for name in ("linucb", "linear-thompson"):
        assert got[name]["regret"] < 12
        assert again[name]["regret"] == pytest.approx(got[name]["regret"])


@pytest.mark.parametrize("batch", [1, 7])
def test_linear_thompson_with_a_constant_context_is_thompson(batch):
    options = [
        "--scenario",
        "-",
        "--sd",
        1,
        "--policy",
        "thompson,linear-thompson",
        "--batch",
        batch,
    ]
    got = simulate(*options, "--runs", 20_000, stdin="x1,A,B\n" + "1,0,0.5\n" * 40)["policies"]
    plain, linear = got["thompson"], got["linear-thompson"]
    assert abs(plain["regret"] - linear["regret"]) < 6.5 * plain["regret_se"]


def test_a_half_life_follows_drift():
    text = "x1,A,B\n" + "1,0.8,0.2\n" * 1000 + "1,0.1,0.5\n" * 1000
    options = ["--scenario", "-", "--policy", "thompson,linear-thompson,gittins", "--runs", 64]
    keeps = simulate(*options, stdin=text)["policies"]
    forgets = simulate(*options, "--half-life", 50, stdin=text)["policies"]
    assert all(forgets[name]["regret"] < 0.8 * keeps[name]["regret"] for name in keeps)


@pytest.mark.parametrize(
    "problem",
    [
        ["--means", "0.1:0.7:0.01", "--horizon", 150, "--policy", PLAIN, "--runs", 21],
        ["--means", "0.1,0.7,0.6", "--horizon", 200, "--policy", PLAIN, "--runs", 300],
        ["--means", "0,1,2", "--sd", 2, "--horizon", 60, "--batch", 7, "--policy", PLAIN],
        [
            "--scenario",
            "examples/two-audiences.csv",
            "--half-life",
            40,
            "--runs",
            50,
            "--policy",
            "linucb,linear-thompson,kl-ucb",
        ],
    ],
)
def test_threads_and_instruction_sets_change_nothing(problem):
    first = simulate(*problem, "--threads", 1)
    for isa, threads in (("avx2", 2), ("baseline", 5)):
        assert simulate(*problem, "--threads", threads, env={"WALD_ISA": isa}) == first
    assert simulate(*problem, "--seed", 2) != first


def test_text_names_the_best_policy_first():
    text = output(
        "bandit", "simulate", "--means", "0.2,0.8", "--horizon", 50, "--policy", "uniform,thompson"
    )
    assert text.startswith("Over 50 choices, thompson has the least regret")


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--means 0.4,1.5 --horizon 9", 1, "1.5 is not a success rate"),
        ("--means 0.4 --horizon 9", 1, "at least two arms"),
        ("--means 0.4,0.5 --horizon 0", 1, "at least 1"),
        ("--means 0.4,0.5", 2, "--horizon"),
        ("--means 0.4,0.5 --horizon 9 --runs 1", 1, "2 runs"),
        ("--means 0.4,0.5 --horizon 9 --batch 0", 1, "--batch"),
        ("--means 0.4,0.5 --horizon 9 --sd 0", 1, "--sd must be above 0"),
        ("--means 0.4,0.5 --horizon 9 --discount-factor 1 --policy gittins", 1, "below 1"),
        ("--means 0.4,0.5 --horizon 9 --prior normal(0,1)", 1, "beta"),
        ("--means 0.4,0.5 --horizon 9 --policy thomson", 2, "did you mean 'thompson'"),
        ("--means 0.4,0.5 --horizon 9 --policy ucb1,ucb1", 2, "twice"),
        ("--means 0.4,0.5 --horizon 9 --policy linucb", 1, "needs a context"),
        ("--means 0.4,0.5 --horizon 1e12 --runs 1e6", 1, "past the limit"),
    ],
)
def test_refusals(options, status, words):
    assert words in refusal("bandit", "simulate", *options.split(), status=status)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("round,A,B\n1,0.1,0.2\n2,0.1,0.2\n", "row 3, column 'round'"),
        ("x1,x3,A,B\n1,1,0.1,0.2\n", "'x3' is out of sequence"),
        ("x1,A\n1,0.1\n", "two arms"),
        ("A,B\n0.1,0.2\n0.1,\n", "row 3, column 'B'"),
    ],
)
def test_bad_scenarios(text, words):
    assert words in refusal("bandit", "simulate", "--scenario", "-", stdin=text)


def test_draws_are_runs_and_a_precision_adds_to_them():
    problem = ["--means", "0.4,0.5", "--horizon", 50, "--policy", "uniform,thompson"]
    assert simulate(*problem, "--draws", 300) == simulate(*problem, "--runs", 300)
    precise = simulate(*problem, "--precision", 0.01)
    assert 0.008 < max(policy["regret_se"] for policy in precise["policies"].values()) <= 0.01
    limited = output("bandit", "simulate", *problem, "--precision", 0.001, "--runs", 2000)
    assert "2,000 draws" in limited and "still above" in limited
    assert "less precision" in refusal("bandit", "simulate", *problem, "--precision", 1e-9)


def test_a_discount_factor_of_one_is_no_discount():
    problem = ["--means", "0.4,0.5", "--horizon", 50, "--policy", "knowledge-gradient"]
    assert simulate(*problem, "--discount-factor", 1) == simulate(*problem)
