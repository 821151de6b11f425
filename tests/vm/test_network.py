"""The network's rules, each shown both ways from inside a guest."""

import contextlib
import json
import os
import signal
import sqlite3
from pathlib import Path

import pytest
from harness import count, refusal, wait_until
from servers import Held, Server, attempt, bash


@pytest.fixture
def server():
    with Server() as started:
        yield started


def set_rules(desktop, *allow, **rules):
    admin = desktop.caller.service.admin
    return admin.call("PUT", f"{desktop.path}/network", {"allow": allow, **rules})


def show_erp(desktop, server, *allow):
    return set_rules(desktop, *allow, services={"erp.internal:8000": server.address})


def gateway_of(desktop):
    service = desktop.caller.service
    return service.machines("gateway").get(service.record(desktop)["machine"])


def test_a_network_is_closed_until_a_rule_opens_it(desktop, server):
    assert desktop.sh("true") == "" and gateway_of(desktop) is None
    assert attempt(desktop, "erp.internal", 8000) == "unknown name"
    assert attempt(desktop, "10.0.2.2", server.port) == "refused"
    assert not server.connections

    show_erp(desktop, server)
    assert attempt(desktop, "ERP.internal", 8000) == "reached"
    assert attempt(desktop, "erp.internal", server.port) == "refused"
    assert attempt(desktop, "10.0.2.2", server.port) == "refused"
    assert attempt(desktop, "other.internal", 8000) == "unknown name"
    wait_until(lambda: server.connections == [["reached", "<closed>"]], "it is closed")

    address = desktop.sh("getent ahostsv4 erp.internal").split()[0]
    assert attempt(desktop, address, 8000) == "reached"
    set_rules(desktop)
    assert attempt(desktop, "erp.internal", 8000) == "unknown name"
    assert attempt(desktop, address, 8000) == "refused"


def test_data_arrives_whole_both_ways(desktop, server):
    show_erp(desktop, server)
    size = count(3, 50) << 20
    result = bash(desktop, f"""set -e; head -c {size} /dev/urandom >sent
        exec 3<>/dev/tcp/erp.internal/8000
        {{ echo take {size}; cat sent; }} >&3; read -r <&3
        echo give {size} >&3; head -c {size} <&3 | cmp - sent""", timeout_ms=600000)
    assert result["exit_code"] == 0, result
    assert len(server.taken) == size


def test_a_change_resets_only_what_it_no_longer_allows(desktop, server):
    kept = {"kept.internal:80": server.address}
    set_rules(desktop, services={**kept, "cut.internal:80": server.address})
    one, other = Held(desktop, "kept.internal", 80, "a"), Held(desktop, "cut.internal", 80, "b")
    assert (one.say("one"), other.say("other")) == ("one", "other")
    set_rules(desktop, services=kept)
    assert server.await_line("<reset>") == ["other", "<reset>"]
    assert "reset" in other.say("late")
    assert one.say("still") == "still"


def test_a_desktop_follows_its_identity_unless_it_has_rules_of_its_own(service, agent, server):
    def network(*arguments):
        return json.loads(service.cli("network", *arguments, "--json").stdout)

    desktop = agent.create()
    network("set", agent.name, f"erp.internal:8000={server.address}")
    assert attempt(desktop, "erp.internal", 8000) == "reached"
    snapshot = desktop.snapshot()

    assert network("set", f"{agent.name}/default")["source"] == "desktop"
    assert network("get", agent.name)["desktops_with_own_rules"] == [desktop.id]
    desktop.restore(snapshot)
    assert attempt(desktop, "erp.internal", 8000) == "unknown name"
    (fork,) = agent.fork(snapshot)
    held = Held(fork, "erp.internal", 8000)
    assert held.say("fork") == "fork"

    assert network("inherit", desktop.id)["services"] == {"erp.internal:8000": server.address}
    assert attempt(desktop, "erp.internal", 8000) == "reached"
    network("set", agent.name)
    assert "reset" in held.say("late")
    assert attempt(agent.fork(snapshot)[0], "erp.internal", 8000) == "unknown name"


def test_only_the_admin_sets_rules_and_bad_ones_change_nothing(service, agent, desktop):
    for path in (f"{desktop.path}/network", f"/v1/identities/{agent.name}/network"):
        service.admin.call("PUT", path, {"allow": ["ERP.example.test.:443"]})
        for caller in (agent, service.operator()):
            assert refusal(caller.call, "PUT", path, {}).status == 403
        assert refusal(service.identity().get, path).status == 404
        for body in ({"allow": ["a.test:1", "a.test"]}, {"alow": []}, {"services": []}):
            assert refusal(service.admin.call, "PUT", path, body).code == "invalid_request"
        assert agent.get(path)["allow"] == ["erp.example.test:443"]
    assert refusal(agent.delete, f"{desktop.path}/network").status == 403


def test_deleting_and_erasing_remove_the_rules(service):
    def stored(mark):
        address = f"file:{service.home}/hotdesk.db?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            rows = database.execute("SELECT 1 FROM network_rules WHERE instr(rules, ?)", [mark])
            return len(rows.fetchall())

    agent = service.identity()
    desktop = agent.create()
    service.admin.call("PUT", f"/v1/identities/{agent.name}/network", {"allow": ["erased.test:1"]})
    set_rules(desktop, "deleted.test:1")
    assert (stored("deleted.test"), stored("erased.test")) == (1, 1)
    desktop.delete()
    assert (stored("deleted.test"), stored("erased.test")) == (0, 1)
    service.admin.post(f"/v1/identities/{agent.name}/erase")
    assert stored("erased.test") == 0


