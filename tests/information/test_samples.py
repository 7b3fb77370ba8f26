"""`wald voi --samples`, against closed forms and sums over the rows."""

import math

import numpy as np
import pytest
from command import answer, refusal
from formulas import normal_gain
from pytest import approx

OPTIONS = ("--options", "old,new")


def saved(folder, **columns):
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    path = folder / "draws.csv"
    path.write_text("\n".join(",".join(map(str, row)) for row in [columns, *rows]))
    return path


def test_two_standard_errors_cover_the_sampling_of_the_rows(tmp_path):
    truths = {"x": normal_gain(0.5, 2), "x,y": normal_gain(0.5, math.sqrt(5))}
    scores = []
    for seed in range(100):
        x, y, z, noise = np.random.default_rng(seed).normal(size=(4, 2001))
        path = saved(tmp_path, x=x, y=y, noise=noise, old=9 * z, new=0.5 + 2 * x + y + 11 * z)
        found = answer(
            "voi", "--samples", path, *OPTIONS, "--about", "x", "--about", "x,y", "--about", "noise"
        )
        worth = found["information"]
        assert worth["noise"]["value"] <= 0.01 and worth["x,y"]["value"] <= found["evpi"]
        scores += [
            (worth[name]["value"] - truth) / worth[name]["value_se"]
            for name, truth in truths.items()
        ]
    assert 0.9 <= np.mean(np.abs(scores) <= 2) <= 0.995
    assert abs(np.mean(scores)) < 0.35


def test_twenty_inputs_have_no_upward_bias(tmp_path):
    gains = []
    for seed in range(20):
        *inputs, rest = np.random.default_rng(seed).normal(size=(21, 1000))
        named = {f"x{i}": column for i, column in enumerate(inputs)}
        path = saved(tmp_path, **named, old=0 * rest, new=0.2 + sum(inputs) / 5 + 3 * rest)
        gains += [
            worth["value"]
            for worth in answer("voi", "--samples", path, *OPTIONS, "--about", ",".join(named))[
                "information"
            ].values()
        ]
    assert np.mean(gains) == approx(
        normal_gain(0.2, math.sqrt(20) / 5), abs=3 * np.std(gains) / math.sqrt(20)
    )


def test_skewed_noise_does_not_pass_for_a_sharp_border(tmp_path):
    def advantages(onset, death, ratio, price):
        """Of two doses that slow an illness, by the discounted years well and sick."""
        benefits = []
        for power, cost in [(0, 0), (1, price), (1.5, 2.2 * price)]:
            well = (1 - onset) ** ratio**power
            sick = 0.96 * (1 - well) / (1 - 0.96 * (1 - death))
            benefits.append((18000 - 2.5 * cost + 9500 * sick) / (1 - 0.95 * well))
        return np.array(benefits) - benefits[0]

    def others(rng, count):
        return rng.lognormal(math.log(0.7), 0.25, count), rng.gamma(6, 150, count)

    scores, inner = [], others(np.random.default_rng(99), 200)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x, y = rng.beta(4, 36, 1000), rng.beta(6, 34, 1000)
        values = advantages(x, y, *others(rng, 1000))
        rule = advantages(x[:, None], y[:, None], *inner).mean(2).argmax(0)
        truth = values[rule, range(1000)].mean() - values.mean(1).max()
        path = saved(tmp_path, x=x, y=y, a=values[0], b=values[1], c=values[2])
        found = answer("voi", "--samples", path, "--options", "a,b,c", "--about", "x,y")
        worth = found["information"]["x,y"]
        scores.append((worth["value"] - truth) / worth["value_se"])
    assert abs(np.mean(scores)) < 0.25


def test_labels_are_grouped_and_odd_columns_get_an_answer_or_a_note(tmp_path):
    random = np.random.default_rng(1)
    level, rows = random.integers(3, size=3000), np.arange(3000)
    new = np.array([4, -6, 3])[level] + random.normal(size=3000)
    path = saved(
        tmp_path,
        soil=np.array(["clay", "sand", "rock"])[level],
        fixed=0 * rows + 7,
        id=[f"run {row}" for row in rows],
        old=0 * rows,
        new=new,
    )
    found = answer("voi", "--samples", path, *OPTIONS)
    assert list(found["information"]) == ["soil", "fixed"] and "'id'" in found["notes"][0]
    assert found["information"]["soil"]["value"] == approx(
        new[level != 1].sum() / 3000 - max(new.mean(), 0)
    )
    assert found["information"]["fixed"]["value"] == 0
    assert found["options"]["new"]["probability_best"] == approx(np.mean(new > 0))
    assert answer("voi", "--samples", path, *OPTIONS, "--minimize")["evpi"] == approx(found["evpi"])
    assert "column 'id'" in refusal("voi", "--samples", path, *OPTIONS, "--about", "id")
    assert "did you mean 'soil'?" in refusal("voi", "--samples", path, *OPTIONS, "--about", "soul")
    assert "'clay' is not a number" in refusal(
        "voi", "--samples", path, "--options", "old,soil"
    ).replace("sand", "clay").replace("rock", "clay")
    study = 'seen ~ bernoulli(if soil == "sand" then 1 else 0)'
    studied = answer("voi", "--samples", path, *OPTIONS, "--study", study, "--about", "seen")
    assert studied["information"]["seen"]["value"] == approx(found["information"]["soil"]["value"])


