"""An identity takes all the connections, queue or memory that it can, and the others are served."""

import contextlib
import http.client
import http.server
import json
import queue
import re
import resource
import socket as sockets
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import PATIENCE_S, Service, Socket, count, refusal, wait_until
from received_input import action, typing
from rfb_viewer import Viewer
from takeover import code, keys, release, take

pytest_plugins = ["received_input", "takeover"]

LIMIT = count(1100, 2048)  # for an address and for an identity, and over that of a desktop
WAIT = action("wait", duration=300)


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.is_open.wait()
        self.server.bodies.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        with contextlib.suppress(OSError):
            self.send_response_only(204)
            self.end_headers()


@pytest.fixture(scope="module")
def webhook():
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies, server.is_open = queue.Queue(), threading.Event()
        server.is_open.set()
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.is_open.set()
        server.shutdown()


@pytest.fixture(scope="module")
def service(tmp_path_factory, webhook):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with Service(tmp_path_factory.mktemp("crowding"), "--pool", "0", "--no-recording",
                 "--max-peer-connections", str(LIMIT), "--max-identity-connections", str(LIMIT),
                 "--help-webhook", f"http://127.0.0.1:{webhook.server_port}/",
                 env={"no_proxy": "*"}) as own:
        yield own


@pytest.fixture(scope="module")
def other(service):
    """Another identity's desktop."""
    return service.identity().create(image="desktop")


@pytest.fixture
def held():
    with contextlib.ExitStack() as stack:
        yield stack


def upgrade(held, url):
    """Opens a socket and reads no more than the status, which it gives."""
    parts = urlsplit(url)
    peer = held.enter_context(sockets.create_connection((parts.hostname, parts.port), PATIENCE_S))
    peer.sendall(f"GET {parts.path}?{parts.query} HTTP/1.1\r\nHost: {parts.netloc}\r\n"
                 "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                 "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode())
    return int(peer.recv(12).split()[1])


def await_no_sockets(service):
    wait_until(lambda: not re.search(rb"^hotdesk_(sockets\S*|vnc_viewers) [1-9]",
                                     service.admin.get("/metrics"), re.M), "all have closed")


def test_a_crowd_of_sockets_shuts_out_nobody_else(service, logger, overseen, other, held):
    """A view URL fills its desktop, and its signer's slow requests fill the rest of the address."""
    greedy, operator = logger.desktop.caller, service.operator()
    url = logger.desktop.url("view")["ws_url"]
    assert {upgrade(held, url) for _ in range(1000)} == {101}
    with logger.desktop.connect() as own:
        assert own.ask(ping=1)["ok"]
    statuses = []
    for _ in range(LIMIT - 1000 + 100):
        slow = http.client.HTTPConnection("127.0.0.1", service.port, timeout=PATIENCE_S)
        held.callback(slow.close)
        slow.request("POST", "/mcp", headers={"Authorization": f"Bearer {greedy.token}",
                                              "Content-Length": 9, "Expect": "100-continue"})
        statuses.append(int(slow.sock.recv(12).split()[1]))
    assert set(statuses) == {100, 429} and "limit" in refusal(logger.desktop.show).message

    assert service.admin.get("/healthz")["ok"] and b"<html" in service.admin.get("/")
    with other.connect() as socket:
        socket.act(observe={})
    watched = logger.desktop.seen_by(operator)
    urls = watched.url("assist")
    with watched.connect("view"), Socket(urls["ws_url"]) as person, Viewer(urls["vnc_url"]) as vnc:
        take(person)
        assert person.ask(input=keys("a"))["ok"]
        vnc.look()
        release(person)
    service.admin.post(f"/v1/identities/{greedy.name}/freeze")
    await_no_sockets(service)
    held.close()
    service.admin.post(f"/v1/identities/{greedy.name}/unfreeze")
    assert logger.events().text == "a"


def test_a_link_at_its_signers_limit_does_not_shut_the_signer_out(own_service, held):
    service = own_service("--pool", "0", "--max-identity-connections", "5")
    desktop = service.identity().create(image="desktop").seen_by(service.operator())
    url = desktop.url("view")["ws_url"]
    assert [upgrade(held, url) for _ in range(6)] == [101] * 5 + [429]
    with desktop.connect("view"), desktop.connect("assist") as person:
        take(person)


