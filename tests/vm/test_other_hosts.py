"""Building images where the host is not Debian, or not the guest's release, or refuses mounts."""

import errno
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from harness import HOTDESK, ROOT
from other_host import UBUNTU, OtherHost, refusing

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="changing what /etc shows needs root")

MOUNT = 165


@pytest.fixture
def host():
    with tempfile.TemporaryDirectory(prefix="other host ") as directory:
        yield OtherHost(Path(directory))


class UnsignedArchive(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        release = b"Date: Thu, 01 Jan 2026 00:00:00 UTC\nComponents: main\n"
        self.send_response(200 if self.path.endswith("/Release") else 404)
        self.send_header("Content-Length", str(len(release)))
        self.end_headers()
        self.wfile.write(release)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def archive():
    with ThreadingHTTPServer(("127.0.0.1", 0), UnsignedArchive) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def suites_asked(archive, built):
    """What a build asked for, before it refused the archive for having no signature."""
    assert built.returncode == 1 and "is not signed" in built.stderr, built.stderr
    assert "--mirror" in built.stderr
    seen, archive.seen = archive.seen, []
    assert not [path for path in seen if "Packages" in path]
    return {path.removesuffix("/InRelease") for path in seen if path.endswith("/InRelease")}


def suites(release, main, security=None):
    return {f"{main}/dists/{release}", f"{main}/dists/{release}-updates",
            f"{security or main + '-security'}/dists/{release}-security"}


@pytest.mark.parametrize("system, line, release", [
    (UBUNTU, "", "bookworm"),
    (UBUNTU, "release: trixie", "trixie"),
    ("ID=debian\nVERSION_CODENAME=trixie\n", "", "trixie"),
    ("ID=debian\nVERSION_CODENAME=trixie\n", "release: bookworm", "bookworm"),
], ids=["ubuntu", "ubuntu-recipe", "debian", "debian-recipe"])
def test_the_release_is_the_recipes_else_a_debian_hosts(host, archive, system, line, release):
    host.write("os-release", system)
    (host.directory / "own.yaml").write_text(f"version: 1\nname: own\n{line}\n")
    built = host.run("image", "build", "own.yaml", "--mirror", f"{archive.url}/debian")
    assert suites_asked(archive, built) == suites(release, "/debian")


def test_the_mirror_is_the_option_else_the_variable_else_the_files(host, archive):
    (host.directory / "settings").write_text(
        f"mirror = {archive.url}/file\nsecurity-mirror = {archive.url}/safe\n")
    build = ["image", "build", "desktop", "--config", "settings"]
    variable = {"HOTDESK_MIRROR": f"{archive.url}/variable"}
    for winner, built in [
        ("/file", lambda: host.run(*build)),
        ("/variable", lambda: host.run(*build, **variable)),
        ("/option", lambda: host.run(*build, "--mirror", f"{archive.url}/option", **variable)),
    ]:
        assert suites_asked(archive, built()) == suites("bookworm", winner, "/safe")


def test_the_hosts_apt_proxy_is_used(host, archive):
    host.write("apt/apt.conf.d/proxy", f'Acquire::http::Proxy "{archive.url}";\n')
    mirror = "http://127.0.0.1:1/debian"
    built = host.run("image", "build", "desktop", "--mirror", mirror)
    assert suites_asked(archive, built) == suites("bookworm", mirror)


def test_a_build_that_may_not_mount_ends_before_it_downloads(archive, tmp_path):
    built = subprocess.run([*refusing(MOUNT, errno.EACCES), HOTDESK, "image", "build", "desktop",
                            "--images", tmp_path, "--mirror", f"{archive.url}/debian"],
                           capture_output=True, text=True)
    assert built.returncode == 1 and "--cap-add SYS_ADMIN" in built.stderr
    assert archive.seen == []


def test_under_apparmor_a_build_ends_with_the_command_that_installs_a_profile(host, archive):
    host.restrict_user_namespaces()
    built = host.run("image", "build", "desktop", "--mirror", f"{archive.url}/debian")
    assert built.returncode == 1 and archive.seen == []
    command = re.search(r"run: (sudo .*)", built.stderr)[1]
    checks = json.loads(host.run("doctor", "--json").stdout)["items"]
    assert [item["detail"].endswith(command) for item in checks
            if item["check"] == "namespaces"] == [True]
    _, program, *arguments = shlex.split(command)
    assert program == str(host.program)
    assert host.run(*arguments).returncode == 2

    # This kernel may have no AppArmor, so a stand-in takes the profile.
    profiles = host.directory / "etc/apparmor.d"
    profiles.mkdir()
    host.add_program("apparmor_parser", "exit 1")
    assert host.run(*arguments, as_root=True).returncode == 1
    assert list(profiles.iterdir()) == []
    host.add_program("apparmor_parser", 'test "$1" = --replace && cp "$2" loaded')
    assert host.run(*arguments, as_root=True).returncode == 0
    (profile,) = (path.read_text() for path in profiles.iterdir())
    assert f'"{program}" flags=(unconfined) {{\n  userns,\n}}' in profile
    assert (host.directory / "loaded").read_text() == profile


@pytest.fixture
def checkout(host):
    """Enough of one for scripts/run, with the program built. Its `sudo` only takes notes."""
    for folder in "scripts", "images/recipes":
        shutil.copytree(ROOT / folder, host.directory / "checkout" / folder)
    (host.directory / "checkout/build").mkdir()
    os.link(host.program, host.directory / "checkout/build/hotdesk")
    host.add_program("cmake", "")
    host.add_program("sudo", 'echo "$*" >>"$HOME/sudo.log"')
    (host.directory / "sudo.log").touch()
    (host.directory / "sudo.log").chmod(0o666)
    return host.directory / "checkout"


def test_scripts_run_installs_what_ubuntu_needs_and_passes_on_the_mirror(host, checkout, archive):
    host.add_program("dpkg-query", "echo installed cmake")
    ran = host.run("--pool", "0", "--mirror", f"{archive.url}/a",
                   f"--security-mirror={archive.url}/b", program=checkout / "scripts/run")
    assert suites_asked(archive, ran) == suites("bookworm", "/a", "/b")
    installed = set((host.directory / "sudo.log").read_text().split())
    assert {"qemu-system-modules-opengl", "debian-archive-keyring"} <= installed


@pytest.mark.parametrize("answer", ["y", ""])
def test_scripts_run_installs_the_profile_only_if_told_to(host, checkout, archive, answer):
    commands = "checkout/build/hotdesk doctor --install-apparmor-profile\n" if answer else ""
    host.restrict_user_namespaces()
    host.add_program("dpkg-query", "sed 's/ .*//; s/^/installed /' scripts/lib/packages-run.txt")
    keyboard, terminal = os.openpty()
    with open(keyboard, "w") as keys, open(terminal) as stdin:
        print(answer, file=keys, flush=True)
        ran = host.run("--mirror", f"{archive.url}/debian", program=checkout / "scripts/run",
                       stdin=stdin)
    assert (host.directory / "sudo.log").read_text() == commands
    assert ran.stderr.count("building an image needs namespaces") == (2 if commands else 1)


@pytest.mark.full
def test_an_ordinary_user_builds_a_release_that_the_host_does_not_run(host, own_service):
    ours = Path("/etc/os-release").read_text()
    release = "bookworm" if "VERSION_CODENAME=trixie" in ours else "trixie"
    (host.directory / "own.yaml").write_text(
        f"version: 1\nname: own\nbase: desktop\nrelease: {release}\npackages: [bc]\n")
    built = host.run("image", "build", "own.yaml", "--accel", "tcg")
    assert built.returncode == 0, built.stderr

    service = own_service("--images", host.images, "--accel", "tcg", "--pool", "0")
    desktop = service.identity().create(image="own")
    assert desktop.sh(". /etc/os-release; echo $VERSION_CODENAME") == f"{release}\n"
    desktop.type("echo Größe Řezáč $(echo 6*7 | bc) > typed\n")
    desktop.await_file("typed", "Größe Řezáč 42\n")
    assert desktop.sh("ls /usr/bin/gcc* /usr/include/stdio.h 2>/dev/null || true") == ""
