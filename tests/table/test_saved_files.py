"""Tables as spreadsheets save them, seen through a control chart's labels."""

from command import output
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
