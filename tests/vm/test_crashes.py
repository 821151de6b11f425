"""The service is killed at each step of each operation. Nothing acknowledged may be lost, and
nothing may be left over."""

import http.client
import itertools
import signal

import pytest
from capture_trial import assert_tracked
from harness import Desktop, count
from storage import await_no_strays


@pytest.fixture(params=count(["qemu"], ["qemu", "libvirt"]))
def service(request, own_service, tmp_path):
    trigger = tmp_path / "crash"
    started = own_service("--pool", "0", "--launcher", request.param,
                          env={"HOTDESK_CRASH_FILE": str(trigger)})
    started.trigger = trigger
    return started


def crashes(service, operation, prepare=lambda: None):
    """Runs the operation again and again, dying one step later each time, and yields that step once
    the service is back. It ends when the operation gets through."""
    for steps in itertools.count(1):
        prepare()
        service.trigger.write_text(str(steps))
        try:
            operation()
        except (ConnectionError, http.client.HTTPException):
            assert service.process.wait() == -signal.SIGKILL
        else:
            service.trigger.unlink()
            return
        step = service.trigger.read_text()
        service.trigger.unlink()
        service.start()
        yield step
        await_no_strays(service)


class Work:
    """Lines that were acknowledged, in the guest's memory and on its disk."""

    def __init__(self, desktop):
        self.desktop, self.lines = desktop, ""

    def add(self):
        line = f"{len(self.lines)}\n"
        self.desktop.sh(f"printf '{line}' | tee -a /dev/shm/work >> work; sync")
        self.lines += line

    def found(self):
        both = self.desktop.sh("cat /dev/shm/work; dd if=work iflag=direct bs=1M status=none")
        assert both[:len(both) // 2] == both[len(both) // 2:]
        return both[:len(both) // 2]


def test_creating(service, agent):
    others = [Work(agent.create(name=f"other{number}")) for number in range(count(1, 3))]
    for work in others:
        work.add()
    survived = []
    for _ in crashes(service, agent.create):
        made = agent.items("/v1/desktops", name="default")
        survived.append(bool(made))
        for item in made:
            assert Desktop(agent, item).sh("hostname") == f"dsk-{item['id'][4:14]}\n"
            Desktop(agent, item).delete()
    assert survived == sorted(survived) and set(survived) == {False, True}
    assert all(work.found() == work.lines for work in others)


@pytest.mark.parametrize("method", ["private_pages", "migration"])
def test_taking_a_snapshot(service, agent, desktop, method):
    work, steps = Work(desktop), []

    def prepare():
        if method == "private_pages":  # the first capture after an adoption is a migration
            desktop.restore(desktop.snapshot(label="clean"))
        work.add()

    service.stop()
    service.start()
    for step in crashes(service, desktop.snapshot, prepare):
        steps.append(step)
        assert work.found() == work.lines
        for snapshot in agent.items("/v1/snapshots"):
            if not snapshot["label"]:
                assert snapshot["method"] == method
                desktop.restore(snapshot)
                assert work.found() == work.lines
                service.stop()
                service.start()
            agent.delete(f"/v1/snapshots/{snapshot['id']}")
    assert {"paused", "layers stored", "captured", "snapshot stored"} <= set(steps)
    assert ("migrating" in steps) == (method == "migration")
    snapshots = [desktop.snapshot() for _ in range(2)]
    assert snapshots[1]["method"] == "private_pages"
    assert_tracked(desktop)


def test_restoring(service, desktop):
    work, restored = Work(desktop), []
    work.add()
    snapshot, saved = desktop.snapshot(), work.lines
    for _ in crashes(service, lambda: desktop.restore(snapshot), work.add):
        found = work.found()
        assert found in (saved, work.lines)
        restored.append(found == saved)
        work.lines = found
    assert restored == sorted(restored) and set(restored) == {False, True}


def test_suspending_and_resuming(service, desktop):
    work, states = Work(desktop), set()

    def suspend_and_resume():
        desktop.post("suspend")
        desktop.post("resume")

    for _ in crashes(service, suspend_and_resume, work.add):
        states.add(desktop.show()["state"])
        assert work.found() == work.lines
    assert states == {"running", "suspended"}


def test_deleting(service, agent):
    made = {}

    def prepare():
        made["desktop"] = agent.create()
        made["snapshot"] = made["desktop"].snapshot()

    def delete():
        made["desktop"].delete()
        agent.delete(f"/v1/snapshots/{made['snapshot']['id']}")

    steps = []
    for step in crashes(service, delete, prepare):
        steps.append(step)
        assert agent.items("/v1/desktops") == []
    assert steps == ["record removed", "machine ended", "snapshot's record removed"]
