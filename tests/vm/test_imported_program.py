"""An imported guest installs a guest program from Hotdesk's disc: Linux's, or Windows's in Wine."""

import functools
import json
import os
import random
import re
import shutil

import pytest
from harness import ROOT, Service, refusal, wait_until
from imported_wine import (PATIENCE_S, await_gently, find_element, import_image, install, keep_busy,
                           open_logger, open_window)

pytestmark = pytest.mark.full

ASCII = "".join(map(chr, range(32, 127)))
UNICODE = "Größe €5 請求書 𠮷"

each_system = pytest.mark.parametrize("system", ["linux", "windows"])
under_wine = pytest.mark.parametrize("system", ["windows"])


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    directory = tmp_path_factory.mktemp("imported")
    import_image(directory / "images", directory)
    with Service(directory, "--pool", "0", "--images", directory / "images") as started:
        yield started
    shutil.rmtree(directory)


@pytest.fixture(scope="module")
def owner_of(service):
    """Gives the identity that has a committed image with a system's program. All share a name."""
    @functools.cache
    def commit(system):
        owner = service.identity(system)
        desktop = owner.create(image="foreign")
        assert desktop.show()["capabilities"] == []
        install(desktop, system).post("commit", name=system)
        desktop.delete()
        return owner

    return commit


@pytest.fixture
def desktop(owner_of, system):
    made = owner_of(system).create(image=system)
    assert made.created["os"] == system
    yield made
    made.delete()


def expect(logged, text):
    await_gently(lambda: len(logged()) >= len(text), "all has arrived")
    assert logged() == text


def check(service, *arguments):
    done = service.cli("image", "check", *arguments, "--json", check=False)
    rows = json.loads(done.stdout)["items"]
    assert done.returncode == any(row["result"] == "failed" for row in rows), done.stderr
    return {row["check"]: row for row in rows if row["result"] != "passed"}


@each_system
def test_a_busy_guest_gets_every_character_in_order_with_the_keyboards_keys(desktop):
    logged = open_logger(desktop)
    keep_busy(desktop)
    text = "".join(random.Random(1).choices(ASCII, k=2000)) + UNICODE
    key = {"action": "key", "text": "x"}
    desktop.act(key, {"action": "type", "text": text + "\r\n"}, key,
                {"action": "key", "text": "Caps_Lock"}, {"action": "type", "text": "aB"})
    expect(logged, f"x{text}\nxaB")


@each_system
def test_the_program_is_found_again_by_a_new_service_and_after_a_restore(service, desktop):
    content = os.urandom(300_000)
    desktop.put("kept.bin", content)
    snapshot = desktop.snapshot()
    service.stop()
    service.start()
    assert desktop.read("kept.bin") == content
    desktop.put("kept.bin", b"changed")
    desktop.restore(snapshot)
    assert desktop.read("kept.bin") == content
    assert desktop.post("exec", command="echo marco")["stdout"].strip() == "marco"
    assert refusal(desktop.read, "absent").code == "not_found"


@under_wine
def test_wordpad_takes_any_text(desktop):
    open_window(desktop, "Wordpad", "write")
    desktop.type(UNICODE)
    find_element(desktop, role="textbox", value=UNICODE)


@under_wine
def test_regedit_is_driven_by_its_elements(desktop):
    desktop.exec("reg", "add", "HKCU", "/v", "Größe", "/d", "請求書", "/f")
    open_window(desktop, "Registry Editor", "regedit")
    key = {"role": "treeitem", "name": "HKEY_CURRENT_USER"}
    find_element(desktop, **key)
    desktop.act({"action": "click_element", **key, "timeout_ms": 60000})
    row = find_element(desktop, role="cell", name="Größe")["parent"]
    find_element(desktop, role="cell", name="請求書", parent=row)


@under_wine
def test_the_tutorials_job_fills_notepad(service, desktop, tmp_path):
    tutorial = (ROOT / "docs/tutorials/windows.md").read_text()
    for name, text in re.findall(r"Save this as `(.*?)`:\s+```\w+\n(.*?)```", tutorial, re.S):
        (tmp_path / name).write_text(text.replace("desktop: clerk", "desktop: windows"))
    open_window(desktop, "Notepad", "notepad")
    service.cli("flow", "run", "customers.yaml", "--rows", "tonight.csv", cwd=tmp_path)
    typed = find_element(desktop, role="textbox")["value"]
    assert typed.splitlines() == ["4711 Acme Ltd", "4712 Nordwind AB"]


@each_system
def test_image_check_passes_what_the_guest_can_do(service, owner_of, system):
    unpassed = check(service, system, "--identity", owner_of(system).name)
    # Wine lets no program set the clock.
    assert set(unpassed) == {"linux": set(), "windows": {"clock"}}[system], unpassed


def test_image_check_skips_what_needs_the_program_and_leaves_nothing(service):
    unpassed = check(service, "foreign")
    assert {name: row["result"] for name, row in unpassed.items()} == dict.fromkeys(
        ["typing", "pointer", "clipboard", "elements", "clock"], "skipped")
    assert service.admin.items("/v1/desktops", identity="image-check") == []
    assert service.admin.items("/v1/snapshots", identity="image-check") == []


def test_keys_are_paced_where_the_program_cannot_acknowledge_them(service):
    """As at Windows's lock screen: the program runs, and refuses each `sync`."""
    desktop = service.identity().create(image="foreign")
    desktop.act({"action": "wait_for_text", "text": "xterm", "timeout_ms": 300_000})
    desktop.type("sh /mnt/linux/install user :7; cat >/home/user/log\n")
    wait_until(lambda: "files" in desktop.show()["capabilities"], "it runs", PATIENCE_S)
    wait_until(lambda: desktop.show()["os"], "it has answered", PATIENCE_S)
    desktop.type(ASCII + "\n")
    desktop.await_file("log", ASCII + "\n")
    reply = desktop.post("actions", actions=[{"action": "type", "text": "請"}])
    assert "X server is not running" in json.dumps(reply)
    assert refusal(desktop.caller.call, "PATCH", desktop.path, {"keyboard": "de"}).status == 503
    desktop.restore(desktop.snapshot())
    desktop.type("again\n")
    desktop.await_file("log", ASCII + "\nagain\n")
    desktop.delete()
