"""The command line against a real service."""

import json
import shutil

from harness import picture
from storage import IMAGES


def test_the_main_job_from_the_command_line(service, agent, tmp_path):
    def reply(*arguments):
        return json.loads(service.cli(*arguments, "--json").stdout)

    name = agent.name
    created = reply("desktop", "create", name, "--expires-in", "1h")
    assert created["expires_at"] and created["id"].encode() in service.cli("desktop", "list").stdout
    service.cli("file", "put", name, "-", "note", input=b"first")
    snapshot = reply("snapshot", "create", name, "--label", "<b>one</b>", "--no-durable")
    service.cli("desktop", "type", name, "echo second > note")
    service.cli("desktop", "key", name, "Return")
    agent.create().await_file("note", "second\n")
    service.cli("desktop", "restore", name, snapshot["id"])
    assert service.cli("file", "get", name, "note", "-").stdout == b"first"

    failed = service.cli("desktop", "exec", name, "sh", "-c", "echo out; exit 3", check=False)
    assert (failed.returncode, failed.stdout) == (3, b"out\n")
    service.cli("desktop", "screenshot", name, tmp_path / "screen.png")
    assert picture((tmp_path / "screen.png").read_bytes()).size == (1280, 800)
    assert reply("url", "create", name, "--scope", "control")["ws_url"].startswith("ws://")
    assert reply("desktop", "suspend", name)["state"] == "suspended"
    assert reply("desktop", "stop", name, "--force")["state"] == "stopped"
    assert len(reply("snapshot", "fork", snapshot["id"], "--count", "2")["items"]) == 2
    service.cli("desktop", "delete", "--all", "--identity", name)
    assert agent.items("/v1/desktops") == []


def test_no_image_is_removed_while_homes_share_the_directory(own_service, tmp_path):
    store, other = tmp_path / "images", tmp_path / "other"
    service = own_service("--pool", "0", "--images", store)
    empty = service.cli("home", "backup", tmp_path / "backup", "--images", store, check=False)
    assert b"there are no images" in empty.stderr
    service.cli("home", "backup", tmp_path / "backup", "--no-images")
    service.cli("home", "restore", tmp_path / "backup", "--home", other, "--images", store)
    for digit in "01":
        (store / "own" / (digit * 16)).mkdir(parents=True)
        shutil.copy(next(IMAGES.glob("desktop/*/image.json")), store / "own" / (digit * 16))
    (store / "own/current").write_text("1" * 16)

    for words in (["prune"], ["delete", "own"]):
        refused = service.cli("image", *words, check=False)
        assert refused.returncode == 1 and bytes(other) in refused.stderr
    assert len(list(store.rglob("image.json"))) == 2
    shutil.rmtree(other)
    service.cli("image", "prune")
    assert [path.parent.name for path in store.rglob("image.json")] == ["1" * 16]


def test_doctor_finds_this_host_fit(service):
    assert b"desktop" in service.cli("doctor").stdout
