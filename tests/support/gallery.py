"""Commands that between them draw every kind of chart, on everyday input and on awkward input."""

import random

LONG = "A thoroughly long name for the option that the steering committee preferred in May"
MARKUP = ["<script>alert(1)</script>", 'say "hi" & go', "]]> --> </svg>"]


def quoted(label):
    return '"' + label.replace('"', '\\"') + '"'


def options_model(labels, scale=1):
    """Option i is worth scale * (x * i - i * i / 2), so each is the best for some x."""
    payoffs = ", ".join(
        f"{quoted(name)}: x * {i} - {i * i / 2} + x" for i, name in enumerate(labels)
    )
    return (
        f"m = {len(labels) / 2}; k = 1; x ~ normal(m * k, 1.5)\n"
        f"decide d in {{{', '.join(map(quoted, labels))}}}\n"
        f"gain = {scale} * case d {{{payoffs}}}\n"
        f"dose = case d {{{', '.join(f'{quoted(name)}: {i}' for i, name in enumerate(labels))}}}\n"
        f"cost = {scale} * (dose^2 + x * dose)\nmaximize gain"
    )


def tree_model(labels, scale=1):
    names = ", ".join(map(quoted, labels))
    chances = ", ".join(f"{quoted(name)}: 1/{len(labels)}" for name in labels)
    return (
        f"the_state_of_the_market_at_the_end_of_the_second_year ~ {{{chances}}}\n"
        f"decide d in {{{names}}}\n"
        f"maximize {scale} * (1 + (d == the_state_of_the_market_at_the_end_of_the_second_year))"
    )


def inputs_model(count, scale=1):
    names = [f"an_input_with_a_really_rather_long_name_that_goes_on_{i}" for i in range(count)]
    terms = " + ".join(f"{(-1) ** i * (i + 1)} * {name}" for i, name in enumerate(names))
    laws = "; ".join(f"{name} ~ normal(0.1, 1)" for name in names)
    return f'{laws}; decide d in {{no, yes}}; maximize {scale} * (d == "yes") * ({terms})'


def network_model(count, seed=1):
    draw = random.Random(seed)
    lines = []
    for i in range(count):
        parents = {f"quantity_{draw.randrange(max(0, i - 15), i)}" for _ in range(2 if i else 0)}
        lines.append(f"quantity_{i} ~ normal({' + '.join(sorted(parents)) or 0}, 1)")
    return "\n".join(lines)


def counts_table(rows, alarms, seed=1):
    """Counts that stay within any chart's limits, but for those in the rows `alarms`, from 1."""
    draw = random.Random(seed)
    lines = (f"{90 if i in alarms else draw.randint(15, 25)}\n" for i in range(1, rows + 1))
    return "count\n" + "".join(lines)


BID = (
    "p = 0.4; cost = 30; win ~ bernoulli(p); decide bid in {no, yes}\n"
    'maximize (bid == "yes") * (100 * win - cost)'
)
SPRT = [
    "sprt",
    "--null",
    "bernoulli(5%)",
    "--alternative",
    "bernoulli(20%)",
    "--alpha",
    "5%",
    "--beta",
    "10%",
]
CHANGE = ", before and after the evidence"
SAMPLES = ["voi", "--samples", "examples/treatment-draws.csv", "--options", "standard,new"]

