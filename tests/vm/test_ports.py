"""A guest's ports, through signed URLs and `desktop forward`, with the desktop's network closed."""

import contextlib
import hashlib
import http.client
import json
import random
import time
import urllib.parse

import pytest
import websocket
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from console_page import Browser
from forwarding import HTTP, RAW, Stream, forward, start_servers
from harness import PATIENCE_S, count, refusal, wait_until
from takeover import release, take

DEAD = 7001
SIZE = count(2, 24) << 20
CONTENT = random.Random(1).randbytes(SIZE)


@pytest.fixture(scope="module")
def guest(service):
    desktop = start_servers(service.identity().create(image="desktop"))
    yield desktop
    desktop.delete()


@pytest.fixture
def raw(guest):
    return guest.url("port", port=RAW)


@pytest.fixture
def web(guest):
    return guest.url("port", port=HTTP)


def request(url, method="GET", body=None, **headers):
    parts = urllib.parse.urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE_S)
    connection.request(method, url.split(parts.netloc, 1)[1], body, {
        "Connection": "close", **{name.replace("_", "-"): v for name, v in headers.items()}})
    return connection.getresponse()


def ask(url, *args, **headers):
    with request(url, *args, **headers) as response:
        return json.load(response)


def error_of(url, *args, **headers):
    return ask(url.replace("ws:", "http:"), *args, **headers)["error"]["code"]


def say(web, reply, method="POST"):
    """The proxy's answer when the guest's server sends these bytes."""
    return request(web["http_url"] + "say", method, reply)


def others(raw):
    """How many connections the guest's server has."""
    stream = Stream(raw["ws_url"], b"others\n")
    assert stream.await_close().code == 1000
    return int(stream.received)


def read_all(connection):
    with connection, connection.makefile("rb") as stream:
        return stream.read()


def open_all_kinds(raw, web):
    """Opens a connection of each kind. Gives a function that sees them all cut."""
    stream = Stream(raw["ws_url"], b"echo\n")
    assert stream.echo(b"there") == b"there"
    download = request(web["http_url"] + "endless")
    assert download.read(5) == b"first"
    socket = websocket.create_connection(web["http_url"].replace("http", "ws", 1) + "socket",
                                         timeout=PATIENCE_S, http_no_proxy=["*"])
    assert socket.recv() == "hello"
    socket.send("日本語")
    assert socket.recv() == "日本語"

    def await_cut():
        with download, pytest.raises(http.client.IncompleteRead):
            download.read()
        with pytest.raises(websocket.WebSocketConnectionClosedException):
            socket.recv()
        return stream.await_close()

    return await_cut


def test_a_socket_carries_every_byte_both_ways_and_each_half_can_end(guest, raw):
    assert "ports" in guest.show()["capabilities"]
    stream = Stream(raw["ws_url"], b"digest\n")
    for start in range(0, SIZE, 1 << 20):
        stream.ws.send_binary(CONTENT[start:start + (1 << 20)])
    stream.ws.send("")
    assert stream.await_close().code == 1000
    assert stream.received == hashlib.sha256(CONTENT).digest()
    stream = Stream(raw["ws_url"], b"give %d\n" % SIZE)
    assert stream.await_close().code == 1000 and stream.received == CONTENT


def test_a_dead_port_and_a_reset_say_so(guest, raw):
    dead = guest.url("port", port=DEAD)
    closed = Stream(dead["ws_url"], b"anyone?").await_close()
    assert closed.code == 4502 and "7001" in closed.reason and "refused" in closed.reason
    assert error_of(dead["http_url"], "POST", CONTENT) == "port_unreachable"
    stream = Stream(raw["ws_url"], b"reset\n")
    assert (stream.await_close().code, stream.received) == (4502, b"last words")


