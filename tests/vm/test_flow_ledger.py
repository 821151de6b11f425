"""A flow of version 2 on a ledger in a real terminal, judged by the ledger's file."""

import datetime
import json
import threading

import openpyxl
import pytest

from harness import Desktop, wait_until
from jobs import Job, sheet

LEDGER = r"""
touch ledger
while read -rp "Entry: " code rest; do
    clear
    if [[ $code == find ]]; then
        grep -q "^$rest " ledger && echo "Record exists" || echo "Nothing found"
    else
        echo "$code $rest" >> ledger
        [[ $rest == *Quiet* ]] || echo "Saved as $((4710 + $(wc -l < ledger)))"
    fi
done
"""
FLOW = r"""
version: 2
key: Code
columns:
  Amount: {type: number, required: true, decimal: ",", format: "0.00"}
  Date: {type: date, format: "%d.%m.%Y"}
control_total: {column: Amount, row: {equals: Summe}}
timeout_ms: 120000
setup:
  - {action: type, text: "xterm -fa Monospace -fs 18 -e bash ledger.sh &\n"}
  - {action: wait_for_text, text: Entry}
row:
  - {action: type, text: "{{Code}} {{Name}} {{Date}} {{Amount}}\n", saves: true}
  - if_value: Name
    equals: Quiet
    then: [{action: wait_for_text, text: Saved, timeout_ms: 0}]
  - {action: read_text, region: [0, 0, 1280, 400], into: Voucher, pattern: 'Saved as (\d+)'}
verify:
  - {action: type, text: "find {{Code}}\n"}
  - {if_text: Record exists, timeout_ms: 120000, then: [{settle: done}]}
recover: []
finish:
  - {action: fetch_file, path: ledger, to: copy.txt}
"""
SHELL = """\
version: 2
key: Code
row:
  - if_value: Ask
    then: [{action: ask_human, message: "Is {{Code}} right?", timeout_ms: 120000}]
  - {action: type, text: "echo {{Code}} >> ledger\\n", saves: true}
recover: []
"""


@pytest.fixture
def run(service, desktop, tmp_path):
    def run_flow(*options, code=0):
        done = service.cli("flow", "run", "flow.yaml", "--desktop", desktop.id, "--json", *options,
                           cwd=tmp_path, check=False, text=True)
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout)["items"] if done.stdout else done.stderr

    return run_flow


def states(rows):
    return " ".join(row["state"] for row in rows)


def test_a_workbook_is_keyed_and_read_back_and_a_reset_is_noticed(run, desktop, tmp_path):
    desktop.put("ledger.sh", LEDGER.encode())
    (tmp_path / "flow.yaml").write_text(FLOW)
    book = openpyxl.Workbook()
    for row in [["Invoices"], ["Code", "Name", "Date", "Amount"],
                [7, "Zoë", datetime.date(2024, 2, 1), "=25/2"],
                ["008", "Quiet", "2.2.2024", "1.250,00"], ["Summe", None, None, 1262.5]]:
        book.active.append(row)
    book.active["A3"].number_format = "000"
    book.save(tmp_path / "rows.xlsx")

    run("--rows", "rows.xlsx", "--results", "out.xlsx")

    ledger = "007 Zoë 01.02.2024 12.50\n008 Quiet 02.02.2024 1250.00\n"
    assert desktop.read("ledger").decode() == ledger
    assert (tmp_path / "flow.journal/files/copy.txt").read_text() == ledger
    header, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    first, second = (dict(zip(header, row)) for row in rows)
    assert (first["Code"], first["state"], first["Voucher"]) == ("007", "done", "4711")
    assert (second["state"], second["reason"]) == ("done", "'verify' found it")

    desktop.post("reset")
    assert states(run("--rows", "rows.xlsx", "--dry-run")) == "held held"


