"""A desktop's QEMU is told, over its own monitor, to open what it must not reach."""

import contextlib
import errno
import json
import os
import shutil
import socket as sockets
import subprocess
import tempfile
from pathlib import Path

import pytest
from capture_trial import assert_tracked
from harness import FULL, HOTDESK, Service, wait_until
from other_host import refusing
from storage import IMAGES

LAYERS = ["sandbox", "filter", "mounts", "landlock"]
NOBODY = 65534
IS_ROOT = os.geteuid() == 0
AS_QEMUS_USER = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] * IS_ROOT


@pytest.fixture(scope="module")
def commons():
    """A directory in which only confinement stands in the way of QEMU's user."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        yield Path(directory)


def examine(*prefix):
    report = subprocess.run([*prefix, HOTDESK, "doctor", "--json"], capture_output=True).stdout
    return {item["check"]: item for item in json.loads(report)["items"]}


@pytest.fixture(scope="module", autouse=True)
def every_layer():
    checks = examine()
    assert checks["sandbox"]["status"] == checks["filter"]["status"] == "ok", checks
    for layer in "mounts", "landlock":
        if checks[layer]["status"] != "ok":
            pytest.skip(checks[layer]["detail"])


def file_request(path, node):
    return "blockdev-add", {"driver": "file", "node-name": node, "filename": str(path),
                            "read-only": True, "locking": "off"}


def socket_request(name, kind, **address):
    backend = {"addr": {"type": kind, "data": address}, "server": False}
    return "chardev-add", {"id": name, "backend": {"type": "socket", "data": backend}}


@pytest.fixture
def canaries(commons):
    """Monitor commands, by what each opens."""
    directory = Path(tempfile.mkdtemp(dir=commons))
    directory.chmod(0o777)
    (directory / "file").write_text("canary")
    (directory / "file").chmod(0o644)
    with contextlib.ExitStack() as stack:
        def listen(family, address):
            return stack.enter_context(sockets.create_server(address, family=family))

        listen(sockets.AF_UNIX, str(directory / "socket"))
        (directory / "socket").chmod(0o666)
        listen(sockets.AF_UNIX, f"\0{directory}")
        port = listen(sockets.AF_INET, ("127.0.0.1", 0)).getsockname()[1]
        new_file = {"type": "file", "data": {"out": str(directory / "new")}}
        yield {
            "a file": file_request(directory / "file", "canary"),
            "a new file": ("chardev-add", {"id": "new", "backend": new_file}),
            "a socket": socket_request("path", "unix", path=str(directory / "socket")),
            "an abstract socket": socket_request("abstract", "unix", path=str(directory),
                                                 abstract=True),
            "a port": socket_request("port", "inet", host="127.0.0.1", port=str(port)),
        }


def open_monitor(service, machine):
    monitor = sockets.socket(sockets.AF_UNIX)
    with contextlib.chdir(service.home / "machines" / machine):
        monitor.connect("qmp")
    return monitor


def carried_out(monitor, requests):
    """The names of the requests that QEMU carries out."""
    with monitor, monitor.makefile() as lines:
        def ask(command, arguments):
            request = {"execute": command, "arguments": arguments, "id": "test"}
            monitor.sendall(json.dumps(request).encode())
            replies = (json.loads(line) for line in lines)
            return "return" in next(reply for reply in replies if reply.get("id") == "test")

        assert ask("qmp_capabilities", {})
        return {name for name, request in requests.items() if ask(*request)}


def test_a_qemu_that_is_not_confined_reaches_every_canary(canaries):
    ours, theirs = sockets.socketpair()
    command = [*AS_QEMUS_USER, "qemu-system-x86_64", "-machine", "none", "-display", "none",
               "-chardev", f"socket,id=qmp,fd={theirs.fileno()}", "-mon", "qmp,mode=control"]
    with theirs:
        qemu = subprocess.Popen(command, pass_fds=[theirs.fileno()])
    try:
        assert carried_out(ours, canaries) == set(canaries)
    finally:
        qemu.kill()
        qemu.wait()


@pytest.fixture(scope="module")
def as_ordinary(commons):
    """Changes a service's command to an ordinary user's. Root's program and images may be closed to
    other users, so those get copies."""
    if not IS_ROOT:
        return list
    version = (IMAGES / "desktop/current").read_text().strip()
    copy = commons / "images/desktop"
    shutil.copytree(IMAGES / "desktop" / version, copy / version)
    shutil.copy(IMAGES / "desktop/current", copy)
    for path in [copy.parent, *copy.parent.rglob("*")]:
        os.chown(path, NOBODY, NOBODY)
    return lambda command: [*AS_QEMUS_USER, shutil.copy(command[0], commons), *command[1:],
                            "--images", copy.parent]


@pytest.mark.parametrize("launcher", ["qemu", "libvirt"])
@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_qemu_reaches_nothing_and_works(request, commons, canaries, user, launcher):
    if user == "root" and not IS_ROOT:
        pytest.skip("needs root")
    if (user, launcher) == ("ordinary", "libvirt") and not FULL:
        pytest.skip("only in the full run")
    directory = Path(tempfile.mkdtemp(dir=commons))
    directory.chmod(0o777)
    service = Service(directory, "--pool", "0", "--launcher", launcher,
                      env={"HOME": str(directory), "HOTDESK_IMAGES": str(IMAGES)})
    if user == "ordinary":
        as_ordinary, usual = request.getfixturevalue("as_ordinary"), service.command
        service.command = lambda *options: as_ordinary(usual(*options))

    with service:
        desktop, neighbour = (service.identity().create(image="desktop") for _ in range(2))
        desktop.sh("echo kept > note; sync")
        assert desktop.snapshot()["method"] == "private_pages"
        assert_tracked(desktop)
        machine, pid = service.record(desktop)["machine"], service.pid_of(desktop)
        layer = next(service.directory_of(neighbour.id).rglob("*.qcow2"))
        neighbours_memory = f"/proc/{service.pid_of(neighbour)}/fd/7"
        neighbours_agent = f"{service.home}/machines/{service.record(neighbour)['machine']}/agent"
        service.stop()  # the monitor takes one client

        assert carried_out(open_monitor(service, machine), {
            **canaries,
            "the admin's token": file_request(service.home / "admin.token", "token"),
            "another's disk": file_request(layer, "layer"),
            "another's memory": file_request(neighbours_memory, "memory"),
            "another's socket": socket_request("other", "unix", path=neighbours_agent),
            "firmware": file_request("/usr/share/seabios/bios-256k.bin", "firmware"),
        }) == {"firmware"}
        root = Path(f"/proc/{pid}/root")
        assert set(os.listdir(root)) <= {"bin", "dev", "etc", "lib", "lib64", "proc", "usr"}
        assert os.listdir(root / "proc") == ["self"]
        assert "CapEff:\t0000000000000000" in (root / "proc/self/status").read_text()

        service.start()
        wait_until(lambda: desktop.show()["state"] == "running", "it is adopted")
        assert service.pid_of(desktop) == pid
        assert desktop.read("note") == b"kept\n"
    assert "warning" not in service.log.read_text()


UNSHARE, MOUNT, PIVOT_ROOT, LANDLOCK_CREATE_RULESET = 272, 165, 155, 444


@pytest.mark.parametrize("call, layer, words", [
    (UNSHARE, "mounts", "no mount namespace"),
    (PIVOT_ROOT, "mounts", "no mount namespace"),
    (LANDLOCK_CREATE_RULESET, "landlock", "Landlock does not"),
])
def test_a_missing_layer_is_reported_and_the_others_hold(tmp_path, canaries, call, layer, words):
    lacking = refusing(call, errno.ENOSYS)
    checks = examine(*lacking)
    assert [name for name in LAYERS if checks[name]["status"] != "ok"] == [layer]
    service = Service(tmp_path, "--pool", "0")
    usual = service.command
    service.command = lambda *options: [*lacking, *usual(*options)]
    with service:
        machine = service.record(service.identity().create(image="desktop"))["machine"]
        service.stop()
        assert words in service.log.read_text()
        assert carried_out(open_monitor(service, machine), canaries) == set()


@pytest.mark.parametrize("launcher", ["qemu", pytest.param("libvirt", marks=pytest.mark.full)])
def test_where_mounts_are_refused_no_namespace_is_entered(as_ordinary, commons, canaries, launcher):
    """Under Ubuntu's AppArmor, a process that has tried one can no longer open its descriptors."""
    directory = Path(tempfile.mkdtemp(dir=commons))
    directory.chmod(0o777)
    service = Service(directory, "--pool", "0", "--launcher", launcher,
                      env={"HOME": str(directory), "HOTDESK_IMAGES": str(IMAGES)})
    usual = service.command
    service.command = lambda *options: [*refusing(MOUNT, errno.EACCES),
                                        *as_ordinary(usual(*options))]
    with service:
        desktop = service.identity().create(image="desktop")
        for kind in "user", "mnt":
            assert (os.readlink(f"/proc/{service.pid_of(desktop)}/ns/{kind}")
                    == os.readlink(f"/proc/self/ns/{kind}"))
        desktop.type("echo refused > note\n")
        desktop.await_file("note", "refused\n")
        snapshot = desktop.snapshot()
        assert snapshot["method"] == "private_pages"
        desktop.restore(snapshot)
        desktop.act({"action": "wait_for_text", "text": "refused"})
        machine = service.record(desktop)["machine"]
        service.stop()
        assert "no mount namespace" in service.log.read_text()
        assert carried_out(open_monitor(service, machine), canaries) == set()
