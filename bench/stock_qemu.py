"""The baseline: the same disk and devices, booted by stock QEMU with ordinary memory."""

import json
import shlex
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import Desktop, Service
from storage import IMAGES

DEVICES = [
    "virtio-gpu-pci,addr=2",
    "virtio-blk-pci,addr=3,drive=disk,bootindex=1,disable-modern=on",
    "virtio-keyboard-pci,addr=4",
    "virtio-tablet-pci,addr=5",
    "virtio-net-pci,addr=6,netdev=network,guest_announce=off,romfile=,disable-modern=on",
    "virtio-rng-pci,addr=7,disable-modern=on",
    "virtio-serial-pci,addr=8,max_ports=4,disable-modern=on",
    "virtserialport,nr=1,chardev=agent,name=org.qemu.guest_agent.0",
    "virtserialport,nr=2,chardev=guest,name=org.hotdesk.guest.0",
]


class Channel:
    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        while self.socket.connect_ex(str(path)) != 0:
            time.sleep(0.05)
        self.socket.settimeout(600)
        self.lines = self.socket.makefile()

    def ask(self, command: str, /, **arguments: Any) -> Any:
        request = json.dumps({"execute": command, "arguments": arguments})
        self.socket.sendall(request.encode() + b"\n")
        for line in self.lines:
            reply = json.loads(line)
            if "error" in reply:
                raise RuntimeError(f"{command}: {reply['error']}")
            if "return" in reply:
                return reply["return"]
        raise RuntimeError("QEMU has gone")

    def human(self, line: str) -> None:
        complaint = self.ask("human-monitor-command", **{"command-line": line})
        if complaint:
            raise RuntimeError(f"{line}: {complaint}")


class StockQemu:
    def __init__(self, service: Service, model: Desktop, *options: str,
                 network: str = "stream,server=on,addr.type=unix,addr.path=network") -> None:
        """Boots the image of the desktop `model`, on its hardware."""
        record = service.record(model)
        hardware = record["hardware"]
        disk = IMAGES / record["image"] / record["image_version"] / "disk.qcow2"
        self.directory = directory = service.directory
        overlay = directory / "baseline.qcow2"
        create = ["qemu-img", "create", "-q", "-f", "qcow2", "-F", "qcow2"]
        subprocess.run([*create, "-b", str(disk), str(overlay)], check=True)
        command = [
            "qemu-system-x86_64", "-nodefaults", "-display", "none", "-serial", "null",
            "-machine", f"{hardware['machine_type']},usb=off,vmport=off,smm=off",
            "-accel", hardware["accel"], "-cpu", hardware["cpu_model"],
            "-m", str(hardware["memory_mib"]), "-smp", str(hardware["cpus"]),
            "-drive", f"if=none,id=disk,discard=unmap,file={overlay.name}",
            "-netdev", f"{network},id=network",
            "-mon", "chardev=qmp,mode=control", *options,
        ]
        for name in ("qmp", "agent", "guest"):
            command += ["-chardev", f"socket,id={name},path={name},server=on,wait=off"]
        for device in DEVICES:
            command += ["-device", device]
        self.process = subprocess.Popen(command, cwd=directory)
        self.monitor = Channel(directory / "qmp")
        self.agent = Channel(directory / "agent")
        self.guest = Channel(directory / "guest")
        self.monitor.ask("qmp_capabilities")

    def __enter__(self) -> "StockQemu":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def await_desktop(self) -> None:
        def agent_runs() -> bool:
            devices = self.monitor.ask("query-chardev")
            return any(it["label"] == "agent" and it["frontend-open"] for it in devices)

        while not agent_runs():
            time.sleep(0.5)
        self.sh("until [ -e /run/hotdesk/ready ]; do sleep 1; done")

    def sh(self, script: str) -> None:
        started = self.agent.ask("guest-exec", path="sh", arg=["-c", script])
        while not (status := self.agent.ask("guest-exec-status", **started))["exited"]:
            time.sleep(0.05)
        if status.get("exitcode") != 0:
            raise RuntimeError(f"the baseline's guest failed to run: {script}")

    def type(self, text: str) -> None:
        self.sh(f"xdotool type {shlex.quote(text)}; sleep 1")

    def save_devices(self) -> None:
        """What QEMU must do for any snapshot, even if memory and disk layers cost nothing."""
        with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
            self.monitor.ask("stop")
            self.monitor.ask("xen-save-devices-state", filename=file.name, live=False)
            self.monitor.ask("cont")

    def snapshot_bytes(self, name: str) -> int:
        """Its memory and devices. What it adds to the disk is not counted."""
        snapshots = self.monitor.ask("query-block")[0]["inserted"]["image"]["snapshots"]
        return next(it["vm-state-size"] for it in snapshots if it["name"] == name)
