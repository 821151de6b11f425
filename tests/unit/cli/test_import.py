"""Files that `hotdesk image import` refuses. None of them gets as far as a boot."""

import os
import struct
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
HOTDESK = Path(os.environ.get("HOTDESK_BUILD", ROOT / "build-asan")).resolve() / "hotdesk"
MIB = 1 << 20
BASIC_DATA = "EBD0A0A2-B9E5-4433-87C0-68B6B72699C7"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    """With a raw disk that has one partition, filled to its end."""
    monkeypatch.chdir(tmp_path)
    table = struct.pack("<B3xB3xII", 0x80, 0x83, 2048, 6144).ljust(64, b"\0")
    Path("raw").write_bytes((bytes(446) + table + b"\x55\xaa").ljust(MIB, b"\0") +
                            os.urandom(3 * MIB))


def qemu_img(words):
    subprocess.run(["qemu-img", *words.split()], check=True, stdout=subprocess.DEVNULL)


def patch(path, offset, content):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(content)


def refusal(path, *options, name="old"):
    done = subprocess.run([HOTDESK, "image", "import", name, path, "--images", "images", *options],
                          capture_output=True, text=True, timeout=120)
    assert done.returncode != 0 and "Booting" not in done.stderr, done.stderr
    assert {path.name for path in Path("images").rglob("*")} <= {".build", "lock", "work"}
    return done.stderr.splitlines()[-1] if done.returncode == 1 else done.stderr


@pytest.mark.parametrize("made, other, words", [
    ("create -f qcow2 -b other -F raw -u disk 4M", "other", "names a backing file"),
    ("create -f qcow2 -o data_file=other disk 4M", "other", "names a data file"),
    ("create -f vmdk -b other -F vmdk disk", "other", "names a parent disk"),
    ("create -f vmdk -o subformat=monolithicFlat disk 4M", "disk-flat", "VMDK descriptor"),
    ("create -f vmdk -o subformat=twoGbMaxExtentSparse disk 4M", "disk-s001", "VMDK descriptor"),
])
def test_a_disk_that_names_another_file_is_refused_without_opening_that(made, other, words):
    """Whoever opened the pipe would wait for ever."""
    qemu_img("create -f vmdk other 4M")
    qemu_img(made)
    os.unlink(other)
    os.mkfifo(other)
    assert words in refusal("disk")


def test_a_sparse_vmdk_that_is_a_part_or_a_descriptor_in_disguise_is_refused():
    qemu_img("create -f vmdk -o subformat=twoGbMaxExtentSparse split 4M")
    assert "extents in other files" in refusal("split-s001")
    qemu_img("convert -O vmdk raw disk")
    patch("disk", 12, bytes(8))
    assert "extents in other files" in refusal("disk")


def test_a_vhdx_with_a_parent_is_refused():
    qemu_img("convert -O vhdx raw disk")
    content = Path("disk").read_bytes()
    table = content.index(b"metadata")
    entry = content.index(bytes.fromhex("3767a1ca36fa434d"), table)
    patch("disk", table + struct.unpack_from("<I", content, entry + 16)[0] + 4, b"\2")
    assert "names a parent disk" in refusal("disk")


@pytest.mark.parametrize("kind", ["raw", "qcow2", "vmdk", "vmdk -o subformat=streamOptimized",
                                  "vhdx -o block_size=1M", "vdi", "vpc", "vpc -o subformat=fixed"])
@pytest.mark.parametrize("keep", [lambda size: size - MIB, lambda size: 1024], ids=["most", "head"])
def test_a_truncated_disk_is_refused(kind, keep):
    qemu_img(f"convert -O {kind} raw disk")
    os.truncate("disk", keep(os.path.getsize("disk")))
    message = refusal("disk")
    assert "disk is truncated" in message and "json:" not in message


@pytest.mark.parametrize("kind, offset, words", [("vpc", 63, "names a parent disk"),
                                                 ("vdi", 76, "VirtualBox snapshot")])
def test_a_vhd_or_vdi_with_a_parent_is_refused(kind, offset, words):
    qemu_img(f"convert -O {kind} raw disk")
    patch("disk", offset, b"\4")
    assert words in refusal("disk")


def pack(*names):
    with tarfile.open("machine.ova", "w") as archive:
        for name in names:
            archive.add("raw", name)
    return "machine.ova"


def test_an_ova_needs_one_whole_disk_that_stands_alone():
    assert "no file that is named as a disk" in refusal(pack("machine.ovf"))
    assert "several disks" in refusal(pack("one.vmdk", "two.VMDK"))
    os.truncate(pack("one.vmdk"), MIB)
    assert "machine.ova is truncated" in refusal("machine.ova")
    qemu_img("create -f qcow2 -b other -F raw -u raw 4M")
    assert "names a backing file" in refusal(pack("../../one.qcow2"))
    assert not Path("images/.build/one.qcow2").exists()


@pytest.mark.parametrize("table", ["label: dos\n1MiB,1MiB,7\n2MiB,,7\n",
                                   f"label: gpt\n1MiB,1MiB,U\n2MiB,1MiB,{BASIC_DATA}\n"])
def test_bitlocker_is_warned_of(table):
    """The option that it cannot have ends the import once the disk has been read."""
    def warns():
        command = [HOTDESK, "image", "import", "old", "raw", "--images", "images", "--firmware",
                   "bios", "--secure-boot"]
        said = subprocess.run(command, capture_output=True, text=True).stderr
        assert "only UEFI" in said
        return "BitLocker" in said

    subprocess.run(["/sbin/sfdisk", "-q", "raw"], input=table.encode(), check=True)
    patch("raw", 2 * MIB + 3, b"NTFS    ")
    assert not warns()
    patch("raw", 2 * MIB + 3, b"-FVE-FS-")
    assert warns()


def test_an_encrypted_disk_is_refused():
    qemu_img("create --object secret,id=s,data=x -f qcow2 "
             "-o encrypt.format=aes,encrypt.key-secret=s disk 4M")
    patch("raw", 0, b"LUKS\xba\xbe")
    assert "is encrypted" in refusal("disk") and "is encrypted" in refusal("raw")


def test_what_is_no_disk_is_named():
    patch("raw", 0x8001, b"CD001")
    assert "desktop create --iso" in refusal("raw")
    Path("empty").touch()
    assert "is empty" in refusal("empty")
    Path("notes").write_text("a letter")
    assert "no boot sector" in refusal("notes")
    os.mkfifo("pipe")
    assert "not a regular file" in refusal("pipe") and "not a regular file" in refusal(".")
    assert "No such file" in refusal("missing")


def test_wrong_options_are_refused_before_any_work():
    assert "image name" in refusal("raw", name="../up")
    assert "auto, bios or uefi" in refusal("raw", "--firmware", "efi")
    assert "time zone" in refusal("raw", "--time-zone", "Mars/Olympus")
    assert "without options" in refusal("raw", "--cpu-model", "EPYC,pmu=on")
    for model in "Nehalen", "max":
        assert f"no fixed CPU model '{model}'" in refusal("raw", "--cpu-model", model)
    assert "klingon" in refusal("raw", "--keyboard", "klingon")
    for options in ["--variables", "raw"], ["--secure-boot"], ["--tpm"]:
        assert "only UEFI" in refusal("raw", *options)
    assert "4 MiB OVMF" in refusal("raw", "--variables", "raw", "--firmware", "uefi")