def test_prices(tmp_path):
    costs, effects = np.random.default_rng(2).normal([[[10], [30]], [[1], [2]]], 3, (2, 2, 500))
    path = saved(tmp_path, c0=costs[0], c1=costs[1], e0=effects[0], e1=effects[1])
    found = answer(
        "voi",
        "--samples",
        path,
        *OPTIONS,
        "--costs",
        "c0,c1",
        "--effects",
        "e0,e1",
        "--price",
        "0:40:20",
    )
    assert len(found["curve"]) == 3
    for point in found["curve"]:
        benefits = point["at"] * effects - costs
        assert point["evpi"] == approx(benefits.max(0).mean() - benefits.mean(1).max(), abs=1e-9)
        assert point["best"] == ["old", "new"][benefits.mean(1).argmax()]
        assert point["probability_best"][1] == approx(np.mean(benefits[1] > benefits[0]))


@pytest.mark.parametrize("study", ["y ~ binomial(n, p)", "n = 3; y ~ binomial(n, p)"])
def test_a_study_against_sums_over_the_rows(tmp_path, study):
    p = np.random.default_rng(3).beta(2, 3, 3003)
    new = 1000 * (p - 0.5)
    path = saved(tmp_path, p=p, old=0 * p, new=new)
    options = ("voi", "--samples", path, *OPTIONS, "--study", study, "--about", "y", "--cost", "n")
    curve = answer(*options, "--over", "n=4,60")["curve"]
    for point, n in zip(curve, (4, 60), strict=True):
        truth = sum(
            max(0, np.mean(math.comb(n, k) * p**k * (1 - p) ** (n - k) * new)) for k in range(n + 1)
        )
        assert point["net"] == approx(truth - n, abs=point["value_se"])
    spaced = [
        word.replace("(n,", "(`the n`,").replace("n =", "`the n` =") for word in options[3:-2]
    ]
    found = answer(*options[:3], *spaced, "--over", "`the n`=4,60")["curve"]
    assert [point["value"] for point in found] == [point["value"] for point in curve]
    assert answer(*options, "--set", "n=60")["information"]["y"]["net"] == curve[1]["net"]


def test_a_study_that_is_invalid_names_the_row(tmp_path):
    p = np.full(100, 0.5)
    p[97] = 1.5
    path = saved(tmp_path, p=p, old=0 * p, new=p - 0.5)
    assert "row 99" in refusal(
        "voi", "--samples", path, *OPTIONS, "--study", "y ~ binomial(9, p)", "--about", "y"
    )


@pytest.mark.parametrize(
    ("about", "pays", "chance"),
    [
        ("x", lambda x, y: x > 1, 0.158655),
        ("x", lambda x, y: abs(x) < 0.1, 0.079656),
        ("x,y", lambda x, y: (x > 0) & (y > 0), 0.25),
        ("x,y", lambda x, y: x + y > 1, 0.239750),
        ("x,y", lambda x, y: x * x + y * y < 1, 0.393469),
    ],
)
def test_a_jump_is_not_blurred(tmp_path, about, pays, chance):
    x, y, noise = np.random.default_rng(0).normal(size=(3, 5000))
    path = saved(tmp_path, x=x, y=y, old=0 * x, new=np.where(pays(x, y), 1, -20) + noise)
    worth = answer("voi", "--samples", path, *OPTIONS, "--about", about)["information"][about]
    assert worth["value"] == approx(chance, abs=3 * worth["value_se"])
    assert worth["value_se"] < 0.015


