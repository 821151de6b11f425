"""What reaches the audit record, and that nothing runs without an entry."""

import contextlib
import json
import sqlite3

import pytest
from harness import Caller, Desktop, Socket, refusal, wait_until
from rfb_viewer import Viewer
from takeover import code, keys, release, take


@pytest.fixture(scope="module")
def desktop(service):
    made = service.identity(permissions=["view", "act", "exec", "files", "snapshot", "secrets",
                                         "audit"]).create(name="books")
    yield made
    made.delete()


@pytest.fixture
def news(service, desktop):
    """Gives the entries since the test began."""
    cursor = service.admin.get("/v1/audit/checkpoint")["seq"]
    return lambda **query: service.admin.items("/v1/audit", cursor=cursor, **query)


def ended(entries, event):
    """The details with which the one such event started, and the entry that ended it."""
    start, end = [entry for entry in entries if entry["event"] == event]
    assert start["outcome"] == "started" and end["started_seq"] == start["seq"]
    return start["details"], end


def test_who_did_what_over_http(service, desktop, news):
    agent = desktop.caller
    desktop.exec("sh", "-c", "exit 3")
    desktop.put("note", b"content of a file")
    refusal(desktop.read, "missing")
    agent.call("PUT", f"{desktop.path}/clipboard", {"text": "copied"})
    snapshot = desktop.snapshot(label="month end")
    url = desktop.seen_by(service.admin).url("assist", holder="Maria")
    (fork,) = agent.fork(snapshot)
    fork.delete()

    entries = news(desktop=desktop.id)
    asked, end = ended(entries, "exec")
    assert asked["argv"] == ["sh", "-c", "exit 3"] and end["details"]["exit_code"] == 3
    assert end["actor"] == {"kind": "agent", "name": agent.name,
                            "key_id": agent.key["access_key_id"]}
    asked, end = ended(entries, "file.write")
    assert (asked["path"], end["details"]["bytes"]) == ("note", 17)
    asked, end = ended(entries, "file.read")
    assert (asked["path"], end["outcome"]) == ("missing", "failed") and end["code"]
    assert ended(entries, "clipboard.write")[0]["text"] == "copied"
    asked, end = ended(entries, "snapshot.create")
    assert (asked["label"], end["details"]["id"]) == ("month end", snapshot["id"])
    asked, end = ended(entries, "url.issue")
    assert (asked["holder"], end["details"]["id"]) == ("Maria", url["id"])
    assert end["actor"]["kind"] == "admin" and end["identity"] == agent.name
    assert ended(entries, "snapshot.fork")[0]["snapshot"] == snapshot["id"]
    told = [(it["event"], it["outcome"]) for it in news(desktop=fork.id)
            if it["actor"]["kind"] == "agent"]
    assert told == [("desktop.create", "ok"), ("desktop.delete", "started"),
                    ("desktop.delete", "ok")]
    everything = json.dumps(service.admin.items("/v1/audit", identity=agent.name))
    for secret in (agent.token, agent.key["secret_access_key"], url["ws_url"][-40:], "content of"):
        assert secret not in everything


def test_typed_text_is_kept_but_no_secret_and_nothing_private(service, desktop, news):
    service.admin.call("PUT", f"/v1/identities/{desktop.caller.name}/secrets/erp",
                       {"value": "#hunter2"})
    url = desktop.seen_by(service.admin).url("assist", holder="Maria")
    with desktop.connect() as agent, Socket(url["ws_url"]) as person:
        agent.type("#4711\n")
        agent.act({"action": "type_secret", "name": "erp", "press_enter": True})
        take(person)
        assert code(agent.ask(actions=[{"action": "type", "text": "barred"}])) == "control_held"
        assert person.ask(input=keys("#open"))["ok"]
        with Viewer(url["vnc_url"]) as viewer:
            viewer.type("vnc")
            wait_until(lambda: "".join(it["details"].get("text", "") for it in news(event="input"))
                       == "#openvnc", "the viewer's keys are recorded")
        take(person, private=True)
        assert person.ask(input=keys("hush"))["ok"]
        assert person.ask(clipboard="hush")["ok"]
        person.type("hush\n")
        release(person)

    entries = news(desktop=desktop.id)
    assert not any(word in json.dumps(entries) for word in ("hush", "hunter2", '"key": "h"'))
    acts = [it["details"] for it in entries if (it["event"], it["outcome"]) == ("act", "started")]
    assert acts[0] == {"action": "type", "text": "#4711\n"}
    assert (acts[1]["name"], acts[2]) == ("erp", {"private": True})
    assert [it["code"] for it in news(outcome="refused")] == ["control_held"]
    taken = [it for it in entries if it["event"].startswith("control.")]
    assert [(it["event"], it["details"].get("private")) for it in taken] == [
        ("control.take", False), ("control.take", True), ("control.release", None)]
    signer = service.admin.get("/v1/whoami")["key_id"]
    assert {(it["actor"]["holder"], it["actor"]["key_id"], it["actor"]["url_id"])
            for it in taken} == {("Maria", signer, url["id"])}
    assert [it["details"]["protocol"] for it in news(event="connect")] == ["ws", "ws", "vnc"]


