"""Erasure is judged by searching every byte of the home for a marker that was planted."""

import fcntl
import json
import os
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import Service, refusal, wait_until
from storage import MIB, await_no_strays
from test_crashes import crashes


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Its own, so that a search has little to read."""
    directory = tmp_path_factory.mktemp("erasure")
    trigger = directory / "crash"
    with Service(directory, "--pool", "0", env={"HOTDESK_CRASH_FILE": str(trigger)}) as own:
        own.trigger = trigger
        yield own


def new_marker():
    return "m" + secrets.token_hex(6)


def traces(marker, *paths):
    found = subprocess.run(["grep", "-rlF", "-D", "skip", marker, *paths], capture_output=True,
                           text=True)
    return {Path(path).suffix for path in found.stdout.split()}


def readable(service):
    return service.admin.get("/v1/audit/export").decode()


def assert_gone(service, marker):
    assert not traces(marker, service.home, service.log)
    assert marker not in readable(service)
    service.cli("audit", "verify")


def plant(desktop, marker):
    """Puts the marker wherever a desktop can, and gives a snapshot that has it."""
    desktop.act({"action": "type", "text": f"echo {marker} > typed; sync; echo > done\n"},
                idempotency_key=marker)
    desktop.await_file("done", "\n")
    desktop.put(f"{marker}.txt", marker.encode())
    desktop.post("actions", idempotency_key="help",
                 actions=[{"action": "ask_human", "message": marker, "timeout_ms": 1}])
    admin = desktop.caller.service.admin
    admin.call("PUT", f"{desktop.path}/network", {"allow": [f"{marker}.example.test:80"]})
    desktop.url("view", holder=marker)
    return desktop.snapshot(label=marker)


def erase(caller, path, **body):
    return caller.post(f"{path}/erase", **body)


def ids(report):
    return {desktop["id"] for desktop in report["desktops"]}


def test_an_identity_goes_with_all_that_came_from_it(service):
    marker, admin = new_marker(), service.admin
    agent, heir = service.identity(marker), service.identity()
    path = f"/v1/identities/{marker}"
    admin.call("PUT", f"{path}/secrets/{marker}", {"value": "x", "window": marker})
    admin.call("PUT", f"{path}/network", {"allow": [f"{marker}.example.test:80"]})
    admin.call("PUT", f"{path}/limits", {"actions_per_minute": 6000})
    admin.call("PUT", f"{path}/quota", {"desktops": 9})
    desktop = agent.create(name=marker)
    snapshot = plant(desktop, marker)
    (given,) = admin.fork(snapshot, identity=heir.name)
    later = given.snapshot()
    given.post("commit", name="signed-in")
    own = heir.create(name="own")
    own.type("#stays\n")
    assert traces(marker, service.home) >= {".pages", ".qcow2"} and marker in readable(service)

    planned = erase(admin, path, dry_run=True)
    assert ids(planned) == {desktop.id, given.id} and len(planned["recordings"]) == 2
    assert set(planned["snapshots"]) == {snapshot["id"], later["id"]}
    assert planned["images"] == ["signed-in"]
    assert refusal(erase, agent, path).status == 403
    assert refusal(admin.call, "POST", f"{path}/erase", dry_run="true").status == 400
    with desktop.connect() as socket:
        assert erase(admin, path) == {**planned, "dry_run": False}
        assert socket.await_close()

    assert_gone(service, marker)
    assert not (service.home / "identities" / planned["id"]).exists()
    assert list(service.machines()) == [service.record(own)["machine"]]
    assert refusal(agent.get, "/v1/whoami").status == 401
    assert refusal(erase, admin, path).status == 404
    assert [it["desktop"] for it in admin.items("/v1/recordings")] == [own.id]
    assert "#stays" in readable(service) and own.sh("echo runs") == "runs\n"
    past = admin.items("/v1/audit", identity=planned["id"])
    assert {"act", "file.write"} <= {it["event"] for it in past if it["erased"]}
    assert [it["actor"]["name"] for it in past if it["event"] == "identity.erased"] == ["admin"]
    assert service.identity(marker).items("/v1/snapshots") == []
    service.cli("identity", "erase", heir.name, "--yes")
    await_no_strays(service)


def test_a_deleted_desktop_goes_with_its_descendants_and_not_its_parent(service, agent):
    marker, admin = new_marker(), service.admin
    parent = agent.create(name="parent")
    parent.type("#before\n")
    kept = parent.snapshot()
    desktop = agent.create(name=marker, snapshot=kept["id"])
    snapshot = plant(desktop, marker)
    (child,) = agent.fork(snapshot)
    middle = child.snapshot()
    restored = agent.create(name="restored")
    restored.restore(middle)
    restored.post("suspend")
    archive = admin.get(f"/v1/snapshots/{snapshot['id']}/archive", image="false")
    imported = admin.call("POST", "/v1/snapshots/import", archive, identity=agent.name)
    for gone in (desktop, child):
        gone.delete()
    agent.delete(f"/v1/snapshots/{middle['id']}")

    assert service.cli("desktop", "erase", desktop.id, check=False).returncode == 2
    assert b"3 desktops, 2 snap" in service.cli("desktop", "erase", desktop.id, "--dry-run").stdout
    assert traces(marker, service.home)
    report = json.loads(service.cli("desktop", "erase", desktop.id, "--yes", "--json").stdout)

    assert ids(report) == {desktop.id, child.id, restored.id}
    assert set(report["snapshots"]) == {snapshot["id"], imported["id"]}
    assert_gone(service, marker)
    assert "was erased" in refusal(erase, admin, desktop.path).message
    assert [it["id"] for it in agent.items("/v1/snapshots")] == [kept["id"]]
    (recording,) = admin.items("/v1/recordings", identity=agent.name)
    assert admin.items(f"/v1/recordings/{recording['id']}/steps", q="#before")
    parent.restore(kept)
    assert parent.sh("echo runs") == "runs\n"
    service.cli("identity", "erase", agent.name, "--yes")


@pytest.fixture
def agent(service):
    return service.identity()


def test_a_hold_stops_erasure_deletion_and_expiry(own_service):
    service = own_service("--pool", "0", "--recording-retention", "1")
    admin, agent, heir = service.admin, service.identity(), service.identity()
    desktop = agent.create(keep_snapshots=1)
    service.cli("desktop", "hold", agent.name, "--reason", "a dispute")
    desktop.type("#evidence\n")
    first, _ = desktop.snapshot(expires_in=1), desktop.snapshot()
    (fork,) = admin.fork(first, identity=heir.name)
    agent.call("PATCH", desktop.path, {"expires_in": 1})
    (recording,) = admin.items("/v1/recordings", desktop=desktop.id)
    for call, path in [(agent.delete, desktop.path), (admin.delete, f"/v1/snapshots/{first['id']}"),
                       (admin.delete, f"/v1/recordings/{recording['id']}"),
                       (admin.post, f"{desktop.path}/erase"),
                       (admin.post, f"/v1/identities/{agent.name}/erase")]:
        refused = refusal(call, path)
        assert refused.code == "legal_hold" and "dispute" not in refused.message
    assert refusal(agent.delete, f"{desktop.path}/hold").status == 403

    # What is not held, and falls due later, shows that the time has come.
    fork.type("#passing\n")
    fork.snapshot(expires_in=2)
    wait_until(lambda: admin.items("/v1/audit", desktop=fork.id, event="snapshot.expire")
               and admin.items("/v1/audit", desktop=fork.id, event="recording.expire"), "it is due")
    assert len(agent.items("/v1/snapshots")) == 2 and desktop.show()["state"] == "running"
    assert admin.items(f"/v1/recordings/{recording['id']}/steps", q="#evidence")

    service.cli("identity", "hold", heir.name)
    assert b"a dispute" in service.cli("hold", "list").stdout
    service.cli("desktop", "unhold", desktop.id)
    wait_until(lambda: not agent.items("/v1/desktops"), "it has expired")
    assert admin.items("/v1/audit", desktop=desktop.id, event="desktop.expire")
    assert refusal(fork.delete).code == refusal(erase, admin, desktop.path).code == "legal_hold"
    (hold,) = erase(admin, desktop.path, dry_run=True)["holds"]
    assert hold["identity"] == heir.name
    service.cli("identity", "unhold", heir.name)
    assert ids(erase(admin, desktop.path)) == {desktop.id, fork.id}


@pytest.mark.full
def test_an_erasure_finishes_after_a_kill_at_any_step(service):
    markers = []

    def prepare():
        markers.append(new_marker())
        agent = service.identity(markers[-1])
        agent.fork(plant(agent.create(), markers[-1]))

    steps = []
    for step in crashes(service, lambda: erase(service.admin, f"/v1/identities/{markers[-1]}"),
                        prepare):
        steps.append(step)
        assert_gone(service, markers[-1])
        assert not service.machines()
    assert (steps[0], steps[-1]) == ("erasure decided", "database scrubbed")


def test_an_erasure_that_was_only_decided_finishes_at_the_next_start(service, agent):
    marker = new_marker()
    desktop = agent.create()
    plant(desktop, marker)
    assert next(crashes(service, lambda: erase(service.admin, desktop.path))) == "erasure decided"
    assert_gone(service, marker)
    assert not service.machines() and not agent.items("/v1/snapshots")


def test_an_erasure_waits_for_a_backup_to_let_go(service, agent):
    marker, backup = new_marker(), "bak_" + "a" * 20
    desktop = agent.create()
    desktop.snapshot(label=marker)
    (service.home / "trash" / backup).mkdir()
    reader = os.open(service.home / "trash" / backup, os.O_RDONLY)
    fcntl.flock(reader, fcntl.LOCK_EX)
    service.admin.post("/v1/backups", id=backup)
    with ThreadPoolExecutor() as threads:
        erasing = threads.submit(erase, service.admin, desktop.path)
        wait_until(lambda: not agent.items("/v1/snapshots"), "the erasure is under way")
        assert traces(marker, service.home / "trash" / backup) and not erasing.done()
        os.close(reader)
        erasing.result()
    assert_gone(service, marker)


@pytest.mark.full
def test_a_promoted_snapshot_leaves_memory(own_service):
    service, marker = own_service("--pool", "1"), new_marker()

    def in_memory():
        pids = [service.process.pid, *service.machines().values()]
        links = [link for pid in pids for link in Path(f"/proc/{pid}/fd").glob("*")]
        files = {link.stat().st_ino: link for link in links if link.is_file()
                 and os.readlink(link).endswith("(deleted)")}
        return traces(marker, *files.values())

    agent = service.identity()
    parent = agent.create()
    parent.sh("head -c 100M /dev/urandom > /dev/shm/large")
    common = parent.snapshot()
    desktop = agent.create(name="child", snapshot=common["id"])
    agent.fork(plant(desktop, marker), 2)
    desktop.sh(f"yes {marker} | head -c 100M > /dev/shm/more")
    agent.fork(desktop.snapshot(), 2)
    parent.restore(common)
    assert in_memory()
    erase(service.admin, desktop.path)
    assert not in_memory() and parent.sh("wc -c < /dev/shm/large") == f"{100 * MIB}\n"


def test_on_a_full_disk_nothing_runs_and_the_admin_can_make_room(small_disk):
    with Service(small_disk, "--pool", "0", "--disk-reserve", "10M") as service:
        admin, agent = service.admin, service.identity()
        desktop, spare = agent.create(), agent.create(name="spare")
        spare.sh("head -c 40M /dev/urandom > /dev/shm/large")
        spare.snapshot()
        subprocess.run(["dd", "if=/dev/zero", f"of={service.home}/ballast", "bs=1M"],
                       capture_output=True)
        assert refusal(desktop.exec, "touch", "/dev/shm/ran").code == "disk_full"
        for _ in range(300):
            refusal(agent.get, "/v1/audit")
            assert "audit record" in refusal(desktop.url).message
        assert ids(erase(admin, spare.path)) == {spare.id}
        desktop.await_state("running")
        assert desktop.sh("ls /dev/shm") == ""
        service.cli("audit", "verify")
