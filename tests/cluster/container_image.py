"""Container images, made with no container engine and no registry. Hotdesk's has what the
Containerfile's has for a fleet, but with the build under test."""

import hashlib
import io
import json
import re
import subprocess
import tarfile
from pathlib import Path

from harness import BUILD, HOTDESK

CACHE = BUILD / "tests/cluster"
PACKAGES = {"libwebsockets-evlib-glib", "qemu-system-x86", "qemu-utils", "tzdata", "xkb-data"}
HELPERS = "*/hotdesk-*"  # which the program carries within it


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed_packages():
    programs = [HOTDESK, *(path for path in BUILD.glob(HELPERS) if not path.suffix)]
    libraries = set(re.findall(r"NEEDED +(\S+)", output("objdump", "-p", *programs)))
    owners = output("dpkg-query", "--search", *(f"*/x86_64-linux-gnu/{name}" for name in libraries))
    return sorted(PACKAGES | set(re.findall(r"^[^:]+", owners, re.M)))


def system_layer():
    """This host's release of Debian. It takes the network, and is kept for the next run."""
    packages = ",".join(needed_packages())
    layer = CACHE / f"system-{hashlib.sha256(packages.encode()).hexdigest()[:12]}.tar"
    if not layer.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        for old in CACHE.glob("system-*"):
            old.unlink()
        release = re.search(r"VERSION_CODENAME=(\w+)", Path("/etc/os-release").read_text())[1]
        output("mmdebstrap", "--quiet", "--variant=essential", "--dpkgopt=force-unsafe-io",
               "--dpkgopt=path-exclude=/usr/share/doc/*", f"--include={packages}", release,
               CACHE / "new.tar")
        (CACHE / "new.tar").rename(layer)
    return layer


def file_layer(path, files):
    """`files` gives the source of each path in the image."""
    with tarfile.open(path, "w", dereference=True) as layer:
        for name, source in files.items():
            layer.add(source, name)
    return path


def write_archive(path, layers, configurations):
    """As `docker save` does. `configurations` has one for each name, and they share the layers."""
    def add_json(name, value):
        member = tarfile.TarInfo(name)
        member.size = len(data := json.dumps(value).encode())
        archive.addfile(member, io.BytesIO(data))

    digests = ["sha256:" + output("openssl", "sha256", "-r", layer).split()[0] for layer in layers]
    manifest = []
    with tarfile.open(path, "w") as archive:
        for layer in layers:
            archive.add(layer, layer.name)
        for index, (name, configuration) in enumerate(configurations.items()):
            add_json(f"{index}.json", {"architecture": "amd64", "os": "linux",
                                       "config": configuration,
                                       "rootfs": {"type": "layers", "diff_ids": digests}})
            manifest.append({"Config": f"{index}.json", "RepoTags": [name],
                             "Layers": [layer.name for layer in layers]})
        add_json("manifest.json", manifest)
    return path


def make_pause_image(directory, name):
    """A pod's first process, which only reaps orphans."""
    layer = file_layer(directory / "busybox.tar", {"sh": "/bin/busybox"})
    command = ["/sh", "-c", "trap exit TERM; while :; do sleep 9999 </sh & wait; done"]
    return write_archive(directory / "pause.tar", [layer], {name: {"Entrypoint": command}})


def make_hotdesk_images(directory, *names):
    """They differ only in a label, which is enough for an upgrade."""
    layers = [system_layer(), file_layer(directory / "program.tar", {"usr/bin/hotdesk": HOTDESK})]
    # The leak check needs ptrace, which the chart's seccomp profile refuses.
    environment = ["PATH=/usr/bin:/usr/sbin", "ASAN_OPTIONS=detect_leaks=0"]
    return write_archive(directory / "hotdesk.tar", layers,
                         {name: {"Env": environment, "Labels": {"name": name}} for name in names})
