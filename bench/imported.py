"""Snapshots of an imported guest with 4 GiB, in turn with savevm on the same disk."""

import subprocess
import tempfile
import time
from pathlib import Path

from foreign_disk import Foreign, make_disk, run
from harness import HOTDESK, Service, wait_until
from measuring import Figures, Samples
from snapshots import REST_S
from stock_qemu import Channel

MEMORY_MIB = "4096"


def start_baseline(directory: Path, disk: Path) -> subprocess.Popen[bytes]:
    run("qemu-img", "convert", "-O", "qcow2", disk, directory / "baseline.qcow2")
    return subprocess.Popen(
        ["qemu-system-x86_64", "-nodefaults", "-display", "none", "-machine", "q35,accel=kvm:tcg",
         "-m", MEMORY_MIB, "-device", "VGA", "-device", "usb-ehci", "-device", "usb-kbd",
         "-device", "usb-tablet", "-hda", "baseline.qcow2", "-qmp", "unix:qmp,server=on,wait=off"],
        cwd=directory, stderr=subprocess.DEVNULL)


def measure(rounds: int) -> Figures:
    samples = Samples()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        images, disk = directory / "images", make_disk(directory / "raw", "bios")
        run(HOTDESK, "image", "import", "tiny", disk, "--images", images, "--cpus", "1",
            "--memory-mib", MEMORY_MIB, "--quiet-for", "2")
        stock = start_baseline(directory, disk)
        try:
            with Service(directory / "service", "--images", images, "--pool", "0") as service:
                guest = Foreign(service.identity().create(image="tiny"), images)
                guest.await_boots(1)
                guest.desktop.snapshot()
                monitor = Channel(directory / "qmp")
                monitor.ask("qmp_capabilities")
                wait_until(lambda: monitor.ask("query-blockstats")[0]["stats"]["wr_operations"],
                           "the baseline's guest has noted its boot")
                for _ in range(rounds):
                    guest.desktop.type("\n")
                    time.sleep(REST_S)
                    with samples.time_ms("snapshot_ms"):
                        guest.desktop.snapshot(durable=False)
                    monitor.human("sendkey ret")
                    time.sleep(REST_S)
                    with samples.time_ms("savevm_ms"):
                        monitor.human("savevm measured")
                    monitor.human("delvm measured")
        finally:
            stock.kill()
            stock.wait()
    return samples.values
