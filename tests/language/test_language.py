"""What the language means, by hand-worked values."""

import math

import pytest
from command import answer, refusal
from workbooks import workbook


def results(text, *arguments):
    return answer("query", "-e", text, *arguments)["results"]


def mean(text, name, *arguments):
    return results(text, name, *arguments)[name]["mean"]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("-2^2 * 1.5 + 2^3^2 - 60_000 * 5%", -2494),
        ("2^-1", 0.5),
        ("0.65%", 0.0065),
        (".5 + 1e-3", 0.501),
        ("10 - 4 - 3", 3),
        ("12 / 3 / 2", 2),
        ("1 < 2 <= 2", 1),
        ("3 > 2 > 2", 0),
        ("not 1 > 2 and true or FALSE", 1),
        ("1 + if 2 > 1 then 10 else 20", 11),
        ("if 0 > 1 then log(-1) else if false then 2 else 3", 3),
        ("false and log(-1) > 0", 0),
        ("2 * case 3 {1: 10, 3: 30, else: 0}", 60),
        ('case "b" {a: 1, b: 2} + 1', 3),
        ("round(2.5) + round(3.5) + floor(-0.5) + ceil(0.5)", 6),
        ("max(1, 5, 3) - min(4, 2) + mean(1, 2) + sum(1, 2) + prod(2, 3)", 13.5),
        ("pnorm(sd = 2, 1, 1)", 0.5),
        ("choose(5, 2)", 10),
    ],
)
def test_expressions(expression, value):
    assert answer("calc", expression)["value"] == value


def test_layout():
    text = """
    # Lines go on after an operator, and before then, else and knowing.
    `unit cost` = 2 +
        3; größe = (1
        + 1)
    x ~ case c
    {
      a: {-1: 0.25
          1: rest}
      else: if größe > 1
            then 4
            else 5
    }
    c ~ {a: 50%, "b c": 50%,}
    beta = 3; data = beta * `unit cost`
    y = x + data
    """
    assert mean(text, "y") == 15 + 0.5 * 0.5 + 0.5 * 4


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_as_any_editor_saves_it(tmp_path, ending):
    path = tmp_path / "model.wald"
    lines = [b"\xef\xbb\xbf# caf\xe9", b"x ~ {1: 0.25,", b"\t3: rest}", b"y = 2 * x"]
    path.write_bytes(ending.encode().join(lines))
    assert answer("query", path, "y")["results"]["y"]["mean"] == 5


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        ("beta(mean = 0.2, sd = 0.1)", 0.2),
        ("gamma(shape = 3, scale = 2)", 6),
        ("gamma(rate = 2, shape = 3)", 1.5),
        ("exponential(mean = 7)", 7),
        ("normal(p90 = 9, p10 = 5)", 7),
        ("normal(sd = 1, 4)", 4),
        ("weibull(mean = 10, sd = 3)", 10),
        ("truncate(truncate(uniform(0, 10), 2, 20), max = 4)", 3),
        ("weights {1: 1, 5: 3}", 4),
    ],
)
def test_forms_of_distributions(law, expected):
    assert mean(f"x ~ {law}", "x") == pytest.approx(expected)


def test_a_rest_that_is_only_rounding_is_zero():
    found = results("x ~ {a: 0.1, b: 0.2, c: 0.7, d: rest}", "x")
    assert found["x"]["probabilities"]["d"] == 0


def test_indices_lists_and_reductions():
    text = """
    index t = 1..3; index s, r = {up, down}
    move[r, s] = [[0.9, 0.1], [0.5, 0.5]]
    share[0, s] = s == "up"
    share[t, s] = sum(share[t - 1, r] * move[r, s] for r)
    pay[t] = [10, 20, 30]
    rise[t] = if t > 1 and pay[t - 1] > 0 then pay[t] - pay[t - 1] else 0
    total = sum(pay[t] * share[t, s] * case s {up: 1, down: 0} for t, s) + max(rise[t] for t)
    """
    assert mean(text, "total") == pytest.approx(10 * 0.9 + 20 * 0.86 + 30 * 0.844 + 10)
    assert mean(text, "share[2,down]") == pytest.approx(0.14)
    assert mean(text, "2 * share[2, down]") == pytest.approx(0.28)
    assert list(results(text, "pay")) == ["pay[1]", "pay[2]", "pay[3]"]
    assert mean(text, "pay[2]", "--set", "pay=[1, 2, 3]") == 2
    assert mean(text, "rise[3]", "--set", "pay[3]=100") == 80


