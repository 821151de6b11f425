"""Chords, key names, and letting go of what is held."""

import json
import subprocess
import sys
import time

import pytest
from harness import refusal
from received_input import CONTROL, LEFT_BUTTON, action, key, typing

pytest_plugins = ["received_input"]

HOLD = [action("key_down", text="ctrl"), action("left_mouse_down", coordinate=[300, 200])]
HELD = "+Control_L +1@300,200"
LET_GO = "-1@300,200 -Control_L"
NAMES = {
    "ENTER": "Return", "esc": "Escape", "ArrowDown": "Down", "Page_Down": "Next", "pgdn": "Next",
    "super": "Super_L", "win": "Super_L", "cmd": "Super_L", "KP_Enter": "KP_Enter", "F12": "F12",
    "Control_R": "Control_R", "BackSpace": "BackSpace", "del": "Delete", "Insert": "Insert",
    "Home": "Home", "End": "End", "PageUp": "Prior", "Print": "Print", "Menu": "Menu",
    "Pause": "Pause", "add": "KP_Add", "space": "space", "KeyA": "a", "Digit1": "1",
    "volumeup": "XF86AudioRaiseVolume", "shiftright": "Shift_R", "option": "Alt_L",
}
CLIENT = """
import json, sys, websocket
socket = websocket.create_connection(sys.argv[1], http_no_proxy=["*"])
socket.send(json.dumps({"id": 1, "actions": json.loads(sys.argv[2])}))
while socket.recv():
    pass
"""


def assert_plain_s(logger, story):
    logger.desktop.type("s")
    events = logger.events()
    assert events.story == f"{story} +s -s"
    assert (events[-2].text, events[-2].state) == ("s", 0)


def test_a_chord_holds_its_modifier_round_its_key(logger):
    logger.desktop.act({"type": "keypress", "keys": ["CTRL", "A"]},
                       {"type": "keypress", "keys": ["Control", "a"]},
                       key("ctrl+a"), dialect="openai")
    events = logger.events()
    assert events.story == " ".join(["+Control_L +a -a -Control_L"] * 3)
    assert {event.state for event in events if event.name == "a"} == {CONTROL}


def test_the_names_that_models_emit_reach_the_guest(logger):
    logger.desktop.act(*map(key, NAMES))
    assert logger.events().story == " ".join(f"+{name} -{name}" for name in NAMES.values())
    logger.desktop.act(key("ctrl++"))
    assert logger.events().story == "+Control_L +Shift_L +plus -plus -Shift_L -Control_L"


def test_an_unknown_name_gives_the_nearest_and_sends_nothing(logger):
    for name, nearest in [("Bogus", 'the nearest is "'), ("Entre", 'the nearest is "Enter"')]:
        refused = refusal(logger.desktop.act, key(f"ctrl+{name}"))
        assert refused.code == "unknown_key" and nearest in refused.message
    assert logger.events() == []


def test_a_chord_follows_the_layout(spent_logger):
    spent_logger.set(keyboard="fr")
    spent_logger.desktop.act(key("ctrl+z ctrl+a"))
    assert spent_logger.events().story == "+Control_L +z -z -Control_L +Control_L +a -a -Control_L"


def test_keys_are_repeated_held_and_left_down(logger):
    logger.desktop.act(key("Tab", repeat=3), action("hold_key", text="shift", duration=0.5),
                       action("key_down", text="shift"), key("Left"),
                       action("key_up", text="shift"))
    assert logger.events().story == (
        "+Tab -Tab " * 3 + "+Shift_L -Shift_L +Shift_L +Left -Left -Shift_L")
    logger.desktop.act(action("hold_key", text="shift", duration=0.5))
    down, up = logger.events()
    assert up.time_ms - down.time_ms >= 450


def test_a_killed_client_lets_go(logger):
    argv = [sys.executable, "-c", CLIENT, logger.desktop.url()["ws_url"], json.dumps(HOLD)]
    with subprocess.Popen(argv) as client:
        try:
            logger.await_story(HELD)
        finally:
            client.kill()
    logger.await_story(LET_GO)
    assert_plain_s(logger, f"{HELD} {LET_GO}")


def test_a_key_stays_down_while_its_holder_stays(logger):
    with logger.desktop.connect() as holder:
        holder.act(*HOLD)
        with logger.desktop.connect() as other:
            other.act(key("a"))
        holder.act(key("b"))
    logger.await_story(LET_GO)
    events = logger.events()
    assert events.story == f"{HELD} +a -a +b -b {LET_GO}"
    assert {event.state for event in events if event.name == "b"} == {CONTROL | LEFT_BUTTON}


def test_a_take_over_lets_go(service, logger):
    watched = logger.desktop.seen_by(service.admin)
    with logger.desktop.connect() as agent, watched.connect("assist", holder="Ann") as person:
        agent.act(*HOLD)
        assert person.ask(control="take")["ok"]
        person.type("s")
        assert person.ask(control="release")["ok"]
        assert_plain_s(logger, f"{HELD} {LET_GO} +s -s")


def test_a_restore_lets_go_of_what_was_down_then_and_now(spent_logger):
    desktop = spent_logger.desktop
    with desktop.connect() as socket:
        socket.act(*HOLD)
        held = desktop.snapshot(durable=False)
        socket.act(action("key_down", text="shift"))
        desktop.restore(held)
        assert_plain_s(spent_logger, f"{HELD} {LET_GO}")


def test_keys_held_over_http_outlast_the_request(logger):
    logger.desktop.act(*HOLD)
    logger.desktop.act(action("left_mouse_up"), action("key_up", text="ctrl"), typing("a"))
    assert_plain_s(logger, f"{HELD} {LET_GO} +a -a")


@pytest.mark.full
def test_keys_held_over_http_go_after_30_seconds(logger):
    began = time.monotonic()
    logger.desktop.act(*HOLD)
    logger.await_story(LET_GO)
    assert time.monotonic() - began >= 30
    assert_plain_s(logger, f"{HELD} {LET_GO}")
