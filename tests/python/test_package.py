"""The Python package gives what the command does, in Python's terms."""

import datetime
import inspect
import math
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import wald
from command import ROOT, answer, output

HEALTH_PLAN = ROOT / "examples/health-plan.wald"
LAUNCH = ROOT / "examples/launch.wald"
DIAGNOSIS = ROOT / "examples/diagnosis.wald"


def test_the_health_plan():
    model = wald.load(HEALTH_PLAN)
    assert model.solve().best == "yes"
    assert model.voi(about="survey", do={"ask": "no"}).information["survey"].value == pytest.approx(
        5200
    )
    belief = model.query("participation", given={"survey": "high"}).results.participation
    assert belief.probabilities.high == pytest.approx(0.72)
    assert model.solve(set={"survey_cost": np.int64(6000)}).best == "no"


@pytest.mark.parametrize(
    ("call", "line"),
    [
        (lambda: wald.calc("pnorm(-1.5)"), ["calc", "pnorm(-1.5)"]),
        (
            lambda: wald.solve(LAUNCH, draws=1e4, seed=3),
            ["solve", LAUNCH, "--draws=1e4", "--seed=3"],
        ),
        (lambda: wald.solve(HEALTH_PLAN, tree=True), ["solve", HEALTH_PLAN, "--tree"]),
        (lambda: wald.simulate(HEALTH_PLAN, draws=9), ["simulate", HEALTH_PLAN, "--draws=9"]),
        (
            lambda: wald.plan.evaluate(
                n=[50, 100], accept=(1, 3), reject="4,4", at=np.array([0.01, 0.05])
            ),
            ["plan", "evaluate", "--n=50,100", "--accept=1,3", "--reject=4,4", "--at=0.01,0.05"],
        ),
    ],
)
def test_a_result_is_the_commands_json(call, line):
    result = call()
    assert result.to_dict() == answer(*line)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_a_pickled_result_has_its_page_only_if_that_was_made():
    result = wald.solve(LAUNCH, draws=1e4)
    copy = pickle.loads(pickle.dumps(result))
    assert copy._repr_html_().startswith("<pre>")
    with pytest.raises(ValueError, match="pickled without its page"):
        copy.to_html()
    page = result.to_html()
    assert pickle.loads(pickle.dumps(result)).to_html() == page


def test_a_result_as_text_and_as_a_frame():
    result = wald.solve(LAUNCH, draws=1e4)
    assert str(result).split() == output("solve", LAUNCH, "--draws=1e4").split()
    header, *rows = (
        line.split(",") for line in output("solve", LAUNCH, "--draws=1e4", "--csv").split()
    )
    frame = result.to_frame()
    assert list(frame.columns) == header
    assert list(frame["value"]) == [float(row[header.index("value")]) for row in rows]


def test_numeric_keys_and_missing_ones():
    result = wald.Model("decide d in 0..2; maximize -(d - 1)^2").solve()
    assert result.best == 1 and result.options[2].value == result.options["2"].value == -1
    assert "value" in dir(result)
    with pytest.raises(AttributeError, match="there are"):
        _ = result.valeu


def test_every_command_has_a_signature_a_docstring_and_a_stub():
    stubs = Path(wald.__file__).with_name("operations.pyi").read_text()
    compile(stubs, "operations.pyi", "exec")
    for operation in wald.catalogue.operations():
        function = wald
        for word in operation.name.split():
            function = getattr(function, wald.catalogue.python_name(word))
        assert f"def {function.__name__}(" in stubs
        for name in inspect.signature(function).parameters:
            assert f"\n    {name}" in function.__doc__
    with pytest.raises(TypeError, match=r"solve.*'drwas'; did you mean 'draws'"):
        wald.solve(LAUNCH, drwas=5)


def test_an_error_has_its_place():
    with pytest.raises(wald.Error) as caught:
        wald.Model("demand = 1\nsales = demnad")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column, error.status) == (2, 9, wald.Status.BAD_INPUT)
    assert "did you mean 'demand'" in error.message and str(error).endswith("^")


def test_a_frame_s_totals_are_not_data():
    days = pd.DataFrame({"bad": [3, 5, 4], "n": [90, 80, 70]}, index=["Mon", "Tue", "Wed"])
    clean = wald.chart("p", days, count="bad", size="n").to_dict()
    days.loc["Total"] = days.sum()
    assert wald.chart("p", days, count="bad", size="n").to_dict() == clean
    with pytest.raises(wald.Error, match="'Total' seems"):
        wald.chart("p", days[::-1], count="bad", size="n")


def test_a_frame_as_a_payoff_table():
    payoffs = pd.DataFrame(
        {"high": [60000, 0, 0.3], "medium": [20000, 0, 0.5], "low": [-70000, 0, 0.2]},
        index=["introduce", "drop", "probability"],
    )
    result = wald.table(payoffs)
    assert (result.best, result.value, result.evpi) == (
        "introduce",
        pytest.approx(14000),
        pytest.approx(14000),
    )


