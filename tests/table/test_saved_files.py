"""Tables as spreadsheets save them, seen through a control chart's labels."""

import pytest
from command import answer, output, refusal
from workbooks import workbook


def labels(path):
    chart = output("chart", "c", path, "--count", "n", "--label", "day", "--csv")
    return [line.split(",")[0] for line in chart.splitlines()[1:]]


def test_dates_in_a_workbook_read_as_dates(tmp_path):
    rows = '<row><c t="str"><v>day</v></c><c t="str"><v>n</v></c></row>'
    for style, number in (0, 45360), (1, 45360), (2, 45360.75), (3, 45361):
        rows += f'<row><c s="{style}"><v>{number}</v></c><c><v>4</v></c></row>'
    book = workbook(tmp_path / "book.xlsx", first=rows)
    assert labels(book) == ["45360", "2024-03-09", "2024-03-09 18:00:00", "45361"]


def test_a_title_over_two_columns_beside_an_empty_one(tmp_path):
    (tmp_path / "days.csv").write_text(",Line 2,\n,,\n,day,n\n,Mon,4\n,Tue,6\n")
    assert labels(tmp_path / "days.csv") == ["Mon", "Tue"]


def test_a_title_of_two_cells_over_three_columns(tmp_path):
    (tmp_path / "days.csv").write_text("Line 2,March 2024,\nday,n,size\nMon,4,9\nTue,6,9\n")
    assert labels(tmp_path / "days.csv") == ["Mon", "Tue"]


@pytest.mark.parametrize(
    "first", ["Mon,4,,,,\nTue,6,,mean,5,ok", "Mon,4,,Label,Sum,Mean\nTue,6,,all,10,5"]
)
def test_workings_beside_a_table(tmp_path, first):
    (tmp_path / "days.csv").write_text(f"day,n,,,,\n{first}\nWed,5,,,,\n")
    assert labels(tmp_path / "days.csv") == ["Mon", "Tue", "Wed"]


def test_workings_beside_a_payoff_table(tmp_path):
    rows = ",good,bad,,,,\nprior,0.4,0.6,,Option,EMV,Rank\nbuild,100,-20,,build,28,1\n"
    (tmp_path / "payoffs.csv").write_text(rows + "wait,10,10,,wait,10,2\n")
    result = answer("table", tmp_path / "payoffs.csv")
    assert result["value"] == pytest.approx(28) and "unnamed column" in result["notes"][0]


def test_a_workbook_that_lists_strings_and_has_none(tmp_path):
    rows = "".join(f"<row><c><v>{count}</v></c></row>" for count in (3, 5, 4))
    book = workbook(tmp_path / "book.xlsx", first=rows, has_strings=False)
    assert "centre line is at 4," in output("chart", "c", book)


def test_a_formula_that_was_never_worked_out_is_not_zero(tmp_path):
    book = workbook(tmp_path / "book.xlsx", "<v>0</v>")
    assert answer("table", book, "--sheet", "second")["value"] == 1.5
    workbook(book, "<v>0</v>", options='<calcPr fullCalcOnLoad="1"/>')
    assert "recalculate" in refusal("table", book, "--sheet", "second")


@pytest.mark.parametrize(
    "twin", ["Cafe\u0301 noir", "CAFÉ noir", "Café  noir", "Café\u00a0noir", "Café noir\u200b"]
)
def test_arms_that_look_alike_are_refused(tmp_path, twin):
    (tmp_path / "log.csv").write_text(f"arm,reward\nCafé noir,1\nCafe noir,0\n{twin},0\n")
    message = refusal("bandit", "compare", "--data", tmp_path / "log.csv")
    assert "row 4" in message and "differ only" in message
    output("bandit", "new", tmp_path / "a.db", "--arms", "Café noir,B", "--window", "1h")
    assert "differ only" in refusal("bandit", "arms", tmp_path / "a.db", "--add", twin)


SIZES = 'size ~ {"0 to 10": 0.5, "10 to INFINITY": 0.5}; sold ~ {no: 0.5, yes: 0.5}'
NETICA_CASES = """// ~->[CASE-1]->~\r
/* Two\r
   lines */\r
IDnum  NumCases\tsize   sold\r
  1    3\t\t9.5    yes  // Small.\r
  2    1        10     #0\r
  3    0        10     no\r
  4    4        *      yes\r
"""


