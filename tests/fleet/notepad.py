"""A guest that is only a boot sector, and so is imported and moved in moments. It keeps what is
typed in memory, and after each key writes all of it to its disk."""

import json
import tempfile
from pathlib import Path

from foreign_disk import run
from harness import HOTDESK, wait_until

CODE = bytes.fromhex(
    "b401" "b90020" "cd10"  # hide the cursor: mov ah, 1; mov cx, 0x2000; int 0x10
    "31c0" "8ec0" "bf007e" "fc"  # xor ax, ax; mov es, ax; mov di, 0x7e00; cld
    "31c0" "cd16" "aa"  # keep a key: xor ax, ax; int 0x16; stosb
    "b80103" "bb007e" "b90200" "ba8000" "cd13"  # write 0x7e00 to the second sector
    "ebeb"  # and again
)


def import_notepad(images, name="notepad", ballast=b""):
    """The disk ends with `ballast`."""
    with tempfile.TemporaryDirectory() as scratch:
        disk = Path(scratch, "disk.raw")
        disk.write_bytes((CODE.ljust(510, b"\0") + b"\x55\xaa").ljust(1 << 20, b"\0") + ballast)
        return json.loads(run(HOTDESK, "image", "import", name, disk, "--images", images, "--json",
                              "--memory-mib", "64", "--cpus", "1", "--quiet-for", "1",
                              "--firmware", "bios", "--time-zone", "UTC"))


def read_note(worker, desktop):
    """From the newest layer that has it. The guest never flushes, so the layer's tables may lack
    the cluster, and it is found by the boot sector that it starts with."""
    for layer in reversed(worker.record(desktop)["layers"]):
        content = (worker.directory_of(desktop.id) / f"{layer['id']}.qcow2").read_bytes()
        if (start := content.find(CODE)) >= 0:
            return content[start + 512:start + 1024].rstrip(b"\0").decode()
    return ""


def write(fleet, desktop, text, after=""):
    """Types, and waits until the guest shows that its memory held `after`."""
    desktop.type(text)
    worker = fleet.worker_of(desktop)
    wait_until(lambda: read_note(worker, desktop) == after + text, f"it has noted {after + text!r}")
