"""The rate of actions, the budget of running time, and freezing."""

import concurrent.futures
import contextlib
import json
import os
import time
import urllib.parse
from pathlib import Path

import pytest
from harness import FULL, Caller, Socket, refusal, wait_until
from received_input import action, key, typing
from rfb_viewer import Viewer

pytest_plugins = ["received_input"]

FROZEN = "its identity is frozen"


def limit(caller, **body):
    return caller.service.admin.call("PUT", f"/v1/identities/{caller.name}/limits", body)


def limits(caller):
    return caller.service.admin.get(f"/v1/identities/{caller.name}/limits")


@contextlib.contextmanager
def rate(caller, per_minute, burst):
    limit(caller, actions_per_minute=per_minute, action_burst=burst)
    try:
        yield
    finally:
        limit(caller, actions_per_minute=None)


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split(")")[1].split()[11:13]))


def is_paused(pid):
    before = cpu_ticks(pid)
    time.sleep(1)
    return cpu_ticks(pid) - before <= os.sysconf("SC_CLK_TCK") / 20


def test_only_the_admin_sets_limits(service, agent):
    path = f"/v1/identities/{agent.name}"
    for caller in [agent, service.operator()]:
        assert refusal(caller.call, "PUT", f"{path}/limits", {}).status == 403
        assert {refusal(caller.post, f"{path}/{verb}").status
                for verb in ["freeze", "unfreeze"]} == {403}
    for bad in [{"period": "year"}, {"running_time": -1}, {"actions_per_minute": 1.5}]:
        assert refusal(limit, agent, **bad).code == "invalid_request"
    service.cli("identity", "limits", agent.name, "--running-time", "2h", "--period", "week")
    shown = json.loads(service.cli("identity", "limits", agent.name, "--json",
                                   "--token", agent.token).stdout)
    assert (shown["running_time"], shown["period"], shown["action_burst"]) == (7200, "week", None)


def test_every_path_draws_on_one_rate(service, logger):
    desktop, owner = logger.desktop, logger.desktop.caller
    with rate(owner, 1, 4), desktop.seen_by(service.admin).connect() as socket:
        assert refusal(desktop.act, *[key("x")] * 5).code == "too_large"
        socket.act(key("a"), action("screenshot"), action("wait", duration=0))
        desktop.exec("true")
        desktop.act(key("b"), idempotency_key="once")
        error = socket.ask(actions=[key("x"), key("x")])["error"]
        assert error["code"] == "rate_limited" and 0 < error["retry_after_ms"] <= 60000
        assert desktop.act(key("b"), idempotency_key="once")["replayed"]
        desktop.act(key("c"))
        for method, path, body in [("POST", "actions", {"actions": [key("x")]}),
                                   ("POST", "exec", {"argv": ["true"]}),
                                   ("PUT", "files?path=x", b"x"), ("GET", "clipboard", None)]:
            status, headers, _ = owner.raw(method, f"{desktop.path}/{path}", body)
            assert status == 429 and 0 < int(headers["Retry-After"]) <= 60
        desktop.screenshot()
        desktop.seen_by(service.admin).type("d")
    assert logger.events().text == "abcd"


def test_vnc_is_slowed_to_the_rate_and_loses_nothing(logger):
    with rate(logger.desktop.caller, 300, 1), Viewer(logger.desktop.url()["vnc_url"]) as viewer:
        started = time.monotonic()
        viewer.type("abcdefghijk")
        by_admin = logger.desktop.seen_by(logger.desktop.caller.service.admin)
        wait_until(lambda: b"up k " in by_admin.read("events"), "the last key arrives")
        assert time.monotonic() - started >= 2
    assert logger.events().text == "abcdefghijk"


def test_a_spent_budget_suspends_and_counts_time_without_a_service(own_service):
    service = own_service("--pool", "0")
    agent = service.identity()
    desktop = agent.create(image="desktop")
    desktop.type("echo kept > note")
    limit(agent, running_time=1000, period="total")
    service.kill()
    time.sleep(2)
    service.start()
    assert (used := limits(agent)["running_time_used"]) >= 2
    with desktop.connect() as socket:
        waiting = socket.send(actions=[action("wait", duration=300), key("x")])
        limit(agent, running_time=used + 3)
        assert socket.reply(waiting)["error"]["code"] == "budget_spent"
        assert "spent" in socket.event("state", state="suspended")["reason"]
        wait_until(lambda: not service.machines(), "QEMU has ended")
        assert socket.ask(actions=[key("x")])["error"]["code"] == "budget_spent"
        for call in [lambda: desktop.post("resume"), lambda: agent.create(name="second"),
                     lambda: desktop.post("start", discard_memory=True)]:
            assert refusal(call).code == "budget_spent"
        limit(agent, running_time=1000, reset_used=True)
        assert desktop.show()["state"] == "suspended"
        socket.type("\n")
    desktop.await_file("note", "kept\n")