def test_a_url_opens_its_own_port_and_nothing_else(guest, service, raw, web):
    assert error_of(raw["ws_url"]) == "upgrade_required"
    assert error_of(raw["ws_url"].replace("port=7000", "port=8000")) == "signature_mismatch"
    assert error_of(raw["ws_url"].replace("/port?", "/ws?")) == "signature_mismatch"
    assert error_of(raw["http_url"].replace(raw["id"], web["id"])) == "signature_mismatch"
    assert error_of(f"{service.url}/v1/ports/{guest.url()['id']}-0/") == "signature_mismatch"
    assert error_of(f"{service.url}/v1/ports/") == "signature_mismatch"
    brief = guest.url("port", port=HTTP, expires_in=1)["http_url"]
    assert wait_until(lambda: ask(brief).get("error"), "it expires")["code"] == "url_expired"
    for body in [{"scope": "port"}, {"scope": "view", "port": 80}, {"scope": "port", "port": 0},
                 {"scope": "port", "port": 65536}]:
        assert refusal(guest.url, **body).code == "invalid_request"
    onlooker = guest.seen_by(service.operator(permissions=["view", "act"]))
    assert '"exec"' in refusal(onlooker.url, "port", port=RAW).message


def test_a_socket_can_be_signed_offline(guest, service):
    def sign(query):
        request = AWSRequest("GET", f"ws://127.0.0.1:{service.port}{guest.path}/{query}")
        key = guest.caller.key
        SigV4QueryAuth(Credentials(key["access_key_id"], key["secret_access_key"]), "hotdesk",
                       "local").add_auth(request)
        return request.url

    with Stream(sign("port?scope=port&port=7000"), b"echo\n") as stream:
        assert stream.echo(b"signed") == b"signed"
    assert error_of(sign("port?scope=port")) == "url_malformed"
    assert error_of(sign("port?scope=control&port=7000")) == "forbidden"
    assert error_of(sign("ws?scope=port&port=7000")) == "forbidden"


def test_a_request_arrives_as_it_was_sent_but_for_credentials(guest, web):
    target = "a%2Fb/../%ff+c//?q=%0a;r&" + "long" * 3000
    seen = ask(web["http_url"] + target, "PUT", CONTENT, X_Custom="kept", Cookie="sso=secret",
               Authorization=f"Bearer {guest.caller.token}", Referer=web["http_url"],
               X_Forwarded_Access_Token="secret", Origin="https://elsewhere.example")
    assert seen == {
        "method": "PUT", "target": "/" + target, "digest": hashlib.sha256(CONTENT).hexdigest(),
        "headers": {"Host": "localhost:8000", "accept-encoding": "identity", "x-custom": "kept",
                    "Content-Length": str(SIZE), "Connection": "close"},
    }
    chunked = ask(web["http_url"] + "/joined", "POST", iter([b"ab", b"cd"]))
    assert chunked["target"] == "/joined"
    assert chunked["digest"] == hashlib.sha256(b"abcd").hexdigest()
    assert ask(web["http_url"][:-1])["target"] == "/"


def test_a_reply_has_no_say_over_the_origin(web):
    with say(web, b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 302 Found\r\nLocation: /next?a\r\n"
                  b"Set-Cookie: a=b\r\nClear-Site-Data: \"*\"\r\nService-Worker-Allowed: /\r\n"
                  b"Content-Security-Policy: sandbox allow-same-origin\r\nX-Accel-Redirect: /a\r\n"
                  b"X-Mine: a\rSet-Cookie: c=d\r\nTransfer-Encoding: chunked\r\n\r\n"
                  b"2\r\nhi\r\n0\r\n\r\n") as response:
        assert (response.status, response.read()) == (302, b"hi")
        headers = {name.lower(): value for name, value in response.getheaders()}
    assert urllib.parse.urljoin(web["http_url"], headers["location"]) == web["http_url"] + "next?a"
    assert headers["x-mine"] == "a Set-Cookie: c=d"
    assert not {"set-cookie", "clear-site-data", "service-worker-allowed",
                "x-accel-redirect"} & headers.keys()
    policy = headers["content-security-policy"]
    assert policy.startswith("sandbox ") and "same-origin" not in policy
    assert error_of(web["http_url"], Sec_Fetch_Site="same-origin",
                    Sec_Fetch_Mode="no-cors") == "forbidden"


