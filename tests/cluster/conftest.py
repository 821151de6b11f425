"""The chart on a real cluster of two nodes, with real desktops that never stop working."""

import os
import shutil
import sys
from pathlib import Path

import pytest

sys.path += [str(Path(__file__).parents[1] / name) for name in ("vm", "fleet")]

from container_image import make_hotdesk_images  # noqa: E402
from harness import PATIENCE_S, ROOT, Caller, wait_until  # noqa: E402
from installation import IMAGES, Installation  # noqa: E402
from kubernetes import PROGRAMS, Cluster, private_network  # noqa: E402
from ledger import Ledger  # noqa: E402
from rig import Postgres, Store  # noqa: E402
from witness import Witness  # noqa: E402


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    os.environ["PATH"] += f":{ROOT}/build/kubernetes/bin:/usr/sbin"
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    if os.geteuid() != 0 or not Path("/sys/fs/cgroup/memory").exists():
        pytest.skip("the nodes need root, and cgroup v1")
    directory = tmp_path_factory.mktemp("cluster")
    images = make_hotdesk_images(directory, *IMAGES)
    with private_network(), Cluster(directory) as made:
        made.callback(images.unlink)
        made.start(2, images)
        yield made


@pytest.fixture(scope="session")
def witness(cluster):
    with Witness(cluster.nodes.values()) as watching:
        yield watching


@pytest.fixture(scope="session")
def fleet(cluster, witness):
    with Postgres("--fsync=off") as postgres, Store() as store:
        installation = Installation(cluster, postgres, store)
        installation.deploy(IMAGES[0])
        installation.await_whole()
        yield installation


@pytest.fixture(scope="session")
def all_ledgers(fleet):
    key = fleet.admin.post("/v1/identities", name="clerk")
    clerk = Caller(fleet, key["token"], key)
    one = clerk.create(name="one")

    def create_elsewhere():
        """Workers are chosen by lot."""
        two = clerk.create(name="two")
        if two.show()["worker"] != one.show()["worker"]:
            return two
        two.delete()

    two = wait_until(create_elsewhere, "the other worker has a desktop", 5 * PATIENCE_S)
    with Ledger(one) as first, Ledger(two) as second:
        yield first, second


@pytest.fixture
def ledgers(fleet, all_ledgers, witness):
    """Two desktops at work. After each test, none has lost work or has ever run twice."""
    for ledger in all_ledgers:
        ledger.await_work()
    yield all_ledgers
    fleet.await_whole()
    for ledger in all_ledgers:
        ledger.check()
        assert (ledger.desktop.id, fleet.node_of(ledger.desktop.show()["worker"]).name) \
            in witness.seen_running
    witness.check()