def test_an_agents_viewers_leave_room_for_a_persons(service, logger, overseen, held):
    url = logger.desktop.url()["vnc_url"]
    assert [upgrade(held, url) for _ in range(33)] == [101] * 32 + [429]
    for scope in "view", "assist":
        held.enter_context(Viewer(overseen.url(scope)["vnc_url"])).look()
    held.close()
    await_no_sockets(service)


def test_full_queues_do_not_refuse_whoever_has_control(logger, overseen, held):
    person = held.enter_context(overseen.connect("assist", holder="Ada"))
    take(person)
    for url in logger.desktop.url(), overseen.url("assist", holder="Bob"):
        crowd = [held.enter_context(Socket(url["ws_url"])) for _ in range(5)]
        for socket in crowd[:4]:
            for _ in range(256):
                socket.send(actions=[WAIT])
            socket.ask(ping=1)
        assert code(crowd[4].ask(actions=[WAIT])) == "too_many_requests"
        assert person.ask(input=keys("a"))["ok"]
        person.act(typing("b"), observe={})
    release(person)
    for desktop in logger.desktop, overseen:
        desktop.caller.delete(f"{desktop.path}/urls")
    assert logger.events().text == "abab"


def test_an_answered_agent_does_not_hold_up_the_person(logger, overseen):
    with logger.desktop.connect() as agent, overseen.connect("assist") as person:
        request = agent.send(actions=[action("ask_human", message="?"), WAIT])
        late = agent.send(actions=[action("ask_human", message="?"), action("wait", duration=1),
                                   typing("x")])
        helps = [person.event("help")["help"]["id"] for _ in range(2)]
        take(person)
        assert all(person.ask(help=help, answer="stay")["ok"] for help in helps)
        assert person.ask(input=keys("a"))["ok"]
        release(person)
        assert code(agent.reply(late)) == "control_held"
        assert agent.ask(cancel=request)["completed"] == 1
    assert logger.events().text == "a"


def test_taking_control_and_leaving_piles_up_no_tasks(service, logger, overseen):
    def stacks():
        """Counts the guards beneath them."""
        maps = Path(f"/proc/{service.process.pid}/maps").read_text()
        spans = re.findall(r"^(\w+)-(\w+) ---p", maps, re.M)
        return sum(int(end, 16) - int(start, 16) == 64 * 1024 for start, end in spans)

    url = overseen.url("assist")["ws_url"]
    with Socket(url) as first:
        take(first)
        request = first.send(actions=[WAIT])
        first.ask(ping=1)
        before = stacks()
        assert before > 0
        for _ in range(100):
            with Socket(url) as again:
                take(again)
        first.ask(ping=2)
        assert stacks() - before < 10
        first.ask(cancel=request)
        wait_until(lambda: overseen.show()["control"] is None, "control has returned")


def test_one_identitys_pictures_push_out_only_its_own(logger, other):
    kept = other.act(observe={}, idempotency_key="kept")["frame"]["data"]
    with logger.desktop.connect() as socket:
        def flood(number):
            return socket.act(*[action("screenshot")] * 32, size=[4096, 4096],
                              idempotency_key=str(number))["results"]

        each = sum(len(result["frame"]["data"]) for result in flood(0))
        for number in range((64 << 20) // each + 2):
            flood(number + 1)
        assert "frame" not in flood(0)[0]
    assert other.act(observe={}, idempotency_key="kept")["frame"]["data"] == kept


def test_identities_take_turns_at_the_webhook(service, logger, other, webhook):
    ask = action("ask_human", message="?", timeout_ms=1)
    webhook.is_open.clear()
    with logger.desktop.connect() as greedy:
        for _ in range(140):
            assert code(greedy.ask(actions=[ask])) == "timeout"
    other.post("actions", actions=[ask])
    assert "256 are waiting" in service.log.read_text()
    webhook.is_open.set()
    bodies = [webhook.bodies.get(timeout=PATIENCE_S) for _ in range(30)]
    assert [body["help"]["status"] for body in bodies if body["desktop"]["id"] == other.id] == [
        "open", "timed_out"]
