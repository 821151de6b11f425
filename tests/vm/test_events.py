"""The change feed, and the audit record's filters and spreadsheet."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from harness import refusal, wait_until


class Feed:
    def __init__(self, caller):
        self.caller, self.cursor = caller, ""
        self.first = self.ask()

    def ask(self, **query):
        reply = self.caller.get("/v1/events", cursor=self.cursor, **query)
        self.cursor = reply["next"]
        return reply

    def changed(self, **query):
        reply = self.ask(**query)
        assert not reply["reset"]
        return set(reply["changed"])


def test_each_caller_is_told_only_of_what_it_may_see(service, agent):
    auditor = service.operator(permissions=["audit"])
    viewer = service.operator(permissions=["view"])
    admin, own, stranger, auditing, viewing = map(
        Feed, [service.admin, agent, service.identity(), auditor, viewer])
    assert admin.first["reset"] and "holds" in admin.first["changed"]
    admin.ask(), own.ask()

    path = f"/v1/identities/{agent.name}"
    service.admin.call("PUT", f"{path}/hold", {})
    service.admin.delete(f"{path}/hold")
    service.admin.call("PUT", f"{path}/quota", {"desktops": 3})
    service.admin.post(f"{path}/keys")
    assert admin.changed() == {"audit", "holds", "identities", "keys", "urls"}
    assert own.changed() == {"identities", "keys", "urls"}
    assert viewing.changed() == {"identities", "urls"}
    assert auditing.changed() == {"audit"}
    assert stranger.changed(wait_ms=50) == set()

    refusal(agent.call, "PUT", f"{path}/quota", {"desktops": 4})
    service.admin.get("/v1/recordings")
    service.admin.post(f"{path}/erase", dry_run=True)
    assert "recordings" not in admin.changed()
    service.admin.post(f"/v1/identities/{service.identity().name}/erase")
    assert auditing.ask()["reset"] and not auditing.ask()["reset"]


def test_a_wait_ends_with_a_change_or_with_its_key_and_waits_are_limited(service):
    person = service.operator()
    feed = Feed(person)
    query = {"cursor": feed.cursor, "wait_ms": 10 ** 9}
    with ThreadPoolExecutor(101) as threads:
        waits = [threads.submit(person.raw, "GET", "/v1/events", **query) for _ in range(101)]
        assert next(as_completed(waits)).result()[0] == 429
        service.identity()
        replies = [json.loads(wait.result()[2]) for wait in waits if wait.result()[0] == 200]
        assert len(replies) == 100 and all("identities" in it["changed"] for it in replies)

        feed.ask()
        wait = threads.submit(refusal, feed.ask, wait_ms=25000)
        service.admin.delete(f"/v1/operators/{person.name}")
        assert wait.result().status == 401


def test_a_cursor_that_is_not_this_services_gives_a_reset(service):
    feed = Feed(service.admin)
    for cursor in ["x", "run_" + "a" * 20 + "1", feed.cursor + "999", feed.cursor[:24] + "-1"]:
        assert service.admin.get("/v1/events", cursor=cursor, wait_ms=25000)["reset"]
    assert "wait_ms" in refusal(feed.ask, wait_ms="soon").message


@pytest.mark.full
def test_a_reader_that_is_far_behind_gets_a_reset_and_a_rare_actor_is_found(own_service):
    service = own_service("--pool", "0")
    agent, person = service.identity(), service.operator()
    refusal(person.post, "/v1/identities", name="mine")
    feed = Feed(service.admin)
    for _ in range(10100):
        service.admin.call("PUT", f"/v1/identities/{agent.name}/quota", {"desktops": 1})
    assert feed.ask()["reset"]
    query = {"actor": person.name, "order": "newest"}
    first = service.admin.get("/v1/audit", **query)
    assert first["items"] == [] and first["next"]
    assert [it["outcome"] for it in service.admin.items("/v1/audit", **query)] == ["refused"]


def test_desktops_are_followed_named_and_exported_as_text(service, agent, tmp_path):
    admin, person = service.admin, service.operator(permissions=["view", "act", "recordings"])
    asker = service.identity(permissions=["view", "audit"])
    feed, askers = Feed(person), Feed(asker)
    desktop = agent.create(image="desktop", name="007")
    assert feed.changed() >= {"desktops", "recordings"}
    desktop.snapshot(label="x;=1+1")
    assert "snapshots" in feed.changed()
    with ThreadPoolExecutor() as threads:
        asking = threads.submit(desktop.act, {"action": "ask_human", "message": "?"})
        (asked,) = wait_until(lambda: desktop.show()["help"], "help is asked for")
        assert "desktops" in feed.changed()
        person.post(f"{desktop.path}/help/{asked['id']}", answer="!")
        asking.result()
    with desktop.connect(holder='=HYPERLINK("x")') as socket:
        socket.type("x" * 3)
    assert askers.changed() == set()
    refusal(desktop.seen_by(asker).show)
    desktop.delete()

    # A deleted desktop keeps its name, which the agent that asked for it does not learn.
    (attempt,) = admin.items("/v1/audit", actor=asker.name, desktop=f"{agent.name}/007")
    assert (attempt["desktop_identity"], attempt["desktop_name"]) == (agent.name, "007")
    (attempt,) = asker.items("/v1/audit", event="desktop.get")
    assert (attempt["desktop_identity"], attempt["desktop_name"]) == (None, None)
    assert refusal(asker.get, "/v1/audit", desktop="007").status == 400
    by_person = admin.items("/v1/audit", actor=person.name)
    assert {entry["event"] for entry in by_person} == {"help.answer"}
    assert admin.items("/v1/audit", identity=person.name) == by_person

    again = agent.create(image="desktop", name="007")
    entries = admin.items("/v1/audit", desktop="007")
    assert {entry["desktop"] for entry in entries} == {desktop.id, again.id}
    sheet = admin.get("/v1/audit/export", desktop="007", format="csv").decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(sheet)))
    assert [int(row["seq"]) for row in rows[:len(entries)]] == [it["seq"] for it in entries]
    assert {row["desktop_name"] for row in rows} == {"'007"}
    assert {row["holder"] for row in rows} == {"", "'=HYPERLINK(\"x\")"}
    assert "x;'=1+1" in sheet
    assert "007" not in json.dumps(
        [it["details"].get("desktop") for it in admin.items("/v1/audit", event="audit.export")])

    service.cli("audit", "export", tmp_path / "a.jsonl", "--actor", person.name)
    assert b"filtered export" in service.cli("audit", "verify", tmp_path / "a.jsonl").stdout
