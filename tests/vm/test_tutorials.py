"""Follows the tutorials as a reader would, on real desktops.

A block after "Save this as `NAME`:" is saved, an `sh` block is run, and each line of a `text` block
must be in the output before it. Numbered steps are followed in Chromium.
"""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from console_page import Browser
from harness import BUILD, FULL, ROOT, wait_until
from test_examples import stand_in

BLOCK = r"(?:Save\sthis\sas\s`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```"
STEP = r"^\d\. (.*(?:\n   .*)*)"


def sections(name):
    return re.split(r"^## .*", (ROOT / "docs/tutorials" / name).read_text(), flags=re.M)


class Terminal:
    """One shell for a whole tutorial, in what looks like the repository's root."""

    def __init__(self, folder, service):
        (folder / "build").symlink_to(BUILD)
        (folder / "clients").symlink_to(ROOT / "clients")
        data = os.environ.get("XDG_DATA_HOME", Path.home() / ".local/share")
        env = {**os.environ, "HOME": folder, "XDG_DATA_HOME": data, "HOTDESK_HOME": service.home,
               "HOTDESK_URL": service.url, "G_SLICE": "always-malloc"}
        self.script, self.output = folder / "block.sh", ""
        self.shell = subprocess.Popen(["bash", "-eo", "pipefail"], cwd=folder, env=env, text=True,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                      start_new_session=True)

    def run(self, commands):
        self.script.write_text(commands)
        print(f"source {self.script} </dev/null; echo; echo END", file=self.shell.stdin, flush=True)
        self.output = ""
        while (line := self.shell.stdout.readline()) != "END\n":
            assert line, f"this failed:\n{commands}\n{self.output}"
            self.output += line
        return self.output

    def follow(self, *texts):
        for name, language, body in re.findall(BLOCK, "".join(texts), re.M | re.S):
            if name:
                self.run(f"cat > {name} <<'SAVED'\n{body}SAVED\n")
            elif language == "sh":
                self.run(body)
            else:
                assert language == "text"
                assert all(line in self.output for line in body.splitlines()), self.output
        return self.output


@pytest.fixture
def service(own_service):
    return own_service("--pool", "0")


@pytest.fixture
def terminal(tmp_path, service):
    opened = Terminal(tmp_path, service)
    yield opened
    os.killpg(opened.shell.pid, signal.SIGTERM)
    opened.shell.communicate()


def test_an_author_gets_to_a_working_loop(terminal, service):
    *scripted, with_model = sections("agent.md")
    terminal.follow(*scripted)
    call = {"type": "tool_use", "id": "1", "toolset_name": "computer", "name": "type",
            "input": {"text": "uname > kernel\n"}}
    with stand_in({"content": [call]},
                  {"content": [{"type": "text", "text": "All done."}]}) as (url, requests):
        terminal.run(f"export ANTHROPIC_BASE_URL={url} ANTHROPIC_API_KEY=stand-in no_proxy='*'")
        assert terminal.follow(with_model).strip() == "All done."
    (answer,) = requests[1]["messages"][-1]["content"]
    assert (answer["tool_use_id"], answer["content"][0]["type"]) == ("1", "image")
    service.admin.create(identity="author", image="desktop").await_file("kernel", "Linux\n")


def commit_instead_of_building(service, folder):
    """An image with the recipe's file and program, which takes seconds and not minutes."""
    recipe = (folder / "ledger.yaml").read_text()
    path, source = re.search(r"path: (.*), source: (.*)}", recipe).groups()
    command, window = re.search(r"command: (.*), window: (.*)}", recipe).groups()
    desktop = service.admin.create(identity="clerk", name="model", image="desktop")
    desktop.put(path, (folder / source).read_bytes())
    desktop.exec("sh", "-c", command, background=True)
    focus = [{"action": "focus_window", "title": window}]
    wait_until(lambda: desktop.post("actions", actions=focus)["ok"], "the program shows")
    desktop.post("commit", name="ledger-committed")
    desktop.delete()


def test_an_ops_team_gets_to_a_nightly_job(terminal, service, tmp_path):
    start, image, account, *rest = sections("nightly-job.md")
    if FULL:
        terminal.follow(start, image, account)
    else:
        terminal.follow(start, image.replace("hotdesk image build", ":"),
                        account.replace("hotdesk desktop create", ":"))
        commit_instead_of_building(service, tmp_path / "ledger-job")
        (create,) = re.findall(r"hotdesk desktop create.*", account)
        terminal.run(create.replace("--image ledger", "--image ledger-committed"))
    terminal.follow(*rest)

    rows = (tmp_path / "ledger-job/tuesday.csv").read_text().split("\n", 1)[1]
    assert service.cli("file", "get", "clerk", "ledger.csv", "-").stdout.decode() == rows


def follow_in_browser(page, text, token):
    def click(name):
        page.click(f":is(a, button):has-text({json.dumps(name)}) >> visible=true")

    def click_found_step():
        wait_until(lambda: page.evaluate("document.querySelectorAll('.step').length") == 1,
                   "the search has found one step")
        page.click(".step")
        wait_until(lambda: page.pixel(0, 0)[3], "the step's screen shows")

    def type_on_screen(keys):
        page.wait(".keys:focus")
        page.call("keyboard.type", keys)

    phrases = {
        r"Enter your token in \*\*(.+?)\*\*": lambda label: page.fill(label, token),
        r"Enter `(.+?)` in \*\*(.+?)\*\*": lambda value, label: page.fill(label, value),
        r"[Cc]lick \*\*(.+?)\*\*": click,
        r"click the step that is found": click_found_step,
        r"Type `(.+?)`": type_on_screen,
        r"press (Enter)": page.keys,
        r'shows "(.+?)"': page.see,
    }
    for step in re.findall(STEP, text, re.M):
        found = [(match, act) for phrase, act in phrases.items()
                 for match in re.finditer(phrase, " ".join(step.split()))]
        assert found, step
        for match, act in sorted(found, key=lambda pair: pair[0].start()):
            act(*match.groups())


def test_a_supervisor_watches_steps_in_and_replays(terminal, service):
    _, scene, watch, step_in, replay = sections("supervise.md")
    operator, agent = scene.split("A list of actions")
    token = terminal.follow(operator).strip()
    terminal.follow(agent)
    browser = Browser()
    try:
        page = browser.open(service.url)
        follow_in_browser(page, watch + step_in + replay, token)
        page.finish()
    finally:
        browser.close()
    assert "Only half" in terminal.run("wait $!")
    terminal.follow(replay)

    (recording,) = service.admin.items("/v1/recordings")
    steps = str(service.admin.items(f"/v1/recordings/{recording['id']}/steps"))
    assert "half approved" in steps and "pin=" not in steps
    desktop = service.admin.create(identity="payroll", image="desktop")
    desktop.type("echo $pin > pin\n")
    desktop.await_file("pin", "9753\n")
