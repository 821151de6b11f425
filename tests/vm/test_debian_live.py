"""Debian's live installer, Calamares, from a disc to an image, under Secure Boot with a TPM."""

import tempfile
from pathlib import Path

import pytest
from foreign_disk import run
from harness import PATIENCE_S
from imported_wine import await_gently
from signed_disk import add_signed_loader
from stock_debian import KERNEL_OPTIONS, await_text, bootstrap, read_text
from test_install import install, make_disc

PACKAGES = """apt busybox calamares-settings-debian dosfstools e2fsprogs efibootmgr fdisk
grub-efi-amd64 grub-efi-amd64-signed live-boot locales mokutil rsync shim-signed squashfs-tools
tzdata""".split()
FILES = {"etc/default/grub.d/fast.cfg":
         f"GRUB_TIMEOUT=0\nGRUB_CMDLINE_LINUX='{KERNEL_OPTIONS}'\nGRUB_DISABLE_OS_PROBER=true\n"}
LOADER = f"""search --set=root --file /live/filesystem.squashfs
linux /vmlinuz boot=live {KERNEL_OPTIONS}
initrd /initrd.img
boot
"""


def make_live_disc(scratch):
    root = scratch / "debian"
    (root / "live").mkdir(parents=True)
    for folder in root, root / "live":
        folder.chmod(0o777)
    bootstrap(scratch, PACKAGES, FILES,
              # The disc has no packages, and the guest no network.
              'sed -i "/- packages$/d" "$1"/etc/calamares/settings.conf',
              ': >"$1"/etc/apt/sources.list',
              'rm -r "$1"/var/lib/apt/lists/* "$1"/var/cache/apt/*',
              f'cp "$1"/vmlinuz "$1"/initrd.img {root}',
              f'mksquashfs "$1" {root}/live/filesystem.squashfs -quiet -no-progress -comp lz4')
    volume = ("-i", root / "efi")
    run("mformat", *volume, "-C", "-T", "16384")
    run("mmd", *volume, "::EFI", "::EFI/BOOT")
    add_signed_loader(volume, "")
    (root / "boot/grub").mkdir(parents=True)
    (root / "boot/grub/grub.cfg").write_text(LOADER)
    return make_disc(root, "-R", "-e", "efi", "-no-emul-boot")


def answer_the_installer(desktop):
    def go_on(text):
        desktop.act({"action": "key", "text": "alt+n"})
        await_text(desktop, text)

    await_text(desktop, "xterm")
    desktop.type("xset s off -dpms; sudo calamares\n")
    await_text(desktop, "This program will ask")
    for text in "The system language", "Keyboard Model", "Manual partitioning":
        go_on(text)
    desktop.act({"action": "click_text", "text": "This will delete"})
    await_text(desktop, "After")
    go_on("What is your name?")
    desktop.type("Bert\t\tledger\tsecret-4711\tsecret-4711")
    go_on("This is an overview")
    desktop.act({"action": "click_text", "text": "Install", "region": [640, 700, 1280, 800]})


@pytest.mark.full
def test_what_it_installs_boots_from_a_committed_image(own_service, tmp_path):
    service = own_service("--pool", "0", "--images", tmp_path / "images")
    agent = service.identity()
    with tempfile.TemporaryDirectory() as scratch:
        desktop = install(agent, make_live_disc(Path(scratch)), "--disk-gib", "16", "--secure-boot",
                          "--tpm", "--memory-mib", "1536")
    answer_the_installer(desktop)
    await_text(desktop, "All done", 30 * PATIENCE_S)
    desktop.act({"action": "click_text", "text": "Done", "region": [640, 600, 1280, 800]})
    await_gently(lambda: "xterm" not in read_text(desktop), "it restarts")
    await_text(desktop, "xterm")
    desktop.type("sudo mount -r -L HOTDESK /mnt && sudo sh /mnt/linux/install anna && sync\n")
    await_gently(lambda: "exec" in desktop.show()["capabilities"], "our program runs")
    desktop.sh("sync")
    service.cli("image", "commit", desktop.id, "debian")
    desktop.delete()

    # The disk has no default loader, so this needs the entry that the installer gave the firmware.
    clone = agent.create(image="debian")
    clone.post("reboot", force=True)
    await_text(clone, "xterm")
    facts = clone.sh("findmnt -no SOURCE /; id -un bert; mokutil --sb-state; ls /dev/tpm0")
    assert facts.splitlines() == ["/dev/sda2", "bert", "SecureBoot enabled", "/dev/tpm0"]
