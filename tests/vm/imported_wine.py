"""The disk of the image `wine`, made into a system that has nothing of ours and boots on the
compatible hardware. It shows a root terminal, with Hotdesk's disc at /mnt."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from foreign_disk import run
from harness import HOTDESK, ROOT, wait_until

sys.path.append(str(ROOT / "tests/guest"))
from guest_systems import build_program  # noqa: E402

MODULES = "ahci sd_mod sr_mod isofs ehci-pci usbhid hid-generic bochs".split()
PATIENCE_S = 1200
INIT = """#!/bin/busybox sh
busybox mount -t devtmpfs devtmpfs /dev
for module in /modules/*.ko; do busybox insmod $module; done
until busybox mount -t ext4 /dev/sda1 /root; do busybox sleep 1; done
busybox mount --move /dev /root/dev
exec busybox switch_root /root /bin/busybox init
"""
# In a desktop of its own, Wine stacks and focuses windows as Windows does.
INSTALL_IN_WINE = r"""#!/bin/sh
[ "$(id -u)" = 0 ] && exec setpriv --reuid=1000 --regid=1000 --init-groups env HOME=/home/user "$0"
export WINEDEBUG=-all LANG=C.UTF-8
printf '%s\n' '[Software\\Wine\\Explorer]' '"Desktop"="Default"' \
    '[Software\\Wine\\Explorer\\Desktops]' '"Default"="1280x800"' >>~/.wine/user.reg
# On a slow host, Wine gives up on the part of it that makes these.
ln -sf /dev/ttyS1 ~/.wine/dosdevices/com2
ln -sf /dev/ttyS2 ~/.wine/dosdevices/com3
wineserver --persistent
wine /mnt/windows/hotdesk-guest.exe install
"""


class Disk:
    def __init__(self, path):
        self.volume = f"{path}?offset={1 << 20}"

    def read(self, name):
        return run("debugfs", "-R", f"cat {name}", self.volume, stderr=subprocess.DEVNULL)

    def change(self, *commands):
        run("debugfs", "-w", "-f", "-", self.volume, input="\n".join(commands).encode(),
            stderr=subprocess.DEVNULL)

    def write(self, name, content):
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(content)
            Path(file.name).chmod(0o755)
            self.change(f"rm {name}", f"write {file.name} {name}")

    def add_drivers(self, scratch):
        """The image keeps only virtio's drivers, so the rest come from its kernel's package."""
        listing = run("debugfs", "-R", "ls /usr/lib/modules", self.volume, text=True)
        release = re.search(r"\S+-amd64", listing)[0]
        run("apt-get", "download", "-qq", f"linux-image-{release}", cwd=scratch)
        run("dpkg-deb", "--extract", *scratch.glob("*.deb"), scratch)
        if not (scratch / "lib").exists():
            (scratch / "lib").symlink_to("usr/lib")
        run("depmod", "-b", scratch, release)
        plan = run("modprobe", "-d", scratch, "-S", release, "-aD", *MODULES, text=True)
        (scratch / "modules").mkdir()
        for number, path in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", plan, re.M))):
            shutil.copy(path, scratch / f"modules/z{number:02}.ko")
        (scratch / "init").write_text(INIT)
        (scratch / "init").chmod(0o755)
        more = run("sh", "-c", "find init modules | busybox cpio -o -H newc", cwd=scratch)
        first = self.read("/boot/initrd.cpio")
        self.write("/boot/initrd.cpio", first + bytes(-len(first) % 4) + more)


def build_wine():
    version = json.loads(run(HOTDESK, "image", "build", "wine", "--json"))["version"]
    data = Path(os.environ.get("XDG_DATA_HOME", Path.home() / ".local/share"))
    return data / f"hotdesk/images/wine/{version}/disk.qcow2"


def make_disk(path):
    run("qemu-img", "convert", "-O", "raw", build_wine(), path)
    disk = Disk(path)
    with tempfile.TemporaryDirectory() as scratch:
        disk.add_drivers(Path(scratch))
    boot = disk.read("/usr/local/lib/hotdesk/boot").replace(rb"Virtio\ ", rb"USB\ ")
    wait = b"until grep -qs 'USB Tab' /sys/class/input/*/name; do sleep 1; done; sleep 2\n"
    disk.write("/usr/local/lib/hotdesk/boot", boot.replace(b"for device", wait + b"for device")
               + b"chmod 666 /dev/ttyS[12]; for d in /dev/sr?; do mount -r $d /mnt; done\n")
    terminal = b"::respawn:/bin/sh -c 'sleep 1; [ -e /run/hotdesk/ready ] && " \
               b"PATH=/usr/local/bin:$PATH LANG=C.UTF-8 xterm -display :0'\n"
    disk.write("/etc/inittab",
               re.sub(rb".* (guest|agent|data)\n", b"", disk.read("/etc/inittab")) + terminal)
    disk.write("/usr/local/bin/install-in-wine", INSTALL_IN_WINE.encode())
    disk.change(*(f"rm /usr/local/bin/hotdesk-{name}" for name in ["guest", "data", "elements"]),
                "rm /etc/hotdesk/start/1001.command", "rm /etc/hotdesk/start/1002.command")
    return path


