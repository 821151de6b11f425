"""A router and two workers, with real PostgreSQL and a real S3 server."""

import contextlib
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "vm"))

from rig import Fleet, Postgres, Store  # noqa: E402


@pytest.fixture(scope="session")
def postgres():
    with Postgres("--fsync=off") as server:
        yield server


@pytest.fixture(scope="session")
def store():
    with Store() as server:
        yield server


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, postgres, store):
    """The workers `one` and `two` and a router, for the tests of a file that leave them whole."""
    with Fleet(tmp_path_factory.mktemp("fleet"), postgres, store) as shared:
        shared.add_worker("one")
        shared.add_worker("two")
        shared.add_router()
        yield shared


@pytest.fixture
def own_fleet(tmp_path_factory, postgres, store):
    """Makes a fleet for this test alone, with neither workers nor routers yet."""
    with contextlib.ExitStack() as fleets:
        yield lambda *options: fleets.enter_context(
            Fleet(tmp_path_factory.mktemp("fleet"), postgres, store, *options))


@pytest.fixture
def agent(fleet):
    """A new identity. Its desktops are deleted afterwards."""
    caller = fleet.router.identity()
    yield caller
    for desktop in fleet.admin.items("/v1/desktops", identity=caller.name):
        fleet.admin.delete(f"/v1/desktops/{desktop['id']}")
