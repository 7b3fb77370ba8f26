"""`convert` on models written by hand: the answers stay, or the model is refused by name."""

import shutil
import subprocess

import numpy as np
import pytest
from command import answer, output, refusal

DIAGRAM_FORMATS = ["wald", "net", "xdsl", "bifxml"]

ORDERS = """
rate = 0.3
market ~ {good: 0.6, bad: rest}
demand ~ binomial(3, if market == "good" then 0.8 else rate)
hint ~ bernoulli(0.2 + demand / 5)
busy = demand >= 2
decide stock in 0..3 knowing hint
decide rush in {yes, no} knowing busy
short = max(demand - stock - (rush == "yes"), 0)
cost = 2 * stock + 7 * short
minimize (cost + 3 * (rush == "yes")) / 2 - 1
"""


@pytest.mark.parametrize("extension", DIAGRAM_FORMATS)
def test_formulas_become_tables_with_the_same_answers(extension, tmp_path):
    path = tmp_path / f"orders.{extension}"
    written = answer("convert", "-e", ORDERS, path)
    assert (written["chance"], written["decisions"]) == (4, 2)
    sign = 1 if extension == "wald" else -1
    wanted = answer("solve", "-e", ORDERS)["value"]
    assert answer("solve", path)["value"] == pytest.approx(sign * wanted, rel=1e-12)
    assert ("sign changed" in " ".join(written["notes"])) == (sign < 0)


def test_what_decisions_remember_is_written_as_arcs(tmp_path):
    path = tmp_path / "orders.net"
    output("convert", "-e", ORDERS, path)
    known = path.read_text().partition("potential (rush | ")[2].partition(")")[0]
    assert sorted(known.split()) == ["busy", "hint", "stock"]
    output("convert", "-e", ORDERS, path, "--limited-memory")
    assert "potential (rush | busy)" in path.read_text()


@pytest.mark.parametrize("extension", DIAGRAM_FORMATS)
def test_what_is_seen_only_sometimes_becomes_a_node(extension, tmp_path):
    model = """coin ~ bernoulli(0.5)
        decide peek in {yes, no}
        decide call in 0..1 knowing coin when peek == "yes"
        maximize 10 * (call == coin) - 2 * (peek == "yes")"""
    output("convert", "-e", model, tmp_path / f"a.{extension}")
    options = answer("solve", tmp_path / f"a.{extension}")["options"]
    assert (options["yes"]["value"], options["no"]["value"]) == pytest.approx((8, 5))


def test_the_language_keeps_observations_and_risk(tmp_path):
    model = ORDERS + 'observe market == "bad"\nrisk_tolerance 4'
    output("convert", "-e", model, tmp_path / "a.wald")
    wanted = answer("solve", "-e", model)["value"]
    assert answer("solve", tmp_path / "a.wald")["value"] == pytest.approx(wanted, rel=1e-12)


def test_an_intervention_is_written_as_a_certainty(tmp_path):
    output("convert", "tests/networks/files/lawn.bif", tmp_path / "a.bif", "--do", "sprinkler=on")
    results = answer("query", tmp_path / "a.bif")["results"]
    assert results["sprinkler"]["probabilities"]["on"] == 1
    assert results["lawn"]["probabilities"]["soaked"] == pytest.approx(0.4 + 0.27 + 0.198)


@pytest.mark.parametrize(
    ("model", "extension", "cause"),
    [
        (ORDERS, "bif", "decision 'stock'"),
        (ORDERS + "risk_tolerance 4", "net", "risk_tolerance"),
        (ORDERS + "observe hint == 1", "xdsl", "observation"),
        ("x ~ normal(0, 1)", "net", "'x' as Hugin NET: it is continuous"),
        ("n ~ poisson(3)", "bif", "'n' as BIF: it is unbounded"),
        ("decide d in between(0, 1); maximize d", "bifxml", "decision 'd'"),
        ('decide a in {p, q}; when a == "p" decide b in 1..2; maximize a == "p"', "net", "guard"),
        ("x ~ bernoulli(0.5); y ~ bernoulli(x + 0.5)", "bif", "'y'"),
        ("index i = 1..40; x[i] ~ bernoulli(0.5); y ~ bernoulli(mean(x[i] for i))", "bif", "large"),
    ],
)
def test_a_refusal_leaves_the_old_file(model, extension, cause, tmp_path):
    path = tmp_path / f"a.{extension}"
    path.write_text("kept")
    assert cause in refusal("convert", "-e", model, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["kept"]


def test_an_unknown_extension_is_bad_usage(tmp_path):
    assert ".xdsl" in refusal("convert", "-e", ORDERS, tmp_path / "a.txt", status=2)


def test_dot_draws_any_model_and_keeps_names_as_text(tmp_path):
    model = (
        'k = 2; `a"&lt;\\N` ~ normal(0, k); decide d in {1, 2} knowing `a"&lt;\\N`; maximize d * k'
    )
    output("convert", "-e", model, tmp_path / "a.dot")
    text = (tmp_path / "a.dot").read_text()
    assert r'"a\"&lt;\\N" -> "d" [style=dashed]' in text and '"k"' not in text
    assert '"d" [shape=box]' in text and "shape=diamond" in text
    if shutil.which("dot"):
        drawn = subprocess.run(
            ["dot", "-Tsvg"], input=text, capture_output=True, text=True, check=True
        )
        assert r">a&quot;&amp;lt;\N</text>" in drawn.stdout


@pytest.mark.parametrize("extension", ["wald", "bif", "net", "xdsl", "bifxml"])
def test_equal_rows_keep_their_arc(extension, tmp_path):
    model = "a ~ {p: 0.5, q: 0.5}; b ~ case a {p: {u: 0.5, v: 0.5}, q: {u: 0.5, v: 0.5}}"
    output("convert", "-e", model, tmp_path / f"out.{extension}")
    output("convert", tmp_path / f"out.{extension}", tmp_path / "out.dot")
    assert '"a" -> "b"' in (tmp_path / "out.dot").read_text()


def test_a_continuous_model_is_saved_as_its_text_unless_it_was_changed(tmp_path):
    model, path = "m = 1; x ~ normal(m, 1)", tmp_path / "out.wald"
    output("convert", "-e", model, path)
    assert path.read_text() == model
    assert "continuous" in refusal("convert", "-e", model, path, "--set", "m=2")


def test_large_tables_stay_exact_in_the_language(tmp_path):
    random, size = np.random.default_rng(1), 24
    a, b = random.dirichlet(np.ones(size), 2)
    c = random.dirichlet(np.ones(size), (size, size))
    d = random.dirichlet(np.ones(size), (size, size))
    states = " ".join(f'"s{i}"' for i in range(size))
    text = "".join(f"node {name} {{ states = ({states}); }}\n" for name in "abcd")
    for heading, table in {"a": a, "b": b, "c | b a": c, "d | a c": d}.items():
        text += f"potential ({heading}) {{ data = ({' '.join(map(str, table.flat))}); }}\n"
    (tmp_path / "in.net").write_text(text)
    output("convert", tmp_path / "in.net", tmp_path / "out.wald")
    for more, first in [((), a), (("--do", "a=s3"), np.eye(size)[3])]:
        found = answer("query", tmp_path / "out.wald", "d", *more)
        assert found["method"] == "exact"
        assert list(found["results"]["d"]["probabilities"].values()) == pytest.approx(
            np.einsum("a,b,bac,acd->d", first, b, c, d), rel=1e-12
        )
