"""query, simulate and check."""

import csv
import math

import numpy as np
import pytest
from command import answer, output, refusal

DIAGNOSIS = ("examples/diagnosis.wald", "health", "--given", "test=positive")
MIXED = ("-e", 'x ~ normal(3, 2); kind ~ {"=a": 0.25, "b, c": rest}; n ~ poisson(4)')


def test_steps_show_bayes_rule():
    evidence = 0.005 * 0.99 + 0.995 * 0.05
    got = answer("query", *DIAGNOSIS, "--steps")
    assert got["steps"]["sick"] == pytest.approx(
        {"prior": 0.005, "likelihood": 0.99, "joint": 0.00495, "posterior": 0.00495 / evidence}
    )
    assert got["log_evidence"] == pytest.approx(math.log(evidence))
    text = output("query", *DIAGNOSIS, "--steps")
    assert text.startswith("Given the evidence, health is most likely well (91%).")
    assert "one quantity" in refusal("query", "examples/diagnosis.wald", "--steps", status=2)


def test_a_closed_form_is_named():
    arguments = ("query", "examples/normal-return.wald", "gain < 0", "gain")
    results = answer(*arguments)["results"]
    assert results["gain < 0"] == {"probability": pytest.approx(0.09121121972587)}
    assert results["gain"]["distribution"] == {"family": "normal", "mean": 2000, "sd": 1500}
    assert results["gain"]["quantiles"]["0.975"] == pytest.approx(4939.94597681)
    assert "gain < 0 is 9.12%. gain is normal(2000, 1500)" in output(*arguments)


def test_simulated_figures_carry_errors():
    got = answer("query", *MIXED, "--method", "simulation", "--draws", "1e4")
    x, kind = got["results"]["x"], got["results"]["kind"]
    assert (got["method"], got["draws"]) == ("simulation", 10000)
    assert x["mean_se"] == pytest.approx(0.02, rel=0.2)
    assert x["quantiles_se"].keys() == x["quantiles"].keys()
    assert kind["probabilities_se"]["=a"] == pytest.approx(math.sqrt(3 / 16) / 100, rel=0.2)


def test_query_as_csv_agrees_with_json():
    results = answer("query", *MIXED)["results"]
    rows = list(csv.DictReader(output("query", *MIXED, "--csv").splitlines()))
    assert [row["state"] for row in rows if row["name"] == "kind"] == ["'=a", "b, c"]
    (x,) = (row for row in rows if row["name"] == "x")
    assert float(x["quantiles.0.25"]) == results["x"]["quantiles"]["0.25"]


def test_draws_are_the_same_as_csv_and_json_on_any_threads():
    arguments = ("simulate", *MIXED, "--draws", "30000")
    text = output(*arguments, "--threads", 1)
    assert text == output(*arguments, "--threads", 3)
    assert text != output(*arguments, "--seed", 2)
    rows = list(csv.DictReader(text.splitlines()))
    draws = answer(*arguments)["draws"]
    assert [float(row["x"]) for row in rows] == draws["x"]
    assert [row["kind"].lstrip("'") for row in rows] == draws["kind"]
    assert len(rows) == 30000
    assert np.mean(draws["x"]) == pytest.approx(3, abs=0.05)


def test_a_refused_simulation_writes_nothing():
    assert "did you mean 'kind'" in refusal("simulate", *MIXED, "knid")
    assert refusal("simulate", "-e", "x ~ normal(0, 1); y = log(x)", "y")


def test_check_counts():
    got = answer("check", "examples/diagnosis.wald")
    assert (got["chance"], got["decisions"], got["constants"], got["table_size"]) == (2, 0, 3, 4)
    got = answer("check", "examples/launch.wald")
    assert (got["chance"], got["decisions"], got["objective"]) == (13, 1, "maximize")
    assert "table_size" not in got


def test_check_finds_an_outcome_that_is_no_number():
    assert "-e:1:" in refusal("check", "-e", "x ~ {-1: 0.5, 1: 0.5}; maximize sqrt(x)")


def test_check_finds_impossible_evidence():
    assert "impossible" in refusal("check", "-e", 'x ~ {a: 1, b: 0}; observe x == "b"')
