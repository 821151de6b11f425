"""What is set on one worker holds on the others."""

import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Caller, refusal, wait_until
from oidc_provider import Provider, finish, visit_provider
from placing import create_on
from rig import Fleet, Postgres
from servers import Held, Server

KEY = {"action": "key", "text": "x"}


def at(worker, caller=None):
    """The caller, or the admin, asking this very worker."""
    return Caller(worker.local, (caller or worker.admin).token)


def rows(worker, sql):
    with contextlib.closing(sqlite3.connect(f"file:{worker.home}/hotdesk.db?mode=ro",
                                            uri=True)) as database:
        return database.execute(sql).fetchall()


def knows(worker, caller):
    return at(worker, caller).raw("GET", "/v1/whoami")[0] == 200


def new_key(worker, agent):
    key = at(worker).post(f"/v1/identities/{agent.name}/keys")
    return Caller(agent.service, key["token"], key)


@pytest.fixture(scope="module")
def pair(fleet):
    """One identity's desktops on `one` and on `two`."""
    agent = fleet.router.identity()
    desktops = [create_on(fleet, name, agent, name) for name in ("one", "two")]
    yield desktops
    for desktop in desktops:
        desktop.delete()


def test_each_table_of_a_home_is_shared_or_known_to_be_its_own(fleet):
    """A new table must be added to the catalog of shared tables, or to this list."""
    own = {"audit", "audit_gaps", "audit_shared", "disposable", "erasures", "followed",
           "generation", "outbox", "published_items", "sqlite_sequence", "versions"}
    unshared = rows(fleet.workers["one"], """SELECT name FROM sqlite_schema WHERE type = 'table'
        AND 'outbox_insert_' || name NOT IN (SELECT name FROM sqlite_schema)""")
    assert {name for name, in unshared} == own


def test_an_identity_with_its_keys_and_settings_is_on_every_worker(fleet):
    one, two = fleet.workers.values()
    made = at(one).post("/v1/identities", name="clerk")
    clerk, path = Caller(fleet.router, made["token"], made), "/v1/identities/clerk"
    wait_until(lambda: knows(two, clerk), "the other worker knows it")
    second = new_key(two, clerk)  # which takes the data key
    at(two).call("PUT", f"{path}/secrets/pin", {"value": "12é\"34"})
    at(two).call("PUT", f"{path}/quota", {"desktops": 7})
    at(one).call("PUT", f"{path}/network", {"allow": ["erp.example.test:443"]})
    at(one).call("PUT", f"{path}/hold", {"reason": "an audit"})
    at(one).delete(f"/v1/keys/{made['access_key_id']}")
    paths = [path, f"{path}/keys", f"{path}/secrets", f"{path}/network", "/v1/holds"]
    wait_until(lambda: all(at(one).get(it) == at(two).get(it) for it in paths), "they agree")
    assert at(one).get(path)["quota"]["desktops"] == 7
    assert [knows(two, clerk), knows(one, second)] == [False, True]
    assert made["token"] not in fleet.sql("TABLE records")

    late = fleet.add_worker("late")
    assert [at(late).get(it) for it in paths] == [at(one).get(it) for it in paths]
    late.stop()
    del fleet.workers["late"]
    fleet.sql("DELETE FROM workers WHERE name = 'late'")


def test_a_deleted_operator_leaves_no_key_on_any_worker(fleet):
    one, two = fleet.workers.values()
    person = fleet.router.operator()
    directory = two.home / "identities" / person.key["id"]
    wait_until(lambda: knows(two, person), "it is known")
    assert (directory / "data.key").exists()
    at(one).delete(f"/v1/operators/{person.name}")
    wait_until(lambda: not knows(two, person), "it is gone")
    assert not directory.exists()


def test_changes_that_race_on_two_workers_take_turns(fleet):
    workers = [*fleet.workers.values()] * 4
    path = "/v1/identities/raced/network"
    with ThreadPoolExecutor(8) as pool:
        made = pool.map(lambda worker: at(worker).raw("POST", "/v1/identities",
                                                      {"name": "raced"})[0], workers)
        assert sorted(made) == [201] + [409] * 7
        wait_until(lambda: all(at(it).raw("GET", path)[0] == 200 for it in workers), "all know it")
        hosts = [f"host{number}.example.test:80" for number in range(8)]
        list(pool.map(lambda worker, host: at(worker).call("PATCH", path, {"add": [host]}),
                      workers, hosts))
    for worker in workers[:2]:
        wait_until(lambda: sorted(at(worker).get(path)["allow"]) == hosts, "no change is lost")


def test_a_revocation_a_rule_and_a_freeze_reach_another_workers_desktop(fleet, pair):
    one, desktop = fleet.workers["one"], pair[1]
    path = f"/v1/identities/{desktop.caller.name}"
    spare = new_key(fleet.workers["two"], desktop.caller)
    wait_until(lambda: knows(one, spare), "the key is known")
    with desktop.seen_by(spare).connect() as socket:
        at(one).delete(f"/v1/keys/{spare.key['access_key_id']}")
        assert "revoked" in socket.await_close().reason

    with Server() as server:
        at(fleet.workers["two"]).call("PUT", f"{path}/network",
                                      {"services": {"erp.internal:80": server.address}})
        assert Held(desktop, "erp.internal", 80).say("open") == "open"
        at(one).call("PUT", f"{path}/network", {})
        assert server.await_line("<reset>") == ["open", "<reset>"]

    with desktop.connect() as socket:
        at(one).post(f"{path}/freeze")
        assert "frozen" in socket.await_close().reason
    assert desktop.seen_by(fleet.admin).await_state("suspended")["cause"] == "frozen"
    at(one).post(f"{path}/unfreeze")
    for each in pair:
        each.seen_by(fleet.admin).await_state("running")


