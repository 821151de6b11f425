"""Snapshots: their tree, what they store, and what a loaded guest finds."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from capture_trial import best_tracking
from harness import Caller, count, picture, refusal, wait_until
from resident import private_mib
from storage import MIB, check_file_system, description, flip_byte, redescribe


def state_file(service, snapshot):
    return service.directory_of(snapshot["id"]) / f"{snapshot['id']}.state"


def test_each_snapshot_stores_only_what_changed_since_its_parent(agent, desktop):
    desktop.sh("head -c 24M /dev/urandom > /dev/shm/memory; head -c 8M /dev/urandom > disk; sync")
    sums = desktop.sh("cksum /dev/shm/memory disk")
    root = desktop.snapshot()
    desktop.sh("echo left > branch")
    left = desktop.snapshot(durable=False)
    desktop.restore(root)
    desktop.sh("echo right > branch")
    right = desktop.snapshot(label="right")
    assert [it["parent"] for it in (root, left, right)] == [None, root["id"], root["id"]]
    assert root["bytes"] > 40 * MIB and max(left["bytes"], right["bytes"]) < 12 * MIB
    assert {it["method"] for it in (root, left, right)} == {"private_pages"}
    thumbnail = f"/v1/snapshots/{root['id']}/thumbnail"
    wait_until(lambda: agent.raw("GET", thumbnail)[0] == 200, "the thumbnail is there")
    assert picture(agent.get(thumbnail)).size == (320, 200)

    agent.delete(f"/v1/snapshots/{root['id']}")
    assert [it["parent"] for it in agent.items("/v1/snapshots", limit=1)] == [None, None]
    desktop.restore(left)
    assert desktop.sh("cat branch; cksum /dev/shm/memory disk") == "left\n" + sums
    desktop.delete()
    (fork,) = agent.fork(right)
    agent.delete(f"/v1/snapshots/{right['id']}")
    fork.restore(fork.snapshot())
    assert fork.sh("cat branch; cksum /dev/shm/memory disk") == "right\n" + sums


@pytest.mark.parametrize("tracking", ["auto", pytest.param("off", marks=pytest.mark.full)])
def test_a_large_change_is_read_while_the_guest_runs_and_is_promoted(own_service, tracking):
    service = own_service("--pool", "0", "--write-tracking", tracking)
    agent = service.identity()
    desktop = agent.create()
    migrates = "off" in (tracking, best_tracking()) and desktop.show()["accel"] == "kvm"
    method = "migration" if migrates else "private_pages"
    desktop.sh("head -c 1M /dev/urandom > /tmp/seed; for i in $(seq 300); do cat /tmp/seed; done"
               " > /dev/shm/large", timeout_ms=600000)
    digest = "cd /dev/shm; tail -c 2M large | cksum; head -c 2M large | cksum; wc -c large"
    expected = desktop.sh(digest)
    snapshot = desktop.snapshot()
    assert snapshot["method"] == method and snapshot["bytes"] > 300 * MIB
    snapshot = desktop.snapshot()
    assert snapshot["method"] == method and snapshot["bytes"] < 20 * MIB

    for fork in agent.fork(snapshot, 2):
        assert fork.sh(digest) == expected
        assert private_mib(service.pid_of(fork)) < 200
        child = fork.snapshot()
        assert child["method"] == "private_pages" and child["bytes"] < 20 * MIB
    desktop.restore(child)
    assert desktop.sh(digest) == expected


def test_a_long_line_of_snapshots_keeps_few_layers_and_packs(service, desktop):
    snapshots = []
    for step in range(count(40, 500)):
        desktop.sh(f"echo {step} >> steps; head -c 20K /dev/urandom > /dev/shm/{step}; sync")
        snapshots.append(desktop.snapshot(durable=False))
    for snapshot in snapshots:
        described = description(state_file(service, snapshot))
        assert len(described["layers"]) <= 16 and len(described["packs"]) <= 24
    for step in [len(snapshots) - 1, *random.Random(1).sample(range(len(snapshots)), count(2, 20))]:
        desktop.restore(snapshots[step])
        # Read past the guest's cache, so that it is the merged layers that answer.
        found = desktop.sh("dd if=steps iflag=direct bs=1M status=none; ls /dev/shm | wc -l")
        assert found.split() == [*map(str, range(step + 1)), str(step + 1)]


def test_the_first_action_after_a_restore_sees_the_right_time(desktop):
    snapshot = desktop.snapshot()
    time.sleep(6)
    desktop.restore(snapshot)
    earliest = time.time()
    desktop.type("date +%s.%N > now; echo done > flag\n")
    desktop.await_file("flag", "done\n")
    assert earliest - 2 < float(desktop.read("now")) < time.time() + 2


def test_forks_share_neither_randomness_nor_names(agent, desktop):
    probe = "head -c 16 /dev/urandom | od -An -tx8 | tr -d ' '; cat /etc/machine-id; hostname"
    own = desktop.sh(probe).split()
    snapshot = desktop.snapshot()
    forks = agent.fork(snapshot, count(3, 20))
    seen = [own, *(fork.sh(probe).split() for fork in forks)]
    assert all(len(set(values)) == len(seen) for values in zip(*seen)) and len(own) == 3
    assert len({fork.created["name"] for fork in forks}) == len(forks)

    desktop.restore(snapshot)
    once = desktop.sh(probe).split()
    desktop.restore(snapshot)
    twice = desktop.sh(probe).split()
    assert once[0] != twice[0] and once[1:] == twice[1:] == own[1:]


def test_forks_of_a_writing_guest_have_clean_and_separate_disks(service, agent, desktop, tmp_path):
    writer = "i=0; until [ -e stop ]; do i=$((i+1)); echo $i >> log; echo $i > file$i; sync; done"
    desktop.exec("sh", "-c", writer + "; echo > stopped", background=True)
    desktop.sh("until [ -e file3 ]; do sleep 0.1; done")
    snapshot = desktop.snapshot()
    desktop.delete()
    forks = agent.fork(snapshot, 2)
    for fork in forks:
        fork.sh(f"echo > own-{fork.id}; echo > stop; until [ -e stopped ]; do sleep 1; done; sync")
    for fork in forks:
        lines = fork.sh("dd if=log iflag=direct bs=1M status=none").split()
        assert lines == [str(number + 1) for number in range(len(lines))] and len(lines) >= 3
        assert fork.sh("ls own-*; ls file* | wc -l").split() == [f"own-{fork.id}", lines[-1]]
        assert fork.post("stop")["state"] == "stopped"
        check_file_system(service, fork, tmp_path)


def test_only_the_admin_forks_into_another_identity(service, agent, desktop):
    desktop.sh("echo shared > note")
    snapshot, heir = desktop.snapshot(), service.identity()
    assert refusal(agent.fork, snapshot, identity=heir.name).status == 403
    (fork,) = service.admin.fork(snapshot, identity=heir.name)
    agent.delete(f"/v1/snapshots/{snapshot['id']}")
    assert fork.seen_by(heir).read("note") == b"shared\n"
    assert refusal(fork.seen_by(agent).show).status == 404
    fork.delete()


@pytest.mark.parametrize("ending", ["state", "pages", "qcow2"])
def test_a_damaged_snapshot_is_refused_and_the_desktop_runs_on(service, agent, desktop, ending):
    desktop.sh("echo old > note; sync")
    snapshot = desktop.snapshot()
    desktop.post("reset")
    desktop.type("LIVE=still\n")
    (damaged,) = service.directory_of(snapshot["id"]).glob(f"*.{ending}")
    flip_byte(damaged, damaged.stat().st_size - 100)
    for load in (desktop.restore, agent.fork):
        refused = refusal(load, snapshot)
        assert refused.code == "damaged" and "checksum" in refused.message
    os.unlink(damaged)
    assert refusal(agent.fork, snapshot).code == "damaged"
    desktop.type("echo $LIVE > seen\n")
    desktop.await_file("seen", "still\n")
    assert len(agent.items("/v1/desktops")) == 1


@pytest.mark.full
def test_a_snapshot_that_this_qemu_cannot_load_still_boots_from_its_disk(service, desktop):
    desktop.sh("echo kept > note; sync")
    snapshot = desktop.snapshot()
    desktop.sh("rm note")
    described = description(state_file(service, snapshot))
    assert described["hardware"]["machine_type"] == "pc-i440fx-7.2"
    described["hardware"]["machine_type"] = "pc-i440fx-0.9"
    redescribe(state_file(service, snapshot), described)

    refused = refusal(desktop.restore, snapshot)
    assert refused.code == "incompatible"
    assert "pc-i440fx-0.9" in refused.message and "discard_memory" in refused.message
    assert desktop.restore(snapshot, discard_memory=True)["state"] == "running"
    booted = desktop.snapshot()
    assert booted["method"] == "migration"
    desktop.restore(booted)
    desktop.type("cat note > seen\n")
    desktop.await_file("seen", "kept\n")


def test_snapshots_go_when_they_expire_or_are_surplus(service, agent):
    desktop = agent.create(keep_snapshots=2)
    labelled = desktop.snapshot(label="signed in")
    expiring = desktop.snapshot(label="brief", expires_in=1)
    steps = [desktop.snapshot(durable=False) for _ in range(4)]
    kept = [it["id"] for it in (labelled, *steps[-2:])]
    wait_until(lambda: [it["id"] for it in agent.items("/v1/snapshots")] == kept, "they are gone")
    wait_until(lambda: not list(service.home.glob(f"identities/*/snapshots/{expiring['id']}")),
               "its files follow, once the deletion is durable")
    assert agent.get(f"/v1/snapshots/{kept[1]}")["parent"] == labelled["id"]
    desktop.restore(steps[-2])
    assert desktop.sh("echo whole") == "whole\n"


def test_what_meets_a_deletion_works_or_is_not_found(service, agent, desktop):
    def use(snapshot, number):
        path = f"/v1/snapshots/{snapshot['id']}"
        return [lambda: agent.raw("POST", f"{path}/fork", {"count": 2}),
                lambda: agent.raw("POST", "/v1/desktops",
                                  {"name": f"n{number}", "snapshot": snapshot["id"]}),
                lambda: agent.raw("POST", f"{desktop.path}/restore", {"snapshot": snapshot["id"]}),
                lambda: agent.raw("POST", f"{desktop.path}/snapshots", {})][number % 4]()

    with ThreadPoolExecutor(1) as pool:
        for number in range(count(12, 120)):
            snapshot = desktop.snapshot()
            using = pool.submit(use, snapshot, number)
            time.sleep(0.004 * (number // 4) ** 2 % 0.3)
            agent.delete(f"/v1/snapshots/{snapshot['id']}")
            status, _, body = using.result()
            assert status in (200, 201, 404) and str(service.home).encode() not in body, body
            known = {None, *(item["id"] for item in agent.items("/v1/snapshots"))}
            for item in agent.items("/v1/desktops"):
                assert item["snapshot"] in known
                assert (service.record(item["id"])["snapshot"] or None) == item["snapshot"]
                if item["id"] != desktop.id:
                    agent.delete(f"/v1/desktops/{item['id']}")


def test_creating_from_a_snapshot_takes_the_right_to_create(service, agent, desktop):
    key = agent.post(f"/v1/identities/{agent.name}/keys", permissions=["view", "snapshot"])
    refused = refusal(Caller(service, key["token"]).create, name="copy",
                      snapshot=desktop.snapshot()["id"])
    assert refused.code == "forbidden" and "act" in refused.message
