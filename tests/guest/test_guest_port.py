import os
import socket
import time
from pathlib import Path

import pytest
from guest_harness import Guest, Refused, eventually


@pytest.fixture
def alone(spawn):
    return Guest(spawn, env={})


def sleeps_through(process, duration_s):
    status = Path(f"/proc/{process.pid}/status")

    def activity():
        return [line for line in status.read_text().splitlines()
                if line.startswith("State") or "ctxt_switches" in line]

    before = activity()
    time.sleep(duration_s)
    return "sleeping" in before[0] and activity() == before


def test_hello_works_without_x(alone):
    assert alone.call("hello") == {"version": 1, "ready": False,
                                   "capabilities": ["clipboard", "windows", "unicode",
                                                    "elements"]}
    with pytest.raises(Refused, match="X server is not running"):
        alone.call("sync")


@pytest.mark.parametrize("line", [
    b"", b'{"id":1,"op":"hel', b"\xff\0", b"[1]", b'{"op":"hello"}', b"[" * 100_000,
    b'{"id":1,"op":"hello"}' + b" " * (8 << 20),
], ids=["empty", "cut", "binary", "array", "no id", "deep", "long"])
def test_broken_lines_are_skipped(alone, line):
    alone.socket.sendall(line + b"\n")
    assert alone.call("hello")["version"] == 1


@pytest.mark.parametrize("op", ["dance", "請" * 100, None])
def test_an_unknown_op_is_an_error(alone, op):
    with pytest.raises(Refused, match="unknown op"):
        alone.call(op)


def test_requests_are_answered_in_order(alone):
    for request in [alone.send("hello") for _ in range(100)]:
        assert alone.receive(request)["version"] == 1


def test_it_sleeps_while_idle_and_while_the_host_is_away(guest):
    guest.call("sync")
    eventually(lambda: sleeps_through(guest.process, 1))
    guest.socket.shutdown(socket.SHUT_RDWR)
    eventually(lambda: sleeps_through(guest.process, 1))


def test_it_follows_x_through_a_restart(spawn, start_server):
    server = start_server()
    guest = Guest(spawn)
    guest.call("clipboard_set", text="before")
    server.kill()
    server.wait()
    with pytest.raises(Refused, match="X server"):
        guest.call("sync")
    start_server(os.environ["DISPLAY"])
    assert guest.call("clipboard_get") == {"text": ""}