def test_actions_and_running_time_add_up_over_the_workers(fleet, pair):
    one, two = fleet.workers.values()
    owner = pair[0].caller.key["id"]
    path = f"/v1/identities/{pair[0].caller.name}/limits"

    def stored(worker, column):
        return rows(worker, f"SELECT {column} FROM limits WHERE identity_id = '{owner}'")[0][0]

    at(one).call("PUT", path, {"actions_per_minute": 1, "action_burst": 30})
    wait_until(lambda: at(two).get(path)["action_burst"] == 30, "the rate is known")
    pair[0].act(*[KEY] * 20)
    wait_until(lambda: stored(two, "rested_us"), "the other worker has heard")
    assert refusal(pair[1].act, *[KEY] * 20).code == "rate_limited"
    at(two).call("PUT", path, {"reset_used": True, "running_time": 100000})
    wait_until(lambda: not stored(one, "rested_us"), "the first worker has forgotten")
    pair[0].act(*[KEY] * 20)

    pair[1].post("suspend")
    before = at(two).get(path)["running_time_used"]
    wait_until(lambda: at(two).get(path)["running_time_used"] >= before + 2,
               "a worker with nothing running sees the other's time")
    at(two).call("PUT", path, {"running_time": None, "actions_per_minute": None})


def test_a_desktops_rows_are_pushed_by_its_owner_alone(fleet, pair):
    desktop = pair[0]

    def urls():
        return fleet.sql(f"SELECT data ->> 'holder' FROM records "
                         f"WHERE name = 'urls' AND scope = '{desktop.id}'").split()

    desktop.url("view", holder="first")
    assert urls() == ["first"]
    assert not rows(fleet.workers["two"], f"SELECT 1 FROM urls WHERE desktop_id = '{desktop.id}'")
    one = fleet.workers["one"]
    stale = f"""[{{"name": "urls", "key": "[1]", "scope": "{desktop.id}",
                   "data": {{"holder": "late"}}}}]"""
    fleet.sql(f"SELECT push_records('', 'two', 0, '{stale}')")
    assert urls() == ["first"]
    fleet.sql(f"SELECT push_records('', '{one.name}', 0, '{stale}')")
    assert sorted(urls()) == ["first", "late"]


@pytest.mark.full
def test_while_the_database_is_down_nothing_is_acknowledged_or_undone(tmp_path, store):
    with Postgres("--fsync=off") as postgres, Fleet(tmp_path, postgres, store) as fleet:
        one, two = (fleet.add_worker(name, "--lease", "600") for name in ("one", "two"))
        key = at(one).post("/v1/identities", name="clerk")
        clerk, path = Caller(one.local, key["token"], key), f"/v1/keys/{key['access_key_id']}"
        with postgres.down():
            assert refusal(at(one).delete, path).code == "unavailable"
            assert knows(one, clerk)

        # As if it had changed the key, and died before it could push that.
        wait_until(lambda: knows(two, clerk), "the key is known")
        two.stop()
        with contextlib.closing(sqlite3.connect(two.home / "hotdesk.db")) as database, database:
            database.execute("UPDATE keys SET permissions = 1 WHERE id = ?",
                             [key["access_key_id"]])
        wait_until(lambda: at(one).raw("DELETE", path)[0] == 200, "the key is revoked")
        two.start()
        at(two).post("/v1/identities", name="flushed")
        assert not knows(two, clerk) and not knows(one, clerk)
        assert fleet.sql(f"SELECT data ->> 'revoked_ms' <> '0' FROM records "
                         f"WHERE key = '[\"{key['access_key_id']}\"]'") == "t"

        two.stop()
        fleet.sql("SELECT setval('record_versions', 1)")
        with pytest.raises(AssertionError, match="is older than the home"):
            two.start()
        two.process.wait()
        two.process.returncode = 0


@pytest.mark.full
def test_a_sign_in_that_begins_on_one_worker_ends_on_another(own_fleet, tmp_path):
    with contextlib.closing(Provider()) as provider, provider.service(tmp_path):
        provider.add("fay", "finance")
        fleet = own_fleet()
        one, two = (fleet.add_worker(name, "--sign-on", tmp_path / "sign-on.yaml")
                    for name in ("one", "two"))
        provider.set(clients=[{**provider.clients[0],
                               "redirect_uris": [f"http://127.0.0.1:{one.local.port}/"]}])
        fay = finish(two.local, visit_provider(one.local, "fay"))
        wait_until(lambda: knows(one, fay), "the session is known")
        assert at(one, fay).get("/v1/whoami") == at(two, fay).get("/v1/whoami")
        assert at(one, fay).get("/v1/whoami")["grants"]
