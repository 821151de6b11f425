"""A model's output, passed on untouched, does what it says; so do the actions that only look."""

import pytest
from harness import picture, refusal, wait_until
from received_input import action, typing

pytest_plugins = ["received_input"]


def block(name, **fields):
    return {"type": "tool_use", "id": "toolu_1", "name": name, "input": fields}


def call(name, **fields):
    return {"name": name, "args": {**fields, "intent": "fill in the form"}}


def step(name, **fields):
    return {"action_type": name, "parameters": fields}


# Each of these is the same work.
SEQUENCES = {
    "anthropic": [
        block("computer", action="left_click", coordinate=[640, 400]),
        block("key", text="ctrl+a"),
        block("type", text="4é\n"),
        block("double_click", coordinate=[128, 80]),
        block("right_click", coordinate=[256, 160]),
        block("left_click_drag", start_coordinate=[128, 80], coordinate=[640, 400]),
        block("scroll", coordinate=[256, 160], scroll_direction="down", scroll_amount=2),
        block("screenshot"),
    ],
    "openai": [
        {"type": "click", "x": 640, "y": 400, "button": "left"},
        {"type": "keypress", "keys": ["CTRL", "A"]},
        {"type": "type", "text": "4é\n"},
        {"type": "double_click", "x": 128, "y": 80},
        {"type": "click", "x": 256, "y": 160, "button": "right"},
        {"type": "drag", "path": [{"x": 128, "y": 80}, {"x": 640, "y": 400}]},
        {"type": "scroll", "x": 256, "y": 160, "scroll_x": 0, "scroll_y": 200},
        {"type": "screenshot"},
    ],
    "gemini": [
        call("click", x=500, y=500),
        call("hotkey", keys=["Control", "a"]),
        call("type", text="4é", press_enter=True),
        call("double_click", x=100, y=100),
        call("right_click", x=200, y=200),
        call("drag_and_drop", start_x=100, start_y=100, end_x=500, end_y=500),
        call("scroll", x=200, y=200, direction="down", magnitude_in_pixels=200),
        call("take_screenshot"),
    ],
    "osworld": [
        step("CLICK", x=640, y=400),
        step("HOTKEY", keys=["ctrl", "a"]),
        step("TYPING", text="4é"),
        step("PRESS", key="enter"),
        step("DOUBLE_CLICK", x=128, y=80),
        step("RIGHT_CLICK", x=256, y=160),
        step("MOVE_TO", x=128, y=80),
        step("DRAG_TO", x=640, y=400),
        step("MOVE_TO", x=256, y=160),
        step("SCROLL", dx=0, dy=-2),
        action("screenshot"),
    ],
}
STORY = (
    "+1@640,400 -1@640,400 +Control_L +a -a -Control_L +4 -4 +eacute -eacute +Return -Return "
    "+1@128,80 -1@128,80 +1@128,80 -1@128,80 +3@256,160 -3@256,160 +1@128,80 -1@640,400 "
    "+5@256,160 -5@256,160 +5@256,160 -5@256,160"
)
LOGGER_COLOUR = (0x40, 0x60, 0x80)


@pytest.mark.parametrize("dialect", SEQUENCES)
def test_each_dialect_does_the_same_work(logger, dialect):
    with logger.desktop.connect() as socket:
        reply = socket.act(*SEQUENCES[dialect], dialect=dialect)
    assert logger.events().story == STORY
    assert picture(reply["results"][-1]["frame"]["data"]).size == (1280, 800)


def test_typing_into_a_field_clicks_clears_and_enters(logger):
    logger.desktop.act(call("type_text_at", x=500, y=500, text="7"), dialect="gemini")
    assert logger.events().story == (
        "+1@640,400 -1@640,400 +Control_L +a -a -Control_L +Delete -Delete +7 -7 +Return -Return")


def test_any_button_can_be_held(logger):
    logger.desktop.act(action("mouse_down", button="right", coordinate=[5, 6]),
                       action("mouse_up", button="right", coordinate=[70, 80]))
    assert logger.events().story == "+3@5,6 -3@70,80"


def test_actions_that_look_send_nothing(logger):
    logger.desktop.act(action("mouse_move", coordinate=[900, 700]))
    assert logger.events()[-1].point == (900, 700)
    reply = logger.desktop.act(action("wait", duration=0.1), action("cursor_position"),
                               action("zoom", region=[0, 0, 200, 100]), observe={"format": "png"})
    _, cursor, zoom = reply["results"]
    assert cursor["coordinate"] == [900, 700]
    assert [colour for _, colour in picture(zoom["frame"]["data"]).getcolors()] == [LOGGER_COLOUR]
    assert logger.events() == []


def test_windows_are_listed_and_focused_and_keys_follow(spent_logger):
    logger, desktop = spent_logger, spent_logger.desktop
    listed = logger.window("Event logger")
    assert (listed["box"], listed["focused"]) == ([0, 0, 1280, 800], True)
    assert listed["pid"] == int(desktop.sh("busybox pidof event_logger"))
    halved = desktop.act(action("list_windows"), size=[640, 400])["results"][0]["windows"]
    assert [window["box"] for window in halved if window["focused"]] == [[0, 0, 640, 400]]

    to_terminal = action("focus_window", id=logger.window("XTerm")["id"])
    to_logger = action("focus_window", title="EVENT LOG")
    desktop.act(to_terminal, typing("one"), action("wait_for_change"), to_logger, typing("two"),
                to_terminal, typing("three"))
    assert logger.terminal_text() == "onethree"
    desktop.act(to_logger)
    assert logger.events().text == "two"


def test_a_title_that_fits_none_or_several_names_the_candidates(spent_logger):
    desktop = spent_logger.desktop
    desktop.exec("xmessage", "-title", "Event list", "text", background=True)
    spent_logger.await_window("Event list")
    for title, code in [("Invoice", "not_found"), ("event", "conflict")]:
        error = desktop.post("actions", actions=[action("focus_window", title=title)])["error"]
        assert error["code"] == code
        assert '"Event logger"' in error["message"] and '"Event list"' in error["message"]


FLAGGED = call("type", text="pay", safety_decision={
    "decision": "require_confirmation", "explanation": "It sends money."})


def test_a_flagged_action_is_refused_or_runs_with_a_warning(logger):
    steps = typing("a"), FLAGGED
    refused = refusal(logger.desktop.act, *steps, dialect="gemini", confirm="refuse")
    assert refused.code == "confirmation_required" and "It sends money." in refused.message
    assert refusal(logger.desktop.act, typing("a"), confirm="yes").code == "invalid_request"
    plain, flagged = logger.desktop.act(*steps, dialect="gemini")["results"]
    assert "warning" not in plain and "confirm" in flagged["warning"]
    assert logger.events().text == "apay"


@pytest.mark.parametrize("answer, typed", [(" Yes", "pay!"), ("yes, but not yet", "")])
def test_a_flagged_action_runs_only_on_a_persons_yes(logger, service, answer, typed):
    desktop = logger.desktop
    with desktop.connect() as socket:
        request = socket.send(actions=[FLAGGED, typing("!")], dialect="gemini", confirm="ask")
        (asked,) = wait_until(lambda: desktop.show()["help"], "a person is asked")
        assert "It sends money." in asked["message"] and "pay" in asked["message"]
        assert logger.events() == []
        service.admin.post(f"{desktop.path}/help/{asked['id']}", answer=answer)
        reply = socket.reply(request)
    assert logger.events().text == typed
    assert typed or reply["error"]["code"] == "confirmation_required"
