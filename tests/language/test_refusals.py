"""Every fault in a model is refused with its place and its cause."""

import pytest
from command import refusal

FAULTS = {
    "a ~ normal(0, 1); b ~ normal(0, 1); c ~ normal(0, 1)\n"
    "correlate a, b = 0.9; correlate a, c = 0.9": "cannot all hold",
    "x = 1 +": "the text ends here",
    "x = (1 + 2": "never closed",
    "x = 1\n+ 2": "cannot begin with '+'",
    "x = 60,500": "60_000",
    "x = min(5, 1,000)": "60_000",
    "y = 5; x = min(y, 1,500)": "60_000",
    "y = 5; x = max(-1,500, y)": "60_000",
    "x = " + "(0 < " * 40 + "1" + " < 2)" * 40: "more than 2000 operations",
    "c ~ bernoulli(0.5); y ~ normal(2, 1); x ~ if c then normal(0, 1) else y\n"
    "observe x == 2": "write a distribution in that branch",
    'm ~ normal(0, 1); index i = rows("examples/operations.csv"); y[i] ~ normal(m, 1)\n'
    'data y[i] = column("examples/operations.csv", "risk")': "observe the elements",
    "x = 2y": "write * to multiply",
    "x = 1.": "digit after it",
    "x = 1e999": "too large",
    'x = "open': "not closed",
    "x = “a”": "curly quote (U+201C)",
    "x =\u00a01": "non-breaking space (U+00A0)",
    "x = −1": "Unicode minus",
    "x = 1 & 2": "the word and",
    "maximze x": "did you mean 'maximize'",
    "in = 3": "reserved",
    "x = if 1 > 0 then 2": "no else",
    "x = 1 < 2 > 1": "one way",
    "x = if true then 1 else 0 - 5": "else branch",
    "x = " + "(" * 300 + "1" + ")" * 300: "nested more than 200",
    "x = " + "+".join("1" * 3000): "more than 2000 operations",
    "when true x = 1": "only decide and observe",
    "x = 1; x = 2": "defined twice",
    "demand = 1; y = demnad": "did you mean 'demand'",
    "x = if true then 1 else typo": "'typo' is not defined",
    "x = lgo(2)": "did you mean 'log'",
    "x = pnorm(1, lowertail = false)": "did you mean 'lower.tail'",
    "x = pnorm()": "needs its argument 'q'",
    "x = log(1, 2)": "at most 1 argument",
    "x = log(-1)": "'x' is not a number: it computes log(-1)",
    "x = max(0, 0 / 0)": "0 / 0",
    "x = normal(0, 1)": "only on the right of ~",
    "x ~ 2 * normal(0, 1)": "only on the right of ~",
    "x ~ normal(0, -1)": "sd = -1",
    "x ~ normal(0)": "normal(mean, sd)",
    "x ~ exponential(10)": "exponential(rate = ...) or exponential(mean = ...)",
    "x ~ beta(mean = 0.5, sd = 2)": "no beta has",
    "x ~ normal(p10 = 9, p90 = 5)": "no normal has these quantiles",
    "x ~ truncate(uniform(0, 1), 2, 3)": "no valid distribution",
    "x ~ {a: 0.5, b: 0.25}": "sum to 0.75",
    "x ~ {a: -0.25, b: rest}": "of a is -0.25",
    "x ~ {a: 0.7, b: 0.5, c: rest}": "sum to 1.2",
    "x ~ {a: rest, b: rest}": "only one",
    "x ~ {a: 0.5, a: 0.5}": "listed twice",
    "x ~ {a: 0.5, 1: 0.5}": "mix labels and numbers",
    "x ~ weights {a: -1, b: -1}": "probability of a",
    "x ~ weights {a: 0}": "all 0",
    'x ~ {sun: 1}; y = x == "snu"': "did you mean 'sun'",
    "x ~ {sun: 1}; y = x + 1": "this is a label",
    "x ~ {sun: 1}; y = x == 1": "cannot be compared",
    "x ~ {sun: 1}; y = if x then 1 else 0": "where a condition is needed",
    "x ~ poisson(1); y = if x then 1 else 0": "other than 0 or 1",
    'x ~ bernoulli(0.5); y = if x then 1 else "a"': "a label and another a number",
    "x ~ {a: 0.5, b: 0.5}; y = case x {a: 1}": "no arm for b",
    "x ~ {a: 0.5, b: 0.5}; y = case x {a: 1, a: 2, b: 3}": "two arms for a",
    "x ~ poisson(1); y = case x {0: 1, 1: 2}": "add an arm else",
    "a = b; b = c; c = a": "'a' depends on 'b', which depends on 'c', which depends on 'a'",
    "decide d in {a, b} knowing x; x = d": "'d' knows 'x'",
    "small = 1; decide d in {small, large}": "also the name of a constant",
    "decide d in 5..1": "must rise",
    "decide d in between(1, 0)": "the lesser first",
    "decide d in {a when false}": "no option",
    "x ~ bernoulli(0.5); when x decide d in {a} knowing x": "not known when it applies",
    "x ~ bernoulli(0.5); when x observe x": "must be a constant",
    "x ~ normal(0, 1); y ~ normal(0, 1); observe x + y == 3": "equality on a continuous",
    "x ~ normal(0, 1); observe x == 1; observe x == 2": "impossible",
    "maximize 1; minimize 2": "one objective",
    "risk_tolerance -5": "above 0",
    "x ~ normal(0, 1); y ~ normal(x, 1); correlate x, y = 0.5": "'y' cannot be correlated",
    "x ~ normal(0, 1); y ~ normal(0, 1); correlate x, y = 2": "between -1 and 1",
    "index t = 1..1e12": "the limit is",
    "index t, u = 1..1e6; x = sum(1 for t, u)": "the limit is",
    "index t = 1..1e7; x[t] = 1": "limit of 3000000 quantities",
    "index t = 1..n; n = sum(1 for t)": "depend on the index itself",
    "index t = 1..2; x = t": "has no value here",
    "index t = 1..2; x[t] = [1, 2, 3]": "has 3 values, but the index 't' has 2",
    "index t = 1..2; x[t] = 1; x[1] = 2": "'x[1]' is defined twice",
    "index t = 1..2; x[t] = x[t - 1]": "'x[0]' is used but not defined",
    "index t = 1..2; x[t] = 1; y = x": "needs 1 subscript",
    "index t = 1..2; x[t] = 1; k ~ bernoulli(0.5); y = x[k + 1]": "subscript must be a constant",
    'index s = {well, sick}; x[s] = s == "sikc"': "did you mean 'sick'",
    "index s = 1..2; p[s] ~ dirichlet(0 for s)": "all 0",
    "r ~ beta(1, 1); x ~ poisson(r); data x = [3, -4]": "item 2 of the list, 'x' is -4",
    "r ~ beta(1, 1); x ~ poisson(r); data x = [1.5]": "whole numbers",
    "a ~ normal(0, 1); b ~ normal(a, 1); data a = [1]; data b = [1]": "need an index",
    'index i = rows("no-such-file.csv")': "no-such-file.csv",
}


