"""Who gets a connection when there are too few, and whose address a request has."""

import contextlib
import os
import select
import socket

import pytest

from transport_server import read_to_end

AGENT, LINK, PERSON, ADMIN = range(4)
UPGRADE = ("Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
           "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n")


@pytest.fixture
def held():
    with contextlib.ExitStack() as stack:
        yield stack


def status_of(peer):
    return int(peer.recv(65536).split()[1])


def fill(server, held, query, headers=""):
    """Opens sockets until one is refused. Gives their number, and the refusal's status."""
    for count in range(5000):
        peer = server.send_raw(f"GET /socket?{query} HTTP/1.1\r\n{UPGRADE}{headers}\r\n".encode())
        if (status := status_of(peer)) != 101:
            peer.close()
            return count, status
        held.enter_context(peer)
    raise AssertionError("none was refused")


def test_each_limit_holds_for_one_identity_and_refuses_no_other(start, held):
    for limit, status in ("max_connections", 503), ("max_for_peer", 429):
        server = start(**{limit: 20})
        with contextlib.ExitStack() as sockets:
            assert fill(server, sockets, "owner=greedy") == (20, status)
            assert "20 connections" in server.call("/show?owner=greedy")[1]["error"]["message"]
            assert fill(server, held, "owner=other") == (11, status)
            assert server.get("/show?owner=third") and server.get("/show")
        server.wait_for(closed=20)
        assert server.get("/show?owner=greedy")


@pytest.mark.parametrize("limit", ["max_connections", "max_for_peer"])
def test_no_crowd_takes_the_room_of_a_higher_rank(start, held, limit):
    server = start(**{limit: 20})
    for rank, ceiling in (AGENT, 52), (LINK, 60), (PERSON, 68):
        counts = [fill(server, held, f"owner={rank}-{n}&rank={rank}")[0] for n in range(12)]
        assert counts[0] > 0 and counts[-1] == 0
        assert server.get("/state")["opened"] == ceiling
    assert server.get(f"/show?owner=admin&rank={ADMIN}")


def test_slow_requests_count_as_sockets_do(start, held):
    server = start(max_for_peer=4)
    head = b"PUT /echo?owner=greedy HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n"
    statuses = [status_of(held.enter_context(server.send_raw(head))) for _ in range(100)]
    assert statuses == [100] * 4 + [429] * 96
    assert server.get("/show?owner=other")


@pytest.mark.parametrize("limit", ["max_connections", "max_for_peer"])
@pytest.mark.parametrize("sent", [
    b"", b"GET /sh", b"GET /show?owner=greedy HTTP/1.1\r\n\r\n", b"GET /show HTTP/1.0\r\n\r\n",
    b"PUT /echo HTTP/1.1\r\nContent-Length: 9\r\n\r\n",
], ids=["silent", "head", "idle", "closing", "stranger's request"])
def test_connections_that_are_not_signed_in_make_way(start, held, limit, sent):
    server = start(**{limit: 4})
    working = held.enter_context(server.send_raw(
        b"PUT /echo?owner=worker HTTP/1.1\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n"))
    assert status_of(working) == 100
    before = len(os.listdir(f"/proc/{server.process.pid}/fd"))
    for _ in range(150):
        peer = held.enter_context(server.send_raw(sent))
        assert b"/show" not in sent or status_of(peer) == 200
    assert server.get("/show?owner=other")
    assert len(os.listdir(f"/proc/{server.process.pid}/fd")) - before <= 3 + 64
    working.sendall(b"hi")
    assert status_of(working) == 200


def test_the_address_with_most_idle_connections_loses_them(start, held):
    server = start(max_connections=4)
    patient = held.enter_context(server.send_raw(b""))
    crowd = [held.enter_context(socket.create_connection(server.address, 20, ("127.0.0.2", 0)))
             for _ in range(200)]
    assert read_to_end(crowd[100]) == b"" and not select.select([crowd[-1]], [], [], 0)[0]
    patient.sendall(b"GET /show HTTP/1.1\r\n\r\n")
    assert status_of(patient) == 200


@pytest.mark.parametrize("more", [0, 5])
@pytest.mark.parametrize("secure", [False, True])
def test_connections_leave_half_of_the_descriptors(start, held, tls, secure, more):
    server = start(descriptors=600, tls=tls if secure else ())
    assert any("600 descriptors allows" in line for line in server.process.stderr)
    before = len(os.listdir(f"/proc/{server.process.pid}/fd"))
    opened = sum(fill(server, held, f"owner={rank}-{n}&rank={rank}&more={more}")[0]
                 for rank in (AGENT, LINK, PERSON) for n in range(3))
    for _ in range(300):
        held.enter_context(socket.create_connection(server.address))
    assert server.get(f"/show?owner=admin&rank={ADMIN}")
    assert 150 < len(os.listdir(f"/proc/{server.process.pid}/fd")) - before + opened * more <= 300


def test_only_a_trusted_proxy_names_the_client(start):
    def peer(server, value):
        return server.call("/show", headers={"X-Forwarded-For": value})[1]["peer"]

    for server in start(), start(trusted_proxies="127.0.0.2,::1"):
        assert peer(server, "192.0.2.1") == "127.0.0.1"
    server = start(trusted_proxies="127.0.0.1, 10.0.0.0/8,fd00::/8")
    for value, client in {
        "": "127.0.0.1",
        "192.0.2.1": "192.0.2.1",
        "198.51.100.9, 192.0.2.1": "192.0.2.1",
        "10.0.0.1, 192.0.2.1,10.1.2.3 , fd00::1": "192.0.2.1",
        "10.0.0.1, 10.0.0.2": "10.0.0.1",
        "192.0.2.1:4711": "192.0.2.1",
        "[2001:DB8:0::1]:4711": "2001:db8::1",
        "2001:db8::1": "2001:db8::1",
        "::ffff:192.0.2.1, ::ffff:10.0.0.1": "192.0.2.1",
        "192.0.2.1, unknown, 10.0.0.1": "10.0.0.1",
        "192.0.2.1,": "127.0.0.1",
        "\xff<b>": "127.0.0.1",
    }.items():
        assert peer(server, value) == client, value
    repeated = b"X-Forwarded-For: 198.51.100.9\r\nX-Forwarded-For: 192.0.2.1\r\n"
    reply = read_to_end(server.send_raw(b"GET /show HTTP/1.0\r\n%s\r\n" % repeated))
    assert b'"192.0.2.1"' in reply


def test_clients_behind_a_trusted_proxy_count_separately(start, held):
    server = start(max_for_peer=5, trusted_proxies="127.0.0.1")
    idle = [held.enter_context(server.send_raw(b"")) for _ in range(100)]
    for client, count in ("192.0.2.1", 5), ("192.0.2.2", 5), ("2001:db8::1", 5), ("2001:db8::2", 0):
        assert fill(server, held, "owner=one", f"X-Forwarded-For: {client}\r\n") == (count, 429)
    assert not select.select(idle, [], [], 0)[0]
