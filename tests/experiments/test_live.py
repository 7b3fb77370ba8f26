"""Live experiments through the command."""

import csv
import io
import resource
import sqlite3
import subprocess
from contextlib import closing

import pytest
from command import WALD, answer, output, refusal
from pytest import approx


@pytest.fixture
def new(tmp_path):
    def make(*options, arms="A,B,C", window="never", name="trial.db"):
        output("bandit", "new", tmp_path / name, "--arms", arms, "--window", window, *options)
        return tmp_path / name

    return make


def choose(file, *options):
    return answer("bandit", "choose", file, *options)["choices"]


def status(file):
    return answer("bandit", "status", file)


def load(file, text):
    output("bandit", "import", file, "-", stdin=text)


def exported(file):
    return list(csv.DictReader(io.StringIO(output("bandit", "export", file))))


def sql(file, statement):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(statement).fetchall()


def rows(**counts):
    lines = (f"{arm},{int(i < k)}\n" for arm, (k, n) in counts.items() for i in range(n))
    return "arm,reward\n" + "".join(lines)


def test_choices_follow_their_logged_probabilities(new):
    file = new("--seed", 1)
    load(file, rows(A=(6, 20), B=(11, 25), C=(7, 15)))
    chances = {"A": 0.068252496, "B": 0.3969780744, "C": 0.5347694296}
    choices = choose(file, "--count", 20000)
    assert [choice["id"] for choice in choices] == list(range(1, 20001))
    for arm, chance in chances.items():
        logged = [choice["probability"] for choice in choices if choice["arm"] == arm]
        assert set(logged) == {logged[0]} and logged[0] == approx(chance, abs=1e-9)
        assert len(logged) / 20000 == approx(chance, abs=0.014)
    for choice in choose(file, "--among", "A,C", "--count", 20):
        assert choice["probability"] == approx({"A": 0.161337422, "C": 0.838662578}[choice["arm"]])


def test_a_batch_is_the_same_as_single_choices_and_seeds_differ_by_default(new):
    one, other = (new("--seed", 5, "--policy", "ucb1", name=name) for name in "ab")
    batch = choose(one, "--count", 6)
    assert batch == [choose(other)[0] for _ in range(6)]
    assert [choice["probability"] for choice in batch[:3]] == approx([1 / 3, 1 / 2, 1])
    assert choose(new(name="c"), "--count", 60) != choose(new(name="d"), "--count", 60)


def test_a_closed_window_counts_as_zero_until_a_late_reward(new):
    file = new(window="1h")
    choose(file, "--among", "A", "--count", 3)
    assert (status(file)["pending"], exported(file)) == (3, [])
    sql(file, "UPDATE choices SET time = time - 3601 WHERE id < 3")
    before = file.read_bytes()
    seen, log = status(file), exported(file)
    assert (seen["pending"], seen["arms"]["A"]["n"], seen["arms"]["A"]["mean"]) == (1, 2, 0.25)
    assert [(row["id"], row["reward"]) for row in log] == [("1", "0"), ("2", "0")]
    assert file.read_bytes() == before
    choose(file, "--among", "B")
    assert (status(file)["arms"], exported(file)) == (seen["arms"], log)
    receipts = [answer("bandit", "reward", file, id, 1)["receipt"] for id in (1, 1, 3)]
    assert receipts == ["late", "repeated", "recorded"]
    assert status(file)["arms"]["A"]["mean"] == approx(3 / 5)
    assert "already has the reward 1" in refusal("bandit", "reward", file, 1, 0)


def test_many_windows_close_at_once(new):
    file = new(window="1d")
    choose(file, "--count", 5000)
    sql(file, "UPDATE choices SET time = time - 90000")
    choose(file)
    assert sql(file, "SELECT count(*), count(DISTINCT choice) FROM log") == [(5000, 5000)]
    assert status(file)["pending"] == 1


