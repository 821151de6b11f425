"""A job keys a messy workbook into Grisbi, and is judged by the file that Grisbi saves."""

import datetime
import io
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from harness import HOTDESK, PATIENCE_S, wait_until
from jobs import Job

pytestmark = pytest.mark.full

FILES = Path(__file__).with_name("grisbi")


def workbook():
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
    book.save(content := io.BytesIO())
    return content.getvalue()


def transactions(desktop):
    books = ElementTree.fromstring(desktop.read("books.gsb"))
    payees = {party.get("Nb"): party.get("Na") for party in books.iter("Party")}
    return [(entry.get("No"), entry.get("Dt"), payees[entry.get("Pa")], entry.get("Am"))
            for entry in books.iter("Transaction")]


def test_a_messy_workbook_is_keyed_exactly_and_only_once(agent):
    def run_job():
        run = job.start(workbook(), file_name="february.xlsx")
        run.await_end("done", timeout=10 * PATIENCE_S)
        results = io.BytesIO(agent.get(f"{run.path}/results", format="xlsx"))
        header, *rows = openpyxl.load_workbook(results).active.values
        return [dict(zip(header, row)) for row in rows]

    subprocess.run([HOTDESK, "image", "build", FILES / "image.yaml"], check=True)
    desktop = agent.create(image="grisbi")
    job = Job(agent, files={"bills.yaml": (FILES / "bills.yaml").read_text()})

    rows = run_job()

    assert [(row["state"], row["Owed"] or None) for row in rows] == [
        ("done", "12.50"), ("done", "1262.50"), ("done", "1266.50"), ("rejected", None),
        ("done", "1267.00")], rows
    keyed = [("007", "02/01/2024", "Müller & Söhne", "-12.50"),
             ("008", "02/02/2024", "Acme Ltd", "-1250.00"), ("009", "02/03/2024", "Acme", "-4.00"),
             ("011", "02/05/2024", "Zoë", "-0.50")]
    wait_until(lambda: transactions(desktop), "Grisbi has saved")
    assert transactions(desktop) == keyed
    assert [row["state"] for row in run_job()] == [row["state"] for row in rows]
    assert transactions(desktop) == keyed
