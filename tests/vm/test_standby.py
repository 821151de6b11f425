"""A desktop's latest snapshot is loaded ahead of need."""

import os
import time

import pytest
from harness import refusal, wait_until
from storage import flip_byte

KEPT_AT_LEAST_S = 5
READ = "cat /dev/shm/note; dd if=note iflag=direct bs=1M status=none"


@pytest.fixture
def service(own_service):
    return own_service("--pool", "1")


def write(desktop, text):
    desktop.sh(f"printf {text} | tee /dev/shm/note > note; sync")


def standbys(service):
    """The machines that have a disk open in a directory of the pool."""
    def has_one(pid):
        try:
            return any("/pool/sby_" in os.readlink(it) for it in os.scandir(f"/proc/{pid}/fd"))
        except OSError:
            return False
    return [id for id, pid in service.machines().items() if has_one(pid)]


def restore_until_a_standby_serves(service, desktop, snapshot, text):
    """Nothing shows from outside that one has finished loading, so it may take another try."""
    def is_served():
        write(desktop, "later")
        waiting = wait_until(lambda: standbys(service), "there is a standby")
        desktop.restore(snapshot)
        assert desktop.sh(READ) == 2 * text
        return service.record(desktop)["machine"] in waiting
    wait_until(is_served, "a standby was used")


def test_it_follows_the_latest_snapshot_and_goes_with_it(service, agent, desktop):
    write(desktop, "first")
    first = desktop.snapshot()
    restore_until_a_standby_serves(service, desktop, first, "first")

    write(desktop, "second")
    second = desktop.snapshot()
    restore_until_a_standby_serves(service, desktop, second, "second")
    desktop.restore(first)
    assert desktop.sh(READ) == "firstfirst"

    write(desktop, "later")
    wait_until(lambda: standbys(service), "there is a standby")
    (layer,) = service.directory_of(first["id"]).glob("lyr_*")
    flip_byte(layer, layer.stat().st_size - 1)
    assert refusal(desktop.restore, first).code == "damaged"
    assert desktop.sh(READ) == "laterlater"

    flip_byte(layer, layer.stat().st_size - 1)
    desktop.restore(second)
    wait_until(lambda: standbys(service), "there is a standby")
    desktop.delete()
    assert not list(service.home.glob("pool/sby_*"))
    wait_until(lambda: not standbys(service), "the standby has ended")


def test_a_new_snapshot_takes_the_place_of_the_oldest(service, agent, desktop):
    def standby_for(each):
        before = set(standbys(service))
        each.snapshot()
        return wait_until(lambda: set(standbys(service)) - before, "there is a new standby")

    standby_for(desktop)
    younger = standby_for(agent.create(name="younger"))
    late = agent.create(name="late")
    time.sleep(KEPT_AT_LEAST_S)
    expected = younger | standby_for(late)
    wait_until(lambda: set(standbys(service)) == expected, "the oldest standby has ended")
