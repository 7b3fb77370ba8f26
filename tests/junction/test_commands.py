"""query --cases, query --most-probable and fit, against listings of every outcome."""

import csv
import io
import math
import subprocess

import numpy as np
import pytest
from command import WALD, answer, output, refusal

CLINIC = """
ill ~ {yes: 0.1, no: 0.9}
test ~ case ill {yes: {positive: 0.9, negative: 0.1}, no: {positive: 0.2, negative: 0.8}}
fever ~ bernoulli(case ill {yes: 0.5, no: 0})
"""


class Network:
    """A random network over x0, x1..., with states s0, s1..., and its joint distribution."""

    def __init__(self, seed, count=7):
        self.random = random = np.random.default_rng(seed)
        self.sizes = random.integers(2, 5, count)
        self.parents = [list(random.permutation(i)[: random.integers(4)]) for i in range(count)]
        self.tables = []
        for child, parents in enumerate(self.parents):
            table = random.random(self.sizes[[*parents, child]])
            table[(table < 0.3) & (table < table.max(axis=-1, keepdims=True))] = 0
            self.tables.append(table / table.sum(axis=-1, keepdims=True))

    def joint(self, case=None):
        operands = []
        for child, table in enumerate(self.tables):
            operands += [table, [*map(int, self.parents[child]), child]]
        for variable, state in (case or {}).items():
            operands += [np.eye(self.sizes[variable])[state], [variable]]
        return np.einsum(*operands, list(range(len(self.sizes))))

    def save(self, path):
        lines = ["network random {}"]
        for i, size in enumerate(self.sizes):
            states = ", ".join(f"s{state}" for state in range(size))
            lines.append(f"variable x{i} {{ type discrete [ {size} ] {{ {states} }}; }}")
        for i, (parents, table) in enumerate(zip(self.parents, self.tables, strict=True)):
            given = " | " + ", ".join(f"x{parent}" for parent in parents) if parents else ""
            lines.append(f"probability ( x{i}{given} ) {{")
            for row in np.ndindex(table.shape[:-1]):
                start = f"({', '.join(f's{state}' for state in row)})" if row else "table"
                lines.append(f"{start} {', '.join(map(repr, table[row].tolist()))};")
            lines.append("}")
        path.write_text("\n".join(lines))
        return path

    def cases(self, count, share):
        return [
            {
                i: self.random.integers(n)
                for i, n in enumerate(self.sizes)
                if self.random.random() < share
            }
            for _ in range(count)
        ]

    def save_cases(self, path, cases):
        columns = self.random.permutation(len(self.sizes))
        rows = [[f"s{case[i]}" if i in case else "" for i in columns] for case in cases]
        path.write_text(
            "".join(",".join(row) + "\n" for row in [[f"x{i}" for i in columns], *rows])
        )
        return path


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def scored(model, cases, *arguments):
    return answer("query", "-e", model, *arguments, "--cases", "-", stdin=cases)["cases"]


@pytest.mark.parametrize("seed", range(6))
def test_cases_match_the_joint_distribution(tmp_path, seed):
    network = Network(seed)
    cases = network.cases(61, 0.3)
    command = [
        "query",
        network.save(tmp_path / "n.bif"),
        "--cases",
        network.save_cases(tmp_path / "c.csv", cases),
    ]
    results, rows = answer(*command)["cases"], rows_of(output(*command, "--csv"))
    for case, result, row in zip(cases, results, rows, strict=True):
        joint = network.joint(case)
        if joint.sum() == 0:
            assert "impossible" in result["error"] and "impossible" in row["error"]
            continue
        assert result["log_evidence"] == pytest.approx(math.log(joint.sum()), abs=1e-12)
        for i, size in enumerate(network.sizes):
            wanted = np.moveaxis(joint, i, 0).reshape(size, -1).sum(axis=1) / joint.sum()
            got = list(result["results"][f"x{i}"]["probabilities"].values())
            assert got == pytest.approx(wanted, rel=1e-11, abs=0)
            assert got == [float(row[f"x{i}=s{state}"]) for state in range(size)]


