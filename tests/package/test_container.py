"""The Containerfile, built and run by the commands in docs/guides/container.md."""

import json
import os
import re
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
import websocket

pytestmark = [
    pytest.mark.skipif(not os.environ.get("HOTDESK_FULL"), reason="only with --full"),
    pytest.mark.skipif(os.geteuid() != 0, reason="these commands are for root"),
]

ROOT = Path(__file__).resolve().parents[2]
VOLUME = ["--volume", "hotdesk:/var/lib/hotdesk"]
KVM = ["--device", "/dev/kvm"] * Path("/dev/kvm").exists()

# Podman's own limits are higher than some hosts allow. This network needs no firewall rules.
SETTINGS = """[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
netns = "slirp4netns"
"""


@pytest.fixture
def podman(tmp_path):
    """With storage of its own, and a base image that needs no registry."""
    (tmp_path / "containers.conf").write_text(SETTINGS)
    command = ["podman", "--root", tmp_path / "storage", "--runroot", f"/run/hotdesk-{os.getpid()}"]

    def run(*arguments):
        done = subprocess.run([*command, *arguments], capture_output=True, text=True,
                              env={**os.environ, "CONTAINERS_CONF": tmp_path / "containers.conf"})
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout

    subprocess.run(["mmdebstrap", "--variant=apt", "--dpkgopt=force-unsafe-io", "bookworm",
                    tmp_path / "base.tar"], check=True)
    run("import", tmp_path / "base.tar", "base")
    yield run
    run("rm", "--all", "--force", "--time", "0")
    run("rmi", "--all", "--force")
    run("volume", "rm", "--all")


class Container:
    def __init__(self, podman):
        self.podman = podman

    def start(self):
        self.podman("run", "--detach", "--replace", "--name", "hotdesk", *VOLUME, *KVM,
                    "--publish", "127.0.0.1::7480", "--cap-add", "SYS_PTRACE",
                    "--stop-timeout", "900", "hotdesk")
        deadline = time.monotonic() + 300
        while "listening on" not in self.podman("logs", "hotdesk"):
            assert time.monotonic() < deadline
            time.sleep(0.5)
        self.url = "http://" + self.podman("port", "hotdesk", "7480").strip()

    def cli(self, *arguments):
        return self.podman("exec", "hotdesk", "hotdesk", *arguments)

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json"))

    def type_from_outside(self, token, desktop, text):
        """As an agent does: by a signed URL, through the published port."""
        request = urllib.request.Request(
            f"{self.url}/v1/desktops/{desktop}/urls", b'{"scope":"control"}',
            {"Authorization": f"Bearer {token}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            socket = websocket.create_connection(json.load(reply)["ws_url"], timeout=120,
                                                 http_no_proxy=["*"])
        socket.send(json.dumps({"id": "1", "actions": [{"action": "type", "text": text}],
                                "observe": {}}))
        while (message := json.loads(socket.recv())).get("id") != "1":
            pass
        assert message["ok"] and socket.recv().startswith(b"\xff\xd8")
        socket.close()

    def shell_variable(self):
        """Only the memory of the shell in the terminal holds it."""
        self.cli("desktop", "exec", "demo", "rm", "-f", "seen")
        self.cli("desktop", "type", "demo", "echo $N >seen\n")
        return self.cli("desktop", "exec", "demo", "sh", "-c",
                        "until [ -s seen ]; do sleep 0.2; done; cat seen").strip()


def test_the_main_job_runs_in_a_container_and_outlives_it(podman):
    podman("build", "--network", "host", "--build-arg", "BASE=localhost/base", "--tag", "hotdesk",
           ROOT)
    podman("run", "--rm", "--network", "host", *VOLUME, *KVM, "--cap-add", "SYS_ADMIN",
           "--security-opt", "apparmor=unconfined", "hotdesk", "image", "build", "desktop")
    container = Container(podman)
    container.start()
    checks = container.cli("doctor")
    assert re.search(r"^sandbox +ok", checks, re.M) and re.search(r"^filter +ok", checks, re.M)

    token = container.json("identity", "create", "demo")["token"]
    desktop = container.json("desktop", "create", "demo")["id"]
    container.type_from_outside(token, desktop, "N=Größe\n")
    assert container.shell_variable() == "Größe"
    snapshot = container.json("snapshot", "create", "demo")
    assert snapshot["method"] == "private_pages"
    container.type_from_outside(token, desktop, "N=0\n")
    assert container.shell_variable() == "0"
    container.cli("desktop", "restore", "demo", snapshot["id"])
    assert container.shell_variable() == "Größe"

    podman("stop", "hotdesk")
    assert podman("inspect", "--format", "{{.State.ExitCode}}", "--type", "container",
                  "hotdesk") == "0\n"
    container.start()
    assert container.json("desktop", "show", "demo")["state"] == "suspended"
    assert container.shell_variable() == "Größe"

    container.cli("desktop", "exec", "demo", "sync")
    podman("kill", "hotdesk")
    container.start()
    container.cli("desktop", "start", "demo")
    assert container.cli("desktop", "exec", "demo", "cat", "seen") == "Größe\n"
