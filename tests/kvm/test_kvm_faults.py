"""A guest that KVM cannot go on with."""

from harness import refusal
from kvm_harness import assert_kvm, image_command, make_image

# Waits for a key, and then loads a float from video memory. KVM must emulate that access, and has
# no emulation of that instruction.
BOOT_CODE = bytes.fromhex(
    "31c0" "cd16"  # xor ax, ax; int 0x16
    "b800b8" "8ec0"  # mov ax, 0xb800; mov es, ax
    "dbe3" "26dd060000"  # fninit; fld qword [es:0]
    "ebfe"  # jmp $
)


def test_an_internal_error_is_a_state_and_a_restore_mends_it(own_service, tmp_path):
    disk = tmp_path / "faulty.raw"
    disk.write_bytes((BOOT_CODE.ljust(510, b"\0") + b"\x55\xaa").ljust(1 << 20, b"\0"))
    image = make_image(image_command("import", "faulty", disk, "--memory-mib", "256", "--cpus", "1",
                                     "--quiet-for", "2", "--time-zone", "UTC"))
    service = own_service()
    desktop = service.identity().create(image=image)
    snapshot = desktop.snapshot()
    assert_kvm(desktop)
    with desktop.connect() as socket:
        reply = socket.ask(actions=[{"action": "key", "text": "a"}], observe={})
        assert not (reply["ok"] and reply["frame"]["settled"])
        socket.event("state", state="failed", cause="internal_error")
    assert refusal(desktop.screenshot).code == "not_running"
    assert not service.machines()
    assert desktop.restore(snapshot)["state"] == "running"
