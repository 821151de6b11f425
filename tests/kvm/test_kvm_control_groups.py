"""Control groups, which need a host with cgroup v2."""

import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from boot_sector import MEMORY_MIB
from harness import HOTDESK, ROOT, Caller, wait_until
from kvm_harness import kvm_service

pytestmark = pytest.mark.full

CGROUPS = Path("/sys/fs/cgroup")


def group_of(pid):
    return CGROUPS / Path(f"/proc/{pid}/cgroup").read_text().strip().removeprefix("0::/")


def placed(service, desktop):
    machine, pid = service.record(desktop)["machine"], service.pid_of(desktop)
    return wait_until(lambda: (group := group_of(pid)).name == machine and group, "it is placed")


def inside(group, *command):
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', group, *command]


@pytest.fixture
def delegated():
    if os.geteuid() != 0 or not (CGROUPS / "cgroup.controllers").exists():
        pytest.skip("making a control group needs root and cgroup v2")
    (CGROUPS / "cgroup.subtree_control").write_text("+cpu +memory +pids")
    group = CGROUPS / f"hotdesk-test-{os.getpid()}"
    group.mkdir()
    os.setxattr(group, "user.delegate", b"1")
    yield group
    (group / "cgroup.kill").write_text("1")
    wait_until(lambda: "populated 0" in (group / "cgroup.events").read_text(), "it is empty")
    for directory, _, _ in os.walk(group, topdown=False):
        os.rmdir(directory)


def used_us(group):
    return int(re.search(r"usage_usec (\d+)", (group / "cpu.stat").read_text())[1])


def test_each_machine_has_limits_and_identities_share_the_processors(delegated, sector_image,
                                                                     tmp_path):
    service = kvm_service(tmp_path)
    plain = service.command
    service.command = lambda *options: inside(delegated, "taskset", "-c", "0", *plain(*options))
    with service:
        modest, greedy = service.identity(), service.identity()
        desktops = [caller.create(name=f"n{number}", image=sector_image)
                    for number, caller in enumerate([modest, greedy, greedy, greedy])]
        groups = [placed(service, desktop) for desktop in desktops]
        assert groups[0].parent != groups[1].parent == groups[2].parent
        assert int((groups[0] / "memory.max").read_text()) == (2 * MEMORY_MIB + 768) << 20
        assert int((groups[0] / "pids.max").read_text()) == 257
        assert group_of(service.process.pid) == delegated / "hotdesk-service"
        report = json.loads(service.cli("doctor", "--json", check=False).stdout)["items"]
        assert str(delegated) in next(it["detail"] for it in report if it["check"] == "cgroups")

        for desktop in desktops:
            desktop.type("s")
        wait_until(lambda: all(spins(group) for group in groups), "all four spin")
        before = [used_us(group.parent) for group in groups[:2]]
        time.sleep(5)
        one, three = (used_us(group.parent) - was for group, was in zip(groups, before))
        assert one > three / 2, "by machine, it would be a third"

        desktops[0].delete()
        wait_until(lambda: not groups[0].parent.exists(), "its groups are gone")


def spins(group):
    """Whether it runs or waits to run nearly all the time."""
    def wanted_us():
        waited = re.search(r"some .* total=(\d+)", (group / "cpu.pressure").read_text())[1]
        return used_us(group) + int(waited)

    before = wanted_us()
    time.sleep(0.5)
    return wanted_us() - before > 450_000


def test_the_unit_restarts_while_machines_are_in_their_groups(delegated, sector_image, tmp_path):
    """Under a systemd of its own, with the packaged unit's lines about processes and groups."""
    service = kvm_service(tmp_path)
    runtime, units = tmp_path / "run", tmp_path / "config/systemd/user"
    for directory in (runtime, units, Path("/run/systemd/system")):
        directory.mkdir(parents=True, exist_ok=True)
    packaged = (ROOT / "packaging/hotdesk.service.in").read_text().replace("\\\n", " ")
    lines = re.findall(r"^(?:Type|KillMode|Delegate|ExecStopPost)=.*", packaged, re.MULTILINE)
    command = " ".join(map(str, service.command("--listen", "127.0.0.1:7480")))
    (units / "hotdesk.service").write_text(
        "\n".join(["[Service]", f"ExecStart={command}", "TimeoutStartSec=infinity", *lines, ""])
        .replace("/sys/fs/cgroup/system.slice", str(delegated / "app.slice")))
    env = {**os.environ, "XDG_RUNTIME_DIR": str(runtime),
           "XDG_CONFIG_HOME": str(tmp_path / "config")}

    def systemctl(*arguments):
        subprocess.run(["systemctl", "--user", *arguments, "hotdesk"], env=env, check=True)

    with contextlib.ExitStack() as cleanup:
        manager = subprocess.Popen(inside(delegated, "/lib/systemd/systemd", "--user"), env=env)
        cleanup.callback(manager.wait)
        cleanup.callback(manager.kill)
        wait_until((runtime / "systemd/private").exists, "systemd listens")
        systemctl("start")
        service.port = 7480
        service.admin = Caller(service, (service.home / "admin.token").read_text().strip())
        desktop = service.identity().create(image=sector_image)
        group = placed(service, desktop)
        assert "hotdesk.service" in group.parts
        systemctl("restart")
        desktop.type("s")
        wait_until(lambda: spins(group), "the same machine has got the key")
        wait_until(lambda: (group / "memory.max").exists()
                   and (group / "memory.max").read_text() != "max\n", "its limits are back")
        assert HOTDESK.samefile(f"/proc/{(service.home / 'lock').read_text().strip()}/exe")
