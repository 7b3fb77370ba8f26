"""Tornadoes, switch points and two-way maps, against algebra."""

import math
from statistics import NormalDist

import pytest
from command import answer, output, refusal

UMBRELLA = """
p = 0.6; error = 0.2
sun ~ bernoulli(p); forecast ~ bernoulli(if sun == 1 then 1 - error else error)
decide umbrella in {take, leave}
maximize if umbrella == "take" then 80 else 100 * sun
"""


def inputs(model, *arguments):
    return answer("sensitivity", "-e", model, *arguments)["inputs"]


def switches(effect):
    return [(change["at"], change["from"], change["to"]) for change in effect["switches"]]


def close(value):
    return pytest.approx(value, rel=1e-8)


def test_switch_points_pass_through_bayes_rule():
    found = inputs(UMBRELLA, "--given", "forecast=1", "--vary=p=0.1:0.95", "--vary=error=1%:50%")
    assert switches(found["p"]) == [(0.5, "take", "leave")]
    assert switches(found["error"]) == [(close(3 / 11), "leave", "take")]
    assert (found["p"]["low_value"], found["p"]["high_value"]) == (80, close(7600 / 77))


def test_a_decision_that_knows_something_switches_in_each_situation():
    model = UMBRELLA.replace("{take, leave}", "{take, leave} knowing forecast")
    found = inputs(model, "--vary=p=0:1", "--vary=error=0:0.5")
    assert switches(found["p"]) == [(close(16 / 17), "take", "leave"), (0.5, "take", "leave")]
    assert [change["when"] for change in found["p"]["switches"]] == [
        {"forecast": 0},
        {"forecast": 1},
    ]
    assert switches(found["error"]) == [(close(3 / 11), "leave", "take")]
    certain = inputs(model.replace("error = 0.2", "error = 0"), "--vary=p=0:1")
    assert switches(certain["p"]) == []


def test_an_option_that_is_best_only_between_grid_points():
    model = 'x = 0; decide d in {a, b}; maximize (d == "b") * (1e-4 - abs(x - 0.3337))'
    found = inputs(model, "--vary", "x=0:1")["x"]
    assert switches(found) == [(close(0.3336), "a", "b"), (close(0.3338), "b", "a")]


@pytest.mark.parametrize("first", ["", "decide go in {no, yes}; when go == 'yes'"])
def test_an_option_that_is_best_only_just_before_a_guard_closes_it(first):
    model = f"""x = 1; {first} decide d in {{stay, move when x < 10.5}}
        maximize (d == 'move') * x - 10.1 * (d != {"'none'" if first else "'stay'"})"""
    found = answer("sensitivity", "-e", model.replace("'", '"'), "--vary", "x=0:100")
    places = [switch["at"] for switch in found["inputs"]["x"]["switches"]]
    assert places == pytest.approx([10.1, 10.5])


def test_a_switch_at_zero_and_a_tie_at_the_end():
    model = 'x = 1; decide d in {a, b}; maximize (d == "b") * x'
    assert switches(inputs(model, "--vary", "x=-1:2")["x"]) == [(0, "a", "b")]
    assert switches(inputs(model, "--vary", "x=0:2")["x"]) == []


def test_usual_ranges_stop_where_the_model_turns_invalid():
    model = """
    p = 0.9; n = 12; prize = 10; nothing = 0; extra ~ {1: 0.2, 2: 0.7, 9: 0.1}
    wins ~ binomial(n, p); maximize prize * wins + extra + nothing
    """
    result = answer("sensitivity", "-e", model)
    ranges = {name: (effect["low"], effect["high"]) for name, effect in result["inputs"].items()}
    assert ranges == {
        "p": (0.72, 1),
        "n": (10, 14),
        "prize": (8, 12),
        "extra": (1, 2),
        "wins": (9, 12),
    }
    assert list(ranges) == ["prize", "n", "p", "wins", "extra"]
    assert "nothing" in result["notes"][0]


def test_a_count_switches_at_a_whole_number():
    model = 'n = 4; k ~ binomial(n, 0.5); decide d in {a, b}; maximize (d == "b") * (k - 20.2)'
    assert switches(inputs(model, "--vary", "n=1:100")["n"]) == [(41, "a", "b")]


LAUNCH = """
cost = 1; demand ~ lognormal(meanlog = 0, sdlog = 0.5); margin ~ normal(1, 0.1)
decide d in {wait, launch}; maximize (d == "launch") * (demand * margin - cost)
"""


def test_a_simulated_switch_lies_within_its_error():
    result = answer("sensitivity", "-e", LAUNCH, "--draws", "2e4")
    assert result["method"] == "simulation"
    (change,) = result["inputs"]["cost"]["switches"]
    assert 0.002 < change["at_se"] < 0.008
    assert change["at"] == pytest.approx(math.exp(0.125), abs=4 * change["at_se"])
    assert result["inputs"]["demand"]["high"] == close(math.exp(0.5 * NormalDist().inv_cdf(0.9)))


