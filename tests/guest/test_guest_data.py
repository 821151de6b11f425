"""hotdesk-data, on a socket in place of its port."""

import base64
import json
import os
import random
import socket

import pytest
from guest_harness import BUILD, PATIENCE_S, Refused

PIECE_BYTES = 256 * 1024
RESET = b"#" * PIECE_BYTES + b"#\n"


class Host:
    def __init__(self, spawn, directory):
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE_S)
        with theirs:
            spawn([BUILD / "hotdesk-data", str(theirs.fileno())], pass_fds=[theirs.fileno()],
                  cwd=directory)
        self.stream = self.socket.makefile("rb")

    def encode(self, op, payload=b"", id=1, **fields):
        line = json.dumps({"id": id, "op": op, "bytes": len(payload), **fields}).encode()
        return line + b"\n" + (payload and payload + b"\n")

    def receive(self):
        while (line := self.stream.readline()) == b"\n":
            pass
        reply = json.loads(line)
        if "error" in reply:
            raise Refused(reply["error"])
        return {**reply, "payload": self.stream.read(reply.get("bytes", 0))}

    def call(self, op, payload=b"", **fields):
        self.socket.sendall(self.encode(op, payload, **fields))
        return self.receive()


@pytest.fixture
def host(spawn, tmp_path):
    return Host(spawn, tmp_path)


def test_any_bytes_go_in_and_come_out(host, tmp_path):
    pieces = [random.Random(1).randbytes(PIECE_BYTES), b'\n{"id":1,"op":"close"}\n', b"\0"]
    handle = host.call("open", path="file", mode="wb")["handle"]
    for piece in pieces:
        assert host.call("write", piece, handle=handle)["count"] == len(piece)
    host.call("close", handle=handle)
    assert (tmp_path / "file").read_bytes() == b"".join(pieces)
    handle = host.call("open", path="file", mode="rb")["handle"]
    host.call("seek", handle=handle, offset=PIECE_BYTES)
    assert host.call("read", handle=handle, count=100)["payload"] == b"".join(pieces[1:])
    assert host.call("read", handle=handle, count=100)["payload"] == b""


def test_a_request_that_was_cut_anywhere_is_dropped_and_the_next_is_understood(host, tmp_path):
    handle = host.call("open", path="file", mode="wb")["handle"]
    whole = host.encode("write", b"x" * PIECE_BYTES, handle=handle)
    line_bytes = whole.index(b"\n")
    for size in 1, line_bytes, line_bytes + 1, line_bytes + 2, len(whole) - 2, len(whole) - 1:
        host.socket.sendall(whole[:size] + RESET)
        assert host.call("write", b"!", handle=handle, id=2)["id"] == 2
    assert (tmp_path / "file").read_bytes() == b"!" * 6


def test_a_command_holds_up_no_other_request(host, tmp_path):
    os.mkfifo(tmp_path / "gate")
    host.socket.sendall(host.encode("run", argv=["/bin/cat", "gate"], id=7))
    reply = host.call("run", argv=["/bin/sh", "-c", "cat; printf err >&2"],
                      input=base64.b64encode(b"\0\xff").decode())
    assert (reply["payload"], reply["stdout_bytes"]) == (b"\0\xfferr", 2)
    (tmp_path / "gate").write_text("late")
    reply = host.receive()
    assert (reply["id"], reply["payload"]) == (7, b"late")


def test_files_that_nobody_closes_give_way_to_those_in_use(host):
    used, forgotten = (host.call("open", path="/dev/zero")["handle"] for _ in range(2))
    for _ in range(300):
        host.call("open", path="/dev/null")
        assert host.call("read", handle=used, count=1)["payload"] == b"\0"
    with pytest.raises(Refused, match="no longer open"):
        host.call("read", handle=forgotten, count=1)


@pytest.mark.parametrize("op, fields, words", [
    ("open", {"path": "missing"}, "missing: No such file or directory"),
    ("open", {"path": 7}, "No such file"),
    ("close", {"handle": 0}, "no longer open"),
    ("run", {"argv": []}, "argv must list"),
    ("run", {"argv": ["/missing"]}, "cannot run /missing"),
    ("dance", {}, "unknown op"),
])
def test_a_bad_request_is_refused_with_its_cause(host, op, fields, words):
    with pytest.raises(Refused, match=words):
        host.call(op, **fields)
