"""Images and saved states on their way between workers that share no files."""

import concurrent.futures
import json
import os
import shutil
import subprocess

import bucket
import pytest
from harness import HOTDESK, Desktop, refusal, wait_until
from notepad import import_notepad, read_note, write
from placing import create_on
from rig import Fleet

MARK = b"a plain text on the image's disk"
BALLAST = MARK + os.urandom((9 << 20) - len(MARK))  # which makes a file of two chunks


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    directory = tmp_path_factory.mktemp("built")
    import_notepad(directory, ballast=BALLAST)
    return directory


def add_worker(fleet, name, *options):
    return fleet.add_worker(name, "--images", fleet.directory / name / "images", *options)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, postgres, store, images):
    """Each worker has room for two machines that start at once, and not for three."""
    with bucket.Meter(store) as meter, \
            Fleet(tmp_path_factory.mktemp("fleet"), postgres, meter) as shared:
        add_worker(shared, "one", "--memory-limit", "320M")
        add_worker(shared, "two", "--memory-limit", "320M")
        shared.add_router()
        shared.cli("image", "push", "notepad", "--images", images)
        yield shared


def noted(fleet, agent, text, worker="one", name="default"):
    desktop = create_on(fleet, worker, agent, name, image="notepad")
    write(fleet, desktop, text)
    return desktop


def objects_of(fleet, id, column="c.id"):
    return set(fleet.sql(
        "SELECT 'v1/' || f.id || '/0' FROM store_files f JOIN store_entries ON file = f.id "
        f"JOIN store_copies c ON serial = copy WHERE {column} = '{id}' AND bytes > 0").split())


def listed_images(caller):
    return {image["name"]: image for image in caller.items("/v1/images")}


def test_a_pushed_image_is_listed_at_once_and_fetched_by_the_worker_that_needs_it(
        fleet, agent, images):
    version = (images / "notepad/current").read_text().strip()
    assert listed_images(agent)["notepad"]["version"] == version
    assert not list(fleet.directory.glob("*/images/notepad"))
    with concurrent.futures.ThreadPoolExecutor() as threads:
        first, second = threads.map(lambda name: agent.create(name=name, image="notepad"), "ab")
    write(fleet, first, "hello")
    assert second.created["image_version"] == version
    fetched = fleet.worker_of(first).directory / "images/notepad" / version
    subprocess.run(["diff", "-r", images / "notepad" / version, fetched], check=True)

    fleet.store.take()
    fleet.cli("image", "push", "notepad", "--images", images)
    assert fleet.store.take() == 0
    assert not any(MARK in bucket.request(fleet, name) for name in bucket.objects(fleet))
    assert refusal(first.post, "commit", name="notepad").code == "conflict"
    assert "stands on" in refusal(fleet.admin.delete, "/v1/images/notepad").message


def test_another_worker_restores_a_snapshot_and_then_fetches_only_what_is_new(fleet, agent):
    desktop = noted(fleet, agent, "first")
    first = desktop.snapshot()
    assert not first["replicated"]
    fork = create_on(fleet, "two", agent, "fork", snapshot=first["id"])
    assert read_note(fleet.workers["two"], fork) == "first"
    write(fleet, fork, "x", after="first")
    child = fork.snapshot()
    assert child["parent"] == first["id"]
    assert agent.get(f"/v1/snapshots/{first['id']}")["replicated"]

    write(fleet, desktop, "second", after="first")
    second = desktop.snapshot(replicated=True)
    fork.restore(second)
    write(fleet, fork, "y", after="firstsecond")
    earlier, later = (fleet.workers["two"].home / "trash" / it["id"] for it in (first, second))
    shared = set(os.listdir(earlier)) & set(os.listdir(later)) - {"thumbnail.jpg"}
    assert shared and all((earlier / name).samefile(later / name) for name in shared)
    assert len(objects_of(fleet, first["id"]) & objects_of(fleet, second["id"])) >= len(shared)
    assert [it["replicated"] for it in agent.items("/v1/snapshots")] == [True, False, True]

    stranger = fleet.router.identity()
    assert refusal(create_on, fleet, "two", stranger, snapshot=first["id"]).code == "not_found"
    agent.delete(f"/v1/snapshots/{first['id']}")
    wait_until(lambda: not earlier.exists(), "the borrowed files are gone")
    assert agent.get(f"/v1/snapshots/{child['id']}")["parent"] is None
    assert refusal(fork.restore, first).code == "not_found"
    assert refusal(agent.get, f"/v1/snapshots/{first['id']}").code == "not_found"


def test_a_fork_spills_when_its_worker_is_full(fleet, agent):
    desktop = noted(fleet, agent, "base")
    snapshot = desktop.snapshot()
    desktop.delete()
    forks = agent.fork(snapshot, 3, idempotency_key="once", labels={"run": "1"})
    assert {fleet.worker_of(fork).name for fork in forks} == {"one", "two"}
    again = agent.fork(snapshot, 3, idempotency_key="once", labels={"run": "1"})
    assert [fork.id for fork in again] == [fork.id for fork in forks]
    write(fleet, forks[-1], "d", after="base")
    assert forks[-1].show()["labels"] == {"run": "1"}


