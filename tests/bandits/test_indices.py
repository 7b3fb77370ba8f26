"""Gittins indices and the optimal design, against plain backward inductions."""

import functools
import random

import numpy as np
import pytest
from command import answer, refusal


def gittins(a, b, factor, *options, **settings):
    return answer(
        "bandit",
        "gittins",
        "--prior",
        f"beta({a}, {b})",
        "--discount-factor",
        factor,
        *options,
        **settings,
    )


def gain_from_playing(a, b, factor, charges):
    """For each charge, with every state kept and a lookahead twice Wald's."""
    depth = int(40 + 12 / (1 - factor))
    values = np.zeros((depth + 2, 1))
    for trials in range(depth, -1, -1):
        means = ((a + np.arange(trials + 1)) / (a + b + trials))[:, None]
        playing = means - charges + factor * (means * values[1:] + (1 - means) * values[:-1])
        values = np.maximum(playing / (1 - factor) if trials == depth else playing, 0)
    return playing[0]


@pytest.mark.parametrize(
    ("a", "b", "factor"),
    [
        (1, 1, 0.9),
        (0.01, 0.02, 0.95),
        (2, 900, 0.98),
        (300, 250, 0.99),
        (50, 0.5, 0.97),
        (1.5, 2.5, 0.3),
        (1e9, 1e9, 0.9),
        (1, 1, 1e-9),
    ],
)
def test_indices_are_within_a_millionth(a, b, factor):
    table = gittins(a, b, factor, "--table", 40)["table"]
    assert len(table) == 41 * 42 // 2
    alone = {"a": a, "b": b, "index": gittins(a, b, factor)["index"]}
    for row in [alone, table[0], table[-1], *random.Random(1).sample(table, 6)]:
        charges = row["index"] + np.array([-1e-6, 1e-6])
        below, above = gain_from_playing(row["a"], row["b"], factor, charges)
        assert below > 0 > above, row


def test_a_known_index():
    assert gittins(1, 1, 0.99)["index"] == pytest.approx(0.86985999, abs=1e-6)


def optimal(horizon, *options, **settings):
    return answer("bandit", "optimal", "--horizon", horizon, *options, **settings)["value"]


@functools.cache
def best_value(left, *arms):
    def playing(arm, other):
        p = arm[0] / sum(arm)
        won, lost = (
            best_value(left - 1, after, other)
            for after in ((arm[0] + 1, arm[1]), (arm[0], arm[1] + 1))
        )
        return p * (1 + won) + (1 - p) * lost

    return max(playing(*arms), playing(*reversed(arms))) if left else 0


@pytest.mark.parametrize("horizon", [1, 2, 3, 7, 8, 9, 16, 17])
def test_the_optimal_design_against_recursion(horizon):
    wanted = best_value(horizon, (0.5, 2), (0.5, 2))
    assert optimal(horizon, "--prior", "beta(0.5, 2)") == pytest.approx(wanted, rel=1e-13)


def test_longer_designs():
    assert optimal(200) == pytest.approx(131.0940810131, rel=1e-12)
    assert optimal(40, "--prior", "beta(2, 5)") == pytest.approx(13.76228337666, rel=1e-12)


def test_threads_and_instruction_sets_change_nothing():
    def answers(isa, threads):
        options, settings = ["--threads", threads], {"env": {"WALD_ISA": isa}}
        return gittins(1, 2, 0.95, "--table", 60, *options, **settings), optimal(
            233, *options, **settings
        )

    assert answers("", 1) == answers("avx2", 2) == answers("baseline", 7)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("gittins --discount-factor 1", "below 1"),
        ("gittins --discount-factor 0.999999999", "past the limits"),
        ("gittins --discount-factor 0.9 --table 1e15", "past the limits"),
        ("gittins --discount-factor 0.9 --prior uniform(0,2)", "beta"),
        ("optimal --horizon 0", "at least 1"),
        ("optimal --horizon 1e6", "limit of 5000"),
        ("optimal --horizon 2000 --memory 1GB", "--memory"),
    ],
)
def test_refusals(words, cause):
    assert cause in refusal("bandit", *words.split())