@pytest.mark.parametrize(
    ("inputs", "mean"),
    [
        (2, lambda x: np.where(x[1] > np.sin(4 * x[0]), 1, -2)),
        (5, lambda x: np.where((x > 0).sum(0) >= 3, 1, -2)),
        (3, lambda x: np.where(x.prod(0) > 0.1, 2, -2)),
        (2, lambda x: np.sin(2 * x[0]) + np.cos(2 * x[1]) * x[0] - 0.2),
        (1, lambda x: np.where(x[0] > 2.8, 3, -1)),
    ],
)
def test_errors_cover_what_a_small_sample_cannot_fit(tmp_path, inputs, mean):
    """Against the best rule on the same rows, which leaves out the luck of the sample."""
    scores = []
    for seed in range(12):
        *x, rest = np.random.default_rng(seed).normal(size=(inputs + 1, 1000))
        named, means = {f"x{i}": column for i, column in enumerate(x)}, mean(np.array(x))
        new = means + rest
        path = saved(tmp_path, **named, old=0 * rest, new=new)
        found = answer("voi", "--samples", path, *OPTIONS, "--about", ",".join(named))
        (worth,) = found["information"].values()
        best = np.mean(new * (means > 0)) - max(new.mean(), 0)
        scores.append((worth["value"] - best) / worth["value_se"])
    assert np.max(np.abs(scores)) < 2 and abs(np.mean(scores)) < 0.9


def test_resampling_that_leaves_few_draws_is_not_taken_for_a_discrete_input(tmp_path):
    random = np.random.default_rng(9)
    x, y = random.normal(size=(2, 24))[:, random.integers(24, size=2000)]
    found = answer("voi", "--samples", saved(tmp_path, x=x, y=y, old=0 * x, new=x + y), *OPTIONS)
    assert "only 24 are different" in found["notes"][0]
    assert found["options"]["new"]["value_se"] == approx((x + y).std() / math.sqrt(24), rel=0.15)


def resampled(random):
    return random.normal(size=(4, 250))[:, random.integers(250, size=2000)]


def calibrated(random):
    """Three inputs are resampled, and one is drawn afresh."""
    return np.vstack([resampled(random)[:3], random.normal(size=2000)])


def chain(random):
    draws = random.normal(size=(3000, 4))
    for step in range(1, 3000):
        draws[step] = 0.9 * draws[step - 1] + math.sqrt(1 - 0.81) * draws[step]
    return draws.T


def in_order(random):
    draws = random.normal(size=(4, 1000))
    return draws[:, draws[0].argsort()]


@pytest.mark.parametrize(
    ("draw", "note"),
    [
        (resampled, "Draws repeat"),
        (lambda random: resampled(random).round(2), "Draws repeat"),
        (calibrated, "Draws repeat"),
        (chain, "Markov chain"),
        (in_order, None),
        (lambda random: random.normal(size=(4, 1000)).round(2), None),
    ],
)
def test_errors_match_the_spread_however_the_rows_depend_on_each_other(tmp_path, draw, note):
    scores, useless = [], []
    for seed in range(20):
        x, z, noise, y = draw(np.random.default_rng(seed))
        path = saved(
            tmp_path,
            id=range(len(x)),
            x=x,
            y=y,
            noise=noise,
            old=9 * z,
            new=0.5 + 2 * x + y + 11 * z,
        )
        found = answer("voi", "--samples", path, *OPTIONS, "--about", "x", "--about", "noise")
        assert note in found["notes"][0] if note else not found.get("notes")
        worth, new = found["information"], found["options"]["new"]
        useless.append(worth["noise"]["value"])
        scores.append(
            [
                (worth["x"]["value"] - normal_gain(0.5, 2)) / worth["x"]["value_se"],
                (found["evpi"] - normal_gain(0.5, 3)) / found["evpi_se"],
                (new["probability_best"] - 0.566184) / new["probability_best_se"],
            ]
        )
    assert np.sqrt(np.mean(np.square(scores), 0)) == approx([1, 1, 1], abs=0.45)
    assert np.mean(useless) < 0.03


