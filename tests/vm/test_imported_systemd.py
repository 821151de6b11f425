"""A stock Debian, with systemd and a display manager, installs the Linux guest program."""

import shutil
import tempfile
from pathlib import Path

import pytest
from foreign_disk import MIB, run
from harness import HOTDESK, Service
from imported_wine import await_gently, list_windows
from stock_debian import KERNEL_OPTIONS, await_text, bootstrap

pytestmark = pytest.mark.full

LOADER = f"""set gfxpayload=800x600x32
linux (hd0,1)/vmlinuz root=/dev/sda1 {KERNEL_OPTIONS}
initrd (hd0,1)/initrd.img
boot
"""


def make_disk(scratch):
    disk = scratch / "disk.raw"
    (scratch / "grub.cfg").write_text(LOADER)
    run("grub-mkimage", "-O", "i386-pc", "-o", scratch / "loader", "-c", scratch / "grub.cfg", "-p",
        "/", "biosdisk", "part_msdos", "ext2", "linux", "vbe", "boot")
    with open(disk, "wb") as file:
        file.write(Path("/usr/lib/grub/i386-pc/boot.img").read_bytes()[:440].ljust(512, b"\0"))
        file.write((scratch / "loader").read_bytes())
        file.truncate(2048 * MIB)
    run("sfdisk", "-q", "--wipe=never", disk, input=b"label: dos\n1MiB,,L\n")
    disk.chmod(0o666)
    bootstrap(scratch, [], {"etc/fstab": "/dev/sda1 / ext4 defaults 0 0\n"},
              f'mke2fs -qF -t ext4 -E offset={MIB} -d "$1" {disk} 2047M')
    return disk


@pytest.fixture
def service(tmp_path):
    with tempfile.TemporaryDirectory() as scratch:
        run(HOTDESK, "image", "import", "debian", make_disk(Path(scratch)), "--images",
            tmp_path / "images", "--memory-mib", "1024", "--cpus", "1", "--quiet-for", "10",
            "--time-zone", "UTC")
    with Service(tmp_path, "--pool", "0", "--images", tmp_path / "images") as started:
        yield started
    shutil.rmtree(tmp_path)


def test_the_program_starts_at_each_boot_and_passes_every_check(service):
    owner = service.identity()
    desktop = owner.create(image="debian")
    await_text(desktop, "xterm")
    desktop.type("sudo mount -r -L HOTDESK /mnt && sudo sh /mnt/linux/install anna\n")
    await_gently(lambda: "exec" in desktop.show()["capabilities"], "it runs")
    assert desktop.sh("id -un; systemctl is-enabled hotdesk-guest") == "anna\nenabled\n"
    assert "xterm" not in list_windows(desktop), "X lets it in only at the next sign-in"
    desktop.type("sudo systemctl reboot\n")
    await_gently(lambda: "xterm" in list_windows(desktop), "it is back")
    desktop.post("commit", name="installed")
    desktop.delete()
    done = service.cli("image", "check", "installed", "--identity", owner.name, check=False,
                       text=True)
    assert done.stdout.count(" passed ") == 8, done.stdout
