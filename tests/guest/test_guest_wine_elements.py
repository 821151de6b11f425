"""hotdesk-elements reads Wine's windows through the program for Windows."""

import subprocess

import pytest
from guest_harness import BUILD, eventually
from guest_systems import NEEDS_WINE, PROGRAM, build_program
from test_guest_elements import Form, helper  # noqa: F401 (a fixture)

pytestmark = NEEDS_WINE


@pytest.fixture
def form(helper, guest, x, spawn, monkeypatch, tmp_path):  # noqa: F811
    if not (BUILD / PROGRAM.name).is_symlink():  # in an image it lies beside hotdesk-elements
        (BUILD / PROGRAM.name).symlink_to(PROGRAM)
    monkeypatch.setenv("WINEPREFIX", str(tmp_path / "not the usual prefix"))
    monkeypatch.setenv("WINEDLLOVERRIDES", "mscoree=;mshtml=;winemenubuilder.exe=")
    subprocess.run(["wine", "wineboot", "--init"], check=True)
    program = build_program("form", tmp_path)
    yield Form(guest, x, spawn(["wine", program, "log"], cwd=tmp_path), None)
    subprocess.run(["wineserver", "--kill"], check=True)


def test_a_wine_programs_controls_are_read_and_clicked(form):
    form.click("checkbox", "Paid")
    eventually(lambda: "checked" in form.find("checkbox", "Paid")["states"])
    assert form.check(form.find("checkbox", "Paid"))["focused"]
    assert not form.check(form.find("cell", "Total"))["focused"]
    table = form.elements[form.find("cell", "Total")["parent"]]
    assert (table["name"], form.elements[table["parent"]]["name"]) == ("Ledger", "Invoice")
    assert "hunter2" not in str(form.elements)
    form.click("combobox")
    form.click("option", "JPY")
    eventually(lambda: form.find("combobox")["value"] == "JPY")
