"""An erasure reaches every worker, the fleet's database and its store."""

import secrets
import subprocess

import pytest
from harness import refusal, wait_until
from notepad import import_notepad, write
from placing import create_on, reserved
from rig import Fleet


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, postgres, store):
    images = tmp_path_factory.mktemp("images")
    import_notepad(images)
    with Fleet(tmp_path_factory.mktemp("fleet"), postgres, store) as shared:
        for name in ("one", "two"):
            shared.add_worker(name, "--images", images)
        shared.add_router()
        yield shared


def create(fleet, worker, agent, name):
    return create_on(fleet, worker, agent, name, image="notepad")


def traces(fleet, marker):
    homes = [worker.home for worker in fleet.workers.values()]
    files = subprocess.run(["grep", "-rlF", "-D", "skip", marker, *homes], capture_output=True,
                           text=True).stdout.split()
    dump = fleet.postgres.run(fleet.postgres.bin / "pg_dump", fleet.postgres.url(fleet.name)).stdout
    return files + [line for line in dump.splitlines() if marker in line]


def plant(fleet, worker, agent, marker):
    desktop = create(fleet, worker, agent, f"{marker}-{worker}")
    write(fleet, desktop, marker)
    desktop.act({"action": "key", "text": "x"}, idempotency_key=marker)
    desktop.url("view", holder=marker)
    desktop.saved = desktop.snapshot(label=marker, replicated=True)
    return desktop


@pytest.mark.full
def test_an_identity_goes_from_every_worker_even_one_that_was_away(fleet):
    marker, admin = "m" + secrets.token_hex(6), fleet.admin
    one, two = fleet.workers.values()
    agent, path = fleet.router.identity(marker), f"/v1/identities/{marker}"
    admin.call("PUT", f"{path}/secrets/{marker}", {"value": "x"})
    admin.call("PUT", f"{path}/limits", {"actions_per_minute": 6000})
    here, there = (plant(fleet, name, agent, marker) for name in ("one", "two"))

    admin.call("PUT", f"{there.path}/hold")
    assert refusal(admin.post, f"{path}/erase").code == "legal_hold"
    admin.delete(f"{there.path}/hold")
    planned = admin.post(f"{path}/erase", dry_run=True)
    assert {(it["id"], it["name"], it["deleted"]) for it in planned["desktops"]} == {
        (it.id, it.created["name"], False) for it in (here, there)}
    assert set(planned["snapshots"]) == {here.saved["id"], there.saved["id"]}
    assert len(planned["recordings"]) == 2

    two.kill()
    fleet.sql("UPDATE workers SET lease_until = now() WHERE name = 'two'")
    admin.call("PUT", f"{there.path}/hold")
    admin.delete(f"{there.path}/hold")
    admin.post(f"{path}/erase")
    assert not one.machines()
    assert not fleet.sql(f"SELECT id FROM items WHERE identity_id = '{planned['id']}'")
    assert not fleet.sql("SELECT id FROM store_copies WHERE identity_id <> ''")
    assert all(trace.startswith(str(two.home)) for trace in traces(fleet, marker))
    two.start()
    wait_until(lambda: not two.machines() and not traces(fleet, marker), "it has erased too")
    assert not (two.home / "identities" / planned["id"]).exists()
    assert fleet.router.identity(marker).items("/v1/snapshots") == []
    admin.post(f"{path}/erase")


def test_a_desktops_erasure_follows_its_data_and_waits_for_the_workers_that_live(fleet, agent):
    marker, heir = "m" + secrets.token_hex(6), fleet.router.identity()
    desktop = plant(fleet, "one", agent, marker)
    with reserved(fleet, "two", heir, "desktop", marker):
        copy = fleet.admin.create(identity=heir.name, name=marker, snapshot=desktop.saved["id"])
    assert copy.created["worker"] == "two"
    stays = create(fleet, "two", agent, "stays")
    assert traces(fleet, marker)
    report = fleet.admin.post(f"{desktop.path}/erase")
    assert {it["id"] for it in report["desktops"]} == {desktop.id, copy.id}
    assert not traces(fleet, marker)
    assert [len(worker.machines()) for worker in fleet.workers.values()] == [0, 1]
    assert refusal(copy.show).status == 404
    write(fleet, stays, "runs")
