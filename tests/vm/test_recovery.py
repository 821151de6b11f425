"""A start never destroys what it cannot account for."""

import contextlib
import json
import shutil
import sqlite3
import subprocess

import pytest
from harness import Desktop, refusal, wait_until
from storage import await_no_strays


def remember(desktop, word):
    """Puts a word on the guest's disk, and another where only its memory holds it."""
    desktop.sh(f"echo {word} > disk; echo {word} > /dev/shm/memory; sync")


def recall(desktop):
    return desktop.sh("dd if=disk iflag=direct status=none; cat /dev/shm/memory").split()


class History:
    """A home whose database was copied half-way through its life. The service is stopped."""

    def __init__(self, service):
        self.service, self.database = service, service.home / "hotdesk.db"
        self.agent = service.identity()
        self.old = self.agent.create(name="old")
        remember(self.old, "early")
        service.stop()
        self.early = self.database.read_bytes()
        service.start()
        remember(self.old, "saved")
        self.snapshot = self.old.snapshot()
        self.old.post("commit", name="kept")
        self.old.restore(self.snapshot)
        remember(self.old, "late")
        self.newcomer = service.identity()
        self.new = self.newcomer.create(name="new")
        remember(self.new, "new")
        service.stop()
        assert not (service.home / "hotdesk.db-wal").exists()
        self.latest = self.database.read_bytes()

    def put(self, content):
        for path in self.service.home.glob("hotdesk.db*"):
            path.unlink()
        if content is not None:
            self.database.write_bytes(content)

    def accept(self, content):
        self.put(content)
        self.service.cli("home", "accept-database")
        self.service.start()

    def quarantined(self):
        return {item["id"]: item for item in self.service.admin.items("/v1/quarantine")}

    def assert_all_opens(self):
        assert recall(self.old) == ["late", "late"]
        assert recall(self.new) == ["new", "new"]
        for source in ({"snapshot": self.snapshot["id"]}, {"image": "kept"}):
            clone = self.agent.create(name="clone", **source)
            assert recall(clone) == ["saved", "saved"]
            clone.delete()


@pytest.fixture
def history(own_service):
    return History(own_service("--pool", "0"))


def doctor(service, check):
    report = json.loads(service.cli("doctor", "--json", check=False).stdout)
    return next(item for item in report["items"] if item["check"] == check)


def test_a_wrong_database_destroys_nothing_and_the_right_one_opens_all(history):
    service = history.service
    files, machines = set(service.home.glob("identities/**/*")), service.machines()
    token = (service.home / "admin.token").read_text()
    for content, words in [(None, "missing"), (b"", "empty"), (history.early, "older"),
                           (b"not a database" * 100, "cannot read")]:
        history.put(content)
        refused = subprocess.run(service.command("--listen", "127.0.0.1:0"), text=True,
                                 capture_output=True, timeout=60)
        assert refused.returncode == 1 and words in refused.stderr
        assert doctor(service, "database")["status"] == "failed"
    assert set(service.home.glob("identities/**/*")) == files
    assert (service.home / "admin.token").read_text() == token

    history.accept(history.early)
    items = history.quarantined()
    assert sorted(item["kind"] for item in items.values()) == ["desktop", "image", "snapshot"]
    assert items[history.new.id]["has_machine"] and items[history.new.id]["identity"] is None
    assert all(id in service.log.read_text() for id in items)
    assert doctor(service, "quarantine")["status"] == "warning"
    assert recall(history.old) == ["late", "late"]
    assert service.machines() == machines
    service.stop()

    history.accept(history.latest)
    assert history.quarantined() == {}
    assert doctor(service, "quarantine")["status"] == "ok"
    history.assert_all_opens()


def test_without_any_database_all_is_recovered_by_command(history):
    service = history.service
    history.accept(None)
    items = history.quarantined()
    assert len(items) == 4
    ownerless = refusal(service.admin.post, f"/v1/quarantine/{history.old.id}/recover")
    assert "identity" in ownerless.message
    history.agent = heir = service.identity()
    assert refusal(heir.get, "/v1/quarantine").status == 403
    for id in items:
        service.cli("quarantine", "recover", id, "--identity", heir.name)
    history.old, history.new = history.old.seen_by(heir), history.new.seen_by(heir)
    assert history.quarantined() == {}
    history.assert_all_opens()


def test_erasure_and_deletion_reach_the_quarantine(history):
    service = history.service
    history.accept(history.early)
    hold = f"/v1/identities/{history.agent.name}/hold"
    service.admin.call("PUT", hold, {})
    assert refusal(service.admin.delete,
                   f"/v1/quarantine/{history.snapshot['id']}").code == "legal_hold"
    service.admin.delete(hold)
    descendants = set(history.quarantined()) - {history.new.id}
    assert set(service.admin.post(f"{history.old.path}/erase")["quarantined"]) == descendants
    assert set(history.quarantined()) == {history.new.id}
    service.cli("quarantine", "delete", history.new.id)
    await_no_strays(service)
    assert not list(service.home.rglob("*.qcow2"))


def test_a_home_from_before_generations_keeps_files_newer_than_its_database(history):
    service = history.service
    for path in [service.home / "generation", *service.home.rglob("record.json")]:
        path.unlink()
    history.put(history.early)
    service.start()
    assert history.old.show()["cause"] == "lost"
    assert "record.json" in history.quarantined()[history.old.id]["problem"]
    service.stop()
    history.accept(history.latest)
    history.assert_all_opens()


def test_what_the_database_does_not_know_is_kept_even_if_it_is_the_latest(own_service):
    service = own_service("--pool", "0")
    desktop = service.identity().create()
    remember(desktop, "mine")
    snapshot = desktop.snapshot()
    service.stop()
    directory = service.directory_of(desktop.id)
    foreign = [directory / "notes.txt", directory.parent / "lost+found"]
    for path in foreign:
        path.write_text("somebody's")
    damaged = service.directory_of(snapshot["id"]).with_name("snp_" + "a" * 20)
    shutil.copytree(service.directory_of(snapshot["id"]), damaged)
    with contextlib.closing(sqlite3.connect(service.home / "hotdesk.db")) as database, database:
        database.execute("DELETE FROM snapshots")
    service.start()
    items = {item["id"]: item["problem"] for item in service.admin.items("/v1/quarantine")}
    assert items[snapshot["id"]] is None and "missing" in items[damaged.name]
    assert refusal(service.admin.post, f"/v1/quarantine/{damaged.name}/recover").code == "damaged"
    service.admin.post(f"/v1/quarantine/{snapshot['id']}/recover")
    desktop.restore(snapshot)
    assert recall(Desktop(service.admin, desktop.created)) == ["mine", "mine"]
    wait_until(lambda: len(list(directory.glob("lyr_*"))) == len(service.record(desktop)["layers"]),
               "its spare files are gone")
    assert all(path.read_text() == "somebody's" for path in foreign)
