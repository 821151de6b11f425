"""Flows that name a real editor's elements, and a draft of one from a person's clicks."""

import json
import os
import subprocess

import pytest
from harness import HOTDESK, wait_until
from takeover import keys, release, take

pytestmark = pytest.mark.full

BACKSPACE, ESCAPE = "\uff08", "\uff1b"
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


def test_a_persons_recorded_row_becomes_a_flow_that_keys_another(run, service, desktop):
    def send(events):
        assert socket.ask(input=events)["ok"]

    def locate(name):
        def find():
            socket.ask(ping=True)  # a silent socket loses control
            shown = socket.ask(observe={"elements": True, "quality": 1})["elements"]
            return [each["box"] for each in shown if each["name"] == name]

        x0, y0, x1, y1 = wait_until(find, f"{name} shows")[0]
        return [(x0 + x1) // 2, (y0 + y1) // 2]

    def click(point):
        send([{"pointer": point, "buttons": down} for down in (1, 0)])

    desktop.put("note", b"")
    start_editor(desktop, "note")
    service.cli("desktop", "update", desktop.id, "--record-elements", "20")
    with subprocess.Popen([HOTDESK, "flow", "draft", desktop.id, "--value", "Text=one"],
                          env={**os.environ, "HOTDESK_HOME": str(service.home)}, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as draft:
        with desktop.seen_by(service.admin).connect("assist") as socket:
            assert any("Take control" in line for line in draft.stderr)
            take(socket)
            send(keys(f"no. onx{BACKSPACE}e;"))
            click(locate("File"))
            click(locate("Save"))
            take(socket, private=True)
            click(locate("Search"))
            locate("Find...")
            send(keys(ESCAPE))
            release(socket)
        flow = draft.stdout.read()
    desktop.await_file("note", "no. one;")

    (recording,) = service.admin.items("/v1/recordings", desktop=desktop.id)
    steps = service.admin.items(f"/v1/recordings/{recording['id']}/steps")
    assert [step["details"]["element"] for step in steps if "element" in step["details"]] == [
        {"role": "menuitem", "name": name} for name in ["File", "Save"]]
    past = service.cli("flow", "draft", desktop.id, "--value", "Text=one", "--from", "1", text=True)
    assert past.stdout == flow and flow.count("click_element") == 2 and "coordinate" not in flow
    run(flow + "timeout_ms: 120000\n", "Text\ntwö\n")
    desktop.await_file("note", "no. one;no. twö;")
