"""A tiny system that Hotdesk did not build: Debian's kernel, GRUB, BusyBox and foreign/init."""

import fcntl
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, PATIENCE_S, wait_until

MIB = 1 << 20
DISK_BYTES, BOOT_OFFSET, JOURNAL_OFFSET, EXTRAS_OFFSET = 64 * MIB, MIB, 41 * MIB, 45 * MIB
MODULES = {
    "boot": "ahci sd_mod ehci_pci usbhid hid_generic evdev button efivarfs",
    "network": "e1000e",
    "graphics": "bochs",
    "agent": "virtio_pci virtio_console",
}
INIT = Path(__file__).parent / "foreign/init"
# Counts the new generation ids that the kernel has met since it first had entropy.
RESEEDS = "head -c1 /dev/random>/tmp/r;dmesg|grep -c fork"
# In text mode QEMU redraws the cursor 33 times a second, which starves a guest on a slow host.
# This moves GRUB's cursor off the screen, and gives Linux a graphics mode.
NO_TEXT_MODE = "outw 0x3d4 0x7f0e\nset gfxpayload=640x480x32\n"
KERNEL_COMMAND = """search --set=root --file /linux
linux /linux quiet cryptomgr.notests mitigations=off no_timer_check
initrd /initrd
boot
"""


def run(*argv, **options):
    env = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin"}
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, env=env, **options).stdout


def unpack_packages(directory):
    """They are not installed: the host needs neither another kernel nor an agent."""
    depends = run("apt-cache", "depends", "linux-image-amd64", text=True)
    kernel = re.search(r"Depends: (linux-image-\S+)", depends)[1]
    run("apt-get", "download", "-qq", kernel, "qemu-guest-agent", cwd=directory)
    for package in directory.glob("*.deb"):
        run("dpkg-deb", "--extract", package, directory)
    return kernel.removeprefix("linux-image-")


def gather_parts(parts, packages):
    release = unpack_packages(packages)
    # Firmware reads slowly, so all that the boot does not need is an archive on a partition.
    root, extras = parts / "root", packages / "extras"
    (extras / "modules").mkdir(parents=True)
    for name in "bin sbin usr/bin usr/sbin dev proc sys tmp modules".split():
        (root / name).mkdir(parents=True)
    shutil.copy(packages / f"boot/vmlinuz-{release}", parts / "linux")
    shutil.copy("/bin/busybox", root / "bin")
    if not (packages / "lib").exists():
        (packages / "lib").symlink_to("usr/lib")
    run("depmod", "-b", packages, release)
    for group, names in MODULES.items():
        plan = run("modprobe", "-d", packages, "-S", release, "-aD", *names.split(), text=True)
        paths = dict.fromkeys(map(Path, re.findall(r"^insmod (\S+)", plan, re.M)))
        for path in paths:
            shutil.copy(path, (root if group == "boot" else extras) / "modules")
        (root / f"modules/{group}.list").write_text("".join(f"{path.name}\n" for path in paths))
    agent = shutil.copy(packages / "usr/sbin/qemu-ga", extras)
    for library in re.findall(r"\s(/\S+)", run("ldd", agent, text=True)):
        (extras / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, extras / library[1:])
    run("tar", "-cf", parts / "extras.tar", "-C", extras, ".")


def cached_parts():
    parts = BUILD / "tests/foreign-parts"
    parts.parent.mkdir(exist_ok=True)
    with open(parts.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not parts.exists():
            with tempfile.TemporaryDirectory(dir=parts.parent) as scratch:
                gather_parts(Path(scratch, "parts"), Path(scratch))
                Path(scratch, "parts").rename(parts)
    return parts


def make_loader(scratch, firmware, text_mode):
    (scratch / "grub.cfg").write_text(("" if text_mode else NO_TEXT_MODE) + KERNEL_COMMAND)
    platform, module = ("x86_64-efi", "efi_gop") if firmware == "uefi" else ("i386-pc", "biosdisk")
    run("grub-mkimage", "-O", platform, "-o", scratch / "loader", "-c", scratch / "grub.cfg",
        "-p", "/", "part_msdos", "part_gpt", "fat", "search", "linux", "boot", module,
        *([] if text_mode else ["iorw", "vbe"]))
    return scratch / "loader"


def make_disk(path, firmware, text_mode=True):
    """A raw disk: GPT for "uefi", MBR for "bios"."""
    parts = cached_parts()
    with open(path, "wb") as disk:
        disk.truncate(DISK_BYTES)
        disk.seek(EXTRAS_OFFSET)
        disk.write((parts / "extras.tar").read_bytes())
    label, kind = ("gpt", "U") if firmware == "uefi" else ("dos", "6")
    table = f"label: {label}\n1MiB,40MiB,{kind}\n41MiB,4MiB,L\n,,L\n"
    run("sfdisk", "-q", path, input=table.encode())
    volume = ("-i", f"{path}@@{BOOT_OFFSET}")
    run("mformat", *volume, "-T", str(40 * MIB // 512), "-h", "16", "-s", "32")
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        root = shutil.copytree(parts / "root", scratch / "root")
        shutil.copy(INIT, root)
        names = "\n".join(str(file.relative_to(root)) for file in sorted(root.rglob("*")))
        archive = run("busybox", "cpio", "-o", "-H", "newc", input=names.encode(), cwd=root)
        (scratch / "initrd").write_bytes(archive)
        run("mcopy", *volume, parts / "linux", scratch / "initrd", "::")
        loader = make_loader(scratch, firmware, text_mode)
        if firmware == "uefi":
            run("mmd", *volume, "::EFI", "::EFI/BOOT")
            run("mcopy", *volume, loader, "::EFI/BOOT/BOOTX64.EFI")
        else:
            with open(path, "r+b") as disk:
                disk.write(Path("/usr/lib/grub/i386-pc/boot.img").read_bytes()[:440])
                disk.seek(512)
                disk.write(loader.read_bytes())
    return path


class Foreign:
    """A desktop of such a disk, judged by the journal that it writes there."""

    def __init__(self, desktop, images):
        self.desktop, self.images, self.service = desktop, images, desktop.caller.service

    def layers(self):
        record = self.service.record(self.desktop)
        version = self.images / record["image"] / record["image_version"]
        own = self.service.directory_of(self.desktop.id)
        return [version / "disk.qcow2", *version.glob(f"template-{record['template_accel']}/lyr_*"),
                *(own / f"{layer['id']}.qcow2" for layer in record["layers"])]

    def journal(self):
        node = None
        for path in self.layers():
            file = {"driver": "file", "filename": str(path), "locking": "off"}
            node = {"driver": "qcow2", "file": file, "backing": node}
        part = {"driver": "raw", "offset": JOURNAL_OFFSET, "size": 65536, "file": node}
        with tempfile.NamedTemporaryFile() as copy:
            run("qemu-img", "convert", "json:" + json.dumps(part), copy.name)
            return copy.read().rstrip(b"\0").decode().splitlines()

    def await_boots(self, count):
        wait_until(lambda: self.journal().count("booted") == count, "it has booted",
                   timeout=2 * PATIENCE_S)

    def say(self, line):
        """Types a line, and gives those that the journal gains."""
        before = len(self.journal())
        self.desktop.type(line + "\n")
        return wait_until(lambda: self.journal()[before:], f"the guest has noted {line!r}")

    def sh(self, command):
        return "\n".join(self.say(f"!{command};echo .")).removesuffix(".").strip()