def test_refusals_are_recorded_and_polling_is_not(own_service):
    service = own_service("--pool", "0")
    agent, missing = service.identity(), "dsk_" + "a" * 20
    for _ in range(3):
        agent.get("/v1/desktops")
    refusal(Caller(service, "hdk_guessed").get, "/v1/desktops")
    refusal(agent.post, "/v1/identities", name="mine")
    refusal(agent.get, "/v1/audit")
    refusal(Desktop(agent, {"id": missing}).exec, "true")
    refusal(agent.get, f"/v1/desktops/{missing}/ws", scope="control")
    entries = service.admin.items("/v1/audit")
    assert "hdk_guessed" not in json.dumps(entries)
    assert [(it["actor"]["kind"], it["event"], it["code"]) for it in entries[3:-1]] == [
        ("stranger", "desktop.list", "unauthenticated"), ("agent", "identity.create", "forbidden"),
        ("agent", "audit.read", "forbidden"), ("agent", "exec", "not_found"),
        ("stranger", "connect", "url_malformed")]
    assert entries[3]["details"]["address"] == "127.0.0.1"


def test_an_agent_reads_only_its_own(service, desktop, news):
    agent, other = desktop.caller, service.identity(permissions=["view", "snapshot", "audit"])
    snapshot = desktop.snapshot()
    refusal(other.delete, f"/v1/snapshots/{snapshot['id']}")
    assert {it["identity"] for it in agent.items("/v1/audit")} == {agent.name}
    assert agent.items("/v1/audit", desktop=desktop.id, event="desktop.create")
    assert other.name not in json.dumps(agent.items("/v1/audit"))
    own = other.items("/v1/audit")
    assert "snapshot.delete" in [it["event"] for it in own] and desktop.id not in json.dumps(own)
    owner = news(desktop=desktop.id)[0]["identity_id"]
    for query in ({"identity": agent.name}, {"identity": owner}, {"desktop": desktop.id}):
        assert refusal(other.get, "/v1/audit", **query).status == 404
        assert refusal(other.get, "/v1/audit/export", **query).status == 404


@pytest.mark.parametrize("query", [
    {"since": "yesterday"}, {"until": "2026-13-01"}, {"outcome": "good"}, {"order": "up"},
    {"cursor": "-1"}, {"desktop": "unmade"}, {"limit": "0"}, {"identiy": "demo"}])
def test_a_bad_filter_is_named(service, query):
    refused = refusal(service.admin.get, "/v1/audit", **query)
    assert refused.status == 400 and next(iter(query)) in refused.message


@contextlib.contextmanager
def failing_record(service):
    with contextlib.closing(sqlite3.connect(service.home / "hotdesk.db", timeout=60)) as database:
        database.execute("CREATE TRIGGER failing BEFORE INSERT ON audit "
                         "BEGIN SELECT raise(ABORT, 'the disk is failing'); END")
        try:
            yield
        finally:
            database.execute("DROP TRIGGER failing")


def test_what_cannot_be_recorded_is_not_run(service, desktop):
    desktop.type("\nrm -f ran*; touch ready\n")
    desktop.await_file("ready", "")
    with desktop.seen_by(service.admin).connect("assist", holder="Maria") as person:
        with failing_record(service):
            reply = desktop.post("actions", actions=[{"action": "type", "text": "touch ran1\n"}])
            assert code(reply) == "unavailable" and "audit record" in reply["error"]["message"]
            assert refusal(desktop.exec, "touch", "ran2").status == 503
            assert refusal(desktop.put, "ran3", b"").status == 503
            assert refusal(desktop.url).status == 503
            assert code(person.ask(control="take")) == "unavailable"
        take(person)
        with failing_record(service):
            assert code(person.ask(input=keys("touch ran4;"))) == "unavailable"
        release(person)
    desktop.type("echo ran* > found\n")
    desktop.await_file("found", "ran*\n")
    service.cli("audit", "verify")


def test_a_refused_take_and_release_each_go_by_their_name(desktop, news):
    with desktop.connect("view") as socket:
        assert not socket.ask(control="take")["ok"] and not socket.ask(control="release")["ok"]
    assert [it["event"] for it in news(outcome="refused")] == ["control.take", "control.release"]


def test_a_picture_among_actions_is_recorded_as_a_look(service, desktop):
    desktop.act({"action": "left_click", "coordinate": [300, 300]}, {"action": "screenshot"})
    assert service.admin.items("/v1/audit", desktop=desktop.id, event="observe")
