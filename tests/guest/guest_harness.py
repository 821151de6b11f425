"""Runs the guest programs on this machine, against Xvfb. Never send `refresh` from here."""

import json
import os
import socket
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]
BUILD = SOURCE / os.environ.get("HOTDESK_BUILD", "build-asan")
FULL = bool(os.environ.get("HOTDESK_FULL"))
PATIENCE_S = 60


def eventually(probe):
    """Returns the first true result of `probe`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := probe()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def distinct_characters(count, start=0x4E00):
    return "".join(chr(start + i) for i in range(count))


class Refused(Exception):
    pass


class Guest:
    """The host's end of the port."""

    def __init__(self, spawn, **options):
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE_S)
        with theirs:
            fd = theirs.fileno()
            self.process = spawn([BUILD / "hotdesk-guest", str(fd)], pass_fds=[fd], **options)
        self.lines = self.socket.makefile("rb")
        assert self.lines.readline() == b"\n"
        self.next_id = 2**53 - 100_000

    def send(self, op, **fields):
        assert op != "refresh", "it would change this machine"
        self.next_id += 1
        request = {"id": self.next_id, "op": op, **fields}
        self.socket.sendall(json.dumps(request, ensure_ascii=False).encode() + b"\n")
        return self.next_id

    def receive(self, request_id):
        reply = json.loads(self.lines.readline())
        assert reply.pop("id") == request_id
        if "error" in reply:
            raise Refused(reply["error"])
        return reply

    def call(self, op, **fields):
        return self.receive(self.send(op, **fields))

    def type(self, text):
        for start in range(0, len(text), 256):
            self.call("type", text=text[start:start + 256])

    def window(self, title):
        return next((w for w in self.call("windows")["windows"] if w["title"] == title), None)


class Application:
    """A program with a window, which appends the text that it receives to a file."""

    def __init__(self, guest, process, title, log):
        self.process = process
        self.log = log
        eventually(log.exists)
        self.id = eventually(lambda: guest.window(title))["id"]
        guest.call("focus", window=self.id)

    def expect(self, text):
        expected = text.encode()
        eventually(lambda: len(self.log.read_bytes()) >= len(expected))
        received = self.log.read_bytes().decode()
        assert received == text, f"received {received!r}, expected {text!r}"
