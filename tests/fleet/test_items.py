"""Names, lists and quotas over two workers."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Refusal, refusal, wait_until
from placing import create_on


@pytest.fixture(scope="module")
def pair(fleet):
    """One identity's desktops `a` and `b`, on the workers `one` and `two`."""
    owner = fleet.router.identity(permissions=["view", "act", "snapshot", "recordings"])
    desktops = [create_on(fleet, "one", owner, "a", labels={"run": "7", "note": "x=y"}),
                create_on(fleet, "two", owner, "b", labels={"run": "8"})]
    yield owner, *desktops
    for desktop in desktops:
        desktop.delete()


def ids(caller, path, **query):
    return [item["id"] for item in caller.items(path, limit=1, **query)]


def attempts(call, count):
    """What each of these calls at once gave, or the code of its refusal."""

    def attempt(number):
        try:
            return call(number)
        except Refusal as refused:
            return refused.code

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(attempt, range(count)))


def test_desktops_are_listed_with_every_filter(fleet, pair, agent):
    owner, a, b = pair
    path = "/v1/desktops"
    assert ids(owner, path) == ids(fleet.admin, path, identity=owner.name) == [a.id, b.id]
    shown = [desktop.show() for desktop in (a, b)]
    assert [item["worker"] for item in shown] == ["one", "two"]
    wait_until(lambda: owner.items(path) == [a.show(), b.show()], "the list shows all fields")
    assert ids(owner, path, name="b") == ids(owner, path, label="run=8") == [b.id]
    assert ids(owner, path, label="run") == [a.id, b.id]
    (both,) = owner.get(f"{path}?label=run&label=note%3Dx%3Dy")["items"]
    assert both["id"] == a.id
    assert ids(owner, path, label="run='") == ids(owner, path, name="") == ids(agent, path) == []
    assert refusal(agent.get, path, identity=owner.name).code == "not_found"
    for query in [{"label": "="}, {"cursor": "x"}, {"limit": 0}, {"labels": "run"}]:
        assert refusal(owner.get, path, **query).code == "invalid_request"

    owner.call("PATCH", b.path, {"labels": {"run": "9"}})
    assert (ids(owner, path, label="run=8"), ids(owner, path, label="run=9")) == ([], [b.id])


def test_who_has_control_is_listed_and_stored_encrypted(fleet, pair):
    owner, _, b = pair
    with b.seen_by(fleet.admin).connect("assist", holder="Grace Hopper") as socket:
        assert socket.ask(control="take")["ok"]
        control = wait_until(lambda: owner.items("/v1/desktops")[1]["control"], "it is listed")
        assert control["holder"] == "Grace Hopper"
        assert "Hopper" not in fleet.sql(f"SELECT items::text FROM items WHERE id = '{b.id}'")
        assert socket.ask(control="release")["ok"]
    wait_until(lambda: not owner.items("/v1/desktops")[1]["control"], "nobody has control")


def test_snapshots_are_listed_and_share_one_quota(fleet, pair):
    owner, a, b = pair
    path, quota = "/v1/snapshots", f"/v1/identities/{owner.name}/quota"
    first, second = a.snapshot(label="start"), b.snapshot()
    assert ids(owner, path) == [first["id"], second["id"]]
    assert ids(owner, path, label="start") == ids(owner, path, desktop=a.id) == [first["id"]]

    used = fleet.admin.call("PUT", quota, {"snapshots": 2})["used"]
    assert (used["desktops"], used["snapshots"]) == (2, 2)
    assert used["snapshot_bytes"] == first["bytes"] + second["bytes"]
    assert refusal(a.snapshot).code == "quota_exceeded"
    owner.delete(f"{path}/{second['id']}")
    third = a.snapshot()
    owner.delete(f"{path}/{first['id']}")
    assert [(item["id"], item["parent"]) for item in owner.items(path)] == [(third["id"], None)]

    fleet.admin.call("PUT", quota, {"desktops": 3})
    assert "has 2 desktops" in refusal(owner.fork, third, 2).message


