"""Debian's own installer on a disc, from its first screen until it asks a mirror for its other
parts. There is no mirror, so nothing is partitioned or installed."""

import http.server
import shutil
import threading
from pathlib import Path

import pytest
from foreign_disk import run
from stock_debian import await_text
from test_install import install, make_disc

NETBOOT = Path("/usr/lib/debian-installer/images/12/amd64/text/debian-installer/amd64")
LOADER = """search --set=root --file /linux
set gfxpayload=800x600x16
linux /linux quiet mitigations=off priority=critical hostname=test domain=test ipv6.disable=1 \
mirror/country=manual mirror/http/hostname=mirror.test mirror/http/directory=/debian
initrd /initrd.gz
boot
"""


class Mirror(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_error(404)


@pytest.fixture
def mirror():
    with http.server.HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.full
def test_it_is_driven_until_it_asks_for_a_mirror(own_service, mirror, tmp_path):
    root = tmp_path / "debian"
    root.mkdir()
    for name in "linux", "initrd.gz":
        shutil.copy(NETBOOT / name, root)
    (root / "grub.cfg").write_text(LOADER)
    run("grub-mkimage", "-O", "i386-pc-eltorito", "-o", root / "loader", "-c", root / "grub.cfg",
        "-p", "/", "biosdisk", "iso9660", "search", "linux", "vbe", "boot")
    disc = make_disc(root, "-R", "-b", "loader", "-no-emul-boot", "-boot-load-size", "4",
                     "-boot-info-table")
    service = own_service("--pool", "0", "--images", tmp_path / "images")
    agent = service.identity()
    service.cli("network", "add", agent.name, f"mirror.test:80=127.0.0.1:{mirror.server_port}")
    desktop = install(agent, disc, "--memory-mib", "1024")
    await_text(desktop, "Select a language")
    first = desktop.snapshot()
    desktop.type("\n")
    await_text(desktop, "Select your location")
    desktop.restore(first)
    for text in "Select a language", "Select your location", "Configure the keyboard":
        await_text(desktop, text)
        desktop.type("\n")
    await_text(desktop, "Bad archive mirror")
    assert "/debian/dists/bookworm/Release" in mirror.asked
