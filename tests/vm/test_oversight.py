"""Where a person's control, a freeze, retries and the audit record meet."""

import contextlib
import sqlite3
import time

import pytest
from harness import Socket, refusal, wait_until
from servers import Server, attempt
from takeover import clipboard, release, take


def test_an_agent_cannot_end_a_take_over_by_revoking(service, agent, desktop):
    urls, own = desktop.seen_by(service.admin).url("assist"), desktop.url("view")
    with Socket(urls["ws_url"]) as person:
        take(person, private=True)
        for path in (f"/v1/urls/{urls['id']}", f"{desktop.path}/urls"):
            assert refusal(agent.delete, path).code == "control_held"
        agent.delete(f"/v1/urls/{own['id']}")
        assert refusal(desktop.screenshot).code == "screen_private"
        service.operator().delete(f"{desktop.path}/urls")
        assert person.await_close().code == 4403
    wait_until(lambda: desktop.show()["control"] is None, "control has returned")
    agent.delete(f"{desktop.path}/urls")


@pytest.mark.parametrize("how", ["http", "suspension", "freeze", "kill"])
def test_a_private_clipboard_is_emptied_however_the_interval_ends(service, own_service, how):
    service = own_service("--pool", "0") if how == "kill" else service
    agent, admin = service.identity(), service.admin
    desktop = agent.create(image="desktop")
    overseen = desktop.seen_by(admin)
    with overseen.connect("assist") as person:
        take(person, private=True)
        if how == "http":
            admin.call("PUT", f"{desktop.path}/clipboard", {"text": "hunter2"})
        else:
            assert person.ask(clipboard="hunter2")["ok"]
        assert clipboard(overseen) == "hunter2"
        if how == "freeze":
            admin.post(f"/v1/identities/{agent.name}/freeze")
            admin.post(f"/v1/identities/{agent.name}/unfreeze")
        elif how == "kill":
            service.kill()
            service.start()
        else:
            if how == "suspension":
                overseen.post("suspend")
            release(person)
    wait_until(lambda: desktop.show()["control"] is None, "control has returned")
    assert clipboard(desktop) == ""
    agent.call("PUT", f"{desktop.path}/clipboard", {"text": "mine"})
    desktop.post("suspend")
    assert clipboard(desktop) == "mine"
    desktop.delete()


def test_what_a_frozen_agent_tries_is_on_its_record(service, agent, desktop):
    url = desktop.url()["ws_url"].split(str(service.port), 1)[1]
    service.admin.post(f"/v1/identities/{agent.name}/freeze")
    assert refusal(desktop.exec, "true").code == "frozen"
    assert refusal(agent.get, url).code == "frozen"
    entries = service.admin.items("/v1/audit", identity=agent.name, outcome="refused")
    assert [(entry["event"], entry["code"], entry["actor"]["name"]) for entry in entries] == [
        ("exec", "frozen", agent.name), ("connect", "frozen", agent.name),
    ]


def test_a_retry_that_outwaits_its_key_in_the_queue_runs_nothing(service, desktop):
    def sql(statement, *values):
        with contextlib.closing(sqlite3.connect(service.home / "hotdesk.db", 60)) as database:
            with database:
                return database.execute(statement, values).fetchall()

    request = {"actions": [{"action": "key", "text": "shift"}], "idempotency_key": "once"}
    with desktop.connect() as socket:
        socket.act(*request["actions"], idempotency_key="stale")
        assert socket.ask(**request)["ok"]
        ahead = socket.send(actions=[{"action": "wait_for_change", "timeout_ms": 300000,
                                      "region": [0, 0, 1, 1]}])
        retry = socket.send(**request)
        socket.ask(ping=1)
        # Ten minutes pass. The other key shows when the service has swept.
        sql("UPDATE idempotency_keys SET expires_ms = iif(key = 'once', ?, 1) WHERE desktop_id = ?",
            int(time.time() * 1000) + 1, desktop.id)
        wait_until(lambda: not sql("SELECT 1 FROM idempotency_keys WHERE key = 'stale'"), "swept")
        assert socket.ask(cancel=ahead)["cancelled"]
        assert socket.reply(retry).get("replayed")
        assert "replayed" not in socket.ask(**request)


def test_an_imported_snapshot_does_not_hide_traffic_from_before_its_import(service, agent, desktop):
    admin = service.admin
    archive = admin.get(f"/v1/snapshots/{desktop.snapshot()['id']}/archive", image="false")
    with Server() as server:
        rules = {"services": {"erp.internal:8000": server.address}}
        admin.call("PUT", f"{desktop.path}/network", rules)
        assert attempt(desktop, "erp.internal", 8000) == "reached"
        desktop.post("suspend")
    imported = admin.call("POST", "/v1/snapshots/import", archive, identity=agent.name)
    assert desktop.restore(imported)["traffic_since_snapshot"] is True


def test_a_retry_gives_nothing_that_was_seen_in_private(service, desktop):
    request = {"actions": [{"action": "list_windows"}], "observe": {}, "idempotency_key": "1"}
    with desktop.seen_by(service.admin).connect("assist") as person:
        take(person, private=True)
        seen = person.ask(**request)
        assert seen["frame"] and seen["results"][0]["windows"]
        replayed = desktop.post("actions", **request)
    assert replayed == {"ok": True, "results": [{"ok": True}], "replayed": True}
