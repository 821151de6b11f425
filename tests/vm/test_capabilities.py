"""What a desktop says that it can do. test_compatible.py has the guests that can do less."""

import contextlib

from harness import Refusal, refusal, wait_until

ALL = ["exec", "files", "clipboard", "windows", "unicode", "elements", "ports"]


def test_they_follow_the_state(service, agent, desktop):
    assert desktop.created["capabilities"] == desktop.show()["capabilities"] == ALL
    assert desktop.created["os"] == "linux"
    assert [item["capabilities"] for item in agent.items("/v1/desktops")] == [ALL]
    assert ",".join(ALL) in service.cli("desktop", "show", desktop.id, text=True).stdout

    assert desktop.post("suspend")["capabilities"] == ALL
    assert desktop.show()["state"] == "suspended"
    assert desktop.post("resume")["capabilities"] == ALL
    assert desktop.post("stop", force=True)["capabilities"] == []


def ancestors_of_commands(desktop):
    with contextlib.suppress(Refusal):
        return desktop.sh("ps -o comm= $PPID $(ps -o ppid= $PPID)")
    return ""


def test_they_go_with_the_program_that_has_them(service, desktop):
    # A program waits for a port that is missing, and cannot open one without the right to.
    desktop.seen_by(service.admin).exec(
        "sh", "-c", "mv /dev/virtio-ports/org.hotdesk.data.0 /dev/away; sleep 1; "
        "kill $(pidof hotdesk-data); "
        "until [ -e back ]; do sleep 0.2; done; mv /dev/away /dev/virtio-ports/org.hotdesk.data.0",
        background=True, root=True)
    wait_until(lambda: "qemu-ga" in ancestors_of_commands(desktop), "the agent has taken over")
    done = desktop.post("exec", command="cat; echo $V", env={"V": "b"}, stdin="a")
    assert done["stdout"] == "ab\n"
    desktop.put("kept", bytes(range(256)) * 2000)
    assert desktop.read("kept") == bytes(range(256)) * 2000
    desktop.exec("sh", "-c", "chmod 0 /dev/virtio-ports/org.qemu*; sleep 1; kill $(pidof qemu-ga)",
                 background=True)
    wait_until(lambda: desktop.show()["capabilities"] == ALL[2:-1], "the agent has gone")
    assert refusal(desktop.exec, "true").code == "guest_unavailable"
    desktop.type("touch back\n")
    wait_until(lambda: desktop.show()["capabilities"] == ALL, "our program is back")
    assert "hotdesk-data" in ancestors_of_commands(desktop)
