"""Two nights of a scheduled job on a real Tryton, judged by the server's own database."""

import platform
import runpy

import openpyxl
import pytest
from harness import ROOT
from job_nights import NIGHT_S, kill_after_a_save, results, save, skip_in_browser
from jobs import Job

EXAMPLE = ROOT / "examples/tryton"
FILES = {name: (EXAMPLE / name).read_text() for name in ["customers.yaml", "open-parties.yaml"]}
MONDAY = ["Zoë Müller", "O'Neil & Sons; Ltd.", "=SUM(A1) Trading"]
TUESDAY = ["Søren Kjærgaard ApS", "007 Logistics"]


def monday():
    """A merged title, a hidden row, a page's footer, a header again, and a count at the end."""
    sheet = openpyxl.Workbook().active
    header = ["Region", "Customer"]
    for row in [["New customers"], [], header, *(["North", name] for name in MONDAY[:2]),
                ["North", "Withdrawn Inc."], ["Page 1 of 2"], [], header,
                *(["South", name] for name in MONDAY[2:]), ["3 customers"]]:
        sheet.append(row)
    sheet.merge_cells("A1:B1")
    sheet.row_dimensions[6].hidden = True
    sheet["B10"].data_type = "s"
    return save(sheet.parent)


def tuesday():
    """Another sheet first, other columns, a formula, and one of Monday's names spelt anew."""
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Tuesday")
    for row in [[" CUSTOMER ", "Note"], [TUESDAY[0]], ["ZOE MULLER", "by phone"],
                ['="007"&" Logistics"']]:
        sheet.append(row)
    return save(book)


@pytest.fixture
def erp(tmp_path):
    server_type = runpy.run_path(EXAMPLE / "tryton_server.py")["TrytonServer"]
    server = server_type(tmp_path / "tryton", gives_codes=True)
    yield server
    server.stop()


@pytest.mark.full
@pytest.mark.skipif(platform.freedesktop_os_release().get("VERSION_ID") != "12",
                    reason="the flow is written for Debian 12's Tryton")
def test_two_nights_are_keyed_once_over_two_desktops_though_the_service_is_killed(own_service, erp):
    service = own_service("--pool", "0")
    clerk = service.identity("erp")
    service.cli("network", "set", "erp", f"erp.internal:8000=127.0.0.1:{erp.port}")
    service.cli("secret", "set", "erp", "password", "--window-class", "Tryton",
                input=erp.password.encode())
    desktops = {clerk.create(image="tryton", name=name).id for name in "ab"}
    erp.await_start()
    job = Job(clerk, "customers", FILES, desktops=["a", "b"], schedule="* * * * *",
              time_zone="Europe/Berlin")

    first = job.start(monday(), file_name="monday.xlsx", scheduled="true")
    assert first.started["state"] == "waiting"
    kill_after_a_save(service, first, FILES["customers.yaml"])
    assert first.await_end("done", timeout=NIGHT_S)["interruptions"] == 1
    assert "'verify' found it" in {row["reason"] for row in first.rows().values()}

    second = job.start(tuesday(), file_name="tuesday.xlsx", scheduled="true")
    second.await_end("needs_attention", timeout=NIGHT_S)
    assert second.states() == "done held done"
    skip_in_browser(service, second, "Line 3: ZOE MULLER")
    assert second.show()["state"] == "done"

    keyed = [row for run in [first, second] for row in results(run) if row["state"] == "done"]
    assert [row["Customer"] for row in keyed] == MONDAY + TUESDAY
    assert sorted((row["Code"], row["Customer"]) for row in keyed) == erp.parties()
    assert {row["desktop"] for run in [first, second] for row in run.rows().values()} > desktops
