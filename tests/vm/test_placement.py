"""Text lands where it was meant to, though the program is slow to act on the click before it."""

import pytest
from harness import count
from mcp_host import Driver
from painter import EXACT, look
from received_input import action, key, typing

PATIENT = {"timeout_ms": EXACT["timeout_ms"]}
LINE = "mmmmmmmm second"


class Editor:
    def __init__(self, desktop):
        self.desktop = desktop
        desktop.put("note", LINE.encode())
        desktop.exec("l3afpad", "note", background=True)
        desktop.act(action("focus_window", title="note"))
        left, top, _, _ = windows(desktop)[-1]["box"]
        self.inside_word = [left + 30, top + 36]

    def start_over(self):
        self.desktop.act(typing(LINE, clear=True), observe=EXACT)

    def saved(self):
        self.desktop.act(key("ctrl+s"), observe=EXACT)
        return self.desktop.read("note").decode()

    def assert_typed_inside_word(self, text):
        before, after = self.saved().split(text)
        assert before + after == LINE and 0 < len(before) < 8


def windows(desktop):
    return desktop.act(action("list_windows"))["results"][0]["windows"]


def focus_terminal(desktop):
    (terminal,) = (window for window in windows(desktop) if window["class"] == "XTerm")
    return action("focus_window", id=terminal["id"])


@pytest.fixture(scope="module")
def editor(service):
    desktop = service.identity().create(image="desktop")
    yield Editor(desktop)
    desktop.delete()


@pytest.fixture(scope="module")
def host(editor):
    driver = Driver()
    with driver.process, driver.connect(editor.desktop.caller) as connected:
        yield connected


@pytest.mark.parametrize("way", ["one action", "two actions", "two requests", "a second click"])
def test_text_lands_at_the_click(editor, way):
    click = action("left_click", coordinate=editor.inside_word)
    type_there = typing("X", coordinate=editor.inside_word)
    requests = {"one action": [[type_there]], "two actions": [[click, typing("X")]],
                "two requests": [[click], [typing("X")]], "a second click": [[click, type_there]]}
    for _ in range(count(1, 18)):
        editor.start_over()
        for actions in requests[way]:
            editor.desktop.act(*actions)
        editor.assert_typed_inside_word("X")


def test_a_secret_lands_at_the_click(editor, service):
    owner = editor.desktop.caller.name
    service.admin.call("PUT", f"/v1/identities/{owner}/secrets/pin", {"value": "4711"})
    editor.start_over()
    editor.desktop.act(action("type_secret", name="pin", coordinate=editor.inside_word))
    editor.assert_typed_inside_word("4711")


def test_a_batch_types_into_the_program_that_its_click_starts(editor, host):
    desktop = editor.desktop
    desktop.act(focus_terminal(desktop))
    launcher = [170, 785]
    host.call("batch", settle=PATIENT, actions=[
        action("left_click", coordinate=launcher), typing("touch astray\n"), key("ctrl+a ctrl+c")])
    assert desktop.caller.get(f"{desktop.path}/clipboard")["text"] == "touch astray\n"
    assert desktop.exec("test", "-e", "astray")["exit_code"] == 1


def test_keys_are_held_back_from_a_guest_that_stays_at_work(editor):
    desktop = editor.desktop
    desktop.act(focus_terminal(desktop), observe=EXACT)
    steps = [typing("while :; do :; done\n"), typing("touch early\n")]
    reply = desktop.post("actions", actions=steps, settle={"timeout_ms": 1500})
    assert reply["error"]["code"] == "timeout" and reply["results"][1]["typed"] == 0
    (result,) = desktop.act(key("ctrl+c"), settle={"timeout_ms": 100})["results"]
    assert "still busy" in result["warning"]


@pytest.mark.full
def test_hovering_shows_the_tooltip(editor, host):
    desktop = editor.desktop
    desktop.act(action("focus_window", title="note"), key("ctrl+o"), observe=EXACT)
    left, top, _, _ = windows(desktop)[-1]["box"]
    other_locations, below = [left + 80, top + 144], (left, top + 170, left + 150, top + 220)
    assert look(desktop).crop(below).convert("L").getextrema()[0] > 200
    (shown,) = host.call("mouse_move", coordinate=other_locations, settle=PATIENT).pictures
    assert shown.crop(below).convert("L").getextrema()[0] < 100