def test_rows_that_agree_because_inputs_are_discrete_are_independent(tmp_path):
    random = np.random.default_rng(4)
    flags, count = random.integers(2, size=(8, 3000)), random.poisson(200, 3000)
    total = np.sqrt(np.arange(2, 10)) @ (flags - 0.5)
    for inputs, new in (
        ({"total": total} | {f"flag{i}": flag for i, flag in enumerate(flags)}, total),
        ({"count": count, "log": np.log(count)}, np.sqrt(count) - 14.1),
        ({"root": np.sqrt(count // 4)}, np.sqrt(count // 4) - 7),
    ):
        found = answer(
            "voi", "--samples", saved(tmp_path, **inputs, old=0 * new, new=new), *OPTIONS
        )
        assert found["options"]["new"]["value_se"] == approx(new.std(ddof=1) / math.sqrt(3000))


def test_a_precise_study_is_not_credited_with_its_whole_row(tmp_path):
    x, rest = np.random.default_rng(5).normal(size=(2, 1000))
    path = saved(tmp_path, x=x, old=0 * x, new=0.5 + x + 3 * rest)
    asked = ("--study", "y ~ normal(x, 1e-4)", "--about", "y", "--about", "x")
    worth = answer("voi", "--samples", path, *OPTIONS, *asked)["information"]
    assert worth["y"]["value"] == approx(worth["x"]["value"], abs=worth["x"]["value_se"] / 4)


@pytest.mark.parametrize(
    ("inputs", "mean", "noise"),
    [
        (6, lambda x: x.max(0) - 1.27, 0),
        (6, lambda x: x.max(0) - 1.27, 0.5),
        (2, lambda x: np.where(x[1] > np.sin(2 * x[0]), 1, -3), 1),
        (5, lambda x: np.where((x * x).sum(0) < 4, 1, -2), 0),
    ],
)
def test_sharp_interactions_and_curved_jumps(tmp_path, inputs, mean, noise):
    *x, rest = np.random.default_rng(6).normal(size=(inputs + 1, 6000))
    named, means = {f"x{i}": column for i, column in enumerate(x)}, mean(np.array(x))
    new = means + noise * rest
    path = saved(tmp_path, **named, old=0 * new, new=new)
    asked = ("voi", "--samples", path, *OPTIONS, "--about", ",".join(named))
    found = answer(*asked)
    (worth,) = found["information"].values()
    truth = np.mean(new * (means > 0)) - max(new.mean(), 0)
    assert worth["value"] == approx(truth, abs=min(worth["value_se"], 0.035 * truth))
    assert "changes sharply" in found["notes"][0]
    if inputs == 2:
        assert answer(*asked, env={"WALD_ISA": "baseline"}) == found


def test_differences_from_a_comparator_and_names_with_points(tmp_path):
    random = np.random.default_rng(7)
    p, cost = random.beta(2, 3, 500), random.normal(4, 1, 500)
    path = saved(tmp_path, **{"p.cure": p}, cost=cost, zero=0 * p)
    asked = ("voi", "--samples", path, *OPTIONS, "--price", 10, "--about", "y")
    asked += ("--study", "y ~ binomial(20, p.cure)")
    found = answer(*asked, "--costs", "0,cost", "--effects", "0,p.cure")
    assert found == answer(*asked, "--costs", "zero,cost", "--effects", "zero,p.cure")
    gain = 10 * p - cost
    assert found["evpi"] == approx(gain.clip(0).mean() - max(gain.mean(), 0))
    assert "as 0" in refusal("voi", "--samples", path, "--options", "cost", status=2)


def test_a_group_needs_more_rows_than_columns(tmp_path):
    columns = {f"x{i}": x for i, x in enumerate(np.random.default_rng(8).normal(size=(40, 50)))}
    asked = ("--options", "0,x0", "--about", ",".join(columns))
    assert "too few" in refusal("voi", "--samples", saved(tmp_path, **columns), *asked)


@pytest.mark.parametrize(
    "options",
    [
        ("--options", "old,new"),
        ("--costs", "cost", "--effects", "effect", "--price", 9),
        ("--costs", "0,cost", "--effects", "0,effect", "--price", 9),
    ],
)
def test_a_long_table_is_refused(tmp_path, options):
    path = tmp_path / "long.csv"
    rows = [f"{i // 2},{['old', 'new'][i % 2]},{i * i % 97},{i % 7}" for i in range(200)]
    path.write_text("\n".join(["sample,Strategy,cost,effect", *rows]))
    assert "one row a draw" in refusal("voi", "--samples", path, *options)


def test_several_groups_over_several_prices():
    common = ("voi", "--samples", "examples/treatment-draws.csv", "--costs", "c0,c1")
    common += ("--effects", "e0,e1", "--price", "10000:40000:10000")
    groups = ("p_side_effect", "efficacy")
    found = answer(*common, "--about", groups[0], "--about", groups[1])
    alone = {about: answer(*common, "--about", about)["curve"] for about in groups}
    for about, curve in alone.items():
        values = [point["information"][about]["value"] for point in found["curve"]]
        assert values == [point["value"] for point in curve]
    best = max((point["value"], about, point["at"]) for about in groups for point in alone[about])
    assert (found["best_about"], found["best_at"]) == best[1:]