def test_points_share_their_draws_on_any_number_of_threads():
    arguments = ["--vary", "cost=0:0.5", "--vary", "margin=1:2", "--draws", "2e4"]
    found = inputs(LAUNCH, *arguments, "--threads", "1")
    assert found["cost"]["low_value"] - found["cost"]["high_value"] == close(0.5)
    assert found == inputs(LAUNCH, *arguments, "--threads", "3")


def test_a_two_way_map():
    arguments = ["--given=forecast=1", "--two-way=p,error", "--vary=p=0.05:0.95"]
    cells = answer("sensitivity", "-e", UMBRELLA, *arguments)["two_way"]["cells"]
    assert len(cells) == 21 * 21
    for cell in cells:
        odds = cell["x"] * (1 - cell["y"]) / ((1 - cell["x"]) * cell["y"])
        assert cell["best"] == ("leave" if odds > 4 + 1e-9 else "take")
    assert "= leave" in output("sensitivity", "-e", UMBRELLA, *arguments)


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["--vary", "eror=0:1"], 1, "'error'"),
        (["--vary", "p=0:2"], 1, "at p=2"),
        (["--vary", "umbrella=0:1"], 1, "cannot be varied"),
        (["--vary", "p=1:0"], 2, "LOW below HIGH"),
        (["--vary", "p=0.5"], 2, "NAME=LOW:HIGH"),
        (["--two-way", "p"], 2, "two names"),
    ],
)
def test_refusals(arguments, status, words):
    assert words in refusal("sensitivity", "-e", UMBRELLA, *arguments, status=status)


CONSTANTS = """
    years = 6; rate = 4%; p = 0.9; q = 0.3; size = 5; fee = 12; flag = 1; spare = log(1.1 - p)
    both = p * q; tolerance = 300; index t = 1..years; worth[t] = fee / (1 + rate)^t
    decide plan in {none, low, high}
    good ~ bernoulli(if plan == "high" then p else both); count ~ binomial(size, q)
    kind ~ if good then {a: q, b: rest} else weights {a: fee, b: 0, c: p}
    bonus = if count > 0 then log(count * fee) else 0
    cost = case plan {none: 0, low: 14 * p, high: 3.9 * fee}
    gain = (plan != "none") * good * sum(worth[t] for t) + (kind == "a") * bonus * flag - cost
"""


def leaves(tree):
    if isinstance(tree, dict):
        tree = [part for pair in sorted(tree.items()) for part in pair]
    return [leaf for part in tree for leaf in leaves(part)] if isinstance(tree, list) else [tree]


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("maximize gain", []),
        ("minimize -gain; risk_tolerance tolerance", ["--two-way", "fee,p"]),
        ("maximize if flag then gain else 0", ["--two-way", "years,q"]),
        ("maximize gain", ["--set", "both=0.5", "--do", "q=0.4"]),
        ("maximize gain", ["--set", "worth=[9, 9, 9, 9, 9, 12]", "--do", "good=1"]),
        ("maximize gain", ["--vary", "worth[2]=0:90", "--vary", "count", "--vary", "both=0:1"]),
        ("maximize gain", ["--do", "plan=high", "--vary", "p", "--vary", "fee"]),
        ("wide ~ binomial(6, q); maximize gain + log(wide + 1)", ["--vary", "q"]),
        ("maximize gain", ["--given", "count=2", "--two-way", "q,fee"]),
        ("observe count > size - 4; maximize gain; risk_tolerance 20", []),
        ("meter ~ normal(count, fee); observe meter == 7; maximize gain", []),
        (
            'decide sell in {no, yes when fee < 13} knowing kind when plan == "low"\n'
            'maximize if sell == "yes" then 9 - cost else gain',
            [],
        ),
    ],
)
def test_the_compiled_formula_agrees_with_solving_again(ending, words):
    check_formula(CONSTANTS + ending, words)


@pytest.mark.parametrize("known", ["sign", "rival, sign", "is_dear", "signs"])
def test_the_compiled_formula_agrees_in_each_situation(known):
    model = f"""
        p = 0.4; right = 0.7; price = 12; cut = 0.3; budget = 31
        signs = sign + (rival == "away")
        high ~ bernoulli(p); sign ~ bernoulli(if high then right else 1 - right)
        rival ~ {{in_town: cut, away: rest}}; is_dear = price + 4 * sign > 13
        decide make in {{0, 2, 4 when budget > 30}} knowing {known}
        demand = (1 + 3 * high) * (if rival == "away" then 1 else 1 - cut)
        maximize price * min(make, demand) - 6 * make
    """
    assert check_formula(model, [])["inputs"]["p"]["switches"]


def check_formula(model, words):
    found = answer("sensitivity", "-e", model, *words, "--threads", "1")
    assert found == answer("sensitivity", "-e", model, *words, "--threads", "3")
    # So many idle coins rule the formula out.
    model += "; index c = 1..14; coin[c] ~ {heads: 0.5, tails: 0.5}"
    expected = answer("sensitivity", "-e", model, *words)
    assert leaves(found) == pytest.approx(leaves(expected), rel=1e-8, abs=1e-9)
    return found


