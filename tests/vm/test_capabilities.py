"""What a desktop says that it can do. test_compatible.py has the guests that can do less."""

import contextlib

from harness import Refusal, refusal, wait_until

ALL = ["exec", "files", "clipboard", "windows", "unicode"]


def test_they_follow_the_state(service, agent, desktop):
    assert desktop.created["capabilities"] == desktop.show()["capabilities"] == ALL
    assert [item["capabilities"] for item in agent.items("/v1/desktops")] == [ALL]
    assert ",".join(ALL) in service.cli("desktop", "show", desktop.id, text=True).stdout

    assert desktop.post("suspend")["capabilities"] == ALL
    assert desktop.show()["state"] == "suspended"
    assert desktop.post("resume")["capabilities"] == ALL
    assert desktop.post("stop", force=True)["capabilities"] == []


def parent_of_commands(desktop):
    with contextlib.suppress(Refusal):
        return desktop.sh("cat /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/comm").strip()


def test_they_go_with_the_program_that_has_them(desktop):
    # The user owns both ports, and a program cannot open its port without the right to.
    desktop.exec("sh", "-c",
                 "chmod 0 /dev/virtio-ports/*data*; sleep 1; kill $(pidof hotdesk-data)",
                 background=True)
    wait_until(lambda: parent_of_commands(desktop) == "qemu-ga", "the agent has taken over")
    desktop.put("kept", bytes(range(256)) * 2000)
    assert desktop.read("kept") == bytes(range(256)) * 2000
    desktop.exec("sh", "-c", "chmod 0 /dev/virtio-ports/org.qemu*; sleep 1; kill $(pidof qemu-ga)",
                 background=True)
    wait_until(lambda: desktop.show()["capabilities"] == ALL[2:], "the agent has gone")
    assert refusal(desktop.exec, "true").code == "guest_unavailable"
    desktop.type("chmod 600 /dev/virtio-ports/*data*\n")
    wait_until(lambda: desktop.show()["capabilities"] == ALL, "our program is back")
    assert parent_of_commands(desktop) == "hotdesk-data"