# The arguments, the titles of the charts that must appear with the main one first, and any input.
EVERYDAY = [
    (["check", "examples/wildcatter.wald"], ["Influence diagram"]),
    (
        ["solve", "examples/wildcatter.wald", "--tree"],
        [
            "Decision tree",
            "Risk profile of the best strategy",
            "Cumulative risk profile",
            "Influence diagram",
        ],
    ),
    (["solve", "examples/newsvendor.wald"], []),
    (
        ["solve", "examples/cohort.wald", "--frontier", "cost,qalys", "--draws", 20000],
        ["Cost-effectiveness plane", "Cost-effectiveness plane, against usual"],
    ),
    (
        ["table", "examples/health-plan-payoffs.csv", "--test", "examples/health-plan-survey.csv"],
        ["What the survey is worth", "Deciding now"],
    ),
    (
        ["query", "examples/diagnosis.wald", "health", "--given", "test=positive"],
        [f"health{CHANGE}"],
    ),
    (
        ["query", "-e", "p ~ beta(2, 5); k ~ binomial(30, p)", "p", "p^2 + p", "--given", "k=21"],
        [f"p{CHANGE}", f"p^2 + p{CHANGE}"],
    ),
    (
        ["query", "-e", "k ~ binomial(60, 0.3); m ~ poisson(4)"],
        ["The distribution of k", "The distribution of m"],
    ),
    (
        [
            "causal",
            "-e",
            "z ~ normal(0, 1); x ~ normal(z, 1); y ~ normal(x + z, 1)",
            "--effect",
            "x,y",
        ],
        ["Influence diagram"],
    ),
    ([*SAMPLES, "--about", "efficacy", "--about", "p_side_effect"], ["The value of information"]),
    (
        [*SAMPLES, "--costs", "c0,c1", "--effects", "e0,e1", "--price", "0:50000:2500"],
        ["Acceptability curves", "Cost-effectiveness plane, against standard"],
    ),
    (
        [
            "voi",
            "examples/trial-size.wald",
            "--about",
            "trial_mean",
            "--over",
            "n=20:400:20",
            "--cost",
            "50000 + 2000*n",
            "--population",
            10000,
            "--draws",
            20000,
        ],
        ["Learning trial_mean"],
    ),
    (["sensitivity", "-e", BID], ["What moves the value"]),
    (["sensitivity", "-e", BID, "--two-way", "p,cost"], ["The best option"]),
    (["bound", "--failures", 2, "--trials", 300], ["How likely so few failures are"]),
    (["test", *SPRT[1:]], ["What each hypothesis expects"]),
    (
        [*SPRT, "--data", "-"],
        ["Where the test stops", "Operating characteristic", "Average sample"],
        "x\n" + "\n".join("000100000100010010001"),
    ),
    (
        [
            "sprt",
            "--odds-ratio",
            2,
            "--risk",
            "risk",
            "--data",
            "examples/operations.csv",
            "--column",
            "died",
            "--cusum",
            4.5,
        ],
        ["Evidence of a change"],
    ),
    (
        ["plan", "evaluate", "--n", "50,100", "--accept", "1,3", "--reject", "4,4", "--lot", 1000],
        ["Operating characteristic", "Average sample"],
    ),
    (["plan", "design", "--aql", "1%", "--ltpd", "5%"], ["Operating characteristic"]),
    (
        [
            "plan",
            "optimize",
            "--lot",
            300,
            "--prior",
            "beta(1, 19)",
            "--sample-cost",
            1,
            "--defect-cost",
            25,
            "--reject-cost",
            300,
            "--stages",
            "sequential",
        ],
        ["Where sampling stops"],
    ),
    (
        [
            "chart",
            "p",
            "examples/inspections.csv",
            "--count",
            "defective",
            "--size",
            "inspected",
            "--label",
            "day",
            "--baseline",
            "1..30",
        ],
        [],
    ),
    (
        [
            "bandit",
            "simulate",
            "--means",
            "0.4,0.5",
            "--policy",
            "thompson,ucb1,uniform",
            "--horizon",
            500,
            "--runs",
            30,
        ],
        ["Regret"],
    ),
    (["bandit", "gittins", "--discount-factor", 0.9, "--table", 10], ["Gittins index"]),
    (
        ["bandit", "compare", "--arm", "A=120/1000", "--arm", "B=150/1000"],
        ["What each arm may be worth"],
    ),
    (
        ["bandit", "evaluate", "examples/headline-log.csv", "--target", "bold=0.9,plain=0.1"],
        ["Mean reward of a choice"],
    ),
    (["learn", "examples/doses.csv"], ["Worth of one measurement"]),
    (
        ["stop", "offers", "--offer", "normal(100, 20)", "--n", 8, "--cost", 2],
        ["The least offer to take"],
    ),
]

FEW = ["--draws", 4000]
FIFTY = [f"{LONG} {i}" for i in range(50)]
AWKWARD = [
    (["solve", "-e", options_model(FIFTY, 1e18), "--frontier", "cost,dose", *FEW], []),
    (["solve", "-e", options_model([LONG], 1e-18), *FEW], []),
    (
        [
            "solve",
            "-e",
            tree_model([*MARKUP, LONG, "日本語のとても長い選択肢の名前がここに入ります"], 1e-9),
            "--tree",
        ],
        [],
    ),
    (["solve", "-e", tree_model([LONG], 123456789012), "--tree"], []),
    (["voi", "-e", options_model(FIFTY), "--over", "m=0:50:0.5", *FEW], []),
    (["voi", "-e", inputs_model(50, 1e-12), *FEW], []),
    (["sensitivity", "-e", inputs_model(50, 1e12), *FEW], []),
    (["sensitivity", "-e", inputs_model(1, 1e-300), *FEW], []),
    (
        [
            "sensitivity",
            "-e",
            options_model(FIFTY),
            "--vary",
            "m=1:49",
            "--two-way",
            "m,k",
            "--draws",
            1000,
        ],
        [],
    ),
    (
        [
            "query",
            "-e",
            "a ~ normal(1e15, 1e6); b ~ gamma(shape = 0.2, rate = 1e12); c ~ student_t(1, 0, 1)",
        ],
        [],
    ),
    (["bound", "--failures", 0, "--trials", "1e15"], []),
    (["chart", "c", "-", "--count", "count"], [], counts_table(20000, {7, 12345})),
    (
        ["chart", "c", "-", "--count", "count", "--label", "day"],
        [],
        f"day,count\n{LONG},5\n{LONG},7\n",
    ),
    (["bandit", "compare", *(f"--arm={name}={100 + i}/1000" for i, name in enumerate(FIFTY))], []),
    (["bandit", "compare", "--arm", "A=0/1e12", "--arm", "B=3/1e12"], []),
    (["stop", "offers", "--offer", "normal(1e-20, 1e-21)", "--n", 2], []),
    (["check", "-e", network_model(100)], []),
    (
        [
            "solve",
            "-e",
            "x ~ normal(100, 20); decide q in 50..150; maximize 5 * min(q, x) - 3 * q",
            *FEW,
        ],
        [],
    ),
]
