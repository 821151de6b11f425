"""`hotdesk fleet init`, and which homes may join a fleet."""

import json
import os
import subprocess

import pytest
from harness import PATIENCE_S, Caller, Service, refusal, wait_until
from rig import Worker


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
    assert Caller(worker.local, fleet.admin_token).get("/v1/whoami")["kind"] == "admin"
    assert not (worker.home / "admin.token").exists()

    token = json.loads(fleet.cli("fleet", "init", "--new-admin-token"))["admin_token"]
    wait_until(lambda: Caller(worker.local, token).raw("GET", "/v1/whoami")[0] == 200, "it is known")
    assert refusal(Caller(worker.local, fleet.admin_token).get, "/v1/whoami").code == "unauthenticated"

    key.unlink()
    with pytest.raises(AssertionError, match="a fleet whose key is not"):
        fleet.cli("fleet", "init")
    assert not key.exists()


def test_a_fleet_is_founded_on_a_home_and_no_other_home_joins(own_fleet, tmp_path):
    with Service(tmp_path, "--pool", "0") as alone:
        agent = alone.identity()
        alone.admin.call("PUT", f"/v1/identities/{agent.name}/secrets/pin", {"value": "1234"})
        with pytest.raises(AssertionError, match="first stop the service"):
            own_fleet("--home", alone.home)
        alone.stop()
        fleet = own_fleet("--home", alone.home)
        assert fleet.admin_token == alone.admin.token
        newcomer = fleet.add_worker("new")
        secrets = Caller(newcomer.local, agent.token).items(f"/v1/identities/{agent.name}/secrets")
        assert [secret["name"] for secret in secrets] == ["pin"]

        other = own_fleet()
        stranger = Worker(other, "stranger", "--home", alone.home)
        (other.directory / "stranger").mkdir()
        assert "not this fleet's" in failure_to_start(stranger)
        alone.start()
        assert alone.admin.token == fleet.admin_token