@pytest.mark.full
def test_rows_wait_for_a_stopped_desktop_and_for_who_took_over(run, service, desktop, tmp_path):
    (tmp_path / "flow.yaml").write_text(SHELL + "setup: [{action: type_secret, name: pin}]")
    (tmp_path / "rows.csv").write_text("Code,Ask\nA1,yes\nB2,\n")
    assert 'no secret "pin"' in run("--rows", "rows.csv", "--dry-run", code=1)
    (tmp_path / "flow.yaml").write_text(SHELL)
    snapshot = desktop.post("snapshots")
    desktop.post("stop", force=True)
    assert states(run("--rows", "rows.csv", code=1)) == "pending pending"
    desktop.post("restore", snapshot=snapshot["id"])

    def take_over():
        wait_until(lambda: desktop.show()["help"], "the question")
        with Desktop(service.admin, desktop.created).connect("assist", holder="Ada") as ada:
            assert ada.ask(control="take")["ok"] and ada.ask(control="release")["ok"]

    person = threading.Thread(target=take_over)
    person.start()
    assert states(run("--rows", "rows.csv", code=3)) == "held done"
    person.join()
    desktop.await_file("ledger", "B2\n")

    desktop.post("suspend")
    desktop.post("resume")
    assert states(run("--rows", "rows.csv", code=3)) == "held done"


@pytest.mark.full
def test_a_row_that_a_line_break_may_have_saved_is_never_keyed_twice(run, desktop, tmp_path):
    flow = """version: 2
key: Code
row:
  - {action: type, text: "echo {{Code}} >> ledger # {{Note}}"}
  - {action: wait_for_text, text: Nowhere, timeout_ms: 0}
  - {action: key, text: Return, saves: true}
recover: [{action: key, text: ctrl+u}]
"""
    (tmp_path / "flow.yaml").write_text(flow)
    (tmp_path / "rows.csv").write_text('Code,Note\nA1,"one\ntwo"\nB2,plain\n')
    assert "cell B2 (Note)" in run("--rows", "rows.csv", code=1)

    (tmp_path / "flow.yaml").write_text(flow + "columns: {Note: {line_breaks: true}}")
    assert states(run("--rows", "rows.csv", code=3)) == "held failed"
    assert states(run("--rows", "rows.csv", "--retry-failed", code=3)) == "held failed"
    desktop.act({"action": "key", "text": "ctrl+u"})
    desktop.type("echo end >> ledger\n")
    desktop.await_file("ledger", "A1\nend\n")


@pytest.mark.full
@pytest.mark.parametrize("version", ["1", "2\nignore: [{equals: Total}]"], ids=["1", "2"])
def test_totals_are_never_keyed_and_a_failed_row_outlasts_its_file(run, desktop, tmp_path, version):
    (tmp_path / "flow.yaml").write_text(f"version: {version}\n" + """key: Code
row:
  - {if_value: Fail, then: [{action: wait_for_text, text: Nowhere, timeout_ms: 0}]}
  - {action: type, text: "echo {{Code}} >> ledger\\n", saves: true}
recover: []
""")
    (tmp_path / "monday.csv").write_text("Code,Fail\nA1,\nA2,yes\nTotal,\n")
    (tmp_path / "tuesday.csv").write_text("Code,Fail\nB7,\nB8,\nTotal,\n")

    def decide(*words):
        desktop.caller.service.cli("flow", "decide", "flow.yaml", *words, cwd=tmp_path)

    run("--rows", "monday.csv", code=3)
    rows = {row["key"]: row["state"] for row in run("--rows", "tuesday.csv", code=3)}
    assert (rows["A2"], rows["B7"], rows["B8"]) == ("failed", "done", "done")
    if "Total" in rows:
        decide("retry", "--all-held")
    run("--rows", "tuesday.csv", code=3)
    decide("skip", "--key", "A2")
    run("--rows", "tuesday.csv")
    desktop.type("echo end >> ledger\n")
    desktop.await_file("ledger", "A1\nB7\nB8\nend\n")


@pytest.mark.full
def test_a_desktop_takes_one_run_at_a_time(run, agent, desktop, tmp_path):
    (tmp_path / "flow.yaml").write_text(SHELL)
    (tmp_path / "rows.csv").write_text("Code,Ask\nC3,\n")
    first = Job(agent).start(sheet("A1;1;gate"))
    first.await_gate("A1")

    assert "another run" in run("--rows", "rows.csv", code=1)
    second = Job(agent, "other").start(sheet("B2;2;"))
    assert second.show()["state"] == "queued"
    desktop.put("gate", b"")
    second.await_end("done")
    run("--rows", "rows.csv")
    desktop.await_file("ledger", "set up\nA1 1.00\nfinished\nset up\nB2 2.00\nfinished\nC3\n")
