"""An action's picture comes when the guest has finished, and `changed` and `settled` are true."""

import time

import painter
import pytest
from harness import count, wait_until
from painter import CARET, EXACT, LAMP, PANEL, colour_in, colour_of, difference, look, shown, typed


@pytest.fixture
def socket(desktop):
    """To a painter whose caret blinks."""
    painter.start(desktop)
    with desktop.connect() as connected:
        connected.type("c", observe=EXACT)
        yield connected


def flags(holder):
    return holder["frame"]["changed"], holder["frame"]["settled"]


def test_the_picture_waits_for_a_program_that_works_before_it_repaints(socket):
    delays_ms = [0, 50] * count(10, 100) + [700] * count(2, 20) + [5000] * count(1, 3)
    for generation, delay_ms in enumerate(delays_ms, 1):
        reply = socket.type(f"{delay_ms}w", observe=EXACT)
        assert colour_in(shown(reply), PANEL) == colour_of(generation), delay_ms
        assert flags(reply) == (True, True)


def test_a_screenshot_action_waits_for_the_input_of_an_earlier_request(socket):
    socket.type("700w")
    (result,) = socket.act({"action": "screenshot"}, observe=EXACT)["results"]
    assert colour_in(shown(result), PANEL) == colour_of(1)
    assert result["frame"]["settled"]


def test_neither_a_caret_nor_the_pointer_is_a_change(socket):
    seen = set()

    def has_blinked():
        move = {"action": "mouse_move", "coordinate": [50 + len(seen), 50]}
        reply = socket.act(typed("x"), move, observe={**EXACT, "cursor": True})
        assert flags(reply) == (False, True)
        seen.add(colour_in(shown(reply), CARET))
        return len(seen) == 2

    wait_until(has_blinked, "the caret has been on and off")
    assert flags(socket.act(observe={**EXACT, "quiet_ms": 1000})) == (False, True)


def test_changed_speaks_of_the_region_alone(socket):
    assert flags(socket.type("w", observe={**EXACT, "region": LAMP})) == (False, True)
    assert flags(socket.type("w", observe={**EXACT, "region": PANEL})) == (True, True)
    assert flags(socket.act(observe={})) == (False, False)


def test_wait_for_change_outlasts_a_program_that_sleeps(socket):
    reply = socket.act(typed("900s"), {"action": "wait_for_change"}, observe=EXACT)
    assert colour_in(shown(reply), PANEL) == colour_of(1)
    assert flags(reply) == (True, True)

    reply = socket.act(typed("w"), {"action": "wait", "duration": 0.2},
                       {"action": "wait_for_change"}, observe=EXACT)
    assert colour_in(shown(reply), PANEL) == colour_of(2)

    failed = socket.ask(actions=[{"action": "wait_for_change", "timeout_ms": 1000}])
    assert failed["error"]["code"] == "timeout"


def test_a_region_leaves_out_what_moves_elsewhere(socket):
    reply = socket.act(typed("200l900s"), {"action": "wait_for_change", "region": PANEL},
                       observe={**EXACT, "region": PANEL})
    assert shown(reply).getcolors() == [(300 * 200, colour_of(1))]
    assert flags(reply) == (True, True)


def test_a_longer_quiet_time_covers_a_sleep(socket):
    reply = socket.type("300s", observe={**EXACT, "quiet_ms": 600})
    assert colour_in(shown(reply), PANEL) == colour_of(1)


@pytest.mark.parametrize("period_ms", [10, 100])
def test_a_screen_that_never_rests_is_unsettled_at_the_time_out(socket, period_ms):
    socket.act(typed(f"{period_ms}l"), *[{"action": "wait_for_change", "region": LAMP}] * 8)
    began = time.monotonic()
    reply = socket.act(observe={"settle": True, "timeout_ms": 1000})
    assert flags(reply) == (True, False)
    assert time.monotonic() - began >= 1
    assert socket.type("0l", observe=EXACT)["frame"]["settled"]


def test_a_guest_that_is_still_at_work_is_unsettled_at_the_time_out(socket):
    assert flags(socket.type("60000w", observe={"timeout_ms": 500})) == (False, False)
    (result,) = socket.act({"action": "screenshot"}, observe={"timeout_ms": 200})["results"]
    assert result["frame"]["busy"]


def test_a_screenshot_goes_on_waiting_where_a_picture_gave_up(socket):
    assert socket.type("1500w", observe={"timeout_ms": 100})["frame"]["busy"]
    (result,) = socket.act({"action": "screenshot"}, observe=EXACT)["results"]
    assert colour_in(shown(result), PANEL) == colour_of(1) and "busy" not in result["frame"]


def test_a_spinner_from_before_delays_no_action_and_hides_no_work(socket):
    socket.act(typed("100l"), *[{"action": "wait_for_change", "region": LAMP}] * 12)
    for generation in 1, 2:
        reply = socket.type("700w", observe=EXACT)
        assert colour_in(shown(reply), PANEL) == colour_of(generation)
        assert reply["frame"]["settled"]
    assert socket.act(observe=EXACT)["frame"]["settled"]


@pytest.mark.full
def test_a_job_that_never_ends_delays_one_action_and_is_told_of(desktop, socket):
    desktop.exec("sh", "-c", "while :; do :; done", background=True)
    assert socket.type("x", observe={"timeout_ms": 5000})["frame"]["busy"]
    reply = socket.type("w", observe={**EXACT, "timeout_ms": 300_000})
    assert colour_in(shown(reply), PANEL) == colour_of(1) and reply["frame"]["busy"]
    desktop.sh("kill $(pgrep -f '^sh -c while')")
    assert socket.act(observe=EXACT)["frame"]["settled"]


def test_a_change_since_the_callers_last_picture_counts_once(desktop, socket, service):
    at_once = {"action": "wait_for_change", "timeout_ms": 0}
    look(desktop.seen_by(service.admin), typed("w"))
    socket.act(at_once)
    assert socket.ask(actions=[at_once])["error"]["code"] == "timeout"


@pytest.mark.parametrize("command", ["xterm -bc", "l3afpad"])
def test_real_carets_are_no_change_and_hide_none(desktop, command):
    desktop.sh("mkdir -p .config/gtk-3.0; printf '[Settings]\\ngtk-cursor-blink=true\\n"
               "gtk-cursor-blink-timeout=3600\\n' > .config/gtk-3.0/settings.ini")
    desktop.exec(*command.split(), background=True)
    wait_until(lambda: len(desktop.act({"action": "list_windows"})["results"][0]["windows"]) == 2,
               "the window is open")
    look(desktop, quiet_ms=300)
    for text in "1", "l", "|", "\n":
        assert flags(desktop.act(typed(text), observe={**EXACT, "quiet_ms": 200})) == (True, True)
    first = look(desktop, quiet_ms=300)

    def has_blinked():
        reply = desktop.act({"action": "wait", "duration": 0.3}, observe=EXACT)
        assert flags(reply) == (False, True)
        return difference(first, shown(reply))

    wait_until(has_blinked, "the caret has blinked")
    assert flags(desktop.act(observe={**EXACT, "quiet_ms": 1500})) == (False, True)
