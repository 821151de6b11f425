"""A desktop's life, under each launcher."""

import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE_S, Service, count, refusal, wait_until
from storage import await_no_strays

LAUNCHERS = ["qemu", "libvirt"]
# A boot is slow, so only the full run tries each way to one under each launcher.
BOOTS = count([("libvirt", "guest")],
              [(launcher, how) for launcher in LAUNCHERS for how in ("reboot", "start", "guest")])

# For what asks nothing of a launcher that the other tests do not.
libvirt_only_in_full = pytest.mark.parametrize(
    "service", count(["qemu"], LAUNCHERS), indirect=True, scope="function"
)


@pytest.fixture(params=LAUNCHERS)
def service(request, own_service):
    return own_service("--pool", "0", "--launcher", request.param)


def remember(desktop, word):
    """Puts a word where only the guest's memory holds it."""
    desktop.type(f"WORD={word}; echo {word} > typed\n")
    desktop.await_file("typed", f"{word}\n")


def assert_remembers(desktop, word):
    desktop.type("echo $WORD > /dev/shm/word\n")
    desktop.await_file("/dev/shm/word", f"{word}\n")
    desktop.sh("rm /dev/shm/word")


def test_no_round_of_suspending_loses_a_line(service, desktop):
    remember(desktop, "memory")
    rounds = range(count(2, 20))
    for number in rounds:
        desktop.sh(f"echo {number} >> lines" + ("; sync" if number % 2 else ""))
        assert desktop.post("suspend")["state"] == "suspended"
        assert not service.machines()
        assert desktop.post("resume")["state"] == "running"
    assert desktop.read("lines").split() == [b"%d" % number for number in rounds]
    assert_remembers(desktop, "memory")


@libvirt_only_in_full
def test_an_idle_desktop_is_suspended_and_a_connection_resumes_it(service, agent, desktop):
    remember(desktop, "idle")
    agent.call("PATCH", desktop.path, {"idle_suspend_after": 1})
    assert desktop.await_state("suspended")["reason"] == "it was idle"
    agent.call("PATCH", desktop.path, {"idle_suspend_after": 0})
    service.stop()
    service.start()
    with desktop.connect() as socket:
        socket.event("state", state="running")
        desktop.post("suspend")
        socket.event("state", state="suspended")
        assert socket.ask(observe={})["ok"]
    assert_remembers(desktop, "idle")


def test_desktops_outlive_the_service_and_the_next_adopts_them(service, desktop):
    remember(desktop, "adopted")
    url, pid = desktop.url(), service.pid_of(desktop)
    before = desktop.act(observe={})["frame"]["seq"]
    service.process.send_signal(signal.SIGINT)
    assert service.process.wait() == 0
    assert "--end-desktops" in service.log.read_text()
    service.start()
    assert service.pid_of(desktop) == pid
    assert desktop.act(observe={})["frame"]["seq"] >= before
    assert len(desktop.screenshot().getcolors(1 << 24)) > 100
    assert_remembers(desktop, "adopted")
    desktop.restore(desktop.snapshot())

    service.stop()
    subprocess.run(service.command("--end-desktops"), check=True)
    assert not service.machines()
    service.start()
    assert desktop.show()["state"] == "suspended"
    assert_remembers(desktop, "adopted")
    service.admin.delete(f"/v1/urls/{url['id']}")


def test_a_dead_qemu_is_a_state_and_a_restore_mends_it(service, desktop):
    remember(desktop, "saved")
    snapshot = desktop.snapshot()
    with desktop.connect() as socket:
        os.kill(service.pid_of(desktop), signal.SIGKILL)
        assert socket.event("state", state="failed")["reason"].startswith("QEMU")
        assert socket.ask(observe={})["error"]["code"] == "not_running"
        desktop.restore(snapshot)
        socket.event("state", state="running")
    assert_remembers(desktop, "saved")

    pid = service.pid_of(desktop)
    service.kill()
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not service.machines(), "it has died")
    service.start()
    assert "while the service was down" in desktop.await_state("failed")["reason"]
    await_no_strays(service)


def test_a_guest_that_shuts_down_is_stopped(service, desktop):
    with desktop.connect() as socket:
        socket.type("poweroff\n")
        assert socket.event("state", state="stopped")["reason"] == "the guest shut down"
        assert not service.machines()
        assert "start it" in refusal(desktop.exec, "true").message


def await_boot(socket):
    """On a crowded host it outlasts the silence for which a socket is closed."""
    def is_running():
        time.sleep(1)
        socket.ask(ping=1)
        return any(event.get("state") == "running" for event in socket.backlog)

    socket.event("state", state="starting")
    wait_until(is_running, "it has booted", timeout=3 * PATIENCE_S)


@pytest.mark.parametrize("service, how", BOOTS, indirect=["service"], scope="function")
def test_a_boot_keeps_the_disk_the_name_the_keyboard_and_the_screen(service, agent, how):
    desktop = agent.create(keyboard="de", screen={"width": 1024, "height": 768})
    name = desktop.sh("echo kept > note; hostname")
    boot = desktop.sh("cat /proc/sys/kernel/random/boot_id")
    with desktop.connect() as socket, ThreadPoolExecutor() as pool:
        if how == "start":
            socket.type("poweroff\n")
            socket.event("state", state="stopped")
        if how == "guest":
            socket.type("reboot\n")
            await_boot(socket)
        else:
            call = pool.submit(desktop.post, how)
            await_boot(socket)
            assert call.result()["state"] == "running"
        socket.type("echo yz $(cat note /proc/sys/kernel/hostname) > seen\n")
    desktop.await_file("seen", f"yz kept {name}")
    assert desktop.sh("cat /proc/sys/kernel/random/boot_id") != boot
    assert desktop.screenshot().size == (1024, 768)
    desktop.restore(desktop.snapshot())
    assert desktop.read("seen").decode() == f"yz kept {name}"


@libvirt_only_in_full
def test_a_reset_gives_a_fresh_image_and_a_lifetime_ends_it(service, agent, desktop):
    desktop.sh("echo old > note")
    with desktop.connect() as socket:
        desktop.post("reset")
        socket.event("restored")
        assert refusal(desktop.read, "note").status == 404
        agent.call("PATCH", desktop.path, {"expires_in": 1})
        assert socket.await_close().code == 4404
    await_no_strays(service)


def test_two_services_cannot_open_one_home_and_a_copy_touches_nothing(own_service, tmp_path):
    service = own_service("--pool", "0")
    desktop = service.identity().create()
    remember(desktop, "original")
    second = subprocess.run(service.command("--listen", "127.0.0.1:0"), capture_output=True)
    assert second.returncode == 1 and b"another service has the home" in second.stderr

    copy = Service(tmp_path / "copy", "--pool", "0")
    copy.directory.mkdir()
    subprocess.run(["cp", "-a", service.home, copy.home], check=True)
    with copy:
        assert copy.admin.get(desktop.path)["state"] == "failed"
    shutil.rmtree(copy.directory)
    assert_remembers(desktop, "original")
