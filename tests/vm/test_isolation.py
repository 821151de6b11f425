"""One guest that takes all the disk or memory it can costs the other identities nothing."""

import os
import shutil

from harness import Service, refusal, wait_until
from storage import MIB, used_bytes

FILL = "head -c {}M /dev/zero | tr '\\0' x"


def start_writing(desktop, mib):
    script = f"{FILL.format(mib)} | dd of=large bs=1M iflag=fullblock oflag=direct; echo ok > done"
    desktop.exec("sh", "-c", script, background=True)


def await_cause(desktop, state, cause):
    assert desktop.await_state(state)["cause"] == cause


def assert_nothing_lost(desktop, mib):
    desktop.await_state("running")
    desktop.await_file("done", "ok\n")
    counts = desktop.sh("wc -c < large; dd if=large iflag=direct bs=1M | tr -d x | wc -c")
    assert counts.split() == [str(mib * MIB), "0"]


def test_only_the_guest_that_fills_the_disk_is_paused(small_disk):
    with Service(small_disk, "--pool", "0", "--disk-reserve", "60M") as service:
        other = service.identity()
        writer, bystander = service.identity().create(), other.create()
        ballast = service.home / "ballast"
        ballast.write_bytes(bytes(shutil.disk_usage(service.home).free - 110 * MIB))
        start_writing(writer, 48)
        await_cause(writer, "failed", "disk_full")
        assert shutil.disk_usage(service.home).free > 60 * MIB
        bystander.type("echo fine > word; sync\n")
        bystander.await_file("word", "fine\n")
        other.fork(bystander.snapshot())[0].delete()

        bystander.sh("head -c 64M /dev/urandom > /dev/shm/large")
        refused = refusal(bystander.snapshot)
        assert refused.code == "disk_full" and "--disk-reserve" in refused.message
        wait_until(lambda: shutil.disk_usage(service.home).free > 60 * MIB, "the reserve is back")
        assert bystander.show()["state"] == "running"

        service.stop()
        service.start()
        assert "disk is full" in refusal(writer.exec, "true").message
        ballast.unlink()
        assert_nothing_lost(writer, 48)


def test_a_quota_of_disk_pauses_the_writer(service, agent, desktop):
    quota = f"/v1/identities/{agent.name}/quota"
    service.cli("identity", "quota", agent.name, "--disk-bytes", "24M")
    start_writing(desktop, 80)
    await_cause(desktop, "failed", "disk_quota")
    assert 24 * MIB < agent.get(quota)["used"]["disk_bytes"] < 72 * MIB
    assert used_bytes(service.directory_of(desktop.id)) < 72 * MIB
    assert refusal(agent.create, name="more").code == "quota_exceeded"
    service.admin.call("PUT", quota, {"disk_bytes": 0})
    assert_nothing_lost(desktop, 80)


def grow(desktop, mib):
    desktop.sh("echo kept > /dev/shm/word")
    script = f"{FILL.format(mib)} > /dev/shm/large; sleep 100"
    return refusal(desktop.sh, script, timeout_ms=200_000)


def test_a_quota_of_memory_suspends_the_desktop_that_outgrows_it(service, agent, desktop):
    quota = f"/v1/identities/{agent.name}/quota"
    small = agent.create(name="small")
    held = agent.get(quota)["used"]["memory_bytes"]
    service.admin.call("PUT", quota, {"memory_bytes": held + 100 * MIB})
    assert "memory" in refusal(agent.create, name="third").message
    assert "quota of memory" in grow(desktop, 200).message
    await_cause(desktop, "suspended", "memory_quota")
    assert refusal(desktop.post, "resume").code == "quota_exceeded"
    assert small.show()["state"] == "running"
    service.admin.call("PUT", quota, {"memory_bytes": 0})
    assert desktop.sh("cat /dev/shm/word") == "kept\n"


def test_the_memory_limit_holds_and_leaves_room_for_others(own_service):
    service = own_service("--pool", "0", "--memory-limit", "700M")
    other = service.identity()
    greedy, bystander = service.identity().create(), other.create()
    pid = service.pid_of(bystander)
    assert "--memory-limit" in grow(greedy, 400).message
    await_cause(greedy, "suspended", "memory_limit")
    assert other.create(name="second").sh("echo fits") == "fits\n"
    assert bystander.sh("echo on") == "on\n" and service.pid_of(bystander) == pid


def test_admission_counts_the_holes_that_a_boot_or_a_migration_fills(own_service):
    """The guest has 1 GiB. A boot writes all of it, which takes as much again in its base."""
    service = own_service("--pool", "0", "--memory-limit", "1600M")
    desktop = service.identity().create()
    snapshot = desktop.snapshot()
    assert refusal(desktop.restore, snapshot, discard_memory=True).code == "out_of_memory"
    service.stop()
    service.options = ("--pool", "0", "--memory-limit", "700M")
    service.start()
    assert refusal(desktop.snapshot).code == "out_of_memory", "the first after a start migrates"
    assert desktop.sh("echo on") == "on\n"
    desktop.post("stop", force=True)
    assert refusal(desktop.post, "start").code == "out_of_memory"
    assert not os.listdir(service.home / "machines")
