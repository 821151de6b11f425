"""A service whose memory is watched, and requests that never send the body that they declare.

A test file imports `service` from here, and so has one of its own.
"""

import contextlib
import http.client
import json
import re
import resource
import shutil
from pathlib import Path

import pytest
from harness import PATIENCE_S, Refusal, Service
from resident import is_sanitized, PROMPT_FREEING, peak_mib

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
UNTOUCHED_MIB = 256  # of threads' stacks and the like, which the kernel's cap counts too


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bounded")
    with Service(directory, "--pool", "0", env=PROMPT_FREEING) as own:
        yield own
    shutil.rmtree(directory)


@contextlib.contextmanager
def capped(service, mib, tasks=0):
    """The service may grow by this much meanwhile, and must still answer. The sanitizer maps
    terabytes, so only a build without it is also held to that by the kernel."""
    pid = service.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_DATA)
    if not is_sanitized(pid):
        mapped = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        cap = mapped * KIB + (mib + UNTOUCHED_MIB) * MIB + tasks * 512 * KIB
        resource.prlimit(pid, resource.RLIMIT_DATA, (cap, limits[1]))
    peak_mib(service)
    before = peak_mib(service)
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_DATA, limits)
    assert peak_mib(service) - before < mib
    assert service.admin.get("/v1/whoami")


def declare(caller, method, path, size):
    """Sends only a head. Gives the connection if the service asks for the body."""
    connection = http.client.HTTPConnection("127.0.0.1", caller.service.port, timeout=PATIENCE_S)
    connection.request(method, path, headers={"Authorization": f"Bearer {caller.token}",
                                              "Content-Length": size, "Expect": "100-continue"})
    with connection.sock.makefile("rb") as reply:
        status = int(reply.readline().split()[1])
        headers = http.client.parse_headers(reply)
        if status == 100:
            return connection
        with contextlib.closing(connection):
            raise Refusal(status, json.loads(reply.read(int(headers["Content-Length"])))["error"])
