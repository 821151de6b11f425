import hashlib
import http.client
import json
import os
import re
import resource
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest

from transport_server import PROGRAM, read_to_end

PIECE = 64 * 1024


def curl(server, *arguments):
    command = ["curl", "--silent", "--noproxy", "*", "--max-time", "20", *arguments]
    command += ["--cacert", server.certificate] if server.tls else []
    return subprocess.run(command, capture_output=True, check=True).stdout


def streamed(pieces):
    return b"".join(bytes([i % 256]) * PIECE for i in range(pieces))


def test_a_handler_sees_the_request(server):
    headers = {"Authorization": "Bearer a b", "X-Extra": "kept"}
    assert server.call("/show/a%20b+c?x=1&xy=2&x=3&bare&empty=", "DELETE", None, headers)[1] == {
        "method": "DELETE",
        "path": "/show/a b c",
        "query": [["x", "1"], ["xy", "2"], ["x", "3"], ["bare", ""], ["empty", ""]],
        "peer": "127.0.0.1",
        "authorization": "Bearer a b",
        "extra": "kept",
    }


@pytest.mark.parametrize(
    "value",
    ["a+b c;d&e=f%g%20?", "März 請求 #1 (50%)+x.xlsx", "/a//b/../c/./", " edge\t", "x" * 8000],
    ids=range(5),
)
def test_an_encoded_value_survives(server, value):
    query = urlencode({"v": value, "last": "1"}, quote_via=quote)
    assert server.get("/show?" + query)["query"] == [["v", value], ["last", "1"]]


@pytest.mark.parametrize(
    "query, code",
    [("x" * 9000, "too_large"), ("%ff", "invalid_request"), ("a%0Ab", "invalid_request")],
    ids=["long", "not-utf8", "line-break"],
)
def test_a_bad_url_is_refused(server, query, code):
    assert server.call("/show?v=" + query)[1]["error"]["code"] == code


def test_one_connection_carries_many_requests(server):
    connection = server.connect()
    connection.connect()
    first = connection.sock
    for method in ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] * 3:
        for body in [None, b"", b"x", os.urandom(700_000)]:
            connection.request(method, "/echo", body)
            assert connection.getresponse().read() == (body or b"")
    connection.request("HEAD", "/show")
    assert connection.getresponse().read() == b""
    connection.request("GET", "/show")
    assert json.load(connection.getresponse())["method"] == "GET"
    assert connection.sock is first


def test_pipelined_requests_are_answered_in_order(server):
    peer = server.send_raw(
        b"GET /show/1 HTTP/1.1\r\nHost: a\r\n\r\n"
        b"GET /show/2?sleep_ms=100 HTTP/1.1\r\nHost: a\r\n\r\n"
        b"GET /show/3 HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"
    )
    replies = read_to_end(peer)
    assert replies.index(b"/show/1") < replies.index(b"/show/2") < replies.index(b"/show/3")


def test_pipelined_bodies_are_answered_and_wait_without_spinning(server):
    echo = b"POST /echo HTTP/1.1\r\nContent-Length: 4\r\n\r\n<%02d>"
    peer = server.send_raw(
        echo % 0 + b"GET /show?sleep_ms=2000 HTTP/1.1\r\n\r\n"
        + b"".join(echo % i for i in range(1, 50)) + b"\r\nGET /show HTTP/1.0\r\n\r\n"
    )
    server.wait_for(handlers=1)
    assert server.is_at_rest()
    assert re.findall(rb"<(\d+)>", read_to_end(peer)) == [b"%02d" % i for i in range(50)]


@pytest.mark.parametrize("head, status", [
    (b"POST /echo HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 1\r\n\r\n", 400),
    (b"POST /echo HTTP/1.1\r\nContent-Length : 1\r\n\r\n", 400),
    (b"POST /echo HTTP/1.1\r\nContent-Length:\r\n\r\n", 400),
    (b"POST /echo HTTP/1.1\r\nA: b\nContent-Length: 1\r\n\r\n", 400),
    (b"GET /show HTTP/1.1\r\nA: b\r\n folded\r\n\r\n", 400),
    (b"GET /show HTTP/1.1\r\nA: \0\r\n\r\n", 400),
    (b"GET /show HTTP/1.1\n\n", 400),
    (b"GET /show?%zz HTTP/1.1\r\n\r\n", 400),
    (b"GET /show?%00 HTTP/1.1\r\n\r\n", 400),
    (b"GET /show/..%2Fshow HTTP/1.1\r\n\r\n", 400),
    (b"GET show HTTP/1.1\r\n\r\n", 400),
    (b"TRACE /show HTTP/1.1\r\n\r\n", 405),
    (b"GET /show HTTP/1.1\r\n" + b"A: b\r\n" * 101 + b"\r\n", 413),
    (b"GET /show HTTP/1.1\r\nA: " + b"b" * 40_000 + b"\r\n\r\n", 413),
], ids=range(14))
def test_a_doubtful_head_is_refused_and_nothing_after_it_runs(start, head, status):
    replies = read_to_end(start().send_raw(head + b"GET /show HTTP/1.1\r\n\r\n"))
    assert re.findall(rb"HTTP/1.1 (\d+) ", replies) == [b"%d" % status]


