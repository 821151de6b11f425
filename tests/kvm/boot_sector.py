"""A guest that is only a boot sector. After the key "f" it faults, and after any other it spins."""

import tempfile
from pathlib import Path

from kvm_harness import image_command, make_image

MEMORY_MIB = 64

# The fault loads a float from video memory. KVM must emulate that access, and has no emulation of
# that instruction.
CODE = bytes.fromhex(
    "b401" "b90020" "cd10"  # hide the cursor: mov ah, 1; mov cx, 0x2000; int 0x10
    "31c0" "cd16"  # wait for a key: xor ax, ax; int 0x16
    "3c66" "75fe"  # cmp al, "f"; jne $
    "b800b8" "8ec0"  # mov ax, 0xb800; mov es, ax
    "dbe3" "26dd060000"  # fninit; fld qword [es:0]
    "ebfe"  # jmp $
)


def import_boot_sector():
    with tempfile.TemporaryDirectory() as scratch:
        disk = Path(scratch, "sector.raw")
        disk.write_bytes((CODE.ljust(510, b"\0") + b"\x55\xaa").ljust(1 << 20, b"\0"))
        return make_image(image_command("import", "sector", disk, "--memory-mib", str(MEMORY_MIB),
                                        "--cpus", "1", "--quiet-for", "2", "--time-zone", "UTC"))