def test_a_thousand_constants_take_little_memory():
    lines = [f"price{i} = {i + 1}; sales{i} = {i + 2} * price{i}" for i in range(500)]
    total = " + ".join(f"sales{i}" for i in range(500))
    model = "\n".join([*lines, f"decide scale in 0..20; maximize scale * ({total})"])
    found = answer("sensitivity", "-e", model, "--memory", "40MB", "--threads", "2")["inputs"]
    for i in range(500):
        swing = pytest.approx(20 * 0.4 * (i + 1) * (i + 2), rel=1e-7)
        assert found[f"price{i}"]["swing"] == swing == found[f"sales{i}"]["swing"]


@pytest.mark.parametrize("attitude", ["", "; risk_tolerance 30"])
def test_each_point_of_a_simulated_curve_is_what_solve_gives(attitude):
    model = """
        mean = 50; price = 3; shape = 4; demand ~ gamma(shape = shape, scale = mean / shape)
        waste ~ beta(2, 8); rush ~ if price > 3.1 then normal(1, 1) else uniform(0, 1)
        decide stock in {30, 45, 60}
        maximize price * min(stock * (1 - waste), demand) + rush - stock
    """
    words = ["-e", model + attitude, "--draws", 4000]
    found = answer("sensitivity", *words)["inputs"]
    for name, option in [("mean", "--set"), ("price", "--set"), ("waste", "--do")]:
        for point in found[name]["curve"][1::2]:
            alone = answer("solve", *words, option, f"{name}={point['at']!r}")
            assert point["best"] == alone["best"]
            assert (point["value"], point["value_se"]) == close((alone["value"], alone["value_se"]))


@pytest.mark.parametrize("words", [["--vary=c"], ["--vary=c", "--vary=k=600:610"]])
def test_threads_that_crowd_the_memory_leave_the_curve_exact(words):
    model = """c = 900; k = 671.2; x ~ binomial(1500, 0.5); y ~ binomial(1500, 0.4)
        decide d in 0..1; maximize d * (sqrt(x * y + c) - k)"""
    words = ["sensitivity", "-e", model, *words, "--memory", "25MB", "--threads"]
    found = answer(*words, "3")
    assert found["method"] == "exact"
    assert leaves(found) == pytest.approx(leaves(answer(*words, "1")))


@pytest.mark.parametrize("peak", [1.15, 1.19, 1.21, 1.26, 1.28, 1.33])
def test_an_option_that_leads_briefly_beside_a_switch(peak):
    spike = f"max(k - 1.234, 0) + 0.002 - abs(k - {peak})"
    model = f"k = 1; decide b in 0..2; maximize case b {{0: 0, 1: k - 1.234, 2: {spike}}}"
    found = switches(inputs(model, "--vary", "k=0:4")["k"])
    assert [at for at, _, _ in found] == close(sorted([1.234, peak - 0.002, peak + 0.002]))


STOCK = """price = 5; rate = 4; fee = 6
    index t = 1..12; stock[0] = 0; demand[t] ~ poisson(rate)
    decide order[t] in 0..30 knowing stock[t - 1]
    stock[t] = max(min(stock[t - 1] + order[t], 30) - demand[t], 0)
    maximize 1e4 + sum(price * min(stock[t - 1] + order[t], demand[t]) - 2 * order[t]
                       - fee * (order[t] > 0) - 0.1 * stock[t] for t)"""


def test_many_switches_are_narrowed_together():
    """The best order is the demand's quantile at 1 - 1 / price."""
    model = """price = 3; demand ~ binomial(200, 0.5); decide order in 0..200
        index c = 1..14; coin[c] ~ bernoulli(0.5); maximize price * min(order, demand) - order"""
    found = switches(inputs(model, "--vary", "price=1.1:40")["price"])
    above = [sum(math.comb(200, k) for k in range(n + 1, 201)) / 2**200 for n in range(200)]
    assert found == [(close(1 / p), n, n + 1) for n, p in enumerate(above) if 1.1 < 1 / p < 40]


@pytest.mark.parametrize("name", ["price", "rate", "fee"])
def test_a_curve_from_one_set_of_tables_is_what_solve_gives(name):
    """The options cross so slowly, beside the 1e4, that they tie for a while."""

    def solved(x):
        return answer("solve", "-e", STOCK, "--brief", "--set", f"{name}={x!r}")

    effect = inputs(STOCK, "--vary", name)[name]
    for point in effect["curve"]:
        expected = solved(point["at"])
        assert (point["value"], point["best"]) == (close(expected["value"]), expected["best"])
    assert effect["switches"]
    for at, before, after in switches(effect):
        assert [solved(at * share)["best"] for share in (1 - 1e-6, 1 + 1e-6)] == [before, after]
