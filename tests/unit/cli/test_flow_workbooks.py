"""Workbooks as a flow's rows, through the real converter, judged by a dry run."""

import datetime
import json
import os
import zipfile

import openpyxl
import pytest
from openpyxl.comments import Comment

from flow_service import Job

DAY = datetime.date(2024, 2, 1)
FLOW = """\
version: 2
key: Code
columns: {%s}
row: [{action: type, text: "{{Value}}"}]
"""


@pytest.fixture
def job(tmp_path):
    with Job(tmp_path) as server:
        yield server


def book_of(*values):
    """Each value may come with its format."""
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Code", "Value"])
    for number, value in enumerate(values):
        value, shape = value if isinstance(value, tuple) else (value, None)
        sheet.append([f"c{number}", value])
        if shape:
            sheet.cell(sheet.max_row, 2).number_format = shape
    return book


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["xl/worksheets/sheet1.xml"] = change(parts["xl/worksheets/sheet1.xml"])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def read(job, book, *options, columns="", code=0):
    """The values, or else what it said."""
    if book:
        book.save(job.directory / "r.xlsx")
    job.write_flow(FLOW % columns)
    output, job.errors = job.command("run", "f.yaml", "--rows", "r.xlsx", "--dry-run", "--json",
                                     *options, code=code)
    return job.errors if code else [row["values"]["Value"] for row in json.loads(output)["items"]]


def test_cells_are_read_as_they_are_shown(job):
    shown = {
        (7, "00000"): "00007", "007": "007", (DAY, "dd.mm.yyyy"): "01.02.2024",
        (DAY, "mm-dd-yy"): "2024-02-01", (datetime.time(13, 5), "h:mm"): "13:05",
        4006381333931: "4006381333931", -123456.78: "-123456.78", (0.19, "0%"): "19%",
        (-123456789012.5, "#,##0.00"): "-123,456,789,012.50", "=0.1+0.2": "0.3", True: "TRUE",
        '=A2&"-Zoë"': "c0-Zoë", " a  <&>\nb": " a  <&>\nb", "請求": "請求",
    }
    book = book_of(*shown)
    book.active["B2"].comment = Comment("Check this", "Ann")
    assert read(job, book, columns="Value: {line_breaks: true}") == list(shown.values())


def test_rules_take_the_value_behind_a_cell(job):
    book = book_of(1.234, (1234.5, '#,##0 "€"'), "1.234,5", ("=12.5*1.00003", "0.000"))
    assert read(job, book, columns="Value: {type: number, decimal: ',', format: '0.000'}") == [
        "1.234", "1234.500", "1234.500", "12.500"]
    book = book_of((DAY, "mm-dd-yy"), (DAY, "d mmm"), "2024-02-01")
    book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    assert read(job, book, columns="Value: {type: date, order: dmy, format: '%d.%m.%Y'}") == [
        "01.02.2024"] * 3


def test_doubtful_cells_are_all_refused_by_name(job):
    book = book_of("=1/0", 1234567890123456789, (0.19, "0%"), DAY, 1.005, 1)
    book.active.merge_cells("A7:B7")
    errors = read(job, book, columns="Value: {type: number, format: '0.00'}", code=1)
    for line, words in enumerate(["error value", "15 digits", "percentage", "is a date",
                                  "more decimals", "merged across"], 2):
        assert any(f"r.xlsx[Sheet]:{line}: " in text and words in text
                   for text in errors.splitlines()), errors


def test_a_formula_has_the_value_that_was_saved_with_it(job):
    book_of("=FUNCTION.OF.EXCEL(1)", "=1+1").save(job.directory / "r.xlsx")
    rewrite(job.directory / "r.xlsx",
            lambda xml: xml.replace(b"<v></v>", b"<v>42</v>").replace(b"<v />", b"<v>42</v>")
            .replace(b"<v/>", b"<v>42</v>"))
    assert read(job, None) == ["42", "42"]


def test_the_table_is_found_among_titles_notes_and_other_sheets(job):
    book = book_of("hidden")
    book.active.sheet_state = "hidden"
    book.create_sheet("Cover").append(["Value"])
    sheet = book.create_sheet("Bob's May")
    for row in [[], [None, "Invoices"], [], [None, "Code", "Value"], [None, 1, "merged"],
                [None, 2], [None, 3, "filtered"], [None, None, None, None, "note"], [None, 4, "x"]]:
        sheet.append(row)
    sheet.merge_cells("B2:E2")
    sheet.merge_cells("C5:C6")
    sheet.row_dimensions[7].hidden = True
    book.active = 1
    assert read(job, book) == ["merged", "merged", "x"] and "1 hidden rows" in job.errors
    assert "[Bob's May]:9: cell C9" in read(job, None, columns="Value: {choices: [merged]}", code=1)
    book.copy_worksheet(sheet).title = "June"
    assert 'to one of "Bob\'s May", "June"' in read(job, book, code=1)
    assert read(job, None, "--sheet", "sheet") == ["hidden"]
    assert "no such sheet" in read(job, None, "--sheet", "July", code=1)


def test_a_damaged_workbook_is_refused_and_not_read_in_part(job):
    path = job.directory / "r.xlsx"
    book_of(*range(2000)).save(path)
    whole = path.read_bytes()
    rewrite(path, lambda xml: xml[:xml.index(b'<row r="1500"')])
    assert "r.xlsx: " in read(job, None, code=1) and "damaged" in job.errors
    path.write_bytes(whole)
    rewrite(path, lambda xml: xml)
    path.write_bytes(path.read_bytes().replace(b"<v>1999</v>", b"<v>1998</v>"))
    assert "damaged" in read(job, None, code=1)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("rows.csv", "Code,Value")
    assert "no .xlsx workbook" in read(job, None, code=1) and "CRITICAL" not in job.errors
    path.write_bytes(whole[:len(whole) // 2])
    assert "damaged" in read(job, None, code=1)


@pytest.mark.skipif(not os.environ.get("HOTDESK_FULL"), reason="needs HOTDESK_FULL=1")
def test_the_most_rows_are_all_checked(job):
    book = book_of(*range(99999), "last")
    errors = read(job, book, columns="Value: {type: number}", code=1)
    assert "100000 rows" in errors and "cell B100001" in errors
