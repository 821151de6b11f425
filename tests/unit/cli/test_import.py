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
                                  "vhdx -o block_size=1M"])
@pytest.mark.parametrize("keep", [lambda size: size - MIB, lambda size: 1024], ids=["most", "head"])
def test_a_truncated_disk_is_refused(kind, keep):
    qemu_img(f"convert -O {kind} raw disk")
    os.truncate("disk", keep(os.path.getsize("disk")))
    message = refusal("disk")
    assert "disk is truncated" in message and "json:" not in message


def test_an_encrypted_disk_is_refused():
    qemu_img("create --object secret,id=s,data=x -f qcow2 "
             "-o encrypt.format=aes,encrypt.key-secret=s disk 4M")
    patch("raw", 0, b"LUKS\xba\xbe")
    assert "is encrypted" in refusal("disk") and "is encrypted" in refusal("raw")


def test_what_is_no_disk_is_named():
    with tarfile.open("machine.ova", "w") as archive:
        archive.add("raw")
    assert "tar -xf" in refusal("machine.ova")
    qemu_img("convert -O vdi raw vdi")
    assert "VirtualBox" in refusal("vdi")
    patch("raw", 0x8001, b"CD001")
    assert "ISO image" in refusal("raw")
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
    assert "only UEFI" in refusal("raw", "--variables", "raw")
    assert "4 MiB OVMF" in refusal("raw", "--variables", "raw", "--firmware", "uefi")
