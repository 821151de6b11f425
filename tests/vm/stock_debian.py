"""Debian with systemd and a display manager, and nothing of ours. It signs in as anna, and shows a
terminal."""

import time

from foreign_disk import run
from harness import PATIENCE_S, wait_until

PACKAGES = """at-spi2-core dbus-user-session fonts-dejavu-core initramfs-tools libjansson4
libpam-systemd libxres1 libxtst6 lightdm linux-image-amd64 openbox python3-xdg sudo systemd-sysv
udev x11-xserver-utils xserver-xorg-core xserver-xorg-input-libinput xterm zstd""".split()
FILES = {
    "etc/default/locale": "LANG=C.UTF-8\n",
    "etc/initramfs-tools/conf.d/small": "MODULES=list\nRESUME=none\nCOMPRESSLEVEL=1\n",
    "usr/share/initramfs-tools/modules.d/disk": "ahci\nsd_mod\nsr_mod\nisofs\next4\n",
    "etc/lightdm/lightdm.conf.d/anna.conf":
        "[Seat:*]\nautologin-user=anna\nautologin-session=openbox\n",
    "etc/sudoers.d/anna": "anna ALL=NOPASSWD: ALL\n",
    "etc/xdg/autostart/xterm.desktop":
        "[Desktop Entry]\nType=Application\nName=xterm\nExec=xterm -fa Mono -fs 14\n",
}
# An emulated guest would take minutes to copy these.
LEFT_OUT = ["/usr/share/doc/*", "/usr/share/locale/*", *(
    f"/lib/modules/*/kernel/{folder}/*" for folder in
    ["sound", "drivers/net", "drivers/media", "drivers/infiniband",
     *(f"drivers/gpu/drm/{maker}" for maker in ["amd", "i915", "nouveau", "radeon"])])]
KERNEL_OPTIONS = "quiet cryptomgr.notests mitigations=off no_timer_check"


def bootstrap(scratch, packages, files, *hooks):
    """The hooks are commands that get the system's root as $1, and may write to `scratch`."""
    for name, text in {**FILES, **files}.items():
        (scratch / "files" / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "files" / name).write_text(text)
    scratch.chmod(0o777)  # they run as other users, in a namespace
    run("mmdebstrap", "--quiet", "--mode=unshare", "--variant=essential", "--skip=chroot/mount",
        "--dpkgopt=force-unsafe-io", *(f"--dpkgopt=path-exclude={path}" for path in LEFT_OUT),
        f"--include={','.join(PACKAGES + packages)}", f'--setup-hook=cp -R {scratch}/files/. "$1"',
        *(f"--customize-hook={hook}" for hook in ['chroot "$1" useradd -m anna', *hooks]),
        "bookworm", "/dev/null")


def read_text(desktop):
    return desktop.act({"action": "read_text"})["results"][0]["text"]


def await_text(desktop, text, timeout=5 * PATIENCE_S):
    def shows():
        time.sleep(2)  # reading the screen without a pause would starve the guest
        return text in read_text(desktop)

    wait_until(shows, f"it shows {text!r}", timeout)
