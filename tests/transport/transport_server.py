"""The test server of server.c, as a process."""

import http.client
import json
import os
import re
import resource
import socket
import ssl
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / os.environ.get("HOTDESK_BUILD", "build-asan") / "tests" / "transport_server"
NOTICE = re.compile("swapcontext functions|descriptors allows")


def make_certificate(directory):
    """The paths of a new certificate for loopback, which is its own authority, and of its key."""
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-days", "2", "-subj", "/CN=localhost", "-out", certificate, "-keyout", key,
         "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:desk.example.test"],
        check=True, capture_output=True,
    )
    return certificate, key


class Server:
    def __init__(self, listen="127.0.0.1:0", silence_ms=0, max_connections=0, max_for_peer=0,
                 tls=(), trusted_proxies="", descriptors=0):
        descriptors = descriptors or resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        self.process = subprocess.Popen(
            ["prlimit", f"--nofile={descriptors}",
             PROGRAM, listen, str(silence_ms), str(max_connections), str(max_for_peer), *tls],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "G_SLICE": "always-malloc", "ASAN_OPTIONS": "quarantine_size_mb=16",
                 "TRUSTED_PROXIES": trusted_proxies},
        )
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.communicate()[1]
        self.address = (urlsplit(self.url).hostname, urlsplit(self.url).port)
        self.certificate = tls and tls[0]
        self.tls = ssl.create_default_context(cafile=tls[0]) if tls else None

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            lines = self.process.communicate(timeout=20)[1].splitlines()
            complaints = "\n".join(line for line in lines if not NOTICE.search(line))
            assert self.process.returncode == 0 and not complaints, complaints

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(*self.address, timeout=20, context=self.tls)
        return http.client.HTTPConnection(*self.address, timeout=20)

    def send_raw(self, data):
        peer = socket.create_connection(self.address, timeout=20)
        if self.tls:
            peer = self.tls.wrap_socket(peer, server_hostname=self.address[0])
        peer.sendall(data)
        return peer

    def call(self, path, method="GET", body=None, headers=None):
        connection = self.connect()
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        reply = json.loads(response.read())
        connection.close()
        return response.status, reply

    def get(self, path):
        status, reply = self.call(path)
        assert status == 200, reply
        return reply

    def wait_for(self, **wanted):
        deadline = time.monotonic() + 15
        while not wanted.items() <= (state := self.get("/state")).items():
            assert time.monotonic() < deadline, state
            time.sleep(0.02)
        return state

    def status_field(self, name):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name + ":"))

    def is_at_rest(self, pings_a_second=0):
        """Whether it neither spins nor keeps waking during the next second."""

        def sample():
            fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
            return int(fields[13]) + int(fields[14]), self.status_field("voluntary_ctxt_switches")

        before, began = sample(), time.monotonic()
        time.sleep(1)
        ticks, wakes = (after - earlier for earlier, after in zip(before, sample()))
        wakes -= pings_a_second * (time.monotonic() - began)
        return ticks <= 10 and wakes <= (30 if self.tls else 10)


def read_to_end(peer):
    with peer.makefile("rb") as stream:
        return stream.read()
