"""Input past a limit of docs/limits.md is refused, under a cap on memory and processor time."""

import gzip
import json
import resource
import subprocess

import pytest
from command import ROOT, SANITIZED, WALD
from paths import words
from workbooks import workbook

ENTITIES = '<!ENTITY e0 "text">' + "".join(
    f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12)
)
SAMPLE = "--samples examples/treatment-draws.csv --costs c0,c1 --effects e0,e1"
COINS = "index i = 1..40; x[i] ~ bernoulli(0.5)"
GRID = (
    "index i = 1..60; index j = 1..60; x[0, j] = 0; x[i, 0] = 0;"
    " x[i, j] ~ bernoulli(0.1 + 0.3 * x[i - 1, j] + 0.3 * x[i, j - 1])"
)
HYPOTHESES = "--null 'bernoulli(0.1)' --alternative 'bernoulli({})' --alpha 5% --beta 5%"

TOO_MUCH = {
    "solve -e 'index i = 1..40; x[i] ~ bernoulli(0.5); decide d in 0..1 knowing x; "
    "maximize d * (sum(i * x[i] for i) - 400)' --method exact": "no exact answer",
    "check -e 'index t = 1..1e12; x[t] ~ normal(0, 1)'": "the limit is 20000000",
    "check -e 'index t = 1..1e7; x[t] ~ normal(0, 1)'": "limit of 3000000 quantities",
    "check -e 'index t = 1..1e6; index u = 1..1e6; x = sum(t * u for t, u)'": "operations",
    "check -e 'index t = 1..1e6; index u = 1..1e6; x[t, u] = 1'": "combinations",
    "check -e 'index t = 1..1e6; index u = 1..1e6; x = sum(sum(t * u for u) for t)'": "operations",
    "check -e 'index t = 1..1e5; index u = 1..1e5; x[t] = sum(t * u for u)'": "operations",
    "check -e 'index t = 1..1e4; index u = 1..1e4; x[t] = if t > 1 then sum(t * u for u) else 0'":
        "the limit is 200000000",
    "check -e 'index t = 1..2e7; a = sum(t * t for t); b = sum(t * t * t * t / 2 for t)'":
        "the limit is 200000000",
    "query -e 'index t = 1..1e4; index u = 1..1e4; x = 1' 'sum(t * sum(t * u for u) for t)'":
        "the limit is 200000000",
    "check -e 'index t = 1..1e4; index u = 1..1e4; index v = 1..sum(sum(t * u for u) for t)'":
        "the limit is 200000000",
    "check -e 'index t = 1..1e5; decide d[t] in 1..1e6'": "the limit is 200000000",
    "check -e 'index t = 1..1e6; a[t] = t; b[t] = t; c[t] = t; d[t] = t'": "3000000 quantities",
    "check -e 'index t = 1..9999; x[0] ~ normal(0, 1); x[t] ~ normal(0, 1);"
    " correlate x[t], x[t - 1] = 0.1'": "limit of 2000 quantities",
    "solve -e 'decide d in 0..1e12; maximize d'": "the limit is 1000000",
    f"calc '{'(' * 50_000}1'": "nested more than 200",
    f"calc '{'1+' * 50_000}1'": "more than 2000 operations",
    "check /dev/zero": "limit of 100 MB",
    "solve examples/launch.wald --memory 10KB": "limit of 0.01 MB",
    "check -e 'index t = 1..4500; index u = 1..4500; x[t] ~ normal(t, 1);"
    " y[t] = sum(exp(x[t] * x[u] + u) for u)' --memory 8GB": "limit of 8000 MB",
    "query -e 'index t = 1..2.9e6; x[t] ~ normal(t, 1); y = sum(x[t] for t)' y --memory 4GB":
        "room for its answer",
    "query -e 'index t = 1..2e6; p ~ beta(2, 3); y = sum(exp(-p * t) / (p + t) for t)' y"
    " --memory 8GB": "room for its answer",
    "solve -e 'index t = 1..2000; x[t] ~ uniform(0, t); decide d in 0..999 knowing x[1];"
    " maximize sum(min(x[t], d) for t)' --memory 200MB": "limit of 200 MB",
    "query examples/dose-response.wald slope --draws 1e11 --memory 1GB": "raise --memory",
    "solve examples/launch.wald --draws 1e15": "lower --draws",
    "query examples/launch.wald units --draws 1e15": "lower --draws",
    "simulate examples/launch.wald --draws 1e15": "lower --draws",
    "voi examples/launch.wald --draws 1e15": "lower --draws",
    "sensitivity examples/launch.wald --draws 1e13": "lower --draws",
    "solve examples/launch.wald --precision 1e-9": "ask for less precision",
    "voi examples/trial-size.wald --about trial_mean --over n=1:1e15:1": "10,000,000 values",
    "voi examples/trial-size.wald --about trial_mean --over n=1:1e6:1": "limit of 100000",
    "voi examples/trial-size.wald --about trial_mean --over n=1:1e4:1 --draws 1e11": "--draws",
    f"voi {SAMPLE} --price 1:1e6:1": "limit of 100000",
    "plan evaluate --n 1e15 --accept 1": "1e12 items",
    "plan evaluate --n 50 --accept 1 --at 0:1:1e-12": "10,000,000 values",
    "sprt --null 'bernoulli(0.5)' --alternative 'bernoulli(0.500001)' --design bayes"
    " --prior 0.5 --false-alarm-cost 1e15 --miss-cost 1e15 --sample-cost 1": "too many",
    "bandit simulate --means 0.4,0.5 --horizon 1e15": "shorter horizon",
    "bandit simulate --means 0.4,0.5 --horizon 100 --runs 1e15": "fewer runs",
    "bandit evaluate examples/headline-log.csv --policy thompson --runs 1e15": "at most",
    "bandit gittins --discount-factor 0.99 --table 1e9": "past the limits",
    "stop secretary --n 1e15": "1e9 candidates",
    "stop offers --offer 'normal(100, 20)' --n 1e15": "1e7 looks",
    "bandit choose {}/trial.db --count 1e9": "1000000 choices",
    "bandit optimal --horizon 1e6": "limit of 5000",
    "bandit simulate --means 0:1:1e-6 --horizon 10": "limit of 100000",
    "query -e 'index i = 1..5000; x[i] ~ uniform(0, 1); y ~ normal(sum(x[i] for i), 1)' x[1]"
    " --given y=2500": "at most 4096",
    f"solve -e '{COINS}; decide d in 0..1; maximize d * sum(x[i] for i)' --tree": "200000",
    f"convert -e '{COINS}; y ~ bernoulli(mean(x[i] for i))' {{}}/out.bif": "33554432",
    "convert -e 'index i = 1..23; index k = 1..3; x[i] ~ bernoulli(0.5);"
    " y[k] ~ bernoulli(mean(x[i] for i) / k)' {}/out.bif": "33554432",
    f"query -e '{GRID}' --most-probable": "needs a table of",
    f"query -e '{GRID}' x[60,60] --method exact": "needs a table of",
    "query examples/clinic.bif lung --cases /dev/zero": "longer than 64 MB",
    f"sprt {HYPOTHESES.format(0.2)} --max-n 1e9": "2,000,000",
    f"sprt {HYPOTHESES.format(0.1001)} --design minimax": "500,000",
    f"test {HYPOTHESES.format(0.100000000001)}": "1e15",
    "plan design --aql 1% --ltpd 1.0001% --stages 3": "2,000",
    "plan design --aql 1% --ltpd 5% --stages 1000": "20 stages",
    "plan optimize --lot 1e9 --prior 'beta(1, 19)' --sample-cost 2 --defect-cost 25"
    " --screen-cost 1.3": "10,000,000",
}  # fmt: skip


