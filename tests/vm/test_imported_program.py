"""An imported guest installs a guest program from Hotdesk's disc: Linux's, or Windows's in Wine."""

import json
import os
import random
import shutil

import pytest
from harness import Service, refusal, wait_until
from imported_wine import PATIENCE_S, import_image, install, keep_busy, open_logger

pytestmark = pytest.mark.full

ASCII = "".join(map(chr, range(32, 127)))
UNICODE = "Größe €5 請求書 𠮷"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    directory = tmp_path_factory.mktemp("imported")
    import_image(directory / "images", directory)
    with Service(directory, "--pool", "0", "--images", directory / "images") as started:
        yield started
    shutil.rmtree(directory)


@pytest.fixture(scope="module", params=["linux", "windows"])
def image(request, service):
    """The name of a committed image that runs that system's program, and its owner."""
    owner = service.identity(request.param)
    desktop = owner.create(image="foreign")
    assert desktop.show()["capabilities"] == []
    install(desktop, request.param).post("commit", name=request.param)
    desktop.delete()
    return owner


@pytest.fixture
def desktop(image):
    made = image.create(image=image.name)
    yield made
    made.delete()


def expect(logged, text):
    wait_until(lambda: len(logged()) >= len(text), "all has arrived", PATIENCE_S)
    assert logged() == text


def check(service, *arguments):
    done = service.cli("image", "check", *arguments, "--json", check=False)
    rows = json.loads(done.stdout)["items"]
    assert done.returncode == any(row["result"] == "failed" for row in rows), done.stderr
    return {row["check"]: row for row in rows if row["result"] != "passed"}


def test_a_busy_guest_gets_every_character_in_order_with_the_keyboards_keys(desktop):
    logged = open_logger(desktop)
    keep_busy(desktop)
    text = "".join(random.Random(1).choices(ASCII, k=2000)) + UNICODE
    key = {"action": "key", "text": "x"}
    desktop.act(key, {"action": "type", "text": text + "\r\n"}, key,
                {"action": "key", "text": "Caps_Lock"}, {"action": "type", "text": "aB"})
    expect(logged, f"x{text}\nxaB")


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


def test_image_check_passes_what_the_guest_can_do(service, image):
    unpassed = check(service, image.name, "--identity", image.name)
    # Wine lets no program set the clock.
    assert set(unpassed) == {"linux": set(), "windows": {"clock"}}[image.name], unpassed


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