def test_an_export_rebuilds_the_state_with_fading_contexts_and_late_rewards(new, tmp_path):
    options = ["--policy", "linear-thompson", "--reward", "normal", "--features", 2]
    file, copy = (new(*options, "--half-life", 7, window="1h", name=name) for name in "ab")
    for i in range(12):
        choose(file, "--context", f"{i / 7},-1.234", "--among", "ABC"[i % 3])
    sql(file, "UPDATE choices SET time = time - 4000 WHERE id % 4 = 0")
    for id in range(12, 0, -1):
        output("bandit", "reward", file, id, (id * 37 % 11 - 4) / 3)
    output("bandit", "export", file, tmp_path / "log.csv")
    output("bandit", "import", copy, tmp_path / "log.csv")
    assert [row | {"id": ""} for row in exported(file)] == exported(copy)
    for arm, figures in status(file)["arms"].items():
        assert figures == approx(status(copy)["arms"][arm], rel=1e-7)
    first, second = (
        {c["arm"]: c["probability"] for c in choose(f, "--context", "1,-1", "--count", 300)}
        for f in (file, copy)
    )
    assert first.keys() & second.keys()
    assert all(first[arm] == approx(second[arm]) for arm in first.keys() & second.keys())


def test_a_half_life_weighs_rewards_by_age(new):
    file = new("--half-life", 1)
    load(file, "arm,reward\nA,1\nA,0\nB,1\n")
    arm = status(file)["arms"]["A"]
    assert (arm["n"], arm["mean"]) == (2, approx((1 + 0.25) / (2 + 0.75)))


def test_units_stick_and_arms_come_and_go(new):
    file = new()
    unit = "x'); DROP TABLE choices; --"
    first = choose(file, "--among", "B", "--unit", unit)
    output("bandit", "arms", file, "--add", "D", "--retire", "B,C", "--retire", "A")
    assert choose(file, "--unit", unit) == first
    assert choose(file, "--among", "A,D") == [{"id": 2, "arm": "D", "probability": 1}]
    output("bandit", "reward", file, 1, 1)
    assert (status(file)["best"], status(file)["arms"]["B"]["retired"]) == ("D", True)
    assert answer("bandit", "arms", file, "--add", "B")["arms"]["B"] == {"n": 1, "retired": False}
    assert status(file)["best"] == "B"


def test_names_stay_text_and_come_back_unchanged(new, tmp_path):
    names = ["=1+1", "@x", "-5", "+a", "007", "1.50", "a, b", "a;b", "'); DROP TABLE arms; --"]
    names += ['5" x 7"', "naïve 猫", "NA", "#1", "'tis", "total"]
    typed = ",".join(f'"{name}"' if "," in name else name for name in names)
    file, copy = new(arms=typed), new(arms=typed, name="copy.db")
    for id, name in enumerate(names, 1):
        assert choose(file, f"--among={name}" if "," not in name else f'--among="{name}"')
        output("bandit", "reward", file, id, 0)
    output("bandit", "export", file, tmp_path / "log.csv")
    cells = [row["arm"] for row in csv.DictReader((tmp_path / "log.csv").open())]
    assert cells[:4] == ["'=1+1", "'@x", "-5", "'+a"]
    output("bandit", "import", copy, tmp_path / "log.csv")
    assert {arm: row["n"] for arm, row in status(copy)["arms"].items()} == dict.fromkeys(names, 1)


