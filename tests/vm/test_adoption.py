"""Machines that a start finds running, and machines that stop by themselves."""

import os
import signal
import time
from pathlib import Path

import pytest
from harness import Refusal, count, refusal, wait_until
from monitor_proxy import MonitorProxy
from storage import await_no_strays


@pytest.fixture
def service(own_service):
    return own_service("--pool", "0")


def restart_under(service, descriptors):
    """`descriptors` is prlimit's SOFT:HARD."""
    service.stop()
    plain = service.command
    service.command = lambda *options: ["prlimit", f"--nofile={descriptors}", *plain(*options)]
    service.start()
    del service.command


def test_desktops_survive_a_restart_whatever_the_descriptor_limit(service, agent, desktop):
    total = count(6, 150)
    service.admin.call("PUT", f"/v1/identities/{agent.name}/quota", {"desktops": total})
    desktop.sh("echo kept > /dev/shm/word")
    snapshot, desktops = desktop.snapshot(), [desktop]
    while len(desktops) < total:
        desktops += agent.fork(snapshot, min(total - len(desktops), 10))
    machines = service.machines()

    restart_under(service, "100:100")
    refused = []
    for each in desktops:
        try:
            each.sh("true")
        except Refusal as error:
            refused.append(error.message)
    assert len(refused) == total - 3 and all("open files" in message for message in refused)
    assert "open files" in refusal(desktop.restore, snapshot).message

    restart_under(service, count("32:", "1024:"))
    wait_until(lambda: all(service.record(each)["state"] == "running" for each in desktops),
               "all are adopted", timeout=count(120, 900))
    # A small host is saturated by 150 idle guests under emulation, so only some are asked.
    assert {each.sh("cat /dev/shm/word") for each in desktops[::count(1, 30)]} == {"kept\n"}
    assert service.machines() == machines


def test_a_qemu_that_does_not_answer_delays_no_other_and_is_adopted_later(service, agent, desktop):
    stuck, forced, restored = (agent.create(name=name) for name in ("stuck", "forced", "restored"))
    stuck.sh("echo kept > /dev/shm/word")
    snapshot, pid = stuck.snapshot(), service.pid_of(stuck)
    service.stop()
    for each in (stuck, forced, restored):
        os.kill(service.pid_of(each), signal.SIGSTOP)
    service.start()
    assert desktop.sh("echo served") == "served\n"
    refused = refusal(stuck.exec, "true")
    assert refused.code == "not_running" and "does not answer" in refused.message
    assert stuck.show()["cause"] == "unresponsive"
    assert refusal(stuck.post, "start").code == "not_running", "two QEMUs would write one disk"
    assert forced.post("stop", force=True)["cause"] == "powered_off"
    restored.restore(snapshot)
    assert restored.sh("cat /dev/shm/word") == "kept\n"

    time.sleep(count(0, 70))  # past the monitor's time-out
    service.stop()
    service.start()
    os.kill(pid, signal.SIGCONT)
    assert stuck.await_state("running")["cause"] is None
    assert stuck.sh("cat /dev/shm/word") == "kept\n" and service.pid_of(stuck) == pid
    await_no_strays(service)


def test_a_stop_that_was_not_asked_for_is_a_state_and_events_take_no_memory(service, desktop):
    service.stop()
    monitor = MonitorProxy(service, desktop)
    service.start()
    with desktop.connect() as socket:
        for way_on in (lambda: desktop.post("resume"), lambda: monitor.command("cont")):
            desktop.sh("true")
            monitor.command("stop")
            socket.event("state", state="failed", cause="paused")
            assert refusal(desktop.type, "lost").code == "not_running"
            way_on()
            socket.event("state", state="running", cause=None)
        socket.type("echo on > word\n")
        desktop.await_file("word", "on\n")

        maps = Path(f"/proc/{service.process.pid}/maps")
        before = len(maps.read_bytes().splitlines())
        monitor.flood({"event": "SHUTDOWN", "data": {"guest": True}}, 100_000)
        assert len(maps.read_bytes().splitlines()) < before + 1000, "each task has its own stack"
        socket.event("state", state="stopped", cause="shut_down")