def test_dirichlet_moments():
    text = "index s = {a, b, c, d}; n[s] = [2, 0, 5, 3]; p[s] ~ dirichlet(n[s] for s)"
    found = results(text, "p", 'p["a"] * p["d"]', "sum(p[s] for s)", "--draws", "2e5")
    for name, expected in {
        "p[a]": 0.2,
        "p[c]": 0.5,
        "p[d]": 0.3,
        'p["a"] * p["d"]': 6 / 110,
    }.items():
        assert abs(found[name]["mean"] - expected) <= 5 * found[name]["mean_se"] + 1e-15
    assert found["p[b]"]["mean"] == 0
    assert found["p[c]"]["sd"] == pytest.approx(math.sqrt(0.25 / 11), rel=0.01)
    assert found["sum(p[s] for s)"]["mean"] == pytest.approx(1, abs=1e-12)


def test_a_plate_means_what_its_rows_would(tmp_path):
    (tmp_path / "rows.csv").write_text(
        "group,n,seen,state\na,10,3,exact\nb,5,4,over\na,8,1,exact\n"
    )
    model = tmp_path / "model.wald"
    model.write_text("""
    index g = {a, b}; index i = rows("rows.csv")
    rate[g] ~ {0.2: 0.5, 0.6: 0.5}
    p[i] = rate[column(i, "group")]
    hits[i] ~ binomial(column(i, "n"), p[i])
    when column(i, "state") == "exact" observe hits[i] == column(i, "seen")
    when column(i, "state") == "over" observe hits[i] > column(i, "seen")
    """)

    def chance(n, k, p):
        return math.comb(n, k) * p**k * (1 - p) ** (n - k)

    a = [chance(10, 3, p) * chance(8, 1, p) / 2 for p in (0.2, 0.6)]
    b = [p**5 / 2 for p in (0.2, 0.6)]
    for extra in [], ["hits[1]"]:
        found = answer("query", model, "rate", *extra)
        assert found["results"]["rate[a]"]["probabilities"]["0.2"] == pytest.approx(a[0] / sum(a))
        assert found["results"]["rate[b]"]["probabilities"]["0.2"] == pytest.approx(b[0] / sum(b))
        assert found["log_evidence"] == pytest.approx(math.log(sum(a) * sum(b)))


def test_a_guard_sees_only_what_was_revealed():
    text = """
    damage ~ {none: 0.5, bad: 0.5}
    decide look in {yes, no}
    decide first in {go} knowing damage when look == "yes"
    when look == "yes" and damage == "bad" decide mend in {yes, no}
    maximize 10 * (mend == "yes") - (look == "yes")
    """
    found = answer("solve", "-e", text)
    assert (found["options"]["yes"]["value"], found["options"]["no"]["value"]) == (4, 0)


def test_a_fixed_decision_is_still_none_where_it_is_not_made():
    text = """
    decide go in {yes, no}
    when go == "yes" decide size in {1, 2}
    maximize if go == "yes" then size else (size == "none") * 5
    """
    options = answer("solve", "-e", text, "--do", "size=2")["options"]
    assert (options["yes"]["value"], options["no"]["value"]) == (2, 5)


def test_a_scenario():
    text = 'mode = "fast"; n = 2; x ~ binomial(n, if mode == "slow" then 0.1 else 0.5)'
    assert mean(text, "x", "--set", "n=10", "--set", "mode=slow") == pytest.approx(1)
    assert mean(text, "x", "--do", "n=10") == pytest.approx(5)
    assert mean(text, "x", "--given", "x>=1") == pytest.approx(4 / 3)
    assert mean(text, "x", "--given", "x=2") == 2
    assert mean(text, "x", "--likelihood", "x=0,50%,1") == pytest.approx(1.5)


