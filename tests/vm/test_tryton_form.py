"""A form of two pages in Tryton's real client, filled in through MCP's compact set alone, with no
coordinates and no sleeps. The server's own database is the judge."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PATIENCE_S, ROOT
from mcp_host import Driver

sys.path.append(str(ROOT / "examples/tryton"))
from tryton_server import TrytonServer  # noqa: E402

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(platform.freedesktop_os_release().get("VERSION_ID") != "12",
                       reason="the module is written for Debian 12's Tryton"),
]
PATIENT = {"timeout_ms": 3 * PATIENCE_S * 1000}
PAYEE, RECEIPT = "株式会社 東京 서울", "領収書 4711\n"


class ExpenseServer(TrytonServer):
    def _create_database(self, options):
        self.database.touch()
        subprocess.run(["trytond-admin", *options, "--update", "expense", "--email", "",
                        "--password"], env={**os.environ, "TRYTONPASSFILE": "/dev/stdin"},
                       input=self.password, text=True, check=True)
        self._sql("UPDATE ir_module_config_wizard_item SET state = 'done'")

    def expenses(self):
        return self._sql("SELECT payee, kind, paid, receipt, submitted FROM expense")


@pytest.fixture
def erp(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("tryton_modules")))
    server = ExpenseServer(tmp_path / "tryton", gives_codes=True)  # it has no numbering to turn off
    yield server
    server.stop()


def click(role, name, **more):
    return {"action": "click_element", "role": role, "name": name, **PATIENT, **more}


def fill(label, text):
    element = {"role": "textbox", "label": label}
    return {"action": "type", "element": element, "text": text, "clear": True, **PATIENT}


def wait_for(role, name, **more):
    return {"action": "wait_for_element", "role": role, "name": name, **PATIENT, **more}


def key(text):
    return {"action": "key", "text": text}


SIGN_IN = [
    click("button", "Connect"),
    wait_for("textbox", "Password for admin"),
    {"action": "type_secret", "name": "password", "element": {"label": "Password for admin"},
     "press_enter": True, **PATIENT},
    click("cell", "Expenses", count=2),
]
DETAILS = [
    fill("Payee", PAYEE),
    {"action": "click_element", "role": "textbox", "label": "Kind", **PATIENT},
    key("alt+Down"),
    click("option", "Travel"),
    fill("Paid on", "03/14/2026"),
    click("tab", "Evidence"),
]
UPLOAD = [
    click("button", "Select..."),
    wait_for("button", "Cancel", window="Select"),
    key("ctrl+l"),
    {"action": "type", "text": "/home/user/receipt.txt"},
    click("button", "Select", window="Select"),
]
CONFIRM = [
    click("button", "Submit"),
    wait_for("text", "Submit this expense?"),
    click("button", "Yes"),
    wait_for("button", "Attachment (0)"),
]
DOWNLOAD = [
    click("button", "Save As..."),
    fill("Name", "/home/user/copy.txt"),
    click("button", "Save", window="Save As"),
    wait_for("button", "Cancel", vanish=True),
]


def test_an_expense_is_filled_in_and_submitted(service, agent, erp):
    service.cli("network", "set", agent.name, f"erp.internal:8000=127.0.0.1:{erp.port}")
    service.cli("secret", "set", agent.name, "password", input=erp.password.encode())
    erp.await_start()
    driver = Driver()
    with driver.process, driver.connect(agent, image="tryton", tools="compact") as host:
        assert {"batch", "write_file", "read_file"} <= host.tools().keys()
        host.call("write_file", path="receipt.txt", content=RECEIPT)
        for steps in (SIGN_IN, DETAILS, UPLOAD, CONFIRM, DOWNLOAD):
            host.call("batch", actions=steps, settle={"timeout_ms": 60_000})
        assert host.call("read_file", path="copy.txt").texts[1] == RECEIPT
    assert erp.expenses() == [(PAYEE, "travel", "2026-03-14", RECEIPT.encode(), 1)]
