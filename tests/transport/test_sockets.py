import asyncio
import functools
import json
import os
import resource
import time
from urllib.parse import quote

import pytest
import websockets

from transport_server import read_to_end

UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Version": "13",
}


def in_loop(test):
    @functools.wraps(test)
    def run(*arguments, **keywords):
        asyncio.run(asyncio.wait_for(test(*arguments, **keywords), 30))

    return run


async def connect(server, query="", **options):
    url = server.url.replace("http", "ws") + "/socket?" + query
    client = await websockets.connect(url, max_size=None, ping_interval=None, ssl=server.tls,
                                      **options)
    client.greeting = json.loads(await client.recv())
    return client


async def close_of(client):
    with pytest.raises(websockets.ConnectionClosed) as closed:
        while True:
            await client.recv()
    return closed.value.code, closed.value.reason


def connect_mute(server, query="", headers=UPGRADE):
    """A peer that answers nothing, and reads only when the test does."""
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return server.send_raw(f"GET /socket?{query} HTTP/1.1\r\nHost: a\r\n{lines}\r\n".encode())


@in_loop
async def test_accepting_sees_the_request_from_any_origin(server):
    holder = "night shift+1@example.test"
    client = await connect(server, "holder=" + quote(holder), origin="https://example.test")
    assert client.greeting["query"] == [["holder", holder]]
    await client.close(4000)
    assert client.close_code == 4000
    server.wait_for(accepted=1, opened=1, closed=1)


def test_a_refusal_is_a_json_error(server):
    error = {"code": "url_expired", "message": "this URL has expired"}
    assert server.call("/other", headers=UPGRADE) == (403, {"error": error})


def test_an_upgrade_without_a_key_is_explained(server):
    headers = {name: value for name, value in UPGRADE.items() if "Key" not in name}
    assert b"Sec-WebSocket-Key" in read_to_end(connect_mute(server, headers=headers))
    assert server.get("/state")["accepted"] == 0


def test_a_socket_may_follow_a_request_and_its_first_message_may_come_early(server):
    lines = "".join(f"{name}: {value}\r\n" for name, value in UPGRADE.items()).encode()
    peer = server.send_raw(b"GET /show HTTP/1.1\r\n\r\nGET /socket?silence_ms=500 HTTP/1.1\r\n"
                           + lines + b"\r\n\x81\x85\0\0\0\0early")
    received = read_to_end(peer)
    assert received.index(b" 200 ") < received.index(b" 101 ") < received.index(b"\x81\x05early")


def test_a_thousand_sockets_fit(server):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 4096), hard))
    count = 1000 if not server.tls or os.environ.get("HOTDESK_FULL") else 100
    held = [connect_mute(server, "silence_ms=600000") for _ in range(count)]
    server.wait_for(opened=count, closed=0)
    for peer in held:
        peer.close()
    server.wait_for(closed=count)


@in_loop
async def test_any_subprotocol_is_taken(server):
    for offer in [None, ["binary"], ["v1.chat-x", "binary"], ["binary", "base64"], None]:
        client = await connect(server, subprotocols=offer)
        assert client.subprotocol == (offer and offer[0])
        await client.close()


@in_loop
async def test_messages_come_back_whole_and_in_order(server):
    client = await connect(server)
    sizes = [0, 1, 125, 126, 32768, 65536, 200_000, 262_144, 262_145, 4 << 20]
    messages = [os.urandom(size) for size in sizes] + ["", "請求" * 100_000, "a\0b"]
    for message in messages:
        await client.send(message)
    await client.send(["in ", "", "three"])
    await client.send([b"in ", b"two"])
    assert [await client.recv() for _ in messages] == messages
    assert [await client.recv(), await client.recv()] == ["in three", b"in two"]
    await (await client.ping())
    await client.close()


@in_loop
async def test_text_that_is_not_utf8_closes(server):
    client = await connect(server)
    await client.write_frame(True, 1, b"\xff")
    assert (await close_of(client))[0] == 1007


