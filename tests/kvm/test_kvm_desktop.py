"""The image `desktop` under KVM."""

import os
import shutil
import tempfile
from pathlib import Path

import painter
import pytest
from capture_trial import assert_tracked
from harness import HOTDESK
from kvm_harness import IMAGES, SETTLED, assert_kvm, kvm_service, version_of
from painter import PANEL, colour_in, colour_of, difference, shown
from servers import Server, attempt

pytestmark = pytest.mark.full

NOBODY = 65534
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
SLOWLY = {"timeout_ms": 120000}


@pytest.fixture(scope="module")
def service(tmp_path_factory, desktop_image):
    with kvm_service(tmp_path_factory.mktemp("service")) as started:
        yield started


@pytest.fixture
def desktop(service):
    created = service.identity().create(image="desktop")
    yield created
    assert_kvm(created)
    created.delete()


def recall(desktop, value):
    """The shell on the screen still has the variable."""
    desktop.type("echo $INVOICE >> seen\n")
    desktop.await_file("seen", value)
    assert_kvm(desktop)


def test_the_main_job(desktop):
    """As the README has it: type through a pre-signed URL, snapshot, restore and fork."""
    with desktop.connect() as socket:
        socket.type("INVOICE=4711; echo Größe Řezáč 5 € > note; clear\n")
        desktop.await_file("note", "Größe Řezáč 5 €\n")
        before = socket.act(observe={**SETTLED, "quiet_ms": 2000})
        assert before["frame"]["settled"]
        snapshot = desktop.snapshot()
        assert snapshot["method"] == "private_pages"
        socket.type("INVOICE=0; echo second > note\n")
        desktop.await_file("note", "second\n")
        assert difference(shown(before), shown(socket.act(observe=SETTLED)))

        desktop.restore(snapshot)
        assert socket.event("restored")["snapshot"] == snapshot["id"]
        assert not difference(shown(before), desktop.screenshot(cursor="false"))
    (fork,) = desktop.caller.fork(snapshot)
    for each in desktop, fork:
        recall(each, "4711\n")
        assert each.read("note").decode() == "Größe Řezáč 5 €\n"
    assert fork.sh("hostname", **SLOWLY) != desktop.sh("hostname", **SLOWLY)
    fork.delete()


def test_suspending_adoption_and_a_capture_by_migration(service, desktop):
    desktop.type("INVOICE=7\n")
    desktop.post("suspend")
    assert not service.machines()
    recall(desktop, "7\n")

    pid = service.pid_of(desktop)
    service.kill()
    service.start()
    recall(desktop, "7\n7\n")
    assert service.pid_of(desktop) == pid

    snapshot = desktop.snapshot()
    assert snapshot["method"] == "migration"
    desktop.type("INVOICE=8\n")
    desktop.restore(snapshot)
    recall(desktop, "7\n7\n7\n")


def test_the_network_is_closed_until_a_rule_opens_it(service, desktop):
    with Server() as server:
        assert attempt(desktop, "erp.internal", 8000) == "unknown name"
        service.admin.call("PUT", f"{desktop.path}/network",
                           {"allow": [], "services": {"erp.internal:8000": server.address}})
        assert attempt(desktop, "erp.internal", 8000) == "reached"
        assert [log[0] for log in server.connections] == ["reached"]


def test_settling_waits_for_work_and_does_not_take_a_long_spell_for_rest(desktop):
    painter.start(desktop)
    with desktop.connect() as socket:
        for generation, work_ms in enumerate([0, 700, 20000, 700], 1):
            reply = socket.type(f"{work_ms}w", observe=SETTLED)
            assert colour_in(shown(reply), PANEL) == colour_of(generation), work_ms
            assert reply["frame"]["settled"]
        assert not socket.type("600000w", observe={"timeout_ms": 5000})["frame"]["settled"]


@pytest.fixture(scope="module")
def commons(desktop_image):
    """A folder with copies of the program and the image, as root's may be closed to others."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        shutil.copytree(IMAGES / "desktop", directory / "images/desktop")
        assert version_of("desktop", directory / "images").is_dir()
        shutil.copy(HOTDESK, directory)
        directory.chmod(0o755)
        for path in [directory, *directory.rglob("*")] if os.geteuid() == 0 else []:
            os.chown(path, NOBODY, NOBODY)
        yield directory


def ordinary_service(commons, launcher):
    """Run by a user who has no right but to use KVM."""
    directory = Path(tempfile.mkdtemp(dir=commons))
    directory.chmod(0o777)
    service = kvm_service(directory, "--launcher", launcher, "--images", commons / "images",
                          env={"HOME": str(directory)})
    account = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}",
               f"--groups={os.stat('/dev/kvm').st_gid}"] if os.geteuid() == 0 else []
    usual = service.command
    service.command = lambda *options: [*account, commons / "hotdesk", *usual(*options)[1:]]
    return service


@pytest.mark.parametrize("launcher", ["libvirt", "qemu"])
def test_a_service_that_is_not_root_under_yama(commons, launcher):
    if not YAMA.exists() or YAMA.read_text() != "1\n":
        pytest.skip("needs Yama with ptrace_scope 1")
    with ordinary_service(commons, launcher) as service:
        assert os.stat(f"/proc/{service.process.pid}").st_uid != 0
        desktop = service.identity().create(image="desktop")
        command = Path(f"/proc/{service.pid_of(desktop)}/cmdline").read_bytes()
        assert (b"charmonitor" in command) == (launcher == "libvirt")
        desktop.type("INVOICE=1\n")
        recall(desktop, "1\n")
        assert desktop.snapshot()["method"] == "private_pages"
        assert_tracked(desktop)

        # A later service is no ancestor of the machine. Yama then lets it read the machine's memory
        # only where QEMU has a user namespace, so the second capture may be of either method.
        service.kill()
        service.start()
        snapshots = [desktop.snapshot() for _ in range(2)]
        assert snapshots[0]["method"] == "migration"
        desktop.restore(snapshots[1])
        recall(desktop, "1\n1\n")
        assert desktop.snapshot()["method"] == "private_pages"