@pytest.mark.parametrize("name", ["shop.cas", "shop.txt"])
def test_netica_case_files(tmp_path, name):
    cases = tmp_path / name
    cases.write_text(NETICA_CASES)
    plain = tmp_path / "shop.csv"
    plain.write_text("size,sold\n" + "0 to 10,yes\n" * 3 + "10 to INFINITY,no\n" + ",yes\n" * 4)
    fit = ["fit", "-e", SIZES, "--out", tmp_path / "out.wald", "--cases"]
    assert answer(*fit, cases) == answer(*fit, plain)
    scored = answer("query", "-e", SIZES, "size", "--cases", cases)["cases"]
    assert [case["results"]["size"]["probabilities"]["0 to 10"] for case in scored] == [
        1,
        0,
        0,
        0.5,
    ]
    cases.write_text(NETICA_CASES + "5\t1\t\tyes\n")
    assert "row 9 has 3 values" in refusal(*fit, cases)


WEEKS = ["a,4,50\nb,6,60\nc,1,70\n", "d,2,55\ne,9,65\n"]


@pytest.mark.parametrize(
    "rows",
    [
        "{0}{1}Total:,22,300\n",
        "{0}{1},22,300\n",
        "{0}{1}March total,22,300\nAverage,4.4,60\n",
        "Total,22,300\n{0}{1}",
        "{0}{1}Gesamtergebnis,22,300\nMittelwert,4.4,60\n",
        "{0}{1}Average,4.4,60\nTotal,22,300\n",
        "{0}Week 1 Total,11,180\n{1}Week 2 Total,11,120\nGrand Total,22,300\n",
        "{0}Subtotal,11,180\n{1}Subtotal,11,120\n",
    ],
)
def test_totals_are_not_data(tmp_path, rows):
    (tmp_path / "days.csv").write_text("day,n,size\n" + rows.format(*WEEKS))
    assert labels(tmp_path / "days.csv") == list("abcde")


def test_an_outlier_among_samples_of_one_size_is_no_total(tmp_path):
    (tmp_path / "days.csv").write_text(
        "day,n,size\n" + "".join(f"{d},1,50\n" for d in "abcdefgh") + "i,8,50\n"
    )
    assert len(labels(tmp_path / "days.csv")) == 9


def test_what_only_resembles_a_total(tmp_path):
    path = tmp_path / "days.csv"
    path.write_text("day,n\nknee,2\nwrist,3\nTotal hip,5\nsubtotal,4\nelbow,1\n")
    assert len(labels(path)) == 5
    path.write_text("day,n,size\n{}{}Razem,22,300\n".format(*WEEKS))
    assert "row 7: this holds the sums" in refusal("chart", "c", path, "--count", "n")


@pytest.mark.parametrize(
    "rows",
    [
        "partial,0\npartial,1\ntotal,1\npartial,0\nnone,0\ntotal,0\n",
        "partial,2\nnone,1\ntotal,3\ntotal,1\nnone,1\ntotal,4\nnone,1\ntotal,2\n",
        "".join(f"2025-03-0{day},1\n" for day in range(1, 9)) + "2025-03-09,8\n",
        "".join(f"{day},1\n" for day in range(1, 9)) + "9,8\n",
        "".join(f"Lot {lot},1\n" for lot in range(1, 10)) + "Lot 10,9\n",
        "good,2\naverage,2\n" * 5,
        "good,2\npoor,0\n" * 5 + "average,2\n",
        "".join(f"{name},{n}\n" for n, name in enumerate("abcdefghi")) + "Max,2\n",
        "total,0\n" * 3,
        "none,0\nminor,500\nTotal loss,500\n",
    ],
)
def test_data_that_add_up_by_chance_are_kept(tmp_path, rows):
    (tmp_path / "days.csv").write_text("day,n\n" + rows)
    assert len(labels(tmp_path / "days.csv")) == rows.count("\n")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("{0}{1}Total,21,290\n", "'Total' seems"),
        ("{0}{1}All,22,300\n", "'All' seems"),
        ("{0}{1}{0}Average,4,60\n", "'Average' seems"),
        ("{0}{1}f,3,60\ng,4,60\nh,3,60\nMean,4,60\nSD,2.5,6\n", "'Mean' seems"),
        ("none,1,2\npartial,0,0\ntotal,1,2\n", "'total' seems"),
        ("hip,5,\nhip,4,\ntotal,9,\n", "'total' seems"),
        ("{0}Subtotal,11,180\n{1}Subtotal,9,60\n{0}", "'Subtotal' seems"),
        ("{0}{1}Week 1,22,300\n{0}", "row 7: this holds the sums"),
    ],
)
def test_a_doubtful_total_is_refused(tmp_path, rows, words):
    (tmp_path / "days.csv").write_text("day,n,size\n" + rows.format(*WEEKS))
    assert words in refusal("chart", "c", tmp_path / "days.csv", "--count", "n")
