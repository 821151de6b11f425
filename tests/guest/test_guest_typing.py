import ctypes
import json
import signal
import time

import pytest
from guest_harness import FULL, Guest, Refused, distinct_characters

SAMPLE = "ÉéÑñŘřßÿµ請求書𠮷👍🏽€aZ"
KEY_A, KEY_Y, KEY_CAPS_LOCK, KEY_NUM_LOCK = 38, 29, 66, 77
CORE_KEYBOARD = 0x100


@pytest.mark.parametrize("kind", ["xterm", "gtk", "xlib"])
def test_text_arrives_in_order_with_keys_whatever_caps_lock_says(guest, launch, press, kind):
    application = launch(kind)
    press(KEY_A)
    guest.type(SAMPLE)
    press(KEY_CAPS_LOCK)
    guest.type(SAMPLE)
    press(KEY_A)
    application.expect(f"a{SAMPLE}{SAMPLE}A")


@pytest.mark.parametrize("kind", ["xterm", "gtk", "xlib"])
def test_a_slow_client_gets_hundreds_of_distinct_characters(guest, launch, kind):
    application = launch(kind, delay_ms=3)
    text = distinct_characters(600 if FULL else 270)
    guest.type(text)
    application.expect(text)


@pytest.mark.parametrize("kind", ["xterm", "gtk", "xlib"])
def test_a_stopped_client_gets_every_character(guest, launch, kind):
    application = launch(kind)
    text = distinct_characters(100 if FULL else 42)  # each spare keycode is rebound
    application.process.send_signal(signal.SIGSTOP)
    requests = [guest.send("type", text=character) for character in text]
    time.sleep(1)
    application.process.send_signal(signal.SIGCONT)
    for request in requests:
        guest.receive(request)
    application.expect(text)


def test_no_key_repeats_however_long_x_takes_over_it(guest, launch, x):
    """With so short a delay, any pause of X's between a press and its release is a stall."""
    application = launch("xlib")
    xlib = ctypes.CDLL("libX11.so.6")
    xlib.XOpenDisplay.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xlib.XOpenDisplay(None))
    assert xlib.XkbSetAutoRepeatRate(connection, CORE_KEYBOARD, 1, 1)
    xlib.XCloseDisplay(connection)
    text = "Invoice 4711 " * 400
    guest.type(text)
    application.expect(text)
    assert x.get_keyboard_control().global_auto_repeat


def test_a_client_that_never_sleeps_on_its_connection_is_served(guest, launch):
    application = launch("spinning", delay_ms=3)
    text = distinct_characters(30)
    guest.type(text)
    application.expect(text)


def test_keys_stay_bound_for_a_client_that_lost_the_focus(guest, launch):
    second = launch("xlib", "second")
    first = launch("xlib", "first", delay_ms=100)
    guest.type("αβγδεζηθ")
    guest.call("focus", window=second.id)
    guest.type(distinct_characters(60))
    first.expect("αβγδεζηθ")
    second.expect(distinct_characters(60))


def test_a_hung_client_is_an_error_that_says_how_far_typing_got(guest, launch):
    application = launch("xterm")
    text = distinct_characters(100)
    application.process.send_signal(signal.SIGSTOP)
    with pytest.raises(Refused, match=r"^typed \d+ of 100 characters") as refusal:
        guest.type(text)
    application.process.send_signal(signal.SIGCONT)
    guest.type(text[int(str(refusal.value).split()[1]):])
    application.expect(text)


@pytest.mark.parametrize("kind", ["xterm", "gtk"])
def test_a_client_that_has_ended_holds_nobody_up(guest, launch, kind):
    ended = launch(kind, "ended")
    guest.type("αβγ")
    ended.process.kill()
    application = launch("xlib")
    guest.type(distinct_characters(60))
    application.expect(distinct_characters(60))


def test_a_restarted_program_finds_its_slots(guest, launch, spawn):
    application = launch("xlib")
    text = distinct_characters(80)
    guest.type(text[:40])
    application.expect(text[:40])
    guest.process.kill()
    Guest(spawn).type(text[40:])
    application.expect(text)


@pytest.mark.parametrize("text, reason", [
    ("é" * 257, "at most 256"), ("é\0", "U.0000 at offset 1"), ("é\x1b", "U.001B"), (5, "string"),
])
def test_bad_text_is_refused_whole(guest, launch, text, reason):
    application = launch("xlib")
    with pytest.raises(Refused, match=reason):
        guest.call("type", text=text)
    guest.type("ø\t\n")
    application.expect("ø\t\r")


def test_layouts_change_and_a_bad_one_changes_nothing(guest, launch, press):
    application = launch("xterm")
    press(KEY_Y)
    guest.type("Ř")
    guest.call("keyboard", layout="de", variant="nodeadkeys")
    press(KEY_Y)
    for fields in [{"layout": "nowhere"}, {"layout": "us", "variant": "nothing"},
                   {"layout": "../us"}, {}]:
        with pytest.raises(Refused, match="layout"):
            guest.call("keyboard", **fields)
    press(KEY_Y)
    guest.type("請")
    guest.call("keyboard", layout="us", variant="dvorak")
    press(KEY_Y)
    application.expect("yŘzz請f")


def test_sync_reports_the_locks(guest, press):
    for keycode, expected in [(KEY_CAPS_LOCK, (True, False)), (KEY_NUM_LOCK, (True, True)),
                              (KEY_CAPS_LOCK, (False, True))]:
        press(keycode)
        state = guest.call("sync")
        assert (state["caps_lock"], state["num_lock"]) == expected


def test_a_change_of_the_locks_is_told_once_to_a_host_that_asks(guest, press):
    assert not guest.call("sync")["watches_locks"]
    assert guest.call("sync", watch_locks=True)["watches_locks"]
    press(KEY_A)
    assert guest.call("sync")["watches_locks"]
    press(KEY_CAPS_LOCK)
    assert json.loads(guest.lines.readline()) == {"event": "locks"}
    press(KEY_NUM_LOCK)
    assert not guest.call("sync")["watches_locks"]