def test_a_freeze_stops_everything_survives_a_kill_and_loses_nothing(own_service):
    service = own_service("--pool", "0")
    agent, bystander = service.identity(), service.identity().create(image="desktop")
    desktop = agent.create(image="desktop")
    by_admin = desktop.seen_by(service.admin)
    snapshot = desktop.snapshot(durable=False)
    urls = [desktop.url()["ws_url"], by_admin.url()["ws_url"]]
    desktop.type("echo kept > note")
    sockets = [Socket(url) for url in urls]
    with concurrent.futures.ThreadPoolExecutor() as pool, \
            Viewer(by_admin.url("view")["vnc_url"]) as viewer:
        command = pool.submit(refusal, desktop.sh, "touch started; sleep 1000", timeout_ms=10**6)
        wait_until(lambda: desktop.exec("test", "-e", "started")["exit_code"] == 0, "it runs")
        request = pool.submit(refusal, desktop.act, action("wait", duration=300), typing("x"))
        service.cli("identity", "freeze", agent.name, "--reason", "an internal matter")
        assert (by_admin.show()["state"], by_admin.show()["reason"]) == ("suspended", FROZEN)
        assert command.result().code == "frozen"
        assert "frozen" in str(request.exception() or request.result())
        assert {end.await_close().code for end in [*sockets, viewer]} == {4403}
    bystander.sh("true")
    service.kill()
    service.start()

    refused = refusal(desktop.show)
    assert (refused.status, refused.code) == (403, "frozen") and "internal" not in refused.message
    for url in map(urllib.parse.urlsplit, urls):
        assert refusal(Caller(service, None).get, f"{url.path}?{url.query}").code == "frozen"
    for call in [lambda: by_admin.post("resume"), lambda: by_admin.restore(snapshot),
                 lambda: by_admin.type("x"), lambda: service.admin.fork(snapshot)]:
        assert refusal(call).code == "frozen"
    assert limits(agent)["frozen_reason"] == "an internal matter"
    assert service.admin.get(f"/v1/identities/{agent.name}")["frozen_at"]
    assert len(service.machines()) == 1

    service.cli("identity", "unfreeze", agent.name)
    assert desktop.show()["state"] == "running"
    with Socket(urls[0]) as socket:
        socket.type("\n")
    desktop.await_file("note", "kept\n")


def test_a_booting_desktop_stays_paused_across_a_restart(own_service):
    service = own_service("--pool", "0")
    agent = service.identity()
    desktop = agent.create(image="desktop")
    by_admin = desktop.seen_by(service.admin)
    desktop.post("stop", force=True)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        starting = pool.submit(refusal, desktop.post, "start")
        desktop.await_state("starting")
        service.admin.post(f"/v1/identities/{agent.name}/freeze")
        assert starting.result().code == "frozen"
    pid = service.pid_of(desktop)
    assert is_paused(pid)
    service.kill()
    service.start()
    assert is_paused(pid)
    assert (by_admin.show()["state"], by_admin.show()["reason"]) == ("starting", FROZEN)
    service.admin.post(f"/v1/identities/{agent.name}/unfreeze")
    wait_until(lambda: not is_paused(pid), "it goes on booting")
    if FULL:
        desktop.await_state("running")


@pytest.mark.full
@pytest.mark.parametrize("delay_s", [0, 0.02, 0.1, 0.3])
@pytest.mark.parametrize("verb", ["snapshots", "restore"])
def test_a_freeze_in_the_middle_of_saving_or_loading_loses_nothing(service, agent, verb, delay_s):
    desktop = agent.create(image="desktop")
    desktop.sh("head -c 300M /dev/zero | tr '\\0' x > /dev/shm/work")
    body = {"snapshot": desktop.snapshot(durable=False)["id"]} if verb == "restore" else {}
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(desktop.post, verb, **body)
        time.sleep(delay_s)
        service.admin.post(f"/v1/identities/{agent.name}/freeze")
    desktop.seen_by(service.admin).await_state("suspended")
    service.admin.post(f"/v1/identities/{agent.name}/unfreeze")
    assert desktop.sh("wc -c < /dev/shm/work; tr -d x < /dev/shm/work") == f"{300 << 20}\n"