def cap(memory):
    seconds = 20 if SANITIZED else 3
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    if not SANITIZED:  # A sanitizer reserves terabytes of addresses.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))


def capped(*arguments, memory=2**30):
    return subprocess.run(
        [WALD, *arguments],
        cwd=ROOT,
        preexec_fn=lambda: cap(memory),
        capture_output=True,
        text=True,
        check=False,
    )


def capped_refusal(*arguments, **limits):
    done = capped(*arguments, **limits)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    return done.stderr


@pytest.mark.parametrize("line", TOO_MUCH, ids=lambda line: line[:70])
def test_too_much_is_refused(line, tmp_path):
    assert TOO_MUCH[line] in capped_refusal(*words(line, tmp_path))


@pytest.mark.parametrize(
    ("command", "name", "cause"),
    [
        ("check", "model.wald.gz", "limit of 100 MB"),
        ("check", "network.bif.gz", "unpacks to more than 200 times"),
        ("table", "payoffs.csv.gz", "unpacks to more than 200 times"),
    ],
)
def test_a_small_gzip_file_that_holds_ten_gigabytes(tmp_path, command, name, cause):
    (tmp_path / name).write_bytes(gzip.compress(b" " * 10**7) * 1000)
    assert cause in capped_refusal(command, tmp_path / name)


@pytest.mark.parametrize(
    ("command", "name", "cause"),
    [("check", "network.bif", "limit of 1000 MB"), ("table", "payoffs.csv", "limit of 4000 MB")],
)
def test_a_huge_file_is_not_read(tmp_path, command, name, cause):
    with open(tmp_path / name, "wb") as file:
        file.truncate(5 * 10**9)
    assert cause in capped_refusal(command, tmp_path / name)


def test_a_huge_data_file_is_not_read(tmp_path):
    with open(tmp_path / "data.csv", "wb") as file:
        file.truncate(3 * 10**9)
    (tmp_path / "model.wald").write_text('index i = rows("data.csv")')
    assert "limit of 2000 MB" in capped_refusal("check", tmp_path / "model.wald")


