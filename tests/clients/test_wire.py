"""What a proxy or a bad network may do, and the service alone does not."""

import asyncio
import json
import socket
import ssl
import subprocess

import hotdesk
import pytest
import websockets
from hotdesk import _http, _link, _websocket

HELLO = {"event": "hello", "scope": "control", "desktop": "dsk_1", "name": "default",
         "identity": "me", "limits": {"message_bytes": 1 << 22}}
DONE = {"ok": True, "results": [{"ok": True}]}


def talk(peer, caller, tls=None):
    """`peer` gets the socket and each request but pings, and gives the reply or None."""
    async def serve(ws, *_):
        await ws.send(json.dumps(HELLO))
        async for text in ws:
            request = json.loads(text)
            if reply := {"ok": True} if "ping" in request else await peer(ws, request):
                await ws.send(json.dumps({"id": request["id"], **reply}))

    async def main():
        async with websockets.serve(serve, "127.0.0.1", 0, ssl=tls) as server:
            port = server.sockets[0].getsockname()[1]
            url = f"{'wss' if tls else 'ws'}://127.0.0.1:{port}/ws?secret"
            async with await hotdesk.connect_async(url) as desktop:
                return await asyncio.wait_for(caller(desktop), 120)

    return asyncio.run(main())


def refusal(code):
    return {"ok": False, "error": {"code": code, "message": "no"}}


def code_of(call, *args):
    with pytest.raises(hotdesk.HotdeskError) as caught:
        call(*args)
    assert "secret" not in str(caught.value)
    return caught.value.code


def test_messages_of_each_length_and_in_fragments():
    async def echo(ws, request):
        await (await ws.ping(b"there?"))
        text = json.dumps({"id": request["id"], "ok": True, "results": request["actions"]})
        await ws.send([text[:5], text[5:]])

    async def caller(desktop):
        for length in [*range(50), *range(65400, 65560, 7), 500_000]:
            actions = [{"t": "x" * length}]
            assert (await desktop.act(actions)).results == actions

    talk(echo, caller)


def test_tls_is_verified(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    async def peer(ws, request):
        return DONE

    assert code_of(talk, peer, lambda desktop: desktop.act(["a"]), tls) == "connection_failed"
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    _http._trust.cache_clear()
    assert talk(peer, lambda desktop: desktop.act(["a"]), tls).results == DONE["results"]


def test_a_silent_socket_is_replaced_and_the_key_kept(monkeypatch):
    monkeypatch.setattr(_websocket, "SILENCE_S", 2)
    seen = []

    async def peer(ws, request):
        seen.append(request)
        return DONE if seen[1:] else None

    talk(peer, lambda desktop: desktop.type("a"))
    assert seen[0] == seen[1] and seen[0]["idempotency_key"]


def test_a_key_that_the_service_may_have_forgotten_is_not_sent_again(monkeypatch):
    monkeypatch.setattr(_link, "KEY_LIFETIME_S", 0)
    seen = []

    async def peer(ws, request):
        seen.append(request)
        await ws.close()

    assert code_of(talk, peer, lambda desktop: desktop.type("a")) == "outcome_unknown"
    assert len(seen) == 1


@pytest.mark.parametrize("told, code", [("control_held", "outcome_unknown"),
                                        ("unknown_key", "unknown_key")])
def test_a_refused_retry_may_tell_nothing_of_the_first_try(told, code):
    seen = []

    async def peer(ws, request):
        seen.append(request)
        if seen[1:]:
            return refusal(told)
        await ws.close()

    assert code_of(talk, peer, lambda desktop: desktop.key("a")) == code


def test_a_desktop_that_was_deleted_during_a_break_is_not_found():
    async def peer(ws, request):
        await ws.close()

    async def deleted():
        raise hotdesk.HotdeskError("not_found", "there is no such desktop")

    async def caller(desktop):
        desktop._link.source = deleted
        await desktop.key("a")

    assert code_of(talk, peer, caller) == "not_found"


def test_a_picture_is_asked_for_in_seconds_by_both_calls():
    looks = []

    async def peer(ws, request):
        looks.append(request["observe"])
        return refusal("timeout")

    options = {"quiet": 0.5, "timeout": 2, "cursor": False}
    code_of(talk, peer, lambda desktop: desktop.screenshot(**options))
    code_of(talk, peer, lambda desktop: desktop.act([], observe=options))
    assert looks == 2 * [
        {"format": "png", "settle": True, "quiet_ms": 500, "timeout_ms": 2000, "cursor": False}]


def test_a_feed_that_is_not_read_starts_afresh():
    sockets = []

    async def peer(ws, request):
        sockets.append(ws)
        await ws.send(json.dumps({"id": request["id"], "ok": True}))
        for _ in range(2000 if len(sockets) == 1 else 1):
            await ws.send(json.dumps({"event": "frame", "frame": {
                "seq": len(sockets), "format": "png", "x": 0, "y": 0, "width": 1, "height": 1,
                "screen": {}, "last": True, "added_later": 1}}))
            await ws.send(b"picture")

    async def caller(desktop):
        stream = await desktop.stream()
        while len(sockets) < 2:
            await asyncio.sleep(0.01)
        return await anext(stream)

    assert talk(peer, caller).seq == 2


def test_a_closed_handle_opens_no_feed():
    async def caller(desktop):
        opening = asyncio.create_task(desktop.events())
        await asyncio.sleep(0)
        await desktop.close()
        return await asyncio.gather(opening, desktop.events(), return_exceptions=True)

    assert [failure.code for failure in talk(None, caller)] == ["closed", "closed"]


def call(method, *replies):
    """A GET that succeeds, then `method`. Gives its outcome, and how many requests it made."""
    replies = [b"HTTP/1.0 200 OK\r\n\r\n{}", *replies]
    heads = []

    async def serve(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(replies[len(heads) - 1])
        writer.close()

    async def main():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            client = hotdesk.AsyncClient(f"127.0.0.1:{server.sockets[0].getsockname()[1]}/in/", "t")
            await client.request("GET", "/v1/whoami")
            assert heads[0].startswith(b"GET /in/v1/whoami ")
            try:
                return await client.request(method, "/v1/x"), len(heads) - 1
            except hotdesk.HotdeskError as failure:
                return failure.code, len(heads) - 1

    return asyncio.run(main())


CHUNKED = (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
           b'3\r\n{"a\r\n4;x\r\n":1}\r\n0\r\n\r\n')
CUT_SHORT = b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"
BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\n\r\n<html>"


@pytest.mark.parametrize("lost", [b"", CUT_SHORT, CHUNKED[:-9], BAD_GATEWAY])
def test_a_lost_reply_is_asked_for_again_only_where_that_is_harmless(lost):
    assert call("GET", lost, CHUNKED) == ({"a": 1}, 2)
    assert call("POST", lost, CHUNKED) == ("outcome_unknown", 1)


def test_another_kind_of_server_is_named_as_such():
    assert call("GET", b"HTTP/1.1 404 Not Found\r\n\r\n<html>") == ("connection_failed", 1)


def test_an_address_that_never_answered_fails_without_waiting():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        client = hotdesk.Client(address, "token", reconnect_timeout=1e9)
        assert code_of(client.desktop) == "connection_failed"
        assert code_of(hotdesk.connect, f"ws://{address}/ws?secret") == "connection_failed"
        assert code_of(hotdesk.Client, address, "two\r\nlines") == "unauthenticated"