@pytest.mark.full
def test_a_guests_page_runs_in_a_browser_and_cannot_reach_the_console(guest, service, web):
    guest.put("page.html", b"""<body><script type=module>
        const attempt = async (deed) => { try { return await deed(); } catch { return "no"; } };
        document.body.innerHTML = `<p>${[
            origin,
            await attempt(() => localStorage.getItem("token")),
            await attempt(async () => (await fetch("/healthz")).status),
            await attempt(async () => (await (await fetch("../a", {method: "PUT"})).json()).target),
        ].join(" ")}</p>`;
    </script>""")
    with contextlib.closing(Browser()) as browser:
        page = browser.open(service.url)
        page.call("evaluate", "localStorage.setItem('token', 'the console has this')")
        page.call("goto", web["http_url"] + "file/page.html")
        assert page.call("textContent", "p") == "null no no /a"


@pytest.mark.parametrize("reply", [
    b"", b"SSH-2.0-server\r\n", b"HTTP/1.1 200 OK\r\nno colon\r\n\r\n",
    b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    b"HTTP/1.1 101 Unasked\r\n\r\n", b"HTTP/1.1 100 Again\r\n\r\n" * 20,
    b"HTTP/1.1 200 OK\r\nX-Long: " + b"a" * 40000 + b"\r\n\r\n",
], ids=lambda reply: repr(reply[:28]))
def test_a_reply_that_is_not_http_is_a_bad_gateway(web, reply):
    with say(web, reply) as response:
        assert (response.status, json.load(response)["error"]["code"]) == (502, "port_unreachable")