@pytest.mark.parametrize("row", ['<row r="1048577"/>', '<row><c r="XFE1"><v>1</v></c></row>'])
def test_a_worksheet_larger_than_any_spreadsheet(tmp_path, row):
    assert "damaged" in capped_refusal("table", workbook(tmp_path / "book.xlsx", first=row))


def test_a_workbook_that_expands_hugely(tmp_path):
    path = workbook(tmp_path / "book.xlsx", padding=" " * 40_000_000)
    assert "unpacks to more than 200 times" in capped_refusal("table", path)


def test_a_huge_hypergeometric_takes_no_time():
    for call, value in [
        ("qhyper(0.5, 1e12, 1, 1e12)", 1e12 - 1),
        ("phyper(1e12, 1e12, 1, 1e12)", 1),
    ]:
        assert json.loads(capped("calc", call, "--json").stdout)["value"] == value


def test_the_model_and_the_work_share_one_limit():
    model = "index t = 1..1e5; x[t] ~ normal(t, 1); y = sum(x[t] for t)"
    line = ["query", "-e", model, "y", "--memory", "120MB", "--threads", "1"]
    assert "limit of 120 MB" in capped_refusal(*line, memory=150_000_000)


def test_a_wide_payoff_table_is_within_the_limits(tmp_path):
    states = range(20_000)
    rows = [["option", *(f"s{i}" for i in states)], ["prior", *(1 for _ in states)]]
    rows += [[f"o{k}", *(k + i % 3 for i in states)] for k in range(1, 6)]
    (tmp_path / "wide.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    assert capped("table", tmp_path / "wide.csv").stdout.startswith("Choose o5")


def test_a_long_family_is_within_the_limits():
    chain = "a[0] = 1; s[t] ~ bernoulli(0.9); a[t] = a[t - 1] * s[t]; c[t] = if a[t] then 3 else 0"
    assert capped("check", "-e", f"index t = 1..20000; {chain}").returncode == 0
    shares = "index t = 1..20000; share[t] ~ dirichlet(1 for t)"
    assert capped("simulate", "-e", shares, "share[1]", "--draws", "9").returncode == 0
    pooled = "index t = 1..20000; a ~ uniform(1, 2); share[t] ~ dirichlet(a for t)"
    assert capped("check", "-e", pooled).returncode == 0


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("x[t] = if t == T then sum(u for u) else 0; y = x[T]", 200010000),
        ("y = sum(if t == 1 then sum(u for u) else 0 for t)", 200010000),
        ("y = if detailed then sum(sum(t * u for u) for t) else 7", 7),
        ("y = case detailed {0: 7, else: sum(sum(t * u for u) for t)}", 7),
    ],
)
def test_a_branch_not_taken_does_not_count(text, value):
    model = f"T = 20000; detailed = 1; index t = 1..T; index u = 1..T; {text}"
    done = capped("query", "-e", model, "y", "--set", "detailed=0", "--json")
    assert json.loads(done.stdout)["results"]["y"]["mean"] == value


def test_default_attributes_that_expand_hugely(tmp_path):
    declared = "".join(f' a{i} CDATA "1"' for i in range(5000))
    path = tmp_path / "network.bifxml"
    path.write_text(f"<!DOCTYPE BIF [<!ATTLIST a{declared}>]><BIF>{'<a/>' * 50_000}</BIF>")
    assert "default attributes" in capped_refusal("check", path)


def test_entities_in_a_workbook(tmp_path):
    path = workbook(tmp_path / "book.xlsx", "<v>&e12;</v>", prolog=f"<!DOCTYPE a [{ENTITIES}]>")
    assert "damaged" in capped_refusal("table", path, "--sheet", "second")


@pytest.mark.parametrize("name", ["network.bifxml", "network.xdsl"])
@pytest.mark.parametrize("entities", [ENTITIES, '<!ENTITY e12 SYSTEM "notes.txt">'], ids=len)
def test_entities_in_a_network(tmp_path, name, entities):
    (tmp_path / name).write_text(f"<!DOCTYPE BIF [{entities}]><BIF>&e12;</BIF>")
    assert "XML entity" in capped_refusal("check", tmp_path / name)


@pytest.mark.parametrize(
    ("name", "start", "opening"),
    [
        ("deep.bif", "network a ", "{"),
        ("deep.net", "node a { states = ", "("),
        ("deep.dne", "bnet a { ", "visual v { "),
        ("deep.bifxml", "<BIF>", "<NETWORK>"),
        ("deep.xdsl", "<smile>", "<nodes>"),
        ("deep.wald", "x = ", "if true then "),
        ("deep.wald", "x = ", "-"),
        ("deep.wald", "x = ", "not "),
        ("deep.wald", "x = ", "2 ^ "),
    ],
)
def test_endless_nesting(tmp_path, name, start, opening):
    (tmp_path / name).write_text(start + opening * 200_000)
    assert name in capped_refusal("check", tmp_path / name)
