"""What users made with the released build, and wrote against it, meets the current build."""

import shutil
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "vm"))
pytest.register_assert_rewrite("release", "old_home")

import release  # noqa: E402
from old_home import OldHome  # noqa: E402
from servers import Server  # noqa: E402


@pytest.fixture(scope="session")
def images():
    with release.built() as copy:
        yield copy


@pytest.fixture(scope="session")
def home(images, tmp_path_factory):
    """The released build made it, and the current one serves it. It has the default pool."""
    directory = tmp_path_factory.mktemp("upgraded")
    service = release.Upgradable(directory, env={"HOTDESK_IMAGES": str(images)})
    with Server() as server, service:
        old = OldHome(service, server)
        service.upgrade()
        old.running.await_state("running")
        old.replies_after = {path: service.admin.get(path) for path in old.replies}
        yield old
    shutil.rmtree(directory)


@pytest.fixture
def agent(home):
    """A new identity. Its desktops are deleted afterwards."""
    caller = home.service.identity()
    yield caller
    for desktop in home.admin.items("/v1/desktops", identity=caller.name):
        home.admin.delete(f"/v1/desktops/{desktop['id']}")