def import_image(images, scratch):
    """Makes the image `foreign` in that directory."""
    raw, disk = make_disk(scratch / "disk.raw"), scratch / "disk.qcow2"
    run("qemu-img", "convert", "-O", "qcow2", raw, disk)  # or the import would read 16 GiB
    raw.unlink()
    run(HOTDESK, "image", "import", "foreign", disk, "--images", images, "--memory-mib", "1024",
        "--cpus", "1", "--quiet-for", "10", "--time-zone", "UTC")
    disk.unlink()


def await_gently(probe, what):
    """Asking without a pause would take the guest's one processor from what is awaited."""
    return wait_until(lambda: probe() or time.sleep(2), what, PATIENCE_S)


def list_windows(desktop):
    """Their titles, or none while the guest cannot say."""
    (result,) = desktop.post("actions", actions=[{"action": "list_windows"}])["results"]
    return "\n".join(window["title"] for window in result.get("windows", []))


def find_element(desktop, **wanted):
    def read():
        reply = desktop.post("actions", actions=[{"action": "read_elements", "timeout_ms": 60000}])
        return next((element for element in reply["results"][0].get("elements", [])
                     if wanted.items() <= element.items()), None)

    return await_gently(read, f"there is {wanted}")


def open_window(desktop, title, *argv):
    desktop.exec(*argv, background=True)
    await_gently(lambda: title in list_windows(desktop), f"{title} shows")
    focus = [{"action": "focus_window", "title": title}]
    await_gently(lambda: desktop.post("actions", actions=focus, observe={})["ok"], "it has focus")


def install(desktop, system):
    """Types the installer's command on the USB keyboard, and waits for the program."""
    desktop.act({"action": "wait_for_text", "text": "xterm", "timeout_ms": 300_000})
    # Wine gives a service 10 s to start, which a slow host can miss.
    desktop.type({"linux": "sh /mnt/linux/install user\n",
                  "windows": "until install-in-wine; do :; done\n"}[system])
    wait_until(lambda: (shown := desktop.show())["os"] == system
               and {"exec", "windows"} <= set(shown["capabilities"]), "it runs", PATIENCE_S)
    if system == "linux":  # as the user's next session would
        desktop.exec("hotdesk-start", "session", background=True)
    return desktop


def open_logger(desktop):
    """Gives a function that reads all that a new, focused window has been typed."""
    if desktop.show()["os"] == "windows":
        with tempfile.TemporaryDirectory() as scratch:
            desktop.put("form.exe", build_program("form", Path(scratch)).read_bytes())
        argv, encoding = ["./form.exe", "log"], "utf-16-le"
    else:
        argv = ["env", "LANG=C.UTF-8", "xterm", "-T", "Invoice", "-e", "sh", "-c",
                "stty raw -echo; cat >log"]
        encoding = "utf-8"
    desktop.put("log", b"")
    open_window(desktop, "Invoice", *argv)
    return lambda: desktop.read("log").decode(encoding, "replace").replace("\r", "\n")


def keep_busy(desktop):
    loop = {"windows": "for /l %i in (1,1,2000000000) do @rem", "linux": "while :; do :; done"}
    desktop.post("exec", command=loop[desktop.show()["os"]], background=True)
