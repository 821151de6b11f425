"""Two nights of a scheduled job on Grisbi, judged by the files that Grisbi saves."""

import datetime
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from harness import HOTDESK, wait_until
from job_nights import NIGHT_S, kill_after_a_save, results, save, skip_in_browser
from jobs import Job

pytestmark = pytest.mark.full

FILES = Path(__file__).with_name("grisbi")
FLOW = (FILES / "bills.yaml").read_text()
KEYED = [("007", "02/01/2024", "Müller & Söhne", "-12.50"),
         ("008", "02/02/2024", "Acme Ltd", "-1250.00"), ("009", "02/03/2024", "Acme", "-4.00"),
         ("011", "02/05/2024", "Zoë", "-0.50"), ("012", "02/06/2024", "=SUM(A1)", "-99.90"),
         ("013", "02/07/2024", "Acme", "-4.00")]


def monday():
    """Another sheet first, a merged title, a formula, three kinds of date, and totals."""
    book = openpyxl.Workbook()
    book.active.append(["Nothing to key here"])
    sheet = book.create_sheet("Februar")
    for row in [["Rechnungen"], [], ["invoice", "Date", "Payee ", "AMOUNT"],
                [7, datetime.date(2024, 2, 1), "Müller & Söhne", "=25/2"],
                ["008", "2.2.24", "Acme Ltd", "1.250,00"],
                ["Zwischensumme", None, None, 1262.5], ["Seite 1"], [],
                ["009", "03/02/2024", "Acme", 4],
                ["010", "4.2.2024", "Big Iron", "12.000,00"],
                ["011", "2024-02-05", "Zoë", "0,5"],
                ["Summe", None, None, 13267]]:
        sheet.append(row)
    sheet.merge_cells("A1:D1")
    sheet["A4"].number_format = "000"
    return save(book)


def tuesday():
    """Other columns, a hidden row, and one of Monday's invoices without its leading zeros."""
    sheet = openpyxl.Workbook().active
    for row in [["Invoice", "Amount", "Note", "Payee", "Date"],
                ["012", "99,9", None, "=SUM(A1)", "6 Feb 2024"],
                [8, 1250, "reminder", "Acme Ltd", "2.2.24"],
                ["099", 1, "withdrawn", "Nobody", "1.1.24"],
                ["013", 4, None, "Acme", datetime.date(2024, 2, 7)],
                ["Summe", 1353.9]]:
        sheet.append(row)
    sheet.row_dimensions[4].hidden = True
    sheet["D2"].data_type = "s"
    return save(sheet.parent)


def transactions(desktop):
    """By the number that Grisbi gave each."""
    books = ElementTree.fromstring(desktop.read("books.gsb"))
    payees = {party.get("Nb"): party.get("Na") for party in books.iter("Party")}
    return {(desktop.id, entry.get("Nb")):
            (entry.get("No"), entry.get("Dt"), payees[entry.get("Pa")], entry.get("Am"))
            for entry in books.iter("Transaction")}


def test_two_nights_are_keyed_once_over_two_desktops_though_the_service_is_killed(own_service):
    subprocess.run([HOTDESK, "image", "build", FILES / "image.yaml"], check=True)
    service = own_service("--pool", "0")
    clerk = service.identity()
    desktops = [clerk.create(image="grisbi", name=name) for name in "ab"]
    job = Job(clerk, "bills", {"bills.yaml": FLOW}, desktops=["a", "b"], schedule="* * * * *",
              time_zone="Europe/Berlin")

    first = job.start(monday(), file_name="monday.xlsx", scheduled="true")
    assert first.started["state"] == "waiting"
    kill_after_a_save(service, first, FLOW)
    assert first.await_end("done", timeout=NIGHT_S)["interruptions"] == 1
    assert first.states() == "done done done rejected done"
    assert "'verify' found it" in {row["reason"] for row in first.rows().values()}

    second = job.start(tuesday(), file_name="tuesday.xlsx", scheduled="true")
    second.await_end("needs_attention", timeout=NIGHT_S)
    assert second.states() == "done held done"
    skip_in_browser(service, second, "Line 3: 8")
    assert second.show()["state"] == "done"

    def saved():
        both = transactions(desktops[0]) | transactions(desktops[1])
        return len(both) >= len(KEYED) and both

    books = wait_until(saved, "Grisbi has saved")
    assert sorted(books.values()) == KEYED
    assert {desktop for desktop, _ in books} == {desktop.id for desktop in desktops}
    assert {(run.rows()[row["Invoice"]]["desktop"], row["Number"]): row["Invoice"]
            for run in [first, second] for row in results(run) if row["state"] == "done"
            } == {place: entry[0] for place, entry in books.items()}
