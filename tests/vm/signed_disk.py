"""The foreign system behind Debian's signed shim and GRUB, with tpm2-tools and foreign/tpm."""

import re
import shutil
import tarfile
import tempfile
from pathlib import Path

from foreign_disk import BOOT_OFFSET, DISK_BYTES, INIT, KERNEL_COMMAND, MIB, make_disk, run

LOAD_TOOLS = f"dd if=/dev/sda bs=1M skip={DISK_BYTES // MIB} status=none|tar x;. /tpm"


def add_tools(path):
    """They are an archive after the last partition."""
    programs = [shutil.which("tpm2"), *Path("/usr/lib").glob("*/libtss2-tcti-device.so.0")]
    libraries = re.findall(r"^\t.*?(/\S+)", run("ldd", *programs, text=True), re.M)
    with open(path, "r+b") as disk:
        disk.seek(DISK_BYTES)
        with tarfile.open(fileobj=disk, mode="w", dereference=True) as archive:
            for file in {*programs, *libraries}:
                archive.add(file)
            archive.add(INIT.with_name("tpm"), "tpm")
        disk.truncate((disk.tell() // MIB + 2) * MIB)
    run("sfdisk", "-q", "--relocate", "gpt-bak-std", path)


def add_signed_loader(volume, commands):
    """`volume` is mtools's options for a file system that has EFI/BOOT."""
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        run("apt-get", "download", "-qq", "shim-signed", "grub-efi-amd64-signed", cwd=scratch)
        for package in scratch.glob("*.deb"):
            run("dpkg-deb", "--extract", package, scratch)
        (scratch / "grub.cfg").write_text(commands)
        run("mmd", *volume, "::EFI/debian")
        for source, target in [("usr/lib/shim/shimx64.efi.signed", "BOOT/BOOTX64.EFI"),
                               ("usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed",
                                "BOOT/grubx64.efi"),
                               ("grub.cfg", "debian/grub.cfg")]:
            run("mcopy", "-o", *volume, scratch / source, f"::EFI/{target}")


def make_signed_disk(path):
    add_tools(make_disk(path, "uefi"))
    add_signed_loader(("-i", f"{path}@@{BOOT_OFFSET}"), KERNEL_COMMAND)
    return path