@pytest.mark.full
def test_a_fork_that_the_fleet_has_no_room_for_makes_none(fleet, agent):
    desktop = noted(fleet, agent, "base")
    snapshot = desktop.snapshot()
    refused = refusal(agent.fork, snapshot, 24)
    assert refused.code == "out_of_memory" and "of the 24 forks" in refused.message
    assert {it["id"] for it in agent.items("/v1/desktops")} == {desktop.id}
    assert sum(len(worker.machines()) for worker in fleet.workers.values()) == 1


def test_a_state_goes_to_no_worker_that_cannot_run_it(fleet, agent):
    snapshot = noted(fleet, agent, "a").snapshot()
    change = "UPDATE workers SET cpu = cpu || '{\"devices_version\": %d}' WHERE name = 'two'"
    version = int(fleet.sql("SELECT cpu -> 'devices_version' FROM workers WHERE name = 'two'"))
    fleet.sql(change % 0)
    try:
        assert refusal(agent.fork, snapshot, 3).code == "out_of_memory"
    finally:
        fleet.sql(change % version)
    assert not objects_of(fleet, snapshot["id"])


@pytest.mark.parametrize("change, fits", [
    ({}, True),
    ({"cpu_features": "sha-ni=off,rdseed=off"}, True),
    ({"cpu_features": ""}, False),
    ({"cpu_features": "sha-ni=off,ibrs=on"}, False),
    ({"cpu_vendor": "GenuineIntel"}, False),
    ({"cpu_model": "EPYC-v9"}, False),
    ({"cpu_model": "Westmere", "cpu_features": ""}, True),
    ({"cpu_vendor": None, "devices_version": 1}, True),
    ({"devices_version": 3}, False),
    ({"accel": "tcg"}, False),
])
def test_which_processors_fit(fleet, change, fits):
    cpu = {"accel": "kvm", "devices_version": 2, "vendor": "AuthenticAMD", "offers": ["ibpb=on"],
           "models": {"EPYC-v1": ["sha-ni=off"], "Westmere": []}}
    hardware = {"accel": "kvm", "devices_version": 2, "cpu_vendor": "AuthenticAMD",
                "cpu_model": "EPYC-v1", "cpu_features": "sha-ni=off,ibpb=on", **change}
    assert fleet.sql(f"SELECT can_run('{json.dumps(cpu)}', '{json.dumps(hardware)}')") == "ft"[fits]


def test_a_committed_image_is_used_on_any_worker_and_collected_when_it_is_deleted(fleet, agent):
    desktop = noted(fleet, agent, "signed")
    desktop.post("commit", name="signed-in")
    desktop.delete()
    write(fleet, create_on(fleet, "two", agent, "copy", image="signed-in"), "in", after="signed")
    stored = objects_of(fleet, desktop.id, "desktop_id")
    assert stored and stored <= bucket.objects(fleet)

    agent.delete("/v1/images/signed-in")
    fleet.sql("UPDATE store_copies SET touched = touched - interval '2 hours';"
              "UPDATE store_expiry SET last = '-infinity'")
    for name in fleet.workers:  # a deletion makes its worker collect
        other = create_on(fleet, name, agent, name, image="notepad")
        agent.delete(f"/v1/snapshots/{other.snapshot()['id']}")
    wait_until(lambda: not stored & bucket.objects(fleet), "its objects are gone")
    wait_until(lambda: not list(fleet.directory.glob("*/home/identities/*/images/*")),
               "its files are gone")
    assert objects_of(fleet, 1, "kind") <= bucket.objects(fleet) and objects_of(fleet, 1, "kind")


def test_collecting_spares_the_files_of_other_copies_and_of_uploads_under_way(fleet, agent):
    desktop = noted(fleet, agent, "a")
    first = desktop.snapshot(replicated=True)
    write(fleet, desktop, "b", after="a")
    second, third = desktop.snapshot(replicated=True), desktop.snapshot(replicated=True)
    fleet.sql(f"UPDATE store_copies SET is_whole = false WHERE id = '{third['id']}'")
    doomed = objects_of(fleet, first["id"]) | objects_of(fleet, second["id"])
    kept = objects_of(fleet, third["id"])
    for snapshot in (first, second):
        agent.delete(f"/v1/snapshots/{snapshot['id']}")
    wait_until(lambda: not (doomed - kept) & bucket.objects(fleet), "their objects are gone")
    assert doomed & kept and doomed - kept and kept <= bucket.objects(fleet)
    write(fleet, create_on(fleet, "two", agent, "fork", snapshot=third["id"]), "c", after="ab")


