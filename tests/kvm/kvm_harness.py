"""Images with templates for KVM, which are kept from run to run, and proof that KVM is in use."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import storage
from harness import BUILD, HOTDESK, ROOT, Service

IMAGES = Path("/kept/images") if os.path.ismount("/kept") else BUILD / "tests/kvm-images"
TINY_DISK = BUILD / "tests/tiny.raw"  # made by scripts/test, as scripts/kvm-host has no network
SETTLED = {"format": "png", "cursor": False, "settle": True, "timeout_ms": 300000}


def host_cpu(field):
    return re.search(rf"^{field}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[1]


def has_kvm():
    return bool({"vmx", "svm"} & set(host_cpu("flags").split())) and os.access("/dev/kvm", os.W_OK)


def kvm_service(directory, *options, env=None):
    usual = ("--accel", "kvm", "--images", IMAGES, "--pool", "0")
    return Service(directory, *usual, *options, env=env)


def assert_kvm(desktop):
    """Its QEMU holds a processor of KVM's, whatever the service says."""
    assert desktop.show()["accel"] == "kvm"
    held = []
    for link in Path(f"/proc/{desktop.caller.service.pid_of(desktop)}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            held.append(os.readlink(link))
    assert "anon_inode:kvm-vcpu:0" in held


def image_command(*arguments, images=IMAGES):
    return [HOTDESK, "image", *arguments, "--accel", "kvm", "--images", images, "--json"]


def import_command(name, *options, images=IMAGES):
    return image_command("import", name, TINY_DISK, "--memory-mib", "256", "--cpus", "1",
                         "--quiet-for", "2", "--time-zone", "UTC", *options, images=images)


def make_image(command):
    image = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for version in (IMAGES / image["name"]).glob("*/"):
        if version.is_dir() and version.name != image["version"]:
            shutil.rmtree(version)
    return image["name"]


def import_tiny(name, *options):
    return make_image(import_command(name, *options))


def version_of(name, images=IMAGES):
    return images / name / (images / name / "current").read_text().strip()


def build_desktop():
    """Takes the disk that was built outside, so that only the template is made here."""
    built = version_of("desktop", storage.IMAGES)
    copy = IMAGES / "desktop" / built.name
    if not copy.exists():
        staged = shutil.copytree(built, copy.with_name("staged"), dirs_exist_ok=True,
                                 ignore=shutil.ignore_patterns("template-*"))
        staged.rename(copy)
    return make_image(image_command("build", ROOT / "images/recipes/desktop.yaml"))