def test_dots_and_double_slashes_are_resolved(server):
    for path in "//a/../show/./b//c/", "/../../show/b/c/", "http://a/x/%2e%2e/show/b/c/":
        assert server.get(path)["path"] == "/show/b/c/"


def test_a_head_that_trickles_is_cut(start):
    peer = start(silence_ms=500).send_raw(b"GET /show HTTP/1.1\r\nA: ")
    with pytest.raises(ConnectionError):
        for _ in range(300):
            peer.sendall(b"b")
            time.sleep(0.05)


@pytest.mark.parametrize("head", [
    b"GET /show/1 HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n",
    b"GET /show/1 HTTP/1.0\r\n\r\n",
    b"GET /show/1?p=%ff HTTP/1.1\r\nHost: a\r\n\r\n",
    b"POST /show/1 HTTP/1.1\r\nHost: a\r\nContent-Length: 99999\r\n\r\nsome",
    b"GET /show/1?sleep_ms=200 HTTP/1.1\r\nHost: a\r\n\r\n",
])
@pytest.mark.parametrize("reads_the_reply", [True, False])
def test_a_connection_that_the_peer_closes_is_let_go(server, head, reads_the_reply):
    def descriptors():
        return len(os.listdir(f"/proc/{server.process.pid}/fd"))

    before = descriptors()
    with server.send_raw(head) as peer:
        assert not reads_the_reply or peer.recv(65536).startswith(b"HTTP/1.")
    time.sleep(0.3)
    deadline = time.monotonic() + 15
    while descriptors() != before:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_post_without_a_length_has_no_body(server):
    assert curl(server, "-X", "POST", "-w", "%{http_code}", server.url + "/echo") == b"200"


def test_an_offer_of_http2_is_ignored(server):
    reply = curl(server, "--http2", "-d", "hi", "-w", "%{http_version}", server.url + "/echo")
    assert reply == b"hi1.1"


def test_a_header_value_cannot_add_a_header(server):
    connection = server.connect()
    connection.request("GET", "/echo", headers={"X-Extra": "1"})
    assert connection.getresponse().getheader("Note") == "a  Injected: b"


def test_an_upload_is_held_back_and_takes_bounded_memory(server):
    block, count = os.urandom(1 << 20), 1024 if os.environ.get("HOTDESK_FULL") else 192
    expected = hashlib.md5()
    for _ in range(count):
        expected.update(block)
    before_kib = server.status_field("VmHWM")
    headers = {"Content-Length": str(count << 20)}
    reply = server.call("/digest?sleep_ms=500", "PUT", [block] * count, headers)[1]
    assert reply["md5"] == expected.hexdigest()
    assert reply["largest"] < 512 * 1024
    assert server.status_field("VmHWM") - before_kib < 96 * 1024


def test_continue_is_sent_only_when_the_body_is_wanted(server):
    head = b"PUT %s HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n"
    assert read_to_end(server.send_raw(head % b"/missing")).startswith(b"HTTP/1.1 404")
    peer = server.send_raw(head % b"/echo")
    assert peer.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    peer.sendall(b"hi")
    assert peer.recv(1000).endswith(b"\r\n\r\nhi")


def test_a_reply_before_the_body_reaches_the_client(server):
    connection = server.connect()
    connection.request("POST", "/echo", bytes(30 << 20))
    response = connection.getresponse()
    assert (response.status, json.load(response)["error"]["code"]) == (413, "too_large")
    connection.request("POST", "/echo", b"next")
    assert connection.getresponse().read() == b"next"


@pytest.mark.parametrize("length", ["-1", "12x", "9" * 30])
def test_a_bad_length_is_refused(server, length):
    assert server.call("/echo", "POST", None, {"Content-Length": length})[0] == 400


@pytest.mark.parametrize(
    "junk", [b"\x16\x03\x01\x00junk\r\n\r\n", b"GET /" + b"x" * 50_000], ids=["tls", "endless"]
)
def test_junk_ends_only_its_own_connection(server, junk):
    try:
        assert b" 200 " not in read_to_end(server.send_raw(junk))
    except ConnectionResetError:
        pass
    assert server.get("/show")["path"] == "/show"


def test_a_handler_that_does_not_reply_gives_500(server):
    assert server.call("/forget")[1]["error"]["code"] == "internal"


