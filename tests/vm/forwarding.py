"""The two ways to carry TCP to a guest's port."""

import contextlib
import os
import re
import socket
import subprocess
from pathlib import Path

import websocket
from harness import HOTDESK, PATIENCE_S, Closed

SERVERS = Path(__file__).with_name("port_servers.py")
RAW, HTTP = 7000, 8000


def start_servers(desktop):
    desktop.put("servers.py", SERVERS.read_bytes())
    desktop.exec("python3", "servers.py", background=True)
    desktop.await_file("listening", "yes")
    return desktop


class Stream:
    """One connection through a `ws_url`."""

    def __init__(self, url, first=b"", **options):
        self.ws = websocket.create_connection(url, PATIENCE_S, http_no_proxy=["*"], **options)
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


def forward(desktop, port):
    """`hotdesk desktop forward`, with the key of the desktop's caller."""
    env = {"HOTDESK_URL": desktop.caller.service.url, "HOTDESK_TOKEN": desktop.caller.token}
    return forward_with(env, desktop.id, port)


@contextlib.contextmanager
def forward_with(env, name, port):
    with subprocess.Popen([HOTDESK, "desktop", "forward", name, str(port)], env=os.environ | env,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Forwarder(process)
            assert process.poll() is None, process.stderr.read()
        finally:
            process.kill()
