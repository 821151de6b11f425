"""A committed image is loaded ahead of need, for each identity that has just used it."""

import pytest
from harness import wait_until
from test_standby import standbys

pytestmark = pytest.mark.full


@pytest.fixture
def service(own_service):
    return own_service("--pool", "1")


def await_pool(service, size):
    """Gives the machines that there are once the image's pools are full."""
    def is_full():
        (image,) = [it for it in service.admin.items("/v1/images") if it["name"] == "erp"]
        return image["pool"] == {"size": size, "ready": size}
    wait_until(is_full, f"{size} machines are ready")
    return set(standbys(service))


def commit(desktop, word):
    desktop.sh(f"printf {word} | tee /dev/shm/note > note; sync")
    desktop.post("commit", name="erp")


def note(desktop):
    return desktop.sh("cat /dev/shm/note; dd if=note iflag=direct bs=1M status=none")


def test_each_identity_has_its_own_and_they_go_with_the_image(service):
    agent = service.identity()
    desktop = agent.create()
    commit(desktop, "first")
    assert await_pool(service, 0) == set()
    agent.create(image="erp", name="cold")
    (ready,) = await_pool(service, 1)

    guest = service.identity()
    service.cli("image", "grant", "erp", guest.name)
    assert service.record(guest.create(image="erp"))["machine"] != ready
    assert ready in await_pool(service, 2)
    warm = agent.create(image="erp", name="warm")
    assert service.record(warm)["machine"] == ready
    assert note(warm) == "firstfirst"
    warm.sh("printf later | tee /dev/shm/note > note; sync")
    (fork,) = agent.fork(warm.snapshot())
    assert note(fork) == "laterlater"
    warm.delete()  # with the standby for its snapshot

    commit(desktop.seen_by(service.admin), "second")
    wait_until(lambda: not standbys(service), "the old version's machines have ended")
    assert note(agent.create(image="erp", name="new")) == "secondsecond"
    await_pool(service, 1)
    service.cli("identity", "erase", agent.name, "--yes")
    assert not standbys(service) and not list(service.home.glob("pool/sby_*"))


def test_the_service_stops_with_a_full_pool(service, agent, desktop):
    commit(desktop, "first")
    agent.create(image="erp", name="cold").delete()
    await_pool(service, 1)
    desktop.delete()
    service.stop()
    assert not service.machines()
    service.start()
