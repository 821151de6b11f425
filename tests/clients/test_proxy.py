"""Proxy variables. The proxy here leads every name to a server on loopback."""

import asyncio
import contextlib
import json
import os
import ssl
import subprocess
from urllib.parse import urlsplit

import hotdesk
import pytest
import websockets
from hotdesk import _http, _proxy
from test_wire import DONE, HELLO

NAME = "desk.invalid"
ADA = "Proxy-Authorization: Basic YWRhOnBAc3M="  # ada:p@ss


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def tls(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-addext", f"subjectAltName=DNS:{NAME}", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    monkeypatch.setattr(_http, "_trust", lambda: ssl.create_default_context(cafile=certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


async def answer_http(reader, writer):
    head = (await reader.readuntil(b"\r\n\r\n")).decode()
    reply = {"path": urlsplit(head.split()[1]).path, "saw_password": ADA in head}
    writer.write(f"HTTP/1.1 200 OK\r\n\r\n{json.dumps(reply)}".encode())
    writer.close()


async def answer_socket(ws, *_):
    await ws.send(json.dumps(HELLO))
    async for text in ws:
        await ws.send(json.dumps({"id": json.loads(text)["id"], **DONE}))


async def copy(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)


def port_of(server):
    return server.sockets[0].getsockname()[1]


def call_and_act(monkeypatch, variable, host, tls=None, user="ada:p%40ss"):
    """Makes one HTTP call and sends one action. Gives the requests that the proxy got."""
    seen = []

    async def proxy(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        method, target, _ = head.decode().split(" ", 2)
        if ADA not in head.decode():
            writer.write(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
            return writer.close()
        port = urlsplit(f"//{target}" if method == "CONNECT" else target).port
        seen.append(f"{method} {target}".replace(str(port), "PORT"))
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            to_server.write(head.replace(f"{ADA}\r\n".encode(), b""))
        await asyncio.gather(copy(reader, to_server), copy(from_server, writer))

    async def main():
        async with (await asyncio.start_server(answer_http, "127.0.0.1", 0, ssl=tls) as api,
                    websockets.serve(answer_socket, "127.0.0.1", 0, ssl=tls) as sockets,
                    await asyncio.start_server(proxy, "127.0.0.1", 0) as between):
            monkeypatch.setenv(variable, f"{user}@127.0.0.1:{port_of(between)}")
            place = f"{'s' if tls else ''}://{host}"
            client = hotdesk.AsyncClient(f"http{place}:{port_of(api)}", "token")
            reply = await client.request("GET", "/v1/whoami")
            assert reply == {"path": "/v1/whoami", "saw_password": False}
            async with await hotdesk.connect_async(f"ws{place}:{port_of(sockets)}/ws") as desktop:
                assert (await desktop.act([{"action": "wait"}])).results == DONE["results"]

    asyncio.run(main())
    return seen


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_plain_http_is_forwarded_and_a_socket_tunnelled(monkeypatch, variable):
    assert call_and_act(monkeypatch, variable, NAME) == [
        f"GET http://{NAME}:PORT/v1/whoami", f"CONNECT {NAME}:PORT"]


def test_tls_is_tunnelled_and_verified(monkeypatch, tls):
    assert call_and_act(monkeypatch, "HTTPS_PROXY", NAME, tls) == [f"CONNECT {NAME}:PORT"] * 2
    with pytest.raises(hotdesk.HotdeskError, match="CERTIFICATE_VERIFY_FAILED"):
        call_and_act(monkeypatch, "HTTPS_PROXY", "other.invalid", tls)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_reached_directly(monkeypatch, host):
    assert call_and_act(monkeypatch, "http_proxy", host) == []


@pytest.mark.parametrize("is_secure", [False, True])
def test_a_refusal_names_the_proxy_and_not_its_password(monkeypatch, tls, is_secure):
    with pytest.raises(hotdesk.HotdeskError, match="connection_failed.*proxy") as caught:
        call_and_act(monkeypatch, "all_proxy", NAME, tls if is_secure else None, "ada:wrong")
    assert "407" in str(caught.value) and "wrong" not in str(caught.value)


@pytest.mark.parametrize("host, no_proxy, is_direct", [
    ("LOCALHOST", "", True), ("127.8.9.1", "", True), ("[::1]", "", True), ("0.0.0.0", "", True),
    ("localhost.example", "", False), ("a.example", "", False), ("a.example", "*", True),
    ("a.example", "b.example, A.example", True), ("x.a.example", ".a.example", True),
    ("x.a.example", "a.example", True), ("xa.example", "a.example", False),
    ("a.example:81", "a.example:81", True), ("a.example:82", "a.example:81", False),
    ("192.0.2.7", "192.0.2.0/24", True), ("192.0.2.7", "2.7,::/0", False),
    ("[2001:db8::1]:81", "[2001:db8::1]", True),
])
def test_which_hosts_are_direct(monkeypatch, host, no_proxy, is_direct):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (_proxy.proxy_for(urlsplit(f"http://{host}"), False) is None) == is_direct
    assert _proxy.proxy_for(urlsplit(f"https://{host}"), True) is None


@pytest.mark.parametrize("value", ["socks5://u:pw@127.0.0.1", "http://u:pw@127.0.0.1:x", "http://"])
def test_an_unusable_proxy_is_named(monkeypatch, value):
    monkeypatch.setenv("all_proxy", value)
    with pytest.raises(hotdesk.HotdeskError, match="all_proxy must look like") as caught:
        _proxy.proxy_for(urlsplit(f"http://{NAME}"), False)
    assert "pw" not in str(caught.value)