@pytest.mark.parametrize("text", FAULTS, ids=lambda text: text[:50])
def test_a_fault_has_a_place_and_a_cause(text):
    message = refusal("check", "-e", text)
    assert FAULTS[text] in message
    assert message.rstrip().endswith("^")


def test_the_caret_points_at_the_fault(tmp_path):
    path = tmp_path / "model.wald"
    path.write_bytes("a = 1\r\n\tgröße = a + bb\r\n".encode())
    first, line, caret = refusal("check", path).splitlines()
    assert f"{path}:2:14: " in first
    assert line[caret.index("^") :] == "bb"


@pytest.mark.parametrize(
    ("rows", "words"),
    [("x,y\n1,2\n2,\n", "row 3"), ("x,y\n1,2\n2,4.x\n", "row 3"), ("x,y\n1,2\n2,-1\n", "row 3"),
     ("x,z\n1,2\n", "'y'")],
)  # fmt: skip
@pytest.mark.parametrize(
    "use",
    [
        'y ~ poisson(r); data y = column("rows.csv", "y")',
        'index i = rows("rows.csv"); y[i] ~ poisson(r); observe y[i] == column(i, "y")',
    ],
)
def test_a_bad_cell_is_named(tmp_path, use, rows, words):
    (tmp_path / "rows.csv").write_text(rows)
    (tmp_path / "model.wald").write_text(f"r ~ gamma(shape = 1, rate = 1); {use}")
    assert words in refusal("check", tmp_path / "model.wald")


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--set", "prise=1", "did you mean 'price'"),
        ("--set", "weather=rain", "not a constant"),
        ("--set", "price=abc", "'abc' is not defined"),
        ("--set", "price= ", "the text ends here"),
        ("--given", " ", "the text ends here"),
        ("--given", "wether=rain", "did you mean 'weather'"),
        ("--given", "weather=rian", "did you mean 'rain'"),
        ("--do", "d=7", "never 7"),
        ("--likelihood", "weather=1", "2 states"),
        ("--likelihood", "weather=1,-1", "0 or more"),
    ],
)
def test_a_bad_scenario(option, value, words):
    text = "price = 1; weather ~ {sun: 0.5, rain: 0.5}; decide d in 0..1; maximize d * price"
    assert words in refusal("check", "-e", text, option, value)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (['x ~ {"a\u201d: 1}'], "a curly quote (U+201D)"),
        (['x ~ {a: 0.5, "b\u00a0c": 0.5}; y = x == "b c"'], "a non-breaking space (U+00A0)"),
        (["x ~ {a: 0.5, b: 0.5}", "--given", "x=\u201cb\u201d"], "a curly quote (U+201C)"),
    ],
)
def test_a_pasted_character_in_a_label_is_named(arguments, name):
    assert name in refusal("query", "-e", *arguments)