def test_a_restore_resets_connections_and_says_whether_traffic_left(desktop, server):
    show_erp(desktop, server)
    held = Held(desktop, "erp.internal", 8000)
    assert held.say("before") == "before"
    snapshot = desktop.snapshot()
    assert attempt(desktop, "erp.internal", 1) == "refused"
    assert desktop.restore(snapshot)["traffic_since_snapshot"] is False
    assert server.await_line("<reset>") == ["before", "<reset>"]
    assert "reset" in held.say("after")
    assert desktop.restore(snapshot)["traffic_since_snapshot"] is False

    assert attempt(desktop, "erp.internal", 8000) == "reached"
    assert desktop.restore(snapshot)["traffic_since_snapshot"] is True
    assert desktop.restore(snapshot)["traffic_since_snapshot"] is True


def test_a_transfer_under_way_survives_a_snapshot_but_not_a_restore(desktop, server):
    show_erp(desktop, server)
    line = "x" * 1000
    bash(desktop, f"""exec 3<>/dev/tcp/erp.internal/8000; cat <&3 >/dev/null &
        yes {line} >&3; echo ended >ended""", background=True)
    log = server.await_line(line)
    snapshot = desktop.snapshot()
    lines = len(log)
    wait_until(lambda: len(log) > lines + 500, "more has come")
    assert desktop.restore(snapshot)["traffic_since_snapshot"] is True
    desktop.await_file("ended", "ended\n")
    wait_until(lambda: log[-1] == "<reset>", "the server has a reset")
    assert attempt(desktop, "erp.internal", 8000) == "reached"


def test_settling_waits_for_the_server(desktop, server):
    show_erp(desktop, server)
    request = f"sleep 3 {'x' * 80}"
    desktop.put("ask", f"""exec 3<>/dev/tcp/erp.internal/8000; echo ready >&3; read -r <&3; read -r
        echo {request} >&3; read -r <&3; echo answered""".encode())
    desktop.act({"action": "type", "text": "bash ask\n"}, observe={})
    server.await_line("ready")
    desktop.type("\n")
    log = server.await_line(request)
    reply = desktop.act(observe={"settle": True, "timeout_ms": 60000})
    assert reply["frame"]["settled"] and log[-1] == "<closed>"


@pytest.mark.full
def test_a_long_poll_delays_no_action_and_hides_no_other_request(desktop, server):
    show_erp(desktop, server)
    poll, request = f"sleep 3 {'p' * 80}", f"sleep 2 {'x' * 80}"
    desktop.put("ask", f"""exec 3<>/dev/tcp/erp.internal/8000; echo {request} >&3
        read -r <&3""".encode())
    bash(desktop, f"""exec 3<>/dev/tcp/erp.internal/8000
        while echo {poll} >&3; do read -r <&3; done""", background=True)
    wait_until(lambda: server.await_line(poll).count(poll) > 1, "it has polled again")
    reply = desktop.act({"action": "type", "text": "bash ask\n"}, observe={"timeout_ms": 60000})
    assert reply["frame"]["settled"] and server.connections[1] == [request, "<closed>"]


def test_the_gateway_is_confined_comes_back_and_leaves_with_its_desktop(service, desktop, server):
    show_erp(desktop, server)
    held = Held(desktop, "erp.internal", 8000)
    assert held.say("first") == "first"
    pid = gateway_of(desktop)
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").open())
    assert status["Seccomp"].strip() == "2" and "0" not in status["Uid"].split()

    bash(desktop, "yes $(seq 300) >/dev/tcp/erp.internal/8000", background=True)
    wait_until(lambda: len(server.connections[-1]) > 100, "an upload is under way")
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: server.connections[0] == ["first", "<reset>"], "the server has a reset")
    assert "reset" in held.say("second")
    assert attempt(desktop, "erp.internal", 8000) == "reached"
    pid = gateway_of(desktop)
    desktop.delete()
    wait_until(lambda: not Path(f"/proc/{pid}").exists(), "the gateway is gone")


@pytest.mark.parametrize("launcher", [
    "qemu", pytest.param("libvirt", marks=pytest.mark.full)
])
def test_open_connections_outlive_the_service_and_new_ones_fail(own_service, server, launcher):
    service = own_service("--pool", "0", "--launcher", launcher)
    desktop = service.identity().create()
    show_erp(desktop, server)
    address = desktop.sh("getent ahostsv4 erp.internal").split()[0]
    bash(desktop, f"""exec 3<>/dev/tcp/{address}/8000; echo wait >&3; read -r <&3; read -r <&3
        (exec 4<>/dev/tcp/{address}/8000) 2>&1 | grep -om1 refused >&3; read -r <&3; read -r <&3
        """, background=True)
    server.await_line("wait")
    pid, before = gateway_of(desktop), desktop.snapshot()

    service.kill()
    server.latest.sendall(b"go\n")
    assert server.await_line("refused") == ["wait", "refused"]
    service.start()
    after = desktop.snapshot()
    assert gateway_of(desktop) == pid
    show_erp(desktop, server)
    assert server.connections == [["wait", "refused"]]
    assert desktop.restore(after)["traffic_since_snapshot"] is False
    service.stop()
    service.start()
    assert desktop.restore(before)["traffic_since_snapshot"] is True
    assert attempt(desktop, address, 8000) == "reached"

    pid = gateway_of(desktop)
    service.kill()
    os.kill(pid, signal.SIGKILL)
    service.start()
    assert attempt(desktop, "erp.internal", 8000) == "reached"
    assert desktop.restore(after)["traffic_since_snapshot"] is True

    assert attempt(desktop, "erp.internal", 8000) == "reached"
    qemu = service.pid_of(desktop)
    service.kill()
    os.kill(qemu, signal.SIGKILL)
    wait_until(lambda: not service.machines("gateway"), "the gateway has left with QEMU")
