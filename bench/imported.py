"""Snapshots of an imported guest that has used 500 MiB of 4 GiB, in turn with savevm."""

import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from foreign_disk import Foreign, make_disk, run
from harness import HOTDESK, Service, wait_until
from measuring import Figures, Samples
from snapshots import REST_S
from stock_qemu import Channel

MEMORY_MIB = "4096"
USE = "for i in $(seq 280); do cat /bin/busybox; done > used"  # 500 MiB
KEYS = {" ": "spc", "!": "shift-1", "$": "shift-4", "(": "shift-9", ")": "shift-0", "/": "slash",
        ";": "semicolon", ">": "shift-dot", "\n": "ret"}


@contextmanager
def baseline(directory: Path, disk: Path, hardware: dict[str, str]) -> Iterator[Channel]:
    """Gives the monitor of a stock QEMU, once its guest has booted."""
    run("qemu-img", "convert", "-O", "qcow2", disk, directory / "baseline.qcow2")
    command = [
        "qemu-system-x86_64", "-nodefaults", "-display", "none", "-m", MEMORY_MIB,
        "-machine", hardware["machine_type"], "-accel", hardware["accel"],
        "-cpu", hardware["cpu_model"], "-hda", "baseline.qcow2",
        "-qmp", "unix:qmp,server=on,wait=off",
    ]
    for device in ("VGA", "usb-ehci", "usb-kbd", "usb-tablet"):
        command += ["-device", device]
    with subprocess.Popen(command, cwd=directory, stderr=subprocess.DEVNULL) as process:
        try:
            monitor = Channel(directory / "qmp")
            monitor.ask("qmp_capabilities")
            wait_until(lambda: count_writes(monitor), "the baseline's guest has booted")
            time.sleep(REST_S)
            yield monitor
        finally:
            process.kill()


def count_writes(monitor: Channel) -> int:
    return monitor.ask("query-blockstats")[0]["stats"]["wr_operations"]


def say(monitor: Channel, line: str) -> None:
    """Types a line into the baseline's guest, and waits until that has noted the result."""
    before = count_writes(monitor)
    for character in line + "\n":
        monitor.human(f"sendkey {KEYS.get(character, character)} 20")
        time.sleep(0.1)
    wait_until(lambda: count_writes(monitor) > before, "the baseline's guest has noted a line")


def measure(rounds: int) -> Figures:
    samples = Samples()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        images, disk = directory / "images", make_disk(directory / "raw", "bios")
        run(HOTDESK, "image", "import", "tiny", disk, "--images", images, "--cpus", "1",
            "--memory-mib", MEMORY_MIB, "--quiet-for", "2")
        with Service(directory / "service", "--images", images, "--pool", "0") as service:
            guest = Foreign(service.identity().create(image="tiny"), images)
            with baseline(directory, disk, service.record(guest.desktop)["hardware"]) as monitor:
                say(monitor, f"!{USE}")
                guest.sh(USE)
                guest.desktop.snapshot()
                for _ in range(rounds):
                    guest.say("change")
                    time.sleep(REST_S)
                    with samples.time_ms("snapshot_ms"):
                        snapshot = guest.desktop.snapshot(durable=False)
                    samples.add("pause_ms", snapshot["pause_ms"])
                    say(monitor, "change")
                    time.sleep(REST_S)
                    with samples.time_ms("savevm_ms"):
                        monitor.human("savevm measured")
                    monitor.human("delvm measured")
    return samples.values
