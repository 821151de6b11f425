"""The two ways to carry TCP to a guest's port."""

import contextlib
import os
import re
import socket
import subprocess

import websocket
from harness import HOTDESK, PATIENCE_S, Closed


class Stream:
    """One connection through a `ws_url`."""

    def __init__(self, url, first=b""):
        self.ws = websocket.create_connection(url, timeout=PATIENCE_S, http_no_proxy=["*"])
        self.received = b""
        if first:
            self.ws.send_binary(first)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.ws.shutdown()

    def receive(self):
        opcode, data = self.ws.recv_data()
        if opcode == websocket.ABNF.OPCODE_CLOSE:
            raise Closed(int.from_bytes(data[:2], "big"), data[2:].decode())
        self.received += data

    def echo(self, data):
        self.received = b""
        self.ws.send_binary(data)
        while len(self.received) < len(data):
            self.receive()
        return self.received

    def await_close(self):
        with self:
            try:
                while True:
                    self.receive()
            except Closed as closed:
                return closed


class Forwarder:
    def __init__(self, process):
        self.process = process
        line = process.stdout.readline()
        self.port = int(re.fullmatch(r"listening on 127\.0\.0\.1:(\d+)\n", line)[1])

    def connect(self, first=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE_S)
        connection.sendall(first)
        return connection

    def complaint(self):
        return next(line for line in self.process.stderr if line.startswith("hotdesk"))


@contextlib.contextmanager
def forward(desktop, port):
    """`hotdesk desktop forward`, with the key of the desktop's caller."""
    env = {**os.environ, "HOTDESK_URL": desktop.caller.service.url,
           "HOTDESK_TOKEN": desktop.caller.token}
    with subprocess.Popen([HOTDESK, "desktop", "forward", desktop.id, str(port)], env=env,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Forwarder(process)
            assert process.poll() is None, process.stderr.read()
        finally:
            process.kill()
