"""The `causal` command: its order of sets, its words and its refusals."""

import pytest
from command import answer, output, refusal

CONFOUNDED = (
    "i ~ normal(0,1); z ~ normal(0,1); x ~ normal(i+z,1); m ~ normal(x,1); y ~ normal(m+z,1)"
)
COLLIDING = "a ~ normal(0,1); b ~ normal(0,1); c ~ normal(a+b,1); d ~ normal(c,1)"


def sets(model, *more):
    return answer("causal", "-e", model, "--effect", "x,y", *more)["adjustment_sets"]


def independent(model, pair, *more):
    return answer("causal", "-e", model, "--independent", pair, *more)["independent"]


def words(*arguments):
    return " ".join(output("causal", "-e", *arguments).split())


def back_doors(count):
    """Each of the paths can be blocked at either of two places."""
    return (
        f"index k = 1..{count}; a[k] ~ normal(0,1); b[k] ~ normal(a[k],1);"
        "x ~ normal(sum(a[k] for k),1); y ~ normal(x + sum(b[k] for k),1)"
    )


def test_sets_are_shortest_first_and_then_alphabetical():
    model = (
        "b ~ normal(0,1); a ~ normal(0,1); c ~ normal(b,1); w ~ normal(a+b,1);"
        "x ~ normal(w,1); y ~ normal(a+c+x,1)"
    )
    assert sets(model) == [["w"], ["a", "b"], ["a", "c"]]


def test_none_needed_differs_from_none_possible():
    assert sets("x ~ normal(0,1); y ~ normal(x,1)") == [[]]
    assert sets(CONFOUNDED, "--hidden", "z") == []


def test_text_names_the_confounder_and_the_mediator():
    text = words(CONFOUNDED, "--effect", "x,y")
    for phrase in ["adjust for z.", "x <- z -> y", "z confounder", "the mediator m"]:
        assert phrase in text


def test_text_names_what_opens_a_collider():
    text = words(COLLIDING, "--independent", "a,b", "--conditioning", "d")
    assert "a -> c <- b" in text and "c collider opens it, since its effect d is known" in text


@pytest.mark.parametrize("evidence", ["observe d == 1", "observe a + b > 0", "data c = [1, 2]"])
def test_the_models_own_evidence_is_conditioned_on(evidence):
    assert independent(COLLIDING, "a,b")
    assert not independent(f"{COLLIDING}; {evidence}", "a,b")


def test_a_correlation_is_a_hidden_common_cause():
    assert not independent(f"{COLLIDING}; correlate a, b = 0.5", "a,b")
    assert sets("x ~ normal(0,1); y ~ normal(0,1); correlate x, y = 0.5") == []


def test_a_decision_depends_on_what_it_remembers():
    model = "s ~ bernoulli(0.5); decide one in {p, q} knowing s; decide two in {p, q}; maximize s"
    assert not independent(model, "s,two", "--conditioning", "one")
    assert independent(model, "s,two", "--limited-memory")


def test_a_family_stands_for_all_its_elements():
    assert sets(back_doors(2), "--hidden", "a") == [["b[1]", "b[2]"]]


def test_many_sets_are_listed_and_too_many_refused():
    assert len({tuple(found) for found in sets(back_doors(10))}) == 1024
    assert "limit of 100000" in refusal("causal", "-e", back_doors(40), "--effect", "x,y")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "--independent"),
        (["--effect", "x"], 2, "two names"),
        (["--effect", "x,y", "--conditioning", "z"], 2, "--independent"),
        (["--effect", "x,x"], 1, "both"),
        (["--effect", "x,nobody"], 1, "nobody"),
        (["--independent", "x,y", "--conditioning", "y"], 1, "already known"),
    ],
)
def test_refusals(arguments, status, cause):
    assert cause in refusal("causal", "-e", CONFOUNDED, *arguments, status=status)


@pytest.mark.parametrize(
    "model",
    [
        "z ~ bernoulli(0.5); x ~ bernoulli(if z == 1 then 0.5 else 0.5); y ~ normal(0 * z + x, 1)",
        "b = 0; z ~ normal(0, 1); x ~ normal(b * z, 1); y ~ normal(x + b * z, 1)",
    ],
)
def test_placeholder_numbers_cut_no_arc(model):
    assert sets(model) == [["z"]]
    assert sets(model, "--do", "z=1") == [[]]


def test_a_formula_that_works_out_constant_is_still_on_its_path():
    model = "x ~ normal(0, 1); m = 0 * x; y ~ normal(m, 1)"
    assert answer("causal", "-e", model, "--effect", "x,y")["mediators"] == ["m"]
