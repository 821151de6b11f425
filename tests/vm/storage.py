"""Looking into a home's files from outside, as docs/internals/storage.md describes them."""

import ctypes
import json
import os
import struct
import subprocess
from pathlib import Path

from harness import wait_until

DATA = Path(os.environ.get("XDG_DATA_HOME", Path.home() / ".local/share"))
IMAGES = Path(os.environ.get("HOTDESK_IMAGES", DATA / "hotdesk/images"))
MIB = 1 << 20
HEADER = struct.Struct("<8sQ5Q")


def checksum(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype, function.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]
    return function(data, len(data))


def description(state_file):
    data = state_file.read_bytes()
    return json.loads(data[HEADER.size:HEADER.size + HEADER.unpack_from(data)[2]])


def redescribe(state_file, new):
    """Gives a saved state another description, under a right checksum."""
    data = state_file.read_bytes()
    magic, version, size, *others = HEADER.unpack_from(data)
    text = json.dumps(new).encode()
    body = HEADER.pack(magic, version, len(text), *others) + text + data[HEADER.size + size:-8]
    state_file.write_bytes(body + struct.pack("<Q", checksum(body)))


def flip_byte(path, offset):
    path.chmod(0o644)
    with path.open("r+b") as file:
        file.seek(offset)
        (byte,) = file.read(1)
        file.seek(offset)
        file.write(bytes([byte ^ 0xFF]))


def used_bytes(directory):
    return int(subprocess.check_output(["du", "-sB1", directory]).split()[0])


def strays(service):
    """The processes, directories and files of a home without a pool that nothing accounts for."""
    desktops = {item["id"] for item in service.admin.items("/v1/desktops")}
    snapshots = {item["id"] for item in service.admin.items("/v1/snapshots")}
    records = [service.record(id) for id in desktops]
    machines = {record["machine"] for record in records} - {""}
    found = set(service.machines()) ^ machines
    found |= {path.name for path in service.home.glob("machines/*")} ^ machines
    found |= {path.name for path in service.home.glob("identities/*/desktops/*")} ^ desktops
    found |= {path.name for path in service.home.glob("identities/*/snapshots/*")} ^ snapshots
    found |= {path.name for name in ("trash", "pool") for path in (service.home / name).iterdir()}
    for record in records:
        directory = service.directory_of(record["id"])
        needed = {"record", *(layer["id"] for layer in record["layers"])}
        if record["parent_state"]:
            parent = description(directory / f"{record['parent_state']}.state")
            needed |= {parent["id"], *parent["packs"], *(layer["id"] for layer in parent["layers"])}
        found |= {path.stem for path in directory.iterdir()} ^ needed
    return found


def await_no_strays(service):
    try:
        wait_until(lambda: not strays(service), "nothing is left over", timeout=30)
    except AssertionError:
        assert not strays(service), strays(service)


def check_file_system(service, desktop, scratch):
    """Runs e2fsck, on the host, over the disk of a desktop that is stopped."""
    record = service.record(desktop.id)
    image = IMAGES / record["image"] / record["image_version"]
    files = [image / "disk.qcow2", *image.glob(f"template-{record['template_accel']}/lyr_*")]
    files += [service.directory_of(desktop.id) / f"{it['id']}.qcow2" for it in record["layers"]]
    chain = None
    for path in files:
        chain = {"driver": "qcow2", "file": {"driver": "file", "filename": str(path)},
                 "backing": chain}
    raw = scratch / "disk.raw"
    subprocess.check_call(["qemu-img", "convert", "-O", "raw", f"json:{json.dumps(chain)}", raw])
    with raw.open("rb") as disk:
        (first_sector,) = struct.unpack_from("<I", disk.read(512), 454)
    checked = subprocess.run(["/sbin/e2fsck", "-fn", f"{raw}?offset={first_sector * 512}"],
                             capture_output=True, text=True)
    raw.unlink()
    assert checked.returncode == 0, checked.stdout + checked.stderr