def test_a_whole_body_arrives_and_a_part_never_passes_for_it(web):
    with say(web, b"HTTP/1.0 200 OK\n\n" + CONTENT) as response:
        assert response.read() == CONTENT
    with say(web, b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", "HEAD") as response:
        assert (response.headers["Content-Length"], response.read()) == ("9", b"")
    for rest in [b"Content-Length: 9\r\n\r\npart", b"Transfer-Encoding: chunked\r\n\r\n9\r\npart"]:
        with say(web, b"HTTP/1.1 200 OK\r\n" + rest) as response:
            pytest.raises(http.client.IncompleteRead, response.read)


def test_revoking_cuts_open_connections_and_all_of_it_is_audited(guest, service, raw, web):
    await_cut = open_all_kinds(raw, web)
    ask(web["http_url"] + "login?password=secret", "POST")
    listed = {item["id"]: item for item in guest.caller.items(f"{guest.path}/urls")}[raw["id"]]
    assert (listed["scope"], listed["port"], listed["connections"]) == ("port", RAW, 1)
    for url in raw, web:
        guest.caller.delete(f"/v1/urls/{url['id']}")
    assert await_cut().code == 4403
    assert error_of(raw["ws_url"]) == error_of(web["http_url"]) == "url_revoked"
    entries = service.admin.items("/v1/audit", desktop=guest.id, event="connect")
    told = [entry["details"] for entry in entries
            if (entry["actor"] or {}).get("url_id") in (raw["id"], web["id"])]
    assert {"protocol": "port", "address": "127.0.0.1", "port": RAW} in told
    assert {"protocol": "http", "address": "127.0.0.1", "port": HTTP, "method": "POST",
            "path": "/login"} in told
    assert len(told) == 4


def test_a_take_over_cuts_connections_and_bars_new_ones(guest, service, raw, web):
    await_cut = open_all_kinds(raw, web)
    with guest.seen_by(service.admin).connect("assist", holder="Dana") as person:
        take(person)
        closed = await_cut()
        assert closed.code == 4409 and "Dana has taken control" in closed.reason
        assert error_of(raw["ws_url"]) == error_of(web["http_url"]) == "control_held"
        with forward(guest, RAW) as forwarder:
            pytest.raises(ConnectionResetError, read_all, forwarder.connect())
            assert "Dana has taken control" in forwarder.complaint()
        release(person)
    wait_until(lambda: others(raw) == 0, "the guest's server has lost its connection")


def test_freezing_cuts_connections_and_bars_new_ones(guest, service, raw, web):
    await_cut = open_all_kinds(raw, web)
    service.cli("identity", "freeze", guest.caller.name)
    try:
        assert await_cut().code == 4403
        assert error_of(raw["ws_url"]) == error_of(web["http_url"]) == "frozen"
    finally:
        service.cli("identity", "unfreeze", guest.caller.name)
    wait_until(lambda: others(raw) == 0, "the guest's server has lost its connection")


@pytest.mark.parametrize("change", ["restore", pytest.param("suspend", marks=pytest.mark.full)])
def test_a_snapshot_spares_connections_and_a_new_machine_ends_them(guest, raw, web, change):
    await_cut = open_all_kinds(raw, web)
    with Stream(raw["ws_url"], b"echo\n") as stream:
        assert stream.echo(b"before") == b"before"
        snapshot = guest.snapshot()
        assert stream.echo(b"after") == b"after"
    guest.post(change, **{"snapshot": snapshot["id"]} if change == "restore" else {})
    closed = await_cut()
    assert closed.code == 4409 and "restored, suspended" in closed.reason
    wait_until(lambda: others(raw) == 0, "the saved connections are closed")


@pytest.mark.full
def test_readers_that_stall_and_a_crowd_are_bounded_and_hold_up_nothing(guest, raw, web):
    wait_until(lambda: not any(url["connections"] for url in guest.caller.items(
        f"{guest.path}/urls")), "earlier connections have ended")
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(Stream(raw["ws_url"], b"flood\n")).receive()
        crowd = [stack.enter_context(Stream(raw["ws_url"], b"echo\n")) for _ in range(126)]
        assert all(stream.echo(b"%d" % i) == b"%d" % i for i, stream in enumerate(crowd))
        closed = Stream(raw["ws_url"]).await_close()
        assert closed.code == 4429 and "128 connections" in closed.reason
        assert error_of(web["http_url"]) == "too_many_requests"
        guest.type("echo keys > typed\n")
        guest.await_file("typed", "keys\n")
    wait_until(lambda: "error" not in ask(web["http_url"]) and others(raw) == 0, "all are closed")


def test_forward_carries_tcp_with_its_ends_and_resets(guest, raw):
    with forward(guest, RAW) as forwarder:
        connection = forwarder.connect(b"digest\n" + CONTENT)
        connection.shutdown(1)
        assert read_all(connection) == hashlib.sha256(CONTENT).digest()
        guest.caller.delete(f"{guest.path}/urls")  # so it must sign another
        assert read_all(forwarder.connect(b"give %d\n" % SIZE)) == CONTENT
        pytest.raises(ConnectionResetError, read_all, forwarder.connect(b"reset\n"))
        assert "port 7000" in forwarder.complaint()
        with forwarder.connect(b"flood\n") as leaver:
            leaver.recv(1)
        wait_until(lambda: read_all(forwarder.connect(b"others\n")) == b"0", "the flood has ended")


@pytest.mark.full
def test_a_reader_may_pause_for_longer_than_the_guest_keeps_an_unused_connection(guest, raw):
    with forward(guest, RAW) as forwarder, Stream(raw["ws_url"], b"echo\n") as idle:
        sizes = [300_000, 3 << 20, SIZE]
        slow = [forwarder.connect(b"give %d\n" % size) for size in sizes]
        time.sleep(45)
        assert [read_all(each) == random.Random(1).randbytes(size)
                for each, size in zip(slow, sizes)] == [True] * 3
        assert idle.echo(b"still here") == b"still here"


@pytest.mark.full
def test_urls_outlast_the_service_and_end_with_the_desktop(own_service):
    service = own_service("--pool", "0")
    guest = start_servers(service.identity().create(image="desktop"))
    raw, web = guest.url("port", port=RAW), guest.url("port", port=HTTP)
    with forward(guest, RAW) as forwarder:
        for end in service.kill, service.stop:
            connection = forwarder.connect(b"echo\n!")
            assert connection.recv(1) == b"!"
            end()
            pytest.raises(ConnectionResetError, read_all, connection)
            service.start()
            wait_until(lambda: others(raw) == 0, "the guest has dropped the old connection")
        assert read_all(forwarder.connect(b"give 9\n")) == random.Random(1).randbytes(9)
    await_cut = open_all_kinds(raw, web)
    guest.delete()
    assert await_cut().code == 4404
