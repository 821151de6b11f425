"""Every test here runs real guests of the image `desktop`, which `scripts/test` builds first."""

import os
import shutil
import subprocess
import sys

import pytest
from described import description, exchanges  # noqa: F401 (fixtures)
from harness import ROOT, Service

# With this, `service` is a fleet behind its router, and only the tests that suit one are run.
ROUTED = bool(os.environ.get("HOTDESK_ROUTED"))
if ROUTED:
    sys.path.append(str(ROOT / "tests/fleet"))
    import routed


def pytest_collection_modifyitems(items):
    if ROUTED:
        items[:] = filter(routed.suits, items)
    # The longest test starts first, so that the other workers do not end up waiting for it.
    items.sort(key=lambda item: item.path.name != "test_tryton.py")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """Shared by the tests that neither stop it nor need options of their own."""
    directory = tmp_path_factory.mktemp("service")
    with routed.service(directory) if ROUTED else Service(directory, "--pool", "0") as shared:
        yield shared
    shutil.rmtree(directory)


@pytest.fixture
def agent(service):
    """A new identity. Its desktops are deleted afterwards."""
    caller = service.identity()
    yield caller
    for desktop in service.admin.items("/v1/desktops", identity=caller.name):
        service.admin.delete(f"/v1/desktops/{desktop['id']}")


@pytest.fixture
def desktop(agent):
    return agent.create(image="desktop")


@pytest.fixture
def own_service(tmp_path):
    """Starts a service with these options, for this test alone."""
    services = []

    def start(*options, env=None):
        services.append(Service(tmp_path / str(len(services)), *options, env=env).start())
        return services[-1]

    yield start
    for started in services:
        started.close()
        shutil.rmtree(started.directory)


@pytest.fixture
def small_disk(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("mounting a small file system needs root")
    home = tmp_path / "home"
    home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200M", "tmpfs", home], check=True)
    yield tmp_path
    subprocess.run(["umount", "--lazy", home], check=True)