MIXED = "c ~ bernoulli(0.3); x ~ if c then {} else {}; "


@pytest.mark.parametrize("method", ["exact", "simulation"])
@pytest.mark.parametrize(
    ("text", "chance", "evidence"),
    [
        (MIXED.format("normal(0, 1)", 1) + "observe x == 1", 0, 0.7),
        (MIXED.format("gamma(shape = 0.5, rate = 1)", 0) + "observe x == 0", 0, 0.7),
        (MIXED.format("exponential(mean = 1)", 0) + "data x = [0, 0]", 0, 0.7),
        (MIXED.format("exponential(mean = 1)", 0) + "data x = [1, 2]", 1, 0.3 * math.exp(-3)),
        (MIXED.format("normal(1, 1)", "poisson(1)") + "observe x == 1", 0, 0.7 / math.e),
        (MIXED.format("uniform(0, 1)", "poisson(1)") + "observe x == 0.5", 1, 0.3),
    ],
)
def test_a_probability_outweighs_any_density(text, chance, evidence, method):
    result = answer("query", "-e", text, "c == 1", "--method", method)
    assert result["results"]["c == 1"]["probability"] == chance
    error = 4 * result.get("log_evidence_se", 1e-12)
    assert result["log_evidence"] == pytest.approx(math.log(evidence), abs=error)


def test_a_truncated_family_keeps_its_own_ends():
    narrowed = results("x ~ uniform(0, 10); observe x > 6", "x")["x"]["distribution"]
    assert narrowed == {"family": "uniform", "min": 6, "max": 10}
    cut = results("x ~ triangular(0, 1, 10); observe x > 6", "x")["x"]["distribution"]
    assert (cut["min"], cut["max"], cut["truncated_min"]) == (0, 10, 6)


def test_a_model_names_the_sheet_of_a_workbook(tmp_path):
    book = workbook(tmp_path / "book.xlsx", payoff="<v>7</v>")
    text = f"""index i = rows("{book}", sheet = "second")
        bad[i] = column("{book}", "bad", sheet = "second")
        total = sum(column(i, "good") * bad[i] for i)"""
    assert mean(text, "total") == 1 * 3 + 7 * 2
    assert "no sheet 'third'" in refusal("check", "-e", text.replace("second", "third"))


def test_the_option_for_sheets_is_not_passed_over_in_silence():
    assert 'sheet = "May"' in refusal("query", "examples/umbrella.wald", "--sheet", "May", status=2)


def test_comments_above_a_single_column_are_skipped(tmp_path):
    (tmp_path / "x.csv").write_text("# Exported on Monday\n# From line 2\nx\n4\n5\n")
    text = f'index i = rows("{tmp_path}/x.csv"); total = sum(column(i, "x") for i)'
    assert mean(text, "total") == 9


def test_a_total_of_many_unlike_trials_is_exact():
    text = "index i = 0..5000; x[i] ~ bernoulli(i / 5000); total = sum(x[i] for i)"
    found = answer("query", "-e", text, "total")
    total, variance = found["results"]["total"], sum(i * (5000 - i) for i in range(5001)) / 5000**2
    assert found["method"] == "exact"
    assert [total["mean"], total["sd"] ** 2] == pytest.approx([2500.5, variance], rel=1e-9)


def test_a_total_of_many_large_counts_is_exact():
    text = "index i = 1..2000; x[i] ~ poisson(i); total = sum(x[i] for i)"
    found = answer("query", "-e", text, "total")
    total = found["results"]["total"]
    assert found["method"] == "exact"
    assert [total["mean"], total["sd"] ** 2] == pytest.approx([2001000] * 2)