def test_a_long_file_streams_the_same_for_any_threads_and_instructions(tmp_path):
    network = Network(9)
    path = network.save_cases(tmp_path / "c.csv", network.cases(101, 0.3))
    header, *lines = path.read_text().splitlines(keepends=True)
    path.write_text(header + "".join(lines) * 2000)
    command = ["query", network.save(tmp_path / "n.bif"), "x3", "--cases", path, "--csv"]
    text = output(*command, "--threads", 3)
    assert text == output(*command, "--threads", 1, env={"WALD_ISA": "baseline"})
    assert text.splitlines()[1:] == text.splitlines()[1:102] * 2000


def test_a_case_from_a_pipe_is_answered_before_the_next_arrives():
    command = [WALD, "query", "-e", CLINIC, "ill", "--cases", "-", "--csv"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        process.stdin.write("test\npositive\n")
        assert process.stdout.readline().startswith("ill=yes,")
        assert process.stdout.readline().startswith("0.3333")
        process.stdin.write("negative\n")
        assert process.stdout.readline().startswith("0.01369")
        process.stdin.close()


def test_cells_as_spreadsheets_and_r_save_them():
    clean = scored(CLINIC, "test,fever\npositive,1\n,0\nnegative,\n")
    assert clean == scored(
        CLINIC, '\ufeff"";Test;FEVER\r\n1; Positive ;TRUE\r\n2;NA;0,0\r\n3;"negative";*\r\n'
    )


def test_a_column_of_ids_is_ignored_only_when_named(tmp_path):
    cases = "id,test\n17,positive\n"
    assert scored(CLINIC, cases, "--ignore", "id") == scored(CLINIC, "test\npositive\n")
    assert fitted(tmp_path, CLINIC, cases, "--ignore", "id")["cases"] == 1
    assert "--ignore" in refusal("query", "-e", CLINIC, "--cases", "-", stdin=cases)


def test_na_is_a_state_where_there_is_one():
    result = scored("a ~ {NA: 0.25, b: 0.75}; c ~ {d: 0.5, e: 0.5}", "a,c\nNA,NA\n")
    assert result[0]["log_evidence"] == pytest.approx(math.log(0.25))


def test_conditions_formulas_and_the_models_own_evidence():
    model = "a ~ binomial(2, 0.5); b ~ binomial(2, 0.5); total = a + b"
    first, second = scored(model, "total\n2\n9\n", "a > b", "a", "--given", "b < 2")
    assert first["results"]["a > b"] == {"probability": pytest.approx(0.2)}
    assert first["results"]["a"]["probabilities"] == pytest.approx({"0": 0, "1": 0.8, "2": 0.2})
    assert first["log_evidence"] == pytest.approx(math.log(5 / 16))
    assert "impossible" in second["error"]


@pytest.mark.parametrize(
    ("cases", "words"),
    [
        ("test\npositive\npostive\n", ["row 3", "postive", "'positive'"]),
        ("fever\n2\n", ["row 2", "0 and 1"]),
        ("tset\npositive\n", ["tset", "'test'"]),
        ("test,Test\npositive,\n", ["two columns"]),
    ],
)
def test_a_wrong_cell_or_column_is_refused_with_its_place(cases, words):
    message = refusal("query", "-e", CLINIC, "--cases", "-", "--csv", stdin=cases)
    assert all(word in message for word in words), message


def test_continuous_findings_and_unbounded_counts_go_one_by_one():
    model = (
        "k ~ {a: 0.5, b: 0.5}; x ~ normal(case k {a: 0, b: 1}, 1); n ~ poisson(case k {a: 1, b: 2})"
    )
    near, far = scored(model, "x,n\n2,\n,60\n")
    assert near["results"]["k"]["probabilities"]["a"] == pytest.approx(1 / (1 + math.exp(1.5)))
    assert far["results"]["k"]["probabilities"]["a"] == pytest.approx(
        math.e / 2**60, rel=1e-9, abs=0
    )
    assert near["method"] == far["method"] == "exact"


@pytest.mark.parametrize("prior", ["{0.6: 0.3, 0.2: 0.5, 0.9: 0.2}", "beta(2, 3)"])
def test_a_number_is_summarized_as_in_a_single_query(prior):
    model = f"p ~ {prior}; k ~ binomial(5, p)"
    for k, case in zip((0, 4, 5), scored(model, "k\n0\n4\n5\n"), strict=True):
        alone = answer("query", "-e", model, "p", "--given", f"k={k}")["results"]["p"]
        for key in ("mean", "sd", "median", "quantiles"):
            assert case["results"]["p"][key] == pytest.approx(alone[key], rel=1e-12)


def test_csv_gives_the_mean_of_a_continuous_quantity():
    model = "p ~ beta(2, 3); k ~ binomial(5, p)"
    text = output("query", "-e", model, "p", "--cases", "-", "--csv", stdin="k\n4\n?\nN/A\n")
    means = [float(row["p.mean"]) for row in csv.DictReader(io.StringIO(text))]
    assert means == pytest.approx([0.6, 0.4, 0.4])


def test_a_network_too_large_for_one_tree_is_still_answered():
    side = 30
    names = [f"g{i}_{j}" for i in range(side) for j in range(side)]
    model = ""
    for i, j in np.ndindex(side, side):
        above, left = f"g{i - 1}_{j}" if i else 0, f"g{i}_{j - 1}" if j else 0
        model += f"g{i}_{j} ~ bernoulli(0.2 + 0.3 * {above} + 0.3 * {left})\n"
    cases = ",".join(names[:-1]) + "\n" + ",".join("1" for _ in names[:-1]) + "\n*\n"
    seen, unseen = scored(model, cases, names[-1], "--draws", 4000)
    assert (seen["method"], unseen["method"]) == ("exact", "simulation")
    assert seen["results"][names[-1]]["probabilities"]["1"] == pytest.approx(0.8)
    figures = unseen["results"][names[-1]]  # Far from the edges, the mean m is 0.2 + 0.6 m.
    assert abs(figures["probabilities"]["1"] - 0.5) < 5 * figures["probabilities_se"]["1"] < 0.1


@pytest.mark.parametrize("seed", range(10))
def test_the_most_probable_explanation_is_the_largest_cell(tmp_path, seed):
    network = Network(seed)
    likeliest = network.joint().sum(axis=tuple(range(6))).argmax()
    joint = network.joint({6: likeliest})
    result = answer(
        "query", network.save(tmp_path / "n.bif"), "--most-probable", "--given", f"x6=s{likeliest}"
    )
    states = tuple(int(result["assignment"][f"x{i}"][1:]) for i in range(7))
    assert joint[states] == pytest.approx(joint.max(), rel=1e-12)
    assert result["log_probability"] == pytest.approx(math.log(joint.max()))
    assert result["log_evidence"] == pytest.approx(math.log(joint.sum()))


def test_an_explanation_far_out_in_an_unbounded_count():
    result = answer(
        "query", "-e", "n ~ poisson(1); twice = 2 * n", "--most-probable", "--given", "twice >= 100"
    )
    assert result["assignment"] == {"n": 50, "twice": 100}
    assert result["log_probability"] == pytest.approx(-1 - math.lgamma(51))


def test_an_explanation_is_stated_in_a_sentence():
    text = output("query", "-e", CLINIC, "--most-probable", "--given", "fever=1")
    assert text.startswith("The most probable explanation is ill = yes and test = positive.")


def test_explanations_that_are_refused():
    assert "continuous" in refusal("query", "-e", "x ~ normal(0, 1)", "--most-probable")
    assert "impossible" in refusal(
        "query", "-e", CLINIC, "--most-probable", "--given", "ill=no", "--given", "fever=1"
    )
    assert "names" in refusal("query", "-e", CLINIC, "ill", "--most-probable", status=2)


@pytest.mark.parametrize("suffix", ["bif", "wald", "net"])
def test_fit_writes_the_counts_of_complete_cases(tmp_path, suffix):
    network = Network(3)
    cases = network.cases(200, 1)
    source, out = network.save(tmp_path / "n.bif"), tmp_path / f"out.{suffix}"
    result = answer(
        "fit",
        source,
        "--cases",
        network.save_cases(tmp_path / "c.csv", cases),
        "--out",
        out,
        "--prior-count",
        0.5,
    )
    for i, parents in enumerate(network.parents):
        counts = np.full(network.tables[i].shape, 0.5)
        for case in cases:
            counts[tuple(case[j] for j in [*parents, i])] += 1
        network.tables[i] = counts / counts.sum(axis=-1, keepdims=True)
    logs = [math.log(network.joint(case).sum()) for case in cases]
    assert (result["iterations"], result["log_likelihood"]) == (0, pytest.approx(sum(logs)))
    scores = answer("query", out, "--cases", tmp_path / "c.csv")["cases"]
    assert [case["log_evidence"] for case in scores] == pytest.approx(logs)


def test_em_does_not_depend_on_the_threads_or_the_tables_given(tmp_path):
    network = Network(5)
    cases = network.save_cases(tmp_path / "c.csv", network.cases(4000, 0.8))
    first = answer(
        "fit",
        network.save(tmp_path / "n.bif"),
        "--cases",
        cases,
        "--out",
        tmp_path / "a.bif",
        "--threads",
        1,
    )
    again = answer(
        "fit", tmp_path / "a.bif", "--cases", cases, "--out", tmp_path / "b.bif", "--threads", 3
    )
    assert first["iterations"] > 1
    assert (tmp_path / "a.bif").read_text().split("}", 1)[1] == (
        tmp_path / "b.bif"
    ).read_text().split("}", 1)[1]
    assert first["log_likelihood"] == again["log_likelihood"]


def fitted(tmp_path, model, cases, *arguments):
    return answer(
        "fit", "-e", model, "--cases", "-", "--out", tmp_path / "out.wald", *arguments, stdin=cases
    )


def test_em_finds_classes_that_no_case_shows(tmp_path):
    model = "k ~ {p: 0.5, q: 0.5}\n" + "".join(
        f"{x} ~ bernoulli(case k {{p: 0.4, q: 0.6}})\n" for x in "abc"
    )
    result = fitted(
        tmp_path, model, "a,b,c\n" + "1,1,1\n" * 30 + "0,0,0\n" * 70, "--prior-count", 0
    )
    assert sorted(result["tables"]["k"]["cells"]) == pytest.approx([0.3, 0.7])
    assert "No case shows k" in result["notes"][0]


def test_fit_keeps_formulas_and_parents_whose_rows_are_equal(tmp_path):
    model = "a ~ bernoulli(0.5); b ~ bernoulli(0.5); both = a * b\n"
    model += "c ~ bernoulli(if both == 1 then 0.5 else 0.5)"
    tables = fitted(tmp_path, model, "a,b,c\n1,1,1\n0,1,0\n1,0,0\n")["tables"]
    assert tables["c"]["parents"] == ["both"]
    assert tables["c"]["cells"] == pytest.approx([3 / 4, 1 / 4, 1 / 3, 2 / 3])
    assert answer("query", tmp_path / "out.wald", "c == 1", "--given", "both=1")["results"][
        "c == 1"
    ]["probability"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("model", "cases", "extra", "word"),
    [
        ("x ~ normal(0, 1)", "x\n1\n", [], "continuous"),
        (CLINIC, "ill\n", [], "no rows"),
        (CLINIC, "ill\nyes\n", ["--prior-count", "-1"], "prior count"),
        (CLINIC, "ill\nyes\n", ["--given", "fever=1"], "evidence"),
        ("a ~ bernoulli(0.5); b = 1 - a", "a,b\n1,0\n1,1\n", [], "row 3"),
    ],
)
def test_fit_refuses_and_writes_nothing(tmp_path, model, cases, extra, word):
    out = tmp_path / "out.wald"
    assert word in refusal("fit", "-e", model, "--cases", "-", "--out", out, *extra, stdin=cases)
    assert not out.exists()


def test_em_settles_where_few_cases_bear_on_a_table(tmp_path):
    # Plain EM closes a 25,000th of the gap in each iteration.
    cases = "a,b\n" + "p,u\n" * 5 + "p,v\n" + "p,\n" * 200_000
    model = "a ~ {p: 0.5, q: 0.5}; b ~ case a {p: {u: 0.5, v: 0.5}, q: {u: 0.5, v: 0.5}}"
    fitted = answer("fit", "-e", model, "--cases", "-", "--out", tmp_path / "f.bif", stdin=cases)
    assert fitted["tables"]["b"]["cells"][:2] == pytest.approx([0.75, 0.25], abs=1e-5)
    assert fitted["iterations"] < 1000
