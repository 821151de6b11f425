"""`hotdesk fleet init`, and which homes may join a fleet."""

import contextlib
import json
import os
import sqlite3
import subprocess

import pytest
from harness import PATIENCE_S, Caller, Service, refusal, wait_until
from rig import Worker
from test_records import at, knows, rows


def failure_to_start(worker):
    done = subprocess.run(worker.command("--listen", "127.0.0.1:0"), text=True, timeout=PATIENCE_S,
                          env={**os.environ, **worker.env}, capture_output=True)
    assert done.returncode == 1, done.stderr
    return done.stderr


def test_a_second_init_changes_nothing_unless_it_is_to_replace_the_token(own_fleet):
    fleet = own_fleet()
    worker = fleet.add_worker("one")
    key = fleet.directory / "fleet.key"
    before = key.read_text()
    assert key.stat().st_mode & 0o777 == 0o600
    assert json.loads(fleet.cli("fleet", "init")) == {"admin_token": None}
    assert key.read_text() == before
    assert at(worker).get("/v1/whoami")["kind"] == "admin"
    assert not (worker.home / "admin.token").exists()

    token = json.loads(fleet.cli("fleet", "init", "--new-admin-token"))["admin_token"]
    wait_until(lambda: knows(worker, Caller(worker, token)), "it is known")
    assert refusal(at(worker).get, "/v1/whoami").code == "unauthenticated"

    key.unlink()
    with pytest.raises(AssertionError, match="a fleet whose key is not"):
        fleet.cli("fleet", "init")
    assert not key.exists()


@pytest.mark.full
def test_a_fleet_is_founded_on_a_home_and_no_other_home_joins(own_fleet, tmp_path):
    alone = Service(tmp_path / "founder", "--pool", "0").start()
    try:
        agent = alone.identity()
        alone.admin.call("PUT", f"/v1/identities/{agent.name}/secrets/pin", {"value": "1234"})
        desktop = agent.create()
        desktop.sh("echo kept >/dev/shm/note")
        snapshot = desktop.snapshot()
        desktop.post("suspend")
        with pytest.raises(AssertionError, match="first stop the service"):
            own_fleet("--home", alone.home)
    finally:
        alone.stop()
    with contextlib.closing(sqlite3.connect(alone.home / "hotdesk.db")) as database, database:
        database.executemany("INSERT INTO lineage VALUES (?, 'long ago')",
                             [[f"more than a page {number}"] for number in range(2500)])

    fleet = own_fleet("--home", alone.home)
    assert fleet.admin_token == alone.admin.token
    newcomer = fleet.add_worker("new")
    fleet.add_worker("founder", "--home", alone.home)
    assert len(rows(newcomer, "SELECT 1 FROM lineage WHERE parent_id = 'long ago'")) == 2500
    agent = Caller(newcomer.local, agent.token, agent.key)
    assert [it["name"] for it in agent.items(f"/v1/identities/{agent.name}/secrets")] == ["pin"]
    assert [it["id"] for it in agent.items("/v1/snapshots")] == [snapshot["id"]]
    assert desktop.seen_by(agent).sh("cat /dev/shm/note") == "kept\n"
    desktop.seen_by(agent).delete()

    with Service(tmp_path / "stranger", "--pool", "0") as stranger:
        stranger.stop()
        refused = failure_to_start(Worker(fleet, "stranger", "--home", stranger.home))
        assert "not this fleet's" in refused
