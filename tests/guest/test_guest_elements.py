"""hotdesk-elements on the same form in each toolkit, judged by what the program logs."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys

import pytest
from guest_harness import BUILD, FULL, HERE, SOURCE, Refused, eventually
from Xlib import X
from Xlib.ext import xtest

FORMS = HERE / "forms"
JAVA_OPTIONS = (SOURCE / "images/system/etc/hotdesk/java-options").read_text()
SLOW = pytest.mark.skipif(not FULL, reason="it is slow, so only the full run has it")


@pytest.fixture
def helper(guest, spawn, monkeypatch, tmp_path_factory):
    """A session bus of its own, with all that the bus starts, and hotdesk-elements."""
    monkeypatch.delenv("NO_AT_BRIDGE")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("run")))
    monkeypatch.setenv("GSETTINGS_BACKEND", "memory")
    monkeypatch.setenv("ACCESSIBILITY_ENABLED", "1")
    monkeypatch.setenv("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1")
    bus = spawn(["dbus-daemon", "--session", "--print-address"], stdout=subprocess.PIPE,
                text=True, start_new_session=True)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus.stdout.readline().strip())
    process = spawn([BUILD / "hotdesk-elements"], cwd=os.environ["HOME"])

    def answers():
        with contextlib.suppress(Refused):
            return not guest.call("elements", timeout_ms=30000)["truncated"]

    eventually(answers)
    yield process
    os.killpg(bus.pid, signal.SIGKILL)


class Form:
    def __init__(self, guest, x, process, log):
        self.guest, self.x, self.process, self.log = guest, x, process, log

    def read(self, **fields):
        self.elements = self.guest.call("elements", timeout_ms=30000, **fields)["elements"]
        return self.elements

    def find(self, role, name=""):
        return eventually(lambda: next(
            (e for e in self.read() if e["role"] == role
             and name in ("", e.get("name", "").strip(), e.get("label", "").strip())), None))

    def check(self, element):
        x0, y0, x1, y1 = element["box"]
        point = element.get("point", [(x0 + x1) // 2, (y0 + y1) // 2])
        reply = self.guest.call("element_check", key=element["key"], point=point, timeout_ms=30000)
        return {**reply, "point": point}

    def click(self, role, name="", count=1):
        x, y = eventually(
            lambda: (found := self.check(self.find(role, name)))["reachable"] and found["point"])
        xtest.fake_input(self.x, X.MotionNotify, x=x, y=y)
        for event in [X.ButtonPress, X.ButtonRelease] * count:
            xtest.fake_input(self.x, event, 1, time=5)
        self.x.sync()

    def rows(self):
        elements = self.read()
        rows = [i for i, element in enumerate(elements) if element["role"] == "row"]
        return [[e.get("name") for e in elements if e.get("parent") == row] for row in rows]

    def expect(self, line):
        eventually(lambda: line in self.log.read_text())


@pytest.fixture
def start(guest, x, helper, spawn, tmp_path):
    groups = []

    def start(toolkit):
        log = tmp_path / "log"
        argv = {
            "gtk": [sys.executable, FORMS / "gtk_form.py", log],
            "qt": [sys.executable, FORMS / "qt_form.py", log],
            "swing": ["java", *JAVA_OPTIONS.split(), FORMS / "SwingInvoice.java", log],
            "chromium": ["chromium", "--no-sandbox", "--no-first-run", "--disable-gpu",
                         "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
                         "--disable-background-networking", "--disable-component-update",
                         "--force-renderer-accessibility", "--enable-logging=stderr",
                         f"--app={(FORMS / 'form.html').as_uri()}"],
        }[toolkit]
        if not shutil.which(argv[0]):
            pytest.skip(f"{argv[0]} is not installed")
        with log.open("a") as errors:
            groups.append(spawn(argv, stderr=errors, start_new_session=True))
        form = Form(guest, x, groups[-1], log)
        form.find("button", "Save")
        return form

    yield start
    for leader in groups:
        os.killpg(leader.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    "toolkit", ["gtk", *(pytest.param(name, marks=SLOW) for name in ("qt", "swing", "chromium"))])
def test_a_form_is_read_and_worked(start, guest, toolkit):
    form = start(toolkit)
    customer = form.find("textbox", "Customer:")
    assert customer["value"] == "Müller 請求書"
    password = form.find("textbox", "Password:")
    assert "password" in password["states"] and "value" not in password
    assert "hunter2" not in str(form.elements) and "•" not in str(form.elements)
    assert "checked" in form.find("checkbox", "Paid")["states"]
    assert "disabled" in form.find("button", "Post")["states"]
    assert (form.elements[0]["role"], form.elements[0]["name"]) == ("window", "Invoice")

    assert not form.check(password)["focused"]
    form.click("textbox", "Password:")
    eventually(lambda: form.check(password)["focused"])

    assert form.find("combobox")["value"] == "France"
    form.click("combobox")
    form.click("option", "Peru")
    form.expect("country Peru")
    eventually(lambda: form.find("combobox")["value"] == "Peru")
    eventually(lambda: "Japan" not in str(form.read()))

    rows = form.rows()
    assert rows[:3] == [["Article", "Price"], ["Item 0", "0.50"], ["Item 1", "1.50"]]
    assert len(rows) < 20
    first = form.find("cell", "Item 1")
    form.click("button", "Scroll")
    form.click("cell", "Item 401", count=2)
    form.expect("row 401")
    assert len(form.rows()) < 20 and not form.check(first)["reachable"]

    if toolkit == "gtk":
        form.click("button", "Print")
        form.expect("print")
        form.click("button", "More")
        eventually(lambda: "Print" not in str(form.read()))
        form.click("button", "Scroll")  # so that the next click is no double one
        form.click("button", "More")
        form.find("button", "Print")
    if toolkit == "chromium":
        form.click("spinbutton", "Month Due")
        eventually(lambda: form.check(form.find("spinbutton", "Month Due"))["focused"])
        save = form.find("button", "Save")
        form.click("button", "Veil")
        form.find("text", "Please wait")
        assert not form.check(save)["reachable"]
    else:
        assert "Export…" not in str(form.read())
        form.click("menuitem", "File")
        form.click("menuitem", "Export…")
        form.expect("export")


def test_a_hung_program_cuts_the_list_short(start, guest):
    form = start("gtk")
    save = form.find("button", "Save")
    form.process.send_signal(signal.SIGSTOP)

    reply = guest.call("elements", timeout_ms=300)

    assert reply["truncated"] and [e["name"] for e in reply["elements"]] == ["Invoice"]
    form.process.send_signal(signal.SIGCONT)
    assert form.find("button", "Save")["key"] == save["key"]


@SLOW
def test_another_window_covers_elements(start, guest, spawn):
    form = start("gtk")
    save, scroll = form.find("button", "Save"), form.find("button", "Scroll")
    x0, y0, x1, y1 = scroll["box"]
    cover = form.x.screen().root.create_window(
        0, y0 - 5, (x0 + x1) // 2 + 5, y1 - y0 + 10, 0, X.CopyFromParent, override_redirect=True)
    cover.map()
    form.x.sync()

    assert "covered" in form.find("button", "Save")["states"]
    assert not form.check(save)["reachable"] and not form.check(scroll)["reachable"]
    form.click("button", "Scroll")
    form.find("cell", "Item 401")


@SLOW
def test_a_modal_dialog_disables_the_window_beneath(start):
    form = start("gtk")
    form.click("button", "Don't save")
    assert "modal" in form.find("dialog", "Confirm")["states"]
    eventually(lambda: "disabled" in form.find("window", "Invoice")["states"])
    form.click("button", "Yes")
    form.expect("answer 1")


def test_bad_requests_get_errors_and_a_stuck_helper_delays_no_other_request(guest, helper):
    for op, fields, words in [
        ("elements", {}, "timeout_ms must be"),
        ("elements", {"timeout_ms": 1000, "region": [1]}, "region must be"),
        ("element_check", {"timeout_ms": 1000, "key": 7}, "key must be"),
        ("open", {"target": "no-such-program -x"}, "no file or program"),
        ("open", {"target": "nosuchscheme:x"}, "no installed program opens nosuchscheme"),
    ]:
        with pytest.raises(Refused, match=words):
            guest.call(op, **fields)
    for key in ["", "1", "1 :1.1", "1 :1.1 not-a-path 1 2 3"]:
        assert guest.call("element_check", key=key, point=[1, 1], timeout_ms=30000) == {
            "reachable": False, "focused": False}

    helper.send_signal(signal.SIGSTOP)
    reading = guest.send("elements", timeout_ms=1000)
    guest.call("sync")
    helper.kill()
    with pytest.raises(Refused, match="ended before it replied"):
        guest.receive(reading)
    with pytest.raises(Refused, match="takes no request"):
        guest.call("elements", timeout_ms=1000)
