"""Request bodies in chunks."""

import hashlib
import json
import os
import re
import socket
import subprocess

import pytest

from transport_server import read_to_end

HEAD = b"POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
ASKING = HEAD[:-2] + b"Expect: 100-continue\r\n\r\n"
CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"
LAST = b"GET /show/last HTTP/1.1\r\nConnection: close\r\n\r\n"


def statuses(replies):
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+) ", replies)]


def test_chunks_of_any_size_arrive_whole_on_one_connection(server):
    connection = server.connect()
    connection.connect()
    first = connection.sock
    for sizes in [], [1] * 3000, [15, 16, 255, 70_000], [5 << 20, 1, 300_000]:
        chunks = [os.urandom(size) for size in sizes]
        connection.request("PUT", "/digest", iter(chunks))
        reply = json.load(connection.getresponse())
        assert reply["md5"] == hashlib.md5(b"".join(chunks)).hexdigest()
        assert reply["largest"] < 512 * 1024
    assert connection.sock is first


def test_curl_uploads_from_a_pipe(server):
    content = os.urandom(3 << 20)
    trust = ["--cacert", server.certificate] if server.tls else []
    command = ["curl", "-sv", "--noproxy", "*", *trust, "-T", "-", server.url + "/digest"]
    done = subprocess.run(command, input=content, capture_output=True, check=True)
    assert b"chunked" in done.stderr and b"100 Continue" in done.stderr
    assert json.loads(done.stdout)["md5"] == hashlib.md5(content).hexdigest()


def test_extensions_and_trailers_are_dropped_wherever_the_body_is_cut(start):
    server = start()
    body = (b'2 ;a="b;c"\r\nhe\r\n00A;x\r\nllo\r\n0\r\n\r\n\r\n0;last\r\n'
            b"Content-Length: 5\r\nX-Extra: a trailer\r\n\r\n")
    for cut in range(len(body)):
        with server.send_raw(ASKING + body[:cut]) as peer:
            assert peer.recv(len(CONTINUE)) == CONTINUE
            peer.sendall(body[cut:] + LAST)
            replies = read_to_end(peer)
        assert statuses(replies) == [200, 200] and b"Injected" not in replies
        assert b"\r\n\r\nhello\r\n0\r\n\r\nHTTP/1.1" in replies


def test_pipelined_bodies_keep_their_bounds(server):
    inner = b"GET /show/inner HTTP/1.1\r\n\r\n"
    chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(inner), inner)
    unread = HEAD.replace(b"/echo", b"/missing") + chunks
    replies = read_to_end(server.send_raw((HEAD + chunks + unread) * 20 + LAST))
    assert statuses(replies) == [200, 404] * 20 + [200]
    assert replies.count(inner) == 20 and b'"/show/inner"' not in replies


def test_the_rest_of_an_unread_body_is_never_a_request(server):
    peer = server.send_raw(HEAD.replace(b"/echo", b"/missing") + b"%x\r\n" % len(LAST))
    first = peer.recv(65536)
    peer.sendall(LAST)
    assert statuses(first + read_to_end(peer)) == [404]


def test_broken_framing_is_explained_and_nothing_after_it_runs(start):
    server = start()
    sizes = [b"", b"-1", b"+1", b"0x1", b" 1", b"1 ", b"1 1", b"g", b";a", b"1" + b"0" * 16,
             b"1\n", b"1\rx", b"1;a\nb", b"1;a\0", b'1;a="\r"']
    bodies = [size + b"\r\nx\r\n0\r\n\r\n" for size in sizes] + [
        b"1\r\nxy\r\n0\r\n\r\n", b"1\r\nx\n0\r\n\r\n", b"2\r\nx\r\n0\r\n\r\n", b"0\r\n\n", b"0\r\n",
        b"0\r\n folded: a\r\n\r\n", b"0\r\n: a\r\n\r\n", b"0\r\nA: b\n\r\n", b"0\r\nA\r\n\r\n",
    ]
    for body in bodies:
        late = server.send_raw(ASKING)
        assert late.recv(len(CONTINUE)) == CONTINUE
        late.sendall(body + LAST)
        for replies in read_to_end(late), read_to_end(server.send_raw(HEAD + body + LAST)):
            assert statuses(replies) == [400] and b"the chunked body is broken" in replies, body


def test_a_head_that_could_be_framed_in_two_ways_is_refused(start):
    server = start()
    coding = b"Transfer-Encoding: chunked\r\n"
    heads = [HEAD.replace(coding, lines) for lines in [
        coding + b"Content-Length: 5\r\n", b"Content-Length: 0\r\n" + coding, coding * 2,
        coding + b"Content-Length:\r\n", b"Transfer-Encoding : chunked\r\n",
        coding + b"Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
        b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n",
    ]]
    heads += [HEAD.replace(b"chunked", value)
              for value in (b"", b"identity", b"gzip, chunked", b"chunked,", b"xchunked")]
    for head in [*heads, HEAD.replace(b"1.1", b"1.0")]:
        replies = read_to_end(server.send_raw(head.replace(b"POST", b"GET") + b"0\r\n\r\n" + LAST))
        assert statuses(replies) == [400], head


def test_the_limit_on_a_body_holds_to_the_byte(server):
    connection = server.connect()
    connection.request("POST", "/echo", iter([bytes(1 << 16)] * 16))
    assert connection.getresponse().read() == bytes(1 << 20)
    for more in [b"x"], [bytes(1 << 20)] * 20:
        status, reply = server.call("/echo", "POST", iter([bytes(1 << 16)] * 16 + more))
        assert status == 413 and str(1 << 20) in reply["error"]["message"]


@pytest.mark.parametrize("body", [
    b"1;" + b"e" * 40_000, b"1;%s\r\nx\r\n" % (b"e" * 99) * 400, b"0\r\n" + b"A: b\r\n" * 9000,
], ids=["one extension", "many", "trailers"])
def test_extensions_and_trailers_are_bounded(start, body):
    replies = read_to_end(start().send_raw(HEAD + body))
    assert statuses(replies) == [413] and b"32768" in replies


def test_a_body_that_is_cut_off_never_passes_for_a_whole_one(start):
    server = start()
    body = b"2\r\nhi\r\n0\r\nA: b\r\n\r\n"
    for cut in range(len(body)):
        with server.send_raw(HEAD + body[:cut]) as peer:
            peer.shutdown(socket.SHUT_WR)
            assert read_to_end(peer) == b""
    server.wait_for(handlers=0, lost_peers=len(body))
