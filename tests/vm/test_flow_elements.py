"""Flows that name a real editor's elements, and a draft of one from a person's clicks."""

import json
import os
import subprocess

import pytest
from harness import HOTDESK, wait_until
from takeover import keys, release, take

pytestmark = pytest.mark.full

BACKSPACE, ESCAPE, CONTROL = "\uff08", "\uff1b", 0xffe3
FLOW = r"""
version: 2
key: File
timeout_ms: 120000
settle_ms: 60000
row:
  - {action: type, text: "{{File}}", clear: true}
  - {action: click_element, role: menuitem, name: File}
  - {action: click_element, role: menuitem, name: "{{Command}}"}
  - {action: type, element: {label: Name}, text: "{{File}}", clear: true}
  - {action: read_element, role: textbox, label: Name, into: Typed, pattern: '.*txt'}
  - {action: read_table, name: Files, into: Listed, pattern: '(?m)^(seen\S*)\t'}
  - if_element: {role: button, name: Nowhere}
    then: [{reject: it is there}]
    else: [{action: click_element, role: button, name: Save As, saves: true}]
"""


def start_editor(desktop, *files):
    desktop.exec("l3afpad", *files, background=True)
    desktop.act({"action": "wait_for_element", "name": "Options", "timeout_ms": 120000})


@pytest.fixture
def run(service, desktop, tmp_path):
    def run_flow(flow, rows):
        (tmp_path / "flow.yaml").write_text(flow)
        (tmp_path / "rows.csv").write_text(rows)
        done = service.cli("flow", "run", "flow.yaml", "--rows", "rows.csv", "--desktop",
                           desktop.id, "--json", cwd=tmp_path, check=False, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["items"]

    return run_flow


def test_steps_click_type_read_and_branch_by_selectors(run, desktop):
    desktop.put("seen.txt", b"kept")
    start_editor(desktop)

    (row,) = run(FLOW, "File,Command\nnew.txt,save as\n")

    assert row["read"] == {"Typed": "new.txt", "Listed": "seen.txt"}
    desktop.await_file("new.txt", "new.txt")


def test_a_persons_row_becomes_a_flow_that_keys_another(run, service, desktop):
    def send(events):
        assert socket.ask(input=events)["ok"]

    def click(name):
        """As a person does: by sight, and once the command is ready."""
        def find():
            socket.ask(ping=True)  # a silent socket loses control
            shown = person.post("actions", observe={"elements": True})["elements"]
            return [each["box"] for each in shown if each["name"] == name]

        x0, y0, x1, y1 = wait_until(find, f"{name} shows")[0]
        (recording,) = service.admin.items("/v1/recordings", desktop=desktop.id)
        assert f"Ready for step {recording['next_step']}.\n" in draft.stderr
        middle = [(x0 + x1) // 2, (y0 + y1) // 2]
        send([{"pointer": middle, "buttons": down} for down in (1, 0)])

    desktop.put("note", b"")
    start_editor(desktop, "note")
    person = desktop.seen_by(service.admin)
    with subprocess.Popen([HOTDESK, "flow", "draft", desktop.id, "--value", "Text=one"],
                          env={**os.environ, "HOTDESK_HOME": str(service.home)}, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as draft:
        with person.connect("assist") as socket:
            assert "Take control" in draft.stderr.readline()
            take(socket)
            send(keys(f"no. onx{BACKSPACE}e;"))
            click("File")
            send([*keys(ESCAPE), {"key": CONTROL, "down": True}, *keys("s"),
                  {"key": CONTROL, "down": False}])
            release(socket)
        flow = draft.stdout.read()
    desktop.await_file("note", "no. one;")
    past = service.cli("flow", "draft", desktop.id, "--value", "Text=one", "--from", "1", text=True)

    assert flow.count("click_element") == past.stdout.count("left_click") == 1, flow
    run(flow + "timeout_ms: 120000\n", "Text\ntwö\n")
    desktop.await_file("note", "no. one;no. twö;")