def test_memory_is_counted_on_all_workers(fleet, pair):
    owner, *_ = pair
    path = f"/v1/identities/{owner.name}/quota"
    reported = "SELECT memory_bytes FROM space_used WHERE memory_bytes > 0"

    def is_summed():
        held = [int(amount) for amount in fleet.sql(reported).split()]
        used = owner.get(path)["used"]["memory_bytes"]
        return len(held) == 2 and used > max(held) + min(held) / 2

    wait_until(is_summed, "the use is that of both")


def test_urls_and_recordings_are_listed_as_they_are_now(fleet, pair):
    owner, a, b = pair
    for desktop in (a, b):
        owner.delete(f"{desktop.path}/urls")
    old, new = a.url(), b.url()
    with b.connect() as socket:
        urls = fleet.admin.items("/v1/urls", identity=owner.name, limit=1)
        assert [(url["desktop"], url["connections"]) for url in urls] == [
            (b.id, 1), (b.id, 0), (a.id, 0)]
        socket.act({"action": "mouse_move", "coordinate": [5, 5]})
    a.act({"action": "mouse_move", "coordinate": [5, 5]})
    for url in (old, new, old):
        assert fleet.admin.delete(f"/v1/urls/{url['id']}")["revoked"]
    assert ids(fleet.admin, "/v1/urls", identity=owner.name) == [urls[0]["id"]]

    for desktop in (a, b):
        (listed,) = owner.items("/v1/recordings", desktop=desktop.id)
        steps = owner.items(f"/v1/recordings/{listed['id']}/steps")
        assert 0 < listed["steps"] <= len(steps)


def test_racing_creates_of_one_name_make_one_desktop(fleet, agent):
    replies = attempts(lambda _: agent.raw("POST", "/v1/desktops", {"name": "only"})[0], 8)
    assert sorted(replies) == [200] * 7 + [201]
    (listed,) = agent.items("/v1/desktops")
    assert {agent.create(name="only").id for _ in range(6)} == {listed["id"]}

    agent.delete(f"/v1/desktops/{listed['id']}")
    fleet.admin.call("PUT", f"/v1/identities/{agent.name}/quota", {"desktops": 2})
    made = attempts(lambda number: agent.create(name=f"n{number}"), 8)
    assert made.count("quota_exceeded") == 6
    assert len(agent.items("/v1/desktops")) == 2
    assert fleet.sql("SELECT count(*) FROM reservations") == "0"


def test_a_full_worker_passes_a_create_on(own_fleet):
    fleet = own_fleet()
    fleet.add_worker("small", "--memory-limit", "1M")
    agent = fleet.add_router().identity()
    assert refusal(agent.create).code == "out_of_memory"
    fleet.add_worker("large")

    def has_room():
        gauges = re.findall(r'^hotdesk_free_desktops{worker="(\w+)"} (\d+)$',
                            fleet.admin.get("/metrics").decode(), re.M)
        return {name: int(count) > 0 for name, count in gauges}

    wait_until(lambda: has_room() == {"small": False, "large": True}, "the gauges show it")
    # It seems to lack the image, so the router tries the other first.
    fleet.sql("""CREATE FUNCTION hide() RETURNS trigger LANGUAGE plpgsql AS
                     $$ BEGIN NEW.pools = '{}'; RETURN NEW; END $$;
                 CREATE TRIGGER hide BEFORE UPDATE ON reports FOR EACH ROW
                     WHEN (NEW.worker = 'large') EXECUTE FUNCTION hide();
                 UPDATE reports SET pools = pools""")
    assert agent.create().created["worker"] == "large"
    assert [entry["code"] for entry in fleet.admin.items("/v1/audit", outcome="failed")] == [
        "out_of_memory", "misdirected"]
