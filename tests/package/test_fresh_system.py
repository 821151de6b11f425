"""The package on a minimal Debian under its own systemd, where there is no checkout."""

import contextlib
import json
import os
import platform
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.skipif(not os.environ.get("HOTDESK_FULL"), reason="only with --full"),
    pytest.mark.skipif(os.geteuid() != 0, reason="booting a container needs root"),
]


class System:
    def __init__(self, root):
        self.root = root

    @contextlib.contextmanager
    def booted(self):
        """It shares the host's network, where it needs only loopback and apt's sources."""
        container = subprocess.Popen(
            ["systemd-nspawn", "--boot", "--register=no", "--keep-unit", "--console=passive",
             "--link-journal=no", "--resolv-conf=off", "--system-call-filter=@known",
             "--timezone=off", "--directory", self.root],
            env={**os.environ, "SYSTEMD_NSPAWN_API_VFS_WRITABLE": "no"},
        )
        try:
            children = Path(f"/proc/{container.pid}/task/{container.pid}/children")
            deadline = time.monotonic() + 300
            while not self.has_booted(children.read_text().split()):
                assert container.poll() is None and time.monotonic() < deadline
                time.sleep(0.5)
            yield
        finally:
            container.send_signal(signal.SIGTERM)
            container.wait(600)

    def has_booted(self, children):
        self.init = children and children[-1]
        state = self.init and self.attempt("systemctl is-system-running").stdout.strip()
        return state in ("running", "degraded")

    def attempt(self, script, user="root"):
        command = ["nsenter", "--all", "--target", self.init, "runuser", "--login", user,
                   "--shell", "/bin/bash", "--command", f"set -e; {script}"]
        return subprocess.run(command, capture_output=True, text=True, timeout=3600)

    def sh(self, script, user="root"):
        done = self.attempt(script, user)
        assert done.returncode == 0, done.stderr + self.attempt("journalctl -n 40").stdout
        return done.stdout


@pytest.fixture(scope="module")
def system(package, tmp_path_factory):
    root = tmp_path_factory.mktemp("system") / "root"
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    subprocess.run(["mmdebstrap", "--variant=apt", "--include=systemd-sysv,dbus,adduser",
                    "--dpkgopt=force-unsafe-io", suite, root], check=True)
    for name in ("/etc/hosts", "/etc/resolv.conf"):
        shutil.copy(name, root / "etc")
    shutil.copy(package, root / "opt/hotdesk.deb")
    made = System(root)
    with made.booted():
        made.sh("apt-get update; apt-get install --yes --no-install-recommends /opt/hotdesk.deb")
    yield made
    shutil.rmtree(root)


def assert_guest_holds(system, user, text):
    """Asks the shell in the terminal for a variable, which only its memory holds."""
    system.sh("hotdesk desktop exec demo rm -f seen; hotdesk desktop type demo $'echo $N >seen\\n'",
              user)
    script = "hotdesk desktop exec demo sh -c 'until [ -s seen ]; do sleep 0.2; done; cat seen'"
    assert system.sh(script, user) == f"{text}\n"


def do_the_main_job(system, user):
    system.sh("hotdesk identity create demo; hotdesk desktop create demo", user)
    system.sh("hotdesk desktop type demo $'N=4711\\n'", user)
    assert_guest_holds(system, user, "4711")
    snapshot = json.loads(system.sh("hotdesk snapshot create demo --json", user))
    system.sh("hotdesk desktop type demo $'N=0\\n'", user)
    system.sh(f"hotdesk desktop restore demo {snapshot['id']}", user)
    assert_guest_holds(system, user, "4711")


def test_an_ordinary_user_builds_the_image_and_does_the_main_job(system):
    with system.booted():
        system.sh("adduser --disabled-password --gecos '' alice")
        system.sh("hotdesk doctor; hotdesk image build desktop", "alice")
        system.sh("setsid hotdesk serve --listen 127.0.0.1:0 >log 2>&1 &"
                  " timeout 120 sh -c 'until grep -q listening log; do sleep 0.2; done'", "alice")
        do_the_main_job(system, "alice")
        system.sh("hotdesk desktop delete --all", "alice")


def test_desktops_of_the_system_service_outlive_a_restart_and_a_reboot(system):
    machines = "cat /sys/fs/cgroup/{*/,}system.slice/hotdesk.service/cgroup.procs 2>/dev/null || :"
    with system.booted():
        system.sh("printf 'listen = 127.0.0.1:0\\npool = 0\\n' >> /etc/hotdesk/hotdesk.conf")
        system.sh("hotdesk image build desktop", "hotdesk")
        system.sh("systemctl enable --now hotdesk")
        do_the_main_job(system, "hotdesk")
        before = set(system.sh(machines).split())
        system.sh("systemctl restart hotdesk")
        assert before & set(system.sh(machines).split())
        assert_guest_holds(system, "hotdesk", "4711")
    with system.booted():
        shown = json.loads(system.sh("hotdesk desktop show demo --json", "hotdesk"))
        assert shown["state"] == "suspended"
        assert_guest_holds(system, "hotdesk", "4711")
        system.sh("apt-get remove --yes hotdesk; test -e /var/lib/hotdesk/home/hotdesk.db")
        assert system.sh(machines) == ""