@pytest.mark.parametrize(
    "form",
    [list, np.array, pd.Series, lambda x: {"a": x}, lambda x: np.array(x)[:, None],
     lambda x: [{"a": each} for each in x], lambda x: pd.Series(x, dtype="Int64"),
     lambda x: np.array(x, dtype=bool), lambda x: np.array(x * 2).reshape(2, -1).T[:, 0]],
)  # fmt: skip
def test_observations_in_any_form(form):
    result = wald.test(
        null="bernoulli(0.5)", side="at_least", alpha=0.05, data=form([1, 1, 1, 0, 1])
    )
    assert result.p_value == pytest.approx(6 / 32)


def test_a_missing_cell_is_refused_with_its_row():
    with pytest.raises(wald.Error, match="row"):
        wald.test(null="bernoulli(0.5)", side="both", alpha=0.05, data=[1, None, 0])


def test_cases_go_in_and_out_as_frames():
    cases = pd.DataFrame({"test": ["positive", None, "negative"] * 4000})
    result = wald.query(DIAGNOSIS, "health", cases=cases)
    sick = result.to_frame()["health=sick"]
    assert list(sick[-3:]) == pytest.approx([0.09049360146252, 0.005, 5.28932613985e-05])
    assert list(sick) == [case.results.health.probabilities.sick for case in result.cases]


def test_draws_come_out_as_arrays():
    result = wald.Model('x ~ normal(3, 1); side = if x > 3 then "up" else "down"').simulate(
        draws=10**5
    )
    assert isinstance(result.draws.x, np.ndarray) and abs(result.draws.x.mean() - 3) < 0.02
    frame = result.to_frame()
    assert ((frame["x"] > 3) == (frame["side"] == "up")).all()


def test_a_model_takes_data_from_memory_and_pickles_without_its_files(tmp_path):
    text = 'p ~ beta(1, 1); y ~ bernoulli(p); data y = column("trial.csv", "y")'
    (tmp_path / "m.wald").write_text(text)
    (tmp_path / "trial.csv").write_text("y\n1\n1\n0\n")
    models = [
        wald.load(tmp_path / "m.wald"),
        wald.Model(text, data={"trial.csv": {"y": [1, 1, 0]}}),
    ]
    for path in tmp_path.iterdir():
        path.unlink()
    for model in models:
        assert pickle.loads(pickle.dumps(model)).query("p").results.p.mean == pytest.approx(0.6)


