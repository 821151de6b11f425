"""Bodies without a declared length, from real clients to a real guest."""

import http.client
import json
import os
import socket
import struct
import subprocess

import pytest
from bounded import MIB
from harness import PATIENCE_S, refusal, wait_until

NODE_CLIENT = """
const [url, token, method] = process.argv.slice(1);
const headers = { authorization: `Bearer ${token}`, accept: "application/json" };
const request = require("http").request(url, { method, headers }, (r) => r.pipe(process.stdout));
process.stdin.on("data", (piece) => request.write(piece)).on("end", () => request.end());
"""


@pytest.fixture(scope="module")
def desktop(service):
    created = service.identity().create(image="desktop")
    yield created
    created.delete()


def curl(caller, method, path):
    return ["curl", "-s", "--noproxy", "*", "-X", method, "-T", "-", caller.service.url + path,
            "-H", f"Authorization: Bearer {caller.token}"]


def node(caller, method, path):
    return ["node", "-e", NODE_CLIENT, caller.service.url + path, caller.token, method]


def send(client, caller, method, path, content):
    content = json.dumps(content).encode() if isinstance(content, dict) else content
    done = subprocess.run(client(caller, method, path), input=content, check=True,
                          capture_output=True, timeout=PATIENCE_S)
    return json.loads(done.stdout)


def begin(caller, method, path, content):
    """Sends one chunk, and leaves the body unfinished."""
    connection = http.client.HTTPConnection("127.0.0.1", caller.service.port, timeout=PATIENCE_S)
    connection.request(method, path, headers={"Authorization": f"Bearer {caller.token}",
                                              "Transfer-Encoding": "chunked"})
    connection.send(b"%x\r\n%s\r\n" % (len(content), content))
    return connection


@pytest.mark.parametrize("client", [curl, node])
def test_files_actions_and_tools_take_chunks(desktop, client):
    caller, name = desktop.caller, client.__name__
    for content in os.urandom(700_000), b"":
        reply = send(client, caller, "PUT", f"{desktop.path}/files?path={name}", content)
        assert reply == {"path": name, "bytes": len(content)} and desktop.read(name) == content
    typing = {"actions": [{"action": "type", "text": f"echo typed > {name}\n"}]}
    assert send(client, caller, "POST", f"{desktop.path}/actions", typing)["ok"]
    desktop.await_file(name, "typed\n")
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert send(client, caller, "POST", "/mcp", call)["result"]["tools"]


def test_each_routes_limit_holds(service, desktop):
    for method, path, limit in [
        ("POST", f"{desktop.path}/actions", 4 * MIB), ("POST", f"{desktop.path}/exec", 16 * MIB),
        ("PUT", f"/v1/identities/{desktop.caller.name}/secrets/one", 65536),
    ]:
        refused = refusal(service.admin.call, method, path, iter([b" " * limit, b" "]))
        assert refused.code == "too_large" and str(limit) in refused.message


def test_an_upload_that_breaks_off_leaves_the_old_file(desktop):
    desktop.sh("mkdir cut; echo old > cut/file")
    for ending in b"", b"0\r\n", b"junk\r\n":
        upload = begin(desktop.caller, "PUT", f"{desktop.path}/files?path=cut/file", bytes(100_000))
        wait_until(lambda: desktop.sh("ls -A cut") != "file\n", "the draft is there")
        upload.send(ending)
        upload.sock.shutdown(socket.SHUT_WR)
        assert (b"chunked body is broken" in upload.sock.recv(65536)) == (ending == b"junk\r\n")
        upload.close()
        wait_until(lambda: desktop.sh("ls -A cut; cat cut/file") == "file\nold\n", "it is gone")


def test_an_archive_is_imported_only_if_its_body_ends(service, desktop, agent):
    admin, path = service.admin, f"/v1/snapshots/import?identity={agent.name}"
    desktop.sh("echo carried > note")
    archive = admin.get(f"/v1/snapshots/{desktop.snapshot()['id']}/archive", image="false")
    padding = struct.pack("<II", 0x184D2A50, MIB) + bytes(MIB)  # a frame that zstd skips
    upload = begin(admin, "POST", path, archive + padding)
    upload.send(b"junk")
    assert upload.getresponse().status == 400
    upload.close()
    assert agent.items("/v1/snapshots") == []
    (fork,) = agent.fork(send(curl, admin, "POST", path, archive))
    assert fork.read("note") == b"carried\n"
