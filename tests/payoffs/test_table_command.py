"""`wald table`, against the textbook health plan and against Bayes' rule in NumPy."""

import numpy as np
import pytest
from command import answer, output, refusal
from pytest import approx
from workbooks import workbook

PAYOFFS = "examples/health-plan-payoffs.csv"
SURVEY = "examples/health-plan-survey.csv"


def saved(folder, text, name="table.csv"):
    (folder / name).write_text(text)
    return folder / name


def test_the_health_plan():
    found = answer("table", PAYOFFS, "--test", SURVEY, "--cost", 2500)
    figures = [found[key] for key in ("value", "evpi", "evsi", "net")]
    assert figures == approx([14000, 14000, 5200, 2700])
    assert found["signals"]["low"]["posterior"] == approx(
        {"high": 0.24, "medium": 0.2, "low": 0.56}
    )
    assert found["criteria"]["maximin"] == found["signals"]["low"]["best"] == "drop the plan"


@pytest.mark.parametrize(
    ("options", "opening"),
    [
        (
            ["--cost", 2500],
            "Buy the survey: it is worth 5,200 and costs 2,500. "
            "Then introduce the plan unless it says low",
        ),
        (
            ["--cost", 6000],
            "Skip the survey: it is worth 5,200 but costs 6,000. Introduce the plan",
        ),
        (["--cost", 5200], "Skip the survey"),
        ([], "Buy the survey if it costs less than 5,200."),
    ],
)
def test_the_advice_comes_first(options, opening):
    assert " ".join(output("table", PAYOFFS, "--test", SURVEY, *options).split()).startswith(
        opening
    )


def table_text(rows, columns, cells):
    lines = [
        ["name", *columns],
        *([name, *map(str, row)] for name, row in zip(rows, cells, strict=True)),
    ]
    return "".join(",".join(line) + "\n" for line in lines)


@pytest.mark.parametrize("seed", range(12))
def test_random_tables_either_way_round(tmp_path, seed):
    random = np.random.default_rng(seed)
    options, states, signals = (
        [f"{letter}{i}" for i in range(random.integers(2, 6))] for letter in "osr"
    )
    prior = random.dirichlet(np.ones(len(states)))
    payoffs = random.normal(0, 100, (len(options), len(states)))
    likelihoods = random.dirichlet(np.ones(len(signals)), len(states))
    grids = [
        ([*options, "prior"], states, np.vstack([payoffs, prior])),
        (states, signals, likelihoods),
    ]
    texts = [
        table_text(c, r, x.T) if seed >> i & 1 else table_text(r, c, x)
        for i, (r, c, x) in enumerate(grids)
    ]
    sign, flags = (-1, ["--minimize"]) if seed % 3 == 0 else (1, [])
    found = answer(
        "table", saved(tmp_path, texts[0]), "--test", saved(tmp_path, texts[1], "test.csv"), *flags
    )
    gains = sign * payoffs
    now = (gains @ prior).max()
    assert found["value"] == approx(sign * now)
    assert found["evpi"] == approx(gains.max(0) @ prior - now, abs=1e-9)
    assert found["evsi"] == approx((gains * prior @ likelihoods).max(0).sum() - now, abs=1e-9)
    assert found["criteria"]["minimax_regret"] == options[(gains.max(0) - gains).max(1).argmin()]


def test_a_spreadsheet_as_saved(tmp_path):
    text = (
        "Health plan;;;;\n\n;High;Medium;Low;Notes\nProbability;30%;50%;20%;from sales\n"
        "introduce;$60,000;$20,000;($70,000);\ndrop;0;0;0;\n"
    )
    test = (
        "state,yes,no,never,Total\nlow,3,7,0,10\nhigh,8,2,0,10\nmedium,9,1,0,10\nTotal,20,10,0,30\n"
    )
    found = answer("table", saved(tmp_path, text), "--test", saved(tmp_path, test, "test.csv"))
    assert found["evsi"] == approx(5200)
    assert list(found["signals"]) == ["yes", "no", "never"]
    assert found["signals"]["never"]["best"] is None


@pytest.mark.parametrize(
    ("payoffs", "test", "words"),
    [
        ("x,a,b\nprior,0.5,0.4\ngo,1,2\n", None, ":2: the numbers for 'prior' sum to 0.9"),
        ("x,a,b\nprior,1.5,-0.5\ngo,1,2\n", None, "negative"),
        ("x,a,b\nprior,0.5,0.5\ngo,1,n/a\n", None, "row 3, column 'b': 'n/a' is not a number"),
        ("x,a,b\ngo,1,2\nstop,0,0\n", None, "no row named 'probability'"),
        ("x,a,b\nprior,1,1\ngo,1,2\ngo,2,1\n", None, "two rows are named 'go'"),
        ("x,good,bad\nprior,1,1\ngo,1,2\n", "x,y,n\ngood,1,0\nbadd,0,1\n", "did you mean 'bad'?"),
        ("x,good,bad\nprior,1,1\ngo,1,2\n", "x,y,n\ngood,1,0\n", "'bad' is missing"),
    ],
)
def test_refusals_name_the_cause(tmp_path, payoffs, test, words):
    options = ["--test", saved(tmp_path, test, "test.csv")] if test else []
    assert words in refusal("table", saved(tmp_path, payoffs), *options)