def test_neither_numpy_nor_pandas_is_needed():
    program = """
import sys
sys.modules["numpy"] = sys.modules["pandas"] = None
import wald
print(len(wald.Model("x ~ normal(0, 1)").simulate(draws=5).draws.x))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "5\n"


def test_a_compiled_network():
    network = pickle.loads(pickle.dumps(wald.load(DIAGNOSIS).compile()))
    assert network.states["health"] == ("sick", "well")
    assert network.posterior("health", {"test": "positive"})["sick"] == pytest.approx(
        0.09049360146252
    )
    assert network.posterior("health")["sick"] == pytest.approx(0.005)
    soft = network.posteriors(likelihood={"test": np.array([1.0, 0])})
    assert soft["health"]["sick"] == pytest.approx(0.09049360146252)
    assert network.log_evidence({"health": "sick"}) == pytest.approx(math.log(0.005))
    with pytest.raises(wald.Error, match="positive"):
        network.posterior("health", {"test": "positiv"})
    with pytest.raises(wald.Error, match="health"):
        network.posterior("helth")
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(
            lambda s: network.posterior("test", {"health": s})["positive"], ["sick", "well"] * 500
        )
        assert list(found) == pytest.approx([0.99, 0.05] * 500)


def test_findings_on_other_parts_of_a_network():
    """Against `query`, with more roots than there are bits to tell them apart."""
    text = """index i = 1..70; x[i] ~ bernoulli(i / 80); never ~ bernoulli(0.5 * x[1])
        both ~ bernoulli(0.1 + 0.3 * x[2] + 0.5 * x[66]); after ~ bernoulli(0.2 + 0.7 * both)"""
    chance = np.random.default_rng(1)
    names = ["x[1]", "x[2]", "x[3]", "x[65]", "x[66]", "never", "both", "after"]
    for model in wald.Model(text), wald.Model(text, given={"after": 1}):
        network = model.compile()
        for _ in range(100):
            target, *seen = chance.choice(names[:-1], 3, replace=False).tolist()
            given = {name: int(chance.integers(2)) for name in seen}
            if given != {"never": 1, "x[1]": 0}:
                expected = model.query(target, given=given).results[target].mean
                assert network.posterior(target, given)[1] == pytest.approx(expected)
        with pytest.raises(wald.Error, match="impossible"):
            network.posterior("x[3]", {"never": 1, "x[1]": 0})


def test_a_network_refuses_findings_that_it_would_misread():
    network = wald.load(DIAGNOSIS).compile()
    with pytest.raises(ValueError, match="both"):
        network.posterior("health", {"test": "positive"}, {"test": [1, 1]})
    with pytest.raises(TypeError, match="order"):
        network.posterior("health", likelihood={"test": {"negative": 1, "positive": 0}})
    with pytest.raises(ValueError, match="null"):
        network.posterior("health\0")


@pytest.mark.parametrize("column", [{0: 5, 1: 6, 2: 9}, {5, 6, 9}, "569"])
def test_a_column_must_be_a_list(column):
    with pytest.raises(TypeError, match="'x' must be a list"):
        wald.chart("c", {"x": column}, count="x")


def test_a_frame_without_an_index_goes_by_its_columns():
    class Frame:  # As Polars has it.
        columns = ("size", "x")

        def __getitem__(self, name):
            return {"size": [7, 7, 7], "x": [5, 6, 9]}[name]

        def __iter__(self):
            return (self[name] for name in self.columns)

    expected = wald.chart("c", [5, 6, 9], count="value").to_dict()
    assert wald.chart("c", Frame(), count="x").to_dict() == expected


def test_series_in_direct_calls():
    pandas = pytest.importorskip("pandas")
    network = wald.load(DIAGNOSIS).compile()
    expected = pytest.approx(network.posterior("health", {"test": "positive"}))
    assert (
        network.posterior("health", pandas.Series({"test": "positive", "health": np.nan}))
        == expected
    )
    weights = pandas.Series([1, 0], index=[1, 0])
    assert network.posterior("health", likelihood={"test": weights}) == expected
    first, second = (wald.Bandit(2, "linucb", features=2) for _ in range(2))
    first.update(0, 1, [1, 0])
    second.update(0, 1, weights)
    assert first.probabilities([0, 1]) == second.probabilities([0, 1])


def test_progress_is_reported_and_can_stop_the_work():
    def stop(activity, done):
        raise LookupError(activity, done)

    with pytest.raises(LookupError) as caught:
        wald.solve(LAUNCH, draws=1e11, progress=stop)
    assert 0 <= caught.value.args[1] < 1


def test_long_work_releases_the_gil_and_obeys_ctrl_c():
    def interrupt():
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        wald.solve(LAUNCH, draws=1e11)


def value_of(model):
    return model.solve(draws=2e5).value


def test_a_model_works_after_fork():
    model = wald.load(LAUNCH)
    here = value_of(model)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(value_of, [model] * 2) == [here] * 2


def test_a_policy_in_memory():
    policy = wald.Bandit(["a", "b", "c"], seed=1)
    for reward in 1, 1, 0:
        policy.update("b", reward)
    # beta(3, 2) beats a uniform draw with the probability of its mean.
    copy = pickle.loads(pickle.dumps(policy))
    assert copy.probabilities(among=["a", "b"]) == pytest.approx({"a": 0.4, "b": 0.6, "c": 0})
    choices = [policy.choose(among=["a", "b"]) for _ in range(4000)]
    assert abs(choices.count("b") / 4000 - 0.6) < 0.03 and "c" not in choices
    with pytest.raises(wald.Error, match="reward"):
        policy.update("a", 0.5)
    with pytest.raises(ValueError, match="no arm"):
        policy.update("d", 1)
    with pytest.raises(TypeError, match="epsilno"):
        wald.Bandit(2, epsilno=0.1)


def test_a_policy_with_a_context():
    policy = wald.Bandit(2, "linucb", features=2, seed=1)
    for context in [np.array([1.0, 0]), (0, 1)] * 100:
        arm = policy.choose(context)
        policy.update(arm, context[arm], context)
    assert [policy.choose([1, 0]), policy.choose([0, 1])] == [0, 1]
    with pytest.raises(ValueError, match="2 numbers"):
        policy.choose([1])


@pytest.mark.parametrize("rare", [0.3, 1e-9, 1e-200])
def test_queries_in_any_order_agree_with_fresh_ones(rare):
    """Only changed messages are made again. Rare states make them rescale, or need logarithms."""
    random = np.random.default_rng(5)
    lines = ["x0 ~ bernoulli(0.5)", "x1 ~ bernoulli(0.4)"]
    for child in range(2, 60):
        a, b = random.choice(range(max(0, child - 4), child), 2, replace=False)
        lines.append(f"x{child} ~ bernoulli({rare} * (1 + x{a} + {random.random()} * x{b}))")
    model = wald.Model("\n".join(lines))
    network, given, likelihood = model.compile(), {}, {}
    for step in range(40):
        for name in random.choice(list(network.states), 1 + step % 4):
            given.pop(name, None) if step % 5 == 0 else given.update({name: random.integers(2)})
        if step % 7 == 0:
            likelihood = {f"x{random.integers(60)}": random.random(2)}
        soft = {name: weights for name, weights in likelihood.items() if name not in given}
        fresh = model.query(given=given, likelihood=soft)
        name = f"x{random.integers(60)}"
        found = (
            network.posteriors(given, soft)
            if step % 3 == 0
            else {name: network.posterior(name, given, soft)}
        )
        for name, posterior in found.items():
            assert posterior[1] == pytest.approx(
                fresh.results[name].probabilities[1], rel=1e-9, abs=1e-290
            )
        assert network.log_evidence(given, soft) == pytest.approx(fresh.get("log_evidence", 0))


def test_a_row_of_a_frame_is_evidence_and_not_a_list_of_conditions():
    model = wald.Model("x ~ bernoulli(0.3); y ~ bernoulli(0.2 + 0.5 * x); z ~ bernoulli(0.5)")
    row = pd.Series({"y": 1, "z": math.nan})
    assert model.query("x", given=row).results.x.mean == pytest.approx(0.6)


def test_pairs_and_distributions_as_python_writes_them():
    assert wald.bandit.compare(arm={"A": (1, 10), "B": (5, 10)}).to_dict() == answer(
        "bandit", "compare", "--arm", "A=1/10", "--arm", "B=5/10"
    )
    model = wald.load(ROOT / "examples/health-plan.wald")
    swing = model.sensitivity(vary={"survey_cost": (0, 10000)}).to_frame().swing[0]
    assert swing == pytest.approx(5200)
    offers = wald.stop.offers(offer={280: 0.3, 300: 0.7}, n=2)
    assert offers.value == pytest.approx(0.7 * 300 + 0.3 * 294)


def test_a_name_in_a_list_may_hold_a_comma(tmp_path):
    names = ["red, bold", "sad :(", "plain"]
    wald.bandit.new(tmp_path / "e.db", arms=names, window=datetime.timedelta(hours=2))
    assert list(wald.bandit.status(tmp_path / "e.db").to_frame().arm) == names


@pytest.mark.parametrize("form", [list, np.array, lambda x: pd.Series(x, dtype="Int64")])
def test_long_identifiers_stay_apart(form):
    arms = [2**60, 2**60 + 1]
    result = wald.bandit.compare(data={"arm": form(arms * 2), "reward": [0, 1, 0, 1]})
    assert result.best == str(arms[1])


def test_the_levels_of_an_index_are_columns_but_nameless_dates_are_not():
    frame = pd.read_csv(ROOT / "examples/inspections.csv")
    options = {"count": "defective", "size": "inspected"}
    indexed = frame.set_index(["day", "inspected"])
    assert wald.chart("p", indexed, **options) == wald.chart("p", frame, **options)
    dated = frame[["defective"]].set_index(pd.date_range("2024-01-01", periods=len(frame)))
    assert wald.chart("c", dated).center == pytest.approx(frame.defective.mean())


def test_a_covariance_may_be_a_bare_matrix():
    doses = ROOT / "examples/doses.csv"
    frame = pd.read_csv(ROOT / "examples/doses-covariance.csv", index_col=0)
    named = wald.learn(doses, covariance=frame)
    assert wald.learn(doses, covariance=frame.to_numpy()) == named
    assert wald.learn(doses, covariance=frame.to_numpy().tolist()) == named
    assert named.alternatives.to_frame().gradient.idxmax() == named.measure


def test_a_forked_child_can_drop_its_parents_server():
    served = wald.Model(ROOT / "examples/umbrella.wald").serve()
    child = os.fork()
    if not child:
        signal.alarm(20)
        del served
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def test_dates_label_rows_as_they_would_in_a_file():
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=9), "n": [2] * 8 + [30]})
    assert "2024-01-09 " in repr(wald.chart("c", frame, count="n", label="day"))


def test_what_would_be_misread_is_refused():
    with pytest.raises(ValueError, match="features"):
        wald.Bandit(2, features=-1)
    weights = pd.Series({"sunshine": 0.1, "rain": 0.8})
    with pytest.raises(TypeError, match="order"):
        wald.query(ROOT / "examples/umbrella.wald", "weather", likelihood={"forecast": weights})


def test_first_guesses_are_pointed_the_right_way():
    with pytest.raises(TypeError, match="by name: arm, data"):
        wald.bandit.compare({"A": (5, 100), "B": (9, 100)})
    with pytest.raises(TypeError, match="a column's name"):
        wald.chart("p", {"bad": [1, 2]}, size=np.array([50, 60]))
