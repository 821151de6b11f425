"""What a desktop says that it can do. test_compatible.py has the guests that can do less."""

from harness import refusal, wait_until

ALL = ["exec", "files", "clipboard", "windows", "unicode"]


def test_they_follow_the_state(service, agent, desktop):
    assert desktop.created["capabilities"] == desktop.show()["capabilities"] == ALL
    assert [item["capabilities"] for item in agent.items("/v1/desktops")] == [ALL]
    assert ",".join(ALL) in service.cli("desktop", "show", desktop.id, text=True).stdout

    assert desktop.post("suspend")["capabilities"] == ALL
    assert desktop.show()["state"] == "suspended"
    assert desktop.post("resume")["capabilities"] == ALL
    assert desktop.post("stop", force=True)["capabilities"] == []


def test_they_go_with_the_program_that_has_them(desktop):
    # The user owns the agent's port, and the agent cannot open it without the right to.
    desktop.exec("sh", "-c", "chmod 0 /dev/virtio-ports/org.qemu*; sleep 1; kill $(pidof qemu-ga)",
                 background=True)
    wait_until(lambda: desktop.show()["capabilities"] == ALL[2:], "the agent has gone")
    assert refusal(desktop.exec, "true").code == "guest_unavailable"
    desktop.type("chmod 600 /dev/virtio-ports/org.qemu*\n")
    wait_until(lambda: desktop.show()["capabilities"] == ALL, "the agent is back")
    assert desktop.sh("echo back") == "back\n"