def test_a_workbook(tmp_path):
    path = workbook(tmp_path / "book.xlsx")
    found = answer("table", path, "--sheet", "Second")
    assert (found["best"], found["value"]) == ('go, "now"', approx(1.234 / 4 + 1.5))
    assert "(--sheet first)" in refusal("table", path)
    assert "only 'first', 'second'" in refusal("table", path, "--sheet", "third")
    assert "row 6, column 'good'" in refusal(
        "table", workbook(path, payoff=""), "--sheet", "second"
    )
    path.write_bytes(path.read_bytes()[:200])
    assert "damaged" in refusal("table", path)


@pytest.mark.parametrize(
    "rows",
    ["hihg,6,2,2\nmedium,1,8,1\nlow,1,2,7", "hihg,.6,.2,.2\nmedium,.1,.8,.1\nlow,.1,.2,.7"],
)
def test_a_mistyped_state_does_not_turn_the_test_round(tmp_path, rows):
    survey = saved(tmp_path, f"state,high,medium,low\n{rows}\n")
    assert "did you mean 'high'" in refusal("table", PAYOFFS, "--test", survey)


HEAD, PRIOR = "Decision,Strong,Fair,Weak", "Probability,30%,50%,20%"
LARGE, SMALL = "Large,200,50,-180", "Small,100,60,-20"


@pytest.mark.parametrize(
    "lines",
    [
        [f"{HEAD},EMV", f"{LARGE},49", f"{SMALL},56", PRIOR],
        [f"{HEAD},EV,Worst case", "Chance,.3,.5,.2,1", f"{LARGE},49,-180", f"{SMALL},56,-20"],
        [f"{HEAD},My figure", PRIOR, f"{LARGE},49", f"{SMALL},56"],
        [f"{HEAD},Total", "prior,3,5,2,10", f"{LARGE},70", f"{SMALL},140"],
        [HEAD, "P(state),.3,.5,.2", LARGE, SMALL, "Best payoff,200,60,-20", "", "EVPI,34"],
        [HEAD, PRIOR, LARGE, SMALL, "", "Source: finance", "Do not circulate"],
        [HEAD, PRIOR, LARGE, SMALL, "", "Regrets", HEAD, "Large,0,10,160", "Small,100,0,0"],
        ["Decision,Strong (30%),Fair (50%),Weak (20%)", LARGE, SMALL],
        ["Decision,Strong (p = 0.3),Fair (P=.5),Weak (p = 20%)", LARGE, SMALL],
        ["Decision,Demand,,,EMV", ",Strong,Fair,Weak,", f"{LARGE},49", f"{SMALL},56", PRIOR],
        [",.3,.5,.2", HEAD, LARGE, SMALL],
        [PRIOR, HEAD, LARGE, SMALL],
        [f"{HEAD},Espérance", "Probabilité,30,50,20,100", f"{LARGE},49", f"{SMALL},56"],
        [f"{HEAD},Summe", "Wahrscheinlichkeit,30,50,20,100", f"{LARGE},70", f"{SMALL},140"],
        ["x,Strong (30%),Fair (50%),Weak (20%)", "Prob.,.3,.5,.2", LARGE, SMALL],
        [HEAD, PRIOR, LARGE, SMALL, "With perfect information,200,60,-20"],
        [HEAD, PRIOR, "Large,CHF 200,CHF 50,CHF -180", SMALL],
        [
            "x,Prob.,Large,Small",
            "Strong,.3,200,100",
            "Fair,.5,50,60",
            "Weak,.2,-180,-20",
            "EV,,49,56",
        ],
    ],
)
def test_a_user_s_own_workings_change_nothing(tmp_path, lines):
    found = answer("table", saved(tmp_path, "\n".join(lines)))
    values = {name: option["value"] for name, option in found["options"].items()}
    assert values == approx({"Large": 49, "Small": 56})
    assert found["evpi"] == approx(30)


def test_rounding_in_the_payoffs_gives_information_no_worth(tmp_path):
    text = f"Plan,a,b\nprior,.5,.5\ngo,0.3,5\nstay,{0.1 + 0.2},1\n"
    assert answer("table", saved(tmp_path, text))["evpi"] == 0