@pytest.mark.parametrize("length", ["", f"&length={300 * PIECE}"])
def test_a_reply_streams(server, length):
    connection = server.connect()
    for _ in range(2):
        connection.request("GET", "/stream?pieces=300" + length)
        assert connection.getresponse().read() == streamed(300)
    assert curl(server, "--http1.0", server.url + "/stream?pieces=300" + length) == streamed(300)


@pytest.mark.parametrize("fault", ["abort=1", f"length={4 * PIECE}", f"length={PIECE + 1}"])
def test_a_broken_reply_cannot_pass_for_a_whole_one(server, fault):
    connection = server.connect()
    connection.request("GET", "/stream?pieces=3&" + fault)
    with pytest.raises(http.client.IncompleteRead):
        connection.getresponse().read()


def test_a_stream_waits_for_its_reader_and_ends_when_it_goes(server):
    peer = server.send_raw(b"GET /stream?pieces=99999 HTTP/1.1\r\nHost: a\r\n\r\n")
    time.sleep(0.5)
    assert server.is_at_rest()
    assert 0 < server.get("/state")["streamed_bytes"] < 16 << 20
    peer.close()
    server.wait_for(handlers=0, lost_peers=1)


def test_a_peer_may_vanish_at_any_wait(server):
    for request in [
        b"PUT /digest HTTP/1.1\r\nContent-Length: 9\r\n\r\npart",
        b"PUT /digest?sleep_ms=300 HTTP/1.1\r\nContent-Length: 9999999\r\n\r\n" + bytes(300_000),
        b"GET /show?sleep_ms=300 HTTP/1.1\r\n\r\n",
        b"GET /sh",
    ]:
        peer = server.send_raw(request)
        time.sleep(0.1)
        peer.close()
    server.wait_for(handlers=0, lost_peers=2)
    assert server.is_at_rest()


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET /sh",
        b"GET /show HTTP/1.1\r\n\r\n",
        b"PUT /echo HTTP/1.1\r\nContent-Length: 9\r\n\r\n",
    ],
    ids=["nothing", "head", "idle", "body"],
)
def test_a_silent_peer_is_cut(start, sent):
    replies = read_to_end(start(silence_ms=300).send_raw(sent))
    assert replies.count(b" 200 ") == (1 if b"/show" in sent else 0)


def test_a_peer_that_takes_no_reply_is_cut(start):
    server = start(silence_ms=300)
    with server.send_raw(b"GET /stream?pieces=99999 HTTP/1.1\r\n\r\n"):
        server.wait_for(handlers=0, lost_peers=1)


def test_a_slow_handler_is_not_cut(start):
    wait_ms = 400_000 if os.environ.get("HOTDESK_FULL") else 1500
    connection = start(silence_ms=300).connect()
    connection.timeout = 500
    connection.request("PUT", f"/digest?sleep_ms={wait_ms}", bytes(3 << 20))
    assert connection.getresponse().status == 200


def test_stopping_ends_waiting_handlers(server):
    reader = server.send_raw(b"PUT /digest HTTP/1.1\r\nContent-Length: 9\r\n\r\n")
    writer = server.send_raw(b"GET /stream?pieces=99999 HTTP/1.1\r\n\r\n")
    server.wait_for(handlers=2)
    server.stop()
    assert read_to_end(reader) == b""
    writer.close()


def test_descriptors_above_1024_work_and_are_not_inherited(start):
    server = start()
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 4096), hard))
    held = [server.send_raw(b"") for _ in range(1100)]
    held[-1].sendall(b"GET /show HTTP/1.1\r\n\r\n")
    assert held[-1].recv(100).startswith(b"HTTP/1.1 200")
    for info in Path(f"/proc/{server.process.pid}/fdinfo").iterdir():
        flags = int(info.read_text().split()[3], 8)
        assert int(info.name) <= 2 or flags & os.O_CLOEXEC, info
    assert server.is_at_rest()


def test_it_listens_on_exactly_its_address(server):
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", server.address[1]))


def test_it_listens_on_ipv6(start):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this host has no IPv6 loopback")
    assert start(listen="[::1]:0").get("/show")["peer"] == "::1"


def test_a_port_is_free_again_right_after_a_kill(start):
    first = start()
    with first.send_raw(b"GET /show HTTP/1.1\r\n\r\n") as peer:
        peer.recv(1000)
        first.process.kill()
        first.process.communicate()
        assert start(listen=f"127.0.0.1:{first.address[1]}").url == first.url


def test_a_bad_address_is_explained(server):
    for listen, words in [
        (f"127.0.0.1:{server.address[1]}", "already in use"),
        ("0.0.0.0:0", "--allow-plain-http"),
        ("7480", "as in 127.0.0.1:7480"),
        ("127.0.0.1:70000", "as in 127.0.0.1:7480"),
        ("::1:7480", "[::1]:7480"),
    ]:
        result = subprocess.run([PROGRAM, listen, "0", "0", "0"], capture_output=True, text=True)
        assert result.returncode == 1 and words in result.stderr
