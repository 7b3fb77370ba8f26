"""Queries given the results of decisions, which follow the strategy that is best without them."""

import math

import pytest
from command import answer, refusal

WELL = """
oil ~ bernoulli(0.3)
sign ~ bernoulli(if oil then 0.8 else 0.1)
decide drill in {yes, no} knowing sign
gusher ~ bernoulli(0.5 * oil * (drill == "yes"))
maximize (drill == "yes") * (100 * oil - 40)
"""
DOSE = """
effect ~ normal(1, 1)
decide dose in {0, 2}
response ~ normal(dose * effect, 1)
maximize response
"""


@pytest.mark.parametrize(
    ("evidence", "with_oil", "without"),
    [
        (["--given", "drill=no"], 0.3 * 0.2, 0.7 * 0.9),
        (["--given", "gusher=0"], 0.3 * (0.2 + 0.8 * 0.5), 0.7),
        (["--given", "gusher + sign == 1"], 0.3 * 0.8 * 0.5, 0.7 * 0.1),
        (["--given", "gusher=0", "--given", "sign=1"], 0.3 * 0.8 * 0.5, 0.7 * 0.1),
        (["--likelihood", "gusher=1,4"], 0.3 * (0.6 + 0.4 * 4), 0.7),
    ],
)
def test_after_an_informed_decision(evidence, with_oil, without):
    result = answer("query", "-e", WELL, "oil", *evidence)
    assert list(result["results"]) == ["oil"]
    assert result["results"]["oil"]["mean"] == pytest.approx(with_oil / (with_oil + without))
    assert result["log_evidence"] == pytest.approx(math.log(with_oil + without))


def test_the_evidence_does_not_sway_the_decision():
    result = answer("query", "-e", DOSE, "effect", "dose", "--given", "response=-8")["results"]
    assert result["dose"]["mean"] == 2
    assert result["effect"]["mean"] == pytest.approx((1 - 2 * 8) / 5)


def test_what_the_best_strategy_rules_out():
    assert "best strategy" in refusal("query", "-e", DOSE, "--given", "dose=0")
    assert "best strategy" in refusal("query", "-e", WELL, "--given", "gusher > sign")


def test_solve_refuses_such_evidence():
    assert "--do drill" in refusal("solve", "-e", WELL, "--given", "gusher=0")