def test_a_store_that_is_down_or_damaged_gives_a_clear_error_and_nothing_is_lost(fleet, agent):
    desktop = noted(fleet, agent, "kept")
    with fleet.store.down():
        refused = refusal(desktop.snapshot, replicated=True, idempotency_key="k")
        assert (refused.status, refused.code) == (503, "unavailable")
        (taken,) = agent.items("/v1/snapshots")
        assert f"{taken['id']} is taken, but not replicated" in refused.message
        assert not taken["replicated"]
    snapshot = desktop.snapshot(replicated=True, idempotency_key="k")
    assert snapshot["id"] == taken["id"] and snapshot["replicated"]

    name, other = sorted(objects_of(fleet, snapshot["id"]))[:2]
    content = bucket.request(fleet, name)
    other_desktop = noted(fleet, agent, "mine", "two", "other")
    for forged in (content[:-1] + bytes([content[-1] ^ 1]), bucket.request(fleet, other)):
        bucket.replace(fleet, name, forged)
        assert refusal(other_desktop.restore, snapshot).code == "damaged"
    bucket.request(fleet, name, "-X", "DELETE")
    assert "has lost the object" in refusal(other_desktop.restore, snapshot).message
    write(fleet, other_desktop, "!", after="mine")
    bucket.replace(fleet, name, content)
    other_desktop.restore(snapshot)
    write(fleet, other_desktop, "!", after="kept")


def test_an_erasure_reaches_the_store_and_borrowed_snapshots(fleet, agent):
    desktop = noted(fleet, agent, "secret")
    snapshot = desktop.snapshot()
    create_on(fleet, "two", agent, "fork", snapshot=snapshot["id"])
    stored = objects_of(fleet, snapshot["id"])
    fleet.admin.post(f"{desktop.path}/erase")
    assert stored and not stored & bucket.objects(fleet)
    assert not list(fleet.directory.glob(f"*/home/**/{snapshot['id']}*"))


@pytest.mark.full
def test_push_names_what_is_wrong(fleet, images):
    def complaint(name, **env):
        done = subprocess.run([HOTDESK, "image", "push", name, "--images", images, *fleet.options],
                              env={**os.environ, **fleet.store.env, **env}, text=True,
                              capture_output=True)
        assert done.returncode == 1
        return done.stderr

    assert "there is no image 'absent'" in complaint("absent")
    import_notepad(images, "refused")
    assert "check AWS_ACCESS_KEY_ID" in complaint("refused", AWS_SECRET_ACCESS_KEY="wrong")
    assert "refused" not in listed_images(fleet.admin)


@pytest.mark.full
def test_a_replicated_snapshot_outlives_its_worker_with_the_very_build_that_it_stands_on(
        own_fleet, images, tmp_path):
    """Neither build was pushed, and the two have one version."""
    fleet = own_fleet()
    shutil.copytree(images, fleet.directory / "one/images")
    import_notepad(fleet.directory / "two/images", ballast=BALLAST)
    one = add_worker(fleet, "one")
    add_worker(fleet, "two")
    agent = fleet.add_router().identity()
    other = noted(fleet, agent, "own", "two", "other")
    desktop = noted(fleet, agent, "safe")
    assert desktop.created["image_version"] == other.created["image_version"]
    snapshot = desktop.snapshot(replicated=True)
    one.kill()
    other.restore(snapshot)
    write(fleet, other, "!", after="safe")


@pytest.mark.full
def test_seaweedfs_serves_as_the_store(postgres, images, tmp_path):
    with bucket.SeaweedFS() as store, Fleet(tmp_path / "fleet", postgres, store) as fleet:
        add_worker(fleet, "one")
        add_worker(fleet, "two")
        agent = fleet.add_router().identity()
        fleet.cli("image", "push", "notepad", "--images", images)
        before = bucket.objects(fleet)
        snapshot = noted(fleet, agent, "sea").snapshot()
        write(fleet, create_on(fleet, "two", agent, "fork", snapshot=snapshot["id"]), "w", "sea")
        assert bucket.objects(fleet) > before
        agent.delete(f"/v1/snapshots/{snapshot['id']}")
        wait_until(lambda: bucket.objects(fleet) == before, "its objects are gone")


@pytest.mark.full
def test_a_new_version_reaches_new_desktops_and_a_deleted_image_leaves_the_workers(
        own_fleet, tmp_path):
    fleet = own_fleet()
    worker = add_worker(fleet, "one")
    agent = fleet.add_router().identity()
    for ballast in (b"", bytes(1 << 20)):
        version = import_notepad(tmp_path, ballast=ballast)["version"]
        fleet.cli("image", "push", "notepad", "--images", tmp_path)
        assert listed_images(agent)["notepad"]["version"] == version
        assert agent.create(name=version, image="notepad").created["image_version"] == version
    for item in agent.items("/v1/desktops"):
        Desktop(agent, item).delete()
    assert refusal(agent.delete, "/v1/images/notepad").code == "forbidden"
    fleet.admin.delete("/v1/images/notepad")
    assert not listed_images(agent)
    assert refusal(agent.create, image="notepad").code == "image_not_found"
    wait_until(lambda: not list(worker.directory.glob("images/notepad/*")), "its files are gone")


@pytest.mark.full
def test_a_fetch_leaves_the_disks_reserve_free(own_fleet, images):
    fleet = own_fleet()
    add_worker(fleet, "full", "--disk-reserve", "1000000G")
    agent = fleet.add_router().identity()
    fleet.cli("image", "push", "notepad", "--images", images)
    refused = refusal(agent.create, image="notepad")
    assert refused.code == "disk_full" and "from the fleet's store" in refused.message
