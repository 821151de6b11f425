"""A service that is killed leaves no key down in a guest, and no part of an upload."""

import socket

from harness import wait_until
from received_input import Events, Logger, action, logger_program  # noqa: F401 (a fixture)
from test_screen import screendump

LOGGER_COLOUR = (0x40, 0x60, 0x80)
CLOSE_LOGGER_ON_RELEASE = """
until grep -q '^up Shift_L' events && grep -q '^release 1' events; do sleep 0.2; done
xdotool search --name 'Event logger' windowunmap"""


def begin_upload(desktop, path):
    """Gives a connection that has sent a part of its file."""
    connection = socket.create_connection(("127.0.0.1", desktop.caller.service.port))
    connection.sendall(
        f"PUT {desktop.path}/files?path={path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Authorization: Bearer {desktop.caller.token}\r\nContent-Length: 9999999\r\n\r\n".encode()
        + bytes(300000))
    return connection


def test_keys_go_up_at_once_and_the_draft_goes_at_the_next_start(
        own_service, logger_program, tmp_path):  # noqa: F811
    service = own_service("--pool", "0")
    desktop = service.identity().create(image="desktop")
    logger = Logger(desktop, logger_program)
    desktop.put("ledger", b"as it was")
    desktop.exec("sh", "-c", CLOSE_LOGGER_ON_RELEASE, background=True)
    machine = service.record(desktop)["machine"]
    with begin_upload(desktop, "ledger"), desktop.connect() as agent:
        wait_until(lambda: ".put_" in desktop.sh("ls -A"), "the draft is there")
        agent.send(actions=[action("left_mouse_down", coordinate=[900, 600]),
                            action("hold_key", text="shift+a", duration=100)])
        logger.await_story("+A")
        assert desktop.screenshot().getpixel((1000, 500)) == LOGGER_COLOUR
        service.kill()

    def is_logger_closed():
        shown = screendump(service, machine, tmp_path / "dump.png")
        return shown.getpixel((1000, 500)) != LOGGER_COLOUR

    wait_until(is_logger_closed, "the guest has seen both go up, with no service", timeout=30)
    service.start()
    story = Events.parse(desktop.read("events").decode()).story
    assert story.endswith("-A -Shift_L") and "-1@900,600" in story
    files = desktop.seen_by(service.admin).sh("ls -A; ls -l /proc/$PPID/fd", root=True)
    assert ".put_" not in files
    assert desktop.read("ledger") == b"as it was"
