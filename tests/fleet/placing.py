"""Putting things on a chosen worker, which no client can do."""

import contextlib


@contextlib.contextmanager
def reserved(fleet, worker, caller, kind, name):
    """As if that worker had begun to make it."""
    owner = fleet.admin.get(f"/v1/identities/{caller.name}")["id"]
    fleet.sql(f"INSERT INTO reservations VALUES ('{owner}', '{worker}', '{kind}', '{owner}', "
              f"'{name}', 1)")
    try:
        yield
    finally:
        fleet.sql(f"DELETE FROM reservations WHERE id = '{owner}'")


def create_on(fleet, worker, caller, name="default", **body):
    with reserved(fleet, worker, caller, "desktop", name):
        desktop = caller.create(name=name, **body)
    assert desktop.created["worker"] == worker
    return desktop