@pytest.mark.parametrize("message", [bytes(1001), [bytes(600)] * 2, bytes(1 << 20)], ids=range(3))
@in_loop
async def test_a_long_message_closes_with_1009(server, message):
    client = await connect(server, "message_bytes=1000")
    await client.send(bytes(1000))
    assert await client.recv() == bytes(1000)
    await client.send(message)
    assert await close_of(client) == (1009, "a message may have at most 1000 bytes")


@in_loop
async def test_a_backlog_is_visible_keeps_order_and_drains(server):
    client = await connect(server)
    assert server.get("/drive?send=100&bytes=300000")["queued_bytes"] > 20_000_000
    assert server.is_at_rest()
    for index in range(100):
        assert await client.recv() == bytes([index]) * 300_000
    server.wait_for(queued_bytes=0, drained=1)
    await client.close()


def test_a_full_queue_closes(server):
    with connect_mute(server, "queue_bytes=2000000"):
        server.wait_for(opened=1)
        assert server.get("/drive?send=100&bytes=300000")["queued_bytes"] < 2_000_000
        server.wait_for(closed=1)


@in_loop
async def test_reading_pauses_without_loss(server):
    client = await connect(server, "ping_ms=100&silence_ms=400")
    messages = ["pause"] + [str(index) * 50 for index in range(20)]
    frames = [bytes([0x81, 0x80 | len(text), 0, 0, 0, 0]) + text.encode() for text in messages]
    for _ in range(2):
        client.transport.write(b"".join(frames))
        assert await client.recv() == "pause"
        await client.send(bytes(40_000))
        assert await asyncio.to_thread(server.is_at_rest, pings_a_second=10)
        assert not client.messages
        server.get("/drive?pause=0")
        assert [await client.recv() for _ in messages] == messages[1:] + [bytes(40_000)]
    await client.close()


@in_loop
async def test_a_paused_socket_still_sends_and_closes(server):
    client = await connect(server)
    server.get("/drive?pause=1&send=20&bytes=300000")
    for index in range(20):
        assert await client.recv() == bytes([index]) * 300_000
    server.get("/drive?close=4001&reason=bye")
    assert await close_of(client) == (4001, "bye")


@in_loop
async def test_closing_sends_what_is_queued_then_the_code(server):
    client = await connect(server)
    server.get("/drive?send=2&bytes=5&close=4001&reason=" + quote("é" * 100))
    assert [await client.recv(), await client.recv()] == [bytes(5), b"\1" * 5]
    assert await close_of(client) == (4001, "é" * 61)
    server.wait_for(closed=1)


@pytest.mark.parametrize("backlog", [0, 100])
def test_closing_does_not_wait_for_the_peer(server, backlog):
    with connect_mute(server):
        server.wait_for(opened=1)
        server.get(f"/drive?send={backlog}&bytes=300000&close=4001&reason=revoked")
        server.wait_for(closed=1)


@pytest.mark.parametrize("query", ["send=100&bytes=300000", "pause=1", "pause=0"])
def test_a_peer_that_vanishes_is_closed_once(server, query):
    with connect_mute(server):
        server.wait_for(opened=1)
        server.get("/drive?" + query)
    server.wait_for(closed=1)


@in_loop
async def test_an_idle_peer_that_answers_pings_stays(server):
    client = await connect(server, "ping_ms=100&silence_ms=1000")
    await asyncio.sleep(2.5)
    await client.send("still here")
    assert await client.recv() == "still here"
    await client.close()


def test_a_silent_peer_is_pinged_then_closed(server):
    received = read_to_end(connect_mute(server, "ping_ms=100&silence_ms=500"))
    assert b"\x89\x00" in received and b"\x03\xe9no sign of life" in received


def test_a_slow_reader_stays_until_it_stops_reading(server):
    with connect_mute(server, "ping_ms=100&silence_ms=1000") as peer:
        server.wait_for(opened=1)
        server.get("/drive?send=150&bytes=300000")
        for _ in range(50):
            assert peer.recv(200_000)
            time.sleep(0.05)
        assert server.get("/state")["closed"] == 0
        server.wait_for(closed=1)


def test_stopping_closes_every_socket(server):
    with connect_mute(server) as idle, connect_mute(server):
        server.wait_for(opened=2)
        server.get("/drive?send=100&bytes=300000")
        server.stop()
        assert b" 101 " in read_to_end(idle)