def test_a_test_s_chances_may_be_summed_below_them(tmp_path):
    payoffs = saved(tmp_path, "\n".join([HEAD, PRIOR, LARGE, SMALL]))
    test = saved(tmp_path, f"{HEAD}\nUp,.8,.5,.1\nDown,.2,.5,.9\nTotal,1,1,1\n", "test.csv")
    assert answer("table", payoffs, "--test", test)["evsi"] == approx(24 - 2.5 - 3.2)


@pytest.mark.parametrize(("heading", "figure"), [("", ""), (",EMV", ",1.5")])
def test_a_merged_heading_can_speak_of_costs(tmp_path, heading, figure):
    text = f"Plan,Cost if it is,,{heading}\n,a,b,c\nprior,.5,.5,0\ngo,1,2,3{figure}\n"
    assert "--minimize" in refusal("table", saved(tmp_path, text), status=2)


def test_an_option_is_not_mistaken_for_workings(tmp_path):
    lines = [HEAD, PRIOR, LARGE, SMALL, "Max,150,70,-90", "P,.3,.5,.2", "", "Lease,1,2,3"]
    found = answer("table", saved(tmp_path, "\n".join(lines)))
    assert list(found["options"]) == ["Large", "Small", "Max", "P", "Lease"]


@pytest.mark.parametrize(
    "lines",
    [
        [HEAD, "Probability,.3,.5,", LARGE, SMALL],
        [HEAD, "Probability,3,5,", LARGE, SMALL],
        ["x,Worst,Expected,Best", "prior,1,1,", LARGE, SMALL],
        [HEAD, PRIOR, LARGE, SMALL, "Do nothing"],
        [HEAD, PRIOR, LARGE, SMALL, "", "Lease,1,,3"],
    ],
)
def test_a_forgotten_cell_is_refused(tmp_path, lines):
    assert "the cell is empty" in refusal("table", saved(tmp_path, "\n".join(lines)))


@pytest.mark.parametrize("states", ["None,Partial,Total", "Worst,Expected,Best"])
def test_a_state_is_not_mistaken_for_workings(tmp_path, states):
    table = saved(tmp_path, f"x,{states}\nprior,50,50,100\ngo,-1,2,9\n")
    assert answer("table", table)["value"] == approx(4.75)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([HEAD, PRIOR, LARGE, SMALL, "Best Western,200,60,-20"], "move it to the top"),
        ([HEAD, PRIOR, LARGE, SMALL, "Spaltenmaximum,200,60,-20"], "move it to the top"),
        ([HEAD, PRIOR, LARGE, SMALL, "Maximum cover,-5"], "the cell is empty"),
        ([HEAD, PRIOR, LARGE, SMALL, "Total replacement,300,110,-200"], "rename it"),
        (["x,prior,a,b,c,d", "None,2,1,3,1,1", "Part,1,4,3,1,1", "Total,4,5,6,9,7"], "rename it"),
        ([f"{HEAD},Investment", PRIOR, f"{LARGE},30", f"{SMALL},10"], "has no probability"),
    ],
)
def test_what_may_or_may_not_be_workings_is_refused(tmp_path, lines, words):
    assert words in refusal("table", saved(tmp_path, "\n".join(lines)))


def test_the_accounting_format_s_zero(tmp_path):
    lines = [HEAD, PRIOR, "Build,$1,$1,$(9)", "Wait, $-   , -   € ,£-"]
    found = answer("table", saved(tmp_path, "\n".join(lines)))
    assert (found["best"], found["value"]) == ("Wait", 0)


def test_costs_in_a_title(tmp_path):
    rows = ",dry,wet\nprior,.8,.2\nwait,0,90\nbuild,10,10\n"
    for start in "Annual cost of flooding\n\nx", "Gesamtkosten":
        assert "add --minimize" in refusal("table", saved(tmp_path, start + rows), status=2)
    for start in "Profit after costs", "Cost savings", "The survey costs 5\n\nx", "Costa Rica":
        assert answer("table", saved(tmp_path, start + rows))["best"] == "wait"


def test_costs_are_not_taken_for_gains(tmp_path):
    costs = saved(tmp_path, "x,dry,wet,Expected cost\nprior,.8,.2\nwait,0,90,18\nbuild,10,10,10\n")
    assert "add --minimize" in refusal("table", costs, status=2)
    assert answer("table", costs, "--minimize")["best"] == "build"
    assert answer("table", costs, "--maximize")["best"] == "wait"


def test_posteriors_are_not_taken_for_likelihoods(tmp_path):
    test = saved(tmp_path, "x,good,bad\nhigh,.6,.1\nmedium,.3,.3\nlow,.1,.6\n")
    assert "sum to 1 for each result" in refusal("table", PAYOFFS, "--test", test)