@pytest.mark.parametrize(
    ("words", "stdin", "message"),
    [
        ("reward 9 1", "", "no choice 9"),
        ("reward 0 1", "", "no choice 0"),
        ("reward 2 2.5", "", "2.5"),
        ("reward 1 0", "", "choice 1 already"),
        ("choose --among A,Z", "", "no arm 'Z'"),
        ("choose --among C", "", "retired"),
        ("choose --context 1,2", "", "length 0, not 2"),
        ("choose --count 0", "", "1 to"),
        ("choose --unit=", "", "empty"),
        ("arms --add D,A", "", "already has an arm 'A'"),
        ("arms --add D,D", "", "twice"),
        ("arms --add '=x", "", "apostrophe"),
        ("arms --retire A,B", "", "at least one"),
        ("arms --add D --retire Z", "", "no arm 'Z'"),
        ("import -", "arm,reward\nA,1\nZ,1\n", "row 3"),
        ("import -", "arm,reward\nA,1\nB,7\n", "row 3"),
        ("import -", "arm,reward\nA,1\nB,\n", "row 3"),
        ("import -", "arm,reward,probability\nA,1,\nB,1,0\n", "above 0"),
        ("import -", "arm,reward,x1\nA,1,2\n", "length 1"),
        ("new --arms X,Y --window 1h", "", "exists already"),
        ("export FILE", "", "is an experiment"),
    ],
)
def test_a_refusal_leaves_the_file_unchanged(new, words, stdin, message):
    file = new(window="1h")
    choose(file, "--count", 2)
    output("bandit", "reward", file, 1, 1)
    output("bandit", "arms", file, "--retire", "C")
    sql(file, "UPDATE choices SET time = time - 4000")
    before = file.read_bytes()
    command, *rest = (file if word == "FILE" else word for word in words.split())
    assert message in refusal("bandit", command, file, *rest, stdin=stdin)
    assert file.read_bytes() == before and list(file.parent.iterdir()) == [file]


def test_other_files_are_refused_and_unchanged(new, tmp_path):
    later, cut, broken = new(name="later"), new(name="cut"), new(name="broken")
    sql(later, "PRAGMA user_version = 2")
    cut.write_bytes(cut.read_bytes()[:5000])
    sql(broken, "UPDATE arms SET state = x'00'")
    sql(tmp_path / "other", "CREATE TABLE arms (x)")
    (tmp_path / "text").write_text("arm,reward\nA,1\n" * 50)
    (tmp_path / "empty").touch()
    messages = {"later": "format 2", "cut": "damaged", "broken": "damaged"}
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for file in before:
        for command, *rest in (["choose"], ["status"], ["reward", 1, 1], ["arms", "--add", "D"]):
            wanted = messages.get(file.name, "not an experiment")
            assert wanted in refusal("bandit", command, file, *rest)
    assert "cannot open" in refusal("bandit", "choose", tmp_path / "missing")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--arms A,B --window 24", "24h"),
        ("--arms A,A --window 1h", "twice"),
        ("--arms A,B --window 1h --policy linucb", "context"),
    ],
)
def test_a_bad_plan_makes_no_file(tmp_path, options, message):
    assert message in refusal("bandit", "new", tmp_path / "a.db", *options.split())
    assert not list(tmp_path.iterdir())


def test_leaving_out_the_window_is_bad_usage(tmp_path):
    assert "--window" in refusal("bandit", "new", tmp_path / "a.db", "--arms", "A,B", status=2)
    assert not list(tmp_path.iterdir())


def test_a_full_disk_is_reported_and_no_choice_is_printed(new):
    file = new()
    choose(file)
    done = subprocess.run(
        [WALD, "bandit", "choose", file, "--count", "50000"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (1, "") and "disk" in done.stderr
    assert choose(file)[0]["id"] == 2


def test_normal_arms_are_judged_once_there_is_enough(new):
    file = new("--reward", "normal", arms="A,B")
    assert status(file)["best"] is None
    assert output("bandit", "status", file).startswith("Keep testing")
    log = "arm,reward\nA,1\nA,2.5\nA,4\nB,3\nB,-1\nB,9\nB,2\n"
    load(file, log)
    direct = answer("bandit", "compare", "--data", "-", "--reward", "normal", stdin=log)
    for arm in "AB":
        assert status(file)["arms"][arm] == approx(direct["arms"][arm])


def test_status_does_not_recommend_an_arm_whose_failures_are_pending(new):
    file = new(arms="A,B", window="1h")
    choose(file, "--among", "A", "--count", 4)
    choose(file, "--among", "B", "--count", 500)
    for id in (1, 2, 5, 6, 7, 8):
        output("bandit", "reward", file, id, 1)
    assert output("bandit", "status", file).startswith("Wait for the pending choices: B leads")
    sql(file, "UPDATE choices SET time = time - 3601")
    assert output("bandit", "status", file).startswith("Choose A")