@pytest.mark.parametrize(
    ("rest", "expected_mean", "variance"),
    [
        ("t = a + b + c + d + e", 11.5, 5 + 1 + 1.5 + 1.125),
        ("t = a + b + a", 7, 11),
        ("index i = 1..9; x[i] ~ bernoulli(0.5); t = c + sum(x[i] for i)", 6.5, 3.25),
        ("x ~ bernoulli(0.1); y ~ bernoulli(0.1); z ~ bernoulli(0.5); t = x + y + z", 0.7, 0.43),
        ("t = (a + b) - b", 2, 2),
        ("s = a + b; t = s + 2 * a", 9, 21),
        ("t = a + b; observe a == 4", 7, 3),
        ("t = c + d; observe c > 3", 7, 1.5),
        ("t = a + b; observe t == 5; u = a", 5, 0),
    ],
)
def test_counts_are_pooled_only_where_their_total_alone_matters(rest, expected_mean, variance):
    counts = "a ~ poisson(2); b ~ poisson(3); c ~ binomial(4, 0.5); d ~ binomial(6, 0.5)"
    found = results(f"{counts}; e ~ binomial(6, 0.25); {rest}", "t")["t"]
    assert [found["mean"], found["sd"] ** 2] == pytest.approx([expected_mean, variance])


@pytest.mark.parametrize("last", ["6000: 3", "else: 3"])
def test_a_case_of_many_keys(tmp_path, last):
    arms = ", ".join(f"{key}: {key * key % 97}" for key in range(5999, -1, -1))
    (tmp_path / "m.wald").write_text(f"n ~ binomial(6000, 0.5); y = case n {{{last}, {arms}}}")
    exact = sum(math.comb(6000, n) * (n * n % 97) for n in range(2600, 3400)) / 2**6000
    assert answer("query", tmp_path / "m.wald", "y")["results"]["y"]["mean"] == pytest.approx(exact)


def test_a_case_gives_no_arm_to_a_value_that_it_ruled_out():
    text = "n ~ binomial(1, 0.5); m = n + 1; k = 2 * n; y = case m {1: 10, 2: 20, else: k}"
    assert "'n' is never 5" in refusal("query", "-e", text, "y", "--do", "n=5")
    assert mean(text, "y", "--do", "n=1") == 20
    assert mean(text, "k", "--do", "k=5") == 5


@pytest.mark.parametrize("before", ['column(i - 1, "y")', "z[i - 1]"])
def test_rows_need_only_what_their_own_branch_names(tmp_path, before):
    (tmp_path / "y.csv").write_text("y\n1\n2\n3\n")
    text = f"""a ~ normal(0, 1); index i = rows("{tmp_path}/y.csv"); z[i] = column(i, "y")
    y[i] ~ normal(if i == 1 then 0 else a * {before}, 1); observe y[i] == column(i, "y")"""
    assert mean(text, "a") == pytest.approx((1 * 2 + 2 * 3) / (1 + 1 + 4), abs=0.01)


def test_a_fraction_did_not_come_from_a_branch_that_is_a_count():
    text = "c ~ bernoulli(0.5); n ~ poisson(2); x ~ if c then normal(0, 1) else n"
    assert [mean(text, "c", "--given", f"x={x}") for x in (2, 2.5)] == [0, 1]


@pytest.mark.parametrize("method", ["exact", "simulation"])
def test_a_long_case_of_numbers_is_looked_up(tmp_path, method):
    prices = {f"k{key}": key * key % 97 for key in range(5000)}
    weights = ", ".join(f"{key}: {i % 3}" for i, key in enumerate(prices))
    arms = ", ".join(f"{key}: {price}" for key, price in reversed(prices.items()) if price != 1)
    text = f"s ~ weights {{{weights}}}; n ~ bernoulli(0.5); y = n + case s {{else: 1, {arms}}}"
    (tmp_path / "m.wald").write_text(text)
    exact = sum(i % 3 * price for i, price in enumerate(prices.values())) / 4999 + 0.5
    line = ["query", tmp_path / "m.wald", "y", "--method", method]
    margin = 1e-9 if method == "exact" else 0.5
    assert answer(*line)["results"]["y"]["mean"] == pytest.approx(exact, abs=margin)
    assert answer(*line, "--do", "s=k12")["results"]["y"]["mean"] == pytest.approx(47.5, abs=margin)


def test_a_label_that_is_set_in_other_letters():
    text = 'plan = "high"; y = if plan == "high" then 1 else 2'
    assert mean(text, "y", "--set", "plan=low") == 2
    for slip in "plan=High", "plan=hgih":
        assert "did you mean 'high'" in refusal("query", "-e", text, "y", "--set", slip)
