"""The Jobs view in Chromium, judged by the ledger that its runs write in a real terminal."""

import csv
from pathlib import Path

import pytest
from console_page import button
from harness import wait_until
from jobs import Job
from test_console import HTML, browser, signed_in  # noqa: F401

FLOW = """\
version: 2
key: Code
timeout_ms: 120000
row:
  - {if_value: Refusal, then: [{reject: "{{Refusal}}"}]}
  - {if_value: Gate, then: [{action: fetch_file, path: "{{Gate}}"}]}
  - include: post.yaml
  - {if_value: Doubt, then: [{action: fetch_file, path: receipt, timeout_ms: 0}]}
recover: []
"""
POST = 'version: 2\nsteps: [{action: type, text: "echo {{Code}} >> ledger\\n", saves: true}]\n'
FILES = {"bills.yaml": FLOW, "post.yaml": POST}
HEADER = "Code,Gate,Doubt,Refusal\n"
REFUSED = r"status of 4\d\d"


def attach(page, directory, **texts):
    """Chooses files in the open dialog. In their names, _ stands for a point."""
    paths = [directory / name.replace("_", ".") for name in texts]
    for path, text in zip(paths, texts.values()):
        path.write_text(text)
    page.call("setInputFiles", "dialog [type=file]", list(map(str, paths)))


def decide(page, opener, decision):
    page.press(opener)
    page.click(f'dialog label:has-text("{decision}")')
    page.call("dblclick", f"dialog >> {button('Decide')}")
    page.wait("dialog", "detached")


def await_state(page, state):
    page.wait(f".run .badge :text-is('{state}')")


def test_a_run_is_uploaded_followed_decided_and_downloaded(
        browser, service, agent, desktop, tmp_path):  # noqa: F811
    Job(agent, "bills", FILES)
    person = service.operator(permissions=["view", "act", "recordings", "files"])
    page = signed_in(browser, person, f"#/jobs/{agent.name}/bills")
    page.press("Start a run")
    attach(page, tmp_path, may_csv=f"{HEADER}A1,,,\nB2,gate,yes,\nC3,,,{HTML}\n")
    page.call("dblclick", f"dialog >> {button('Start')}")
    page.see("1 done · 1 running · 1 pending", ".run")
    (run,) = agent.items("/v1/runs")

    desktop.put("gate", b"open")
    await_state(page, "Needs attention")
    page.see(HTML, ".rows")
    assert Path(page.call("download", button("Download gate"))).read_text() == "open"
    page.press("Decide Line 3: B2")
    wait_until(lambda: page.evaluate("document.querySelector('dialog img')?.naturalWidth") == 1280,
               "the row's picture shows")
    replay = page.call("getAttribute", "dialog >> text=Replay", "href")
    page.press("Decide", "dialog")
    page.wait("dialog [type=radio]:focus")  # nothing is chosen yet
    page.keys("ArrowDown", "Enter")
    page.wait("dialog", "detached")
    desktop.put("receipt", b"")
    page.press("Resume")
    page.press("Resume", "dialog")
    await_state(page, "Done")
    desktop.await_file("ledger", "A1\nB2\nB2\n")

    page.press("Results")
    results = Path(page.call("download", "role=menuitem[name=/CSV/]")).read_text("utf-8-sig")
    assert [(row["Code"], row["state"]) for row in csv.DictReader(results.splitlines())] == [
        ("A1", "done"), ("B2", "done"), ("C3", "rejected")]
    page.call("goto", f"{service.url}/{replay}")
    page.see("echo B2", ".step[aria-current]")

    page.call("goBack")
    page.press("Show Line 2: A1")
    agent.delete(f"/v1/runs/{run['id']}?force=true")
    page.see("There is no such run")
    assert not page.has("dialog")
    page.finish("404")


@pytest.mark.full
def test_an_admin_stores_schedules_and_deletes_a_job(
        browser, service, agent, desktop, tmp_path):  # noqa: F811
    def complains(sentence):
        page.press("Store", "dialog")
        page.see(sentence, "dialog .problem >> ..")

    path = f"/v1/identities/{agent.name}/jobs/bills"
    page = signed_in(browser, service.admin, "#/jobs")
    page.press("New job")
    page.call("selectOption", "dialog select >> nth=0", agent.name)
    page.fill("Name", "bills")
    attach(page, tmp_path, bills_yaml=FLOW.replace("{{Gate}}", "{{Gate"), post_yaml=POST)
    complains('bills.yaml:6: "{{" is never closed')
    attach(page, tmp_path, bills_yaml=FLOW, post_yaml=POST)
    page.fill("Schedule", "0 2 1 1 *")
    page.fill("Time zone", "Mars/Olympus")
    complains("Mars/Olympus")
    page.fill("Time zone", "Europe/Berlin")
    page.press("Store", "dialog")
    page.see("schedule 0 2 1 1 * in Europe/Berlin", ".summary >> ..")
    assert agent.get(path)["files"] == FILES

    page.press("Start a run")
    attach(page, tmp_path, bad_csv="Code\nA1\n")
    page.call("selectOption", "dialog select", "true")
    page.press("Start", "dialog")
    await_state(page, "Waiting")
    page.press("Start now")
    page.see("bad.csv:1: the header must name the column", ".run")
    page.press("Delete")
    page.press("Delete", "dialog")

    page.choose("More commands", "Pause the schedule")
    page.see("Schedule paused")
    page.choose("More commands", "Change")
    page.fill("Schedule", "")
    page.press("Store", "dialog")
    page.see("no schedule")
    assert (agent.get(path)["schedule"], agent.items("/v1/runs")) == (None, [])
    page.choose("More commands", "Delete")
    page.press("Delete", "dialog")
    wait_until(lambda: not agent.items("/v1/jobs"), "the job is deleted")
    page.finish(REFUSED)


@pytest.mark.full
def test_a_long_run_is_stopped_paged_and_decided_on_a_phone(
        browser, service, agent, desktop):  # noqa: F811
    rows = HEADER + f"{'W' * 200},,yes,\nB,,yes,\nC,gate,,\n"
    rows += "".join(f"N{number},,,no\n" for number in range(150))
    run = Job(agent, "bills", FILES).start(rows, file_name="long.csv")
    page, watcher = (
        browser.open(f"{service.url}/#/jobs/{run.id}", viewport={"width": 390, "height": 780})
        for _ in range(2))
    page.sign_in(service.operator().token)
    watcher.sign_in(service.operator(permissions=["view"]).token)
    page.see("2 held · 1 running", ".run")
    assert not page.has(button("Decide"))
    page.press("Stop")
    page.press("Stop the run", "dialog")
    await_state(watcher, "Stopping")
    desktop.put("gate", b"")
    await_state(watcher, "Cancelled")
    watcher.wait(button("Show Line 3: B"))
    assert not any(watcher.has(button(name)) for name in ["Resume", "Delete", "Decide all held"])

    decide(page, "Decide all held", "Mark as done")
    watcher.see("3 done · 150 pending", ".run")
    page.press("Show more")
    page.see("Line 154: N149")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.call("selectOption", ".buttons select", "done")
    page.call("reload")
    page.see("Line 4: C")
    assert not page.has("text=N0")
    page.finish()
    watcher.finish()
