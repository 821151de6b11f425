"""exec, snapshot, restore and fork with an idempotency key."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Caller, refusal

GATED = "echo ran >> runs; until [ -e go ]; do sleep 0.05; done; echo done; exit 3"


def test_a_command_runs_once_however_often_it_is_sent(service, agent, desktop):
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(desktop.exec, "sh", "-c", GATED, idempotency_key="k") for _ in "abc"]
        desktop.await_file("runs", "ran\n")
        desktop.put("go", b"")
        replies = [call.result() for call in calls]
    assert sorted(reply.pop("replayed", False) for reply in replies) == [False, True, True]
    assert [(it["exit_code"], it["stdout"]) for it in replies] == [(3, "done\n")] * 3
    assert desktop.read("runs") == b"ran\n"
    ends = service.admin.items("/v1/audit", desktop=desktop.id, event="exec", outcome="ok")
    assert [it["details"].get("replayed") for it in ends] == [None, True, True]

    other = Caller(service, agent.post(f"/v1/identities/{agent.name}/keys")["token"])
    for call in [lambda: desktop.exec("true", idempotency_key="k"),
                 lambda: desktop.snapshot(idempotency_key="k"),
                 lambda: desktop.act({"action": "type", "text": "x"}, idempotency_key="k"),
                 lambda: desktop.seen_by(other).exec("sh", "-c", GATED, idempotency_key="k")]:
        assert refusal(call).code == "idempotency_conflict"
    for _ in range(2):
        service.cli("desktop", "exec", "--idempotency-key", "c", desktop.id,
                    "sh", "-c", "echo x >> cli")
    assert desktop.read("cli") == b"x\n"


def test_snapshots_restores_and_forks_happen_once(service, agent, desktop):
    snapshot = desktop.snapshot(idempotency_key="save")
    assert desktop.snapshot(idempotency_key="save") == {**snapshot, "replayed": True}
    assert agent.items("/v1/snapshots") == [snapshot]

    assert "replayed" not in desktop.restore(snapshot, idempotency_key="back")
    desktop.sh("echo later > note")
    assert desktop.restore(snapshot, idempotency_key="back")["replayed"]
    assert desktop.read("note") == b"later\n"

    quota = f"/v1/identities/{agent.name}/quota"
    service.admin.call("PUT", quota, {"desktops": 1})
    assert refusal(agent.fork, snapshot, 2, idempotency_key="two").code == "quota_exceeded"
    service.admin.call("PUT", quota, {"desktops": 9})
    first, second = agent.fork(snapshot, 2, idempotency_key="two")
    assert [it.id for it in agent.fork(snapshot, 2, idempotency_key="two")] == [first.id, second.id]
    assert refusal(agent.fork, snapshot, 1, idempotency_key="two").code == "idempotency_conflict"
    assert len(agent.items("/v1/desktops")) == 3
    assert len(service.admin.items("/v1/audit", desktop=first.id, event="desktop.create")) == 1
    first.delete()
    assert [it.id for it in agent.fork(snapshot, 2, idempotency_key="two")] == [second.id]
    again = [json.loads(service.cli("snapshot", "create", desktop.id, "--idempotency-key", "c",
                                    "--json").stdout)["id"] for _ in range(2)]
    assert again[0] == again[1]


@pytest.mark.parametrize("as_base64", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_restart_keeps_replies_and_admits_what_it_does_not_know(own_service, as_base64):
    service = own_service("--pool", "0")
    desktop = service.identity().create(image="desktop")

    def print_much():
        return desktop.exec("sh", "-c", "printf '\\0'; yes ü | head -20000 | tr -d '\\n'",
                            base64=as_base64, idempotency_key="much")

    whole = print_much()
    assert print_much() == {**whole, "replayed": True} and not whole["truncated"]
    with ThreadPoolExecutor() as pool:
        pool.submit(desktop.exec, "sh", "-c", GATED, idempotency_key="cut")
        desktop.await_file("runs", "ran\n")
        service.kill()
    service.start()
    assert refusal(desktop.exec, "sh", "-c", GATED, idempotency_key="cut").code == "outcome_unknown"
    assert desktop.read("runs") == b"ran\n"
    short = print_much()
    assert short["truncated"] and short["replayed"] and whole["stdout"].startswith(short["stdout"])
    if as_base64:
        assert len(base64.b64decode(short["stdout"], validate=True)) == 12288
    else:
        assert len(short["stdout"].encode()) == 16383
