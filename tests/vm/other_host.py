"""Stands in for hosts that cannot be installed here, by changing what a command sees."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import HOTDESK

NOBODY = 65534
KEYRINGS = Path("/usr/share/keyrings")
UBUNTU = "ID=ubuntu\nID_LIKE=debian\nVERSION_CODENAME=noble\n"

_REFUSING = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, int(sys.argv[1])),
         (6, 0, 0, 0x50000 | int(sys.argv[2])), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, NO_NEW_PRIVS, SET_SECCOMP = ctypes.CDLL(None).prctl, 38, 22
assert os.geteuid() == 0 or prctl(NO_NEW_PRIVS, 1, 0, 0, 0) == 0
assert prctl(SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execvp(sys.argv[3], sys.argv[3:])
"""


def refusing(call, error):
    """A prefix that runs a command with one system call failing."""
    return [sys.executable, "-c", _REFUSING, str(call), str(error)]


class OtherHost:
    """For root. A mount namespace with its own /etc, as Ubuntu 24.04 has it: no Debian sources,
    and a keyring from before Debian 13. Its ordinary user works in `directory`."""

    def __init__(self, directory):
        self.directory = directory
        self.program = Path(shutil.copy(HOTDESK, directory))
        self.images = directory / "images"
        self.setup = []
        os.chown(directory, NOBODY, NOBODY)
        self.write("os-release", UBUNTU)
        self.write("debian_version", "trixie/sid\n")
        self.write("subuid", "nobody:1000000:65536\n")
        self.write("subgid", "nobody:1000000:65536\n")
        self.write("apt/sources.list", "deb http://127.0.0.1:1/ubuntu noble main universe\n")
        keys = sorted(KEYRINGS.glob("debian-archive-bookworm-*.gpg"))
        (directory / "keyring").write_bytes(b"".join(key.read_bytes() for key in keys))
        (directory / "overlay").mkdir()

    def write(self, name, text):
        path = self.directory / "etc" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def restrict_user_namespaces(self):
        """Shows Ubuntu's switch. With a part of /proc covered like this, the kernel lets a user
        make namespaces and then refuses to mount /proc in them."""
        self.setup += ["mount -t tmpfs tmpfs /proc/sys/kernel",
                       "echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns"]

    def add_program(self, name, script):
        (self.directory / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.directory / name).chmod(0o755)

    def run(self, *arguments, program=None, as_root=False, stdin=subprocess.DEVNULL, **variables):
        script = "\n".join([
            "mount -t overlay -o lowerdir=/etc,upperdir=etc,workdir=overlay overlay /etc",
            "mount -t tmpfs tmpfs /etc/apt/sources.list.d",
            "mount -t tmpfs tmpfs /var/lib/apt/lists",
            f"mount --bind keyring {KEYRINGS}/debian-archive-keyring.gpg",
            *self.setup, 'exec "$@"'])
        user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        environment = {"PATH": f"{self.directory}:/usr/sbin:/usr/bin", "G_SLICE": "always-malloc",
                       "HOME": str(self.directory), "HOTDESK_IMAGES": str(self.images)}
        return subprocess.run(
            ["unshare", "--mount", "sh", "-ec", script, "sh", *user * (not as_root),
             program or self.program, *arguments],
            cwd=self.directory, env={**environment, **variables}, stdin=stdin,
            capture_output=True, text=True)
