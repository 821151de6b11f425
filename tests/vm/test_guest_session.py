"""What the image looks after: its window manager, copied text, and the world's scripts."""

import pytest
from harness import wait_until
from painter import EXACT
from received_input import action, key, typing

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def shared(service):
    desktop = service.identity().create(image="desktop")
    if not desktop.sh("fc-list :lang=th"):
        desktop.delete()
        pytest.skip("the image `desktop` is from an older release: build it again")
    yield desktop
    desktop.delete()


def titles(desktop):
    return [w["title"] for w in desktop.act(action("list_windows"))["results"][0]["windows"]]


def test_scripts_beyond_latin_have_fonts(shared):
    assert all(shared.sh(f"fc-list :lang={code}") for code in ["ja", "zh-cn", "ko", "th", "hi"])


def test_the_window_manager_comes_back_and_copied_text_outlives_its_program(shared):
    crashed = shared.sh("pidof openbox tint2").split()
    shared.sh(f"kill -KILL {' '.join(crashed)}")
    wait_until(lambda: len({*shared.exec("pidof", "openbox", "tint2")["stdout"].split()}
                           - {*crashed}) == 2, "both are back")
    shared.exec("l3afpad", "note", background=True)
    wait_until(lambda: shared.post("actions", actions=[action("focus_window", title="note")])["ok"],
               "the editor is listed")
    shared.act(typing("請求 4711"), key("ctrl+s"), key("ctrl+a ctrl+c ctrl+q"), observe=EXACT)
    wait_until(lambda: shared.exec("pidof", "l3afpad")["exit_code"] == 1, "the editor has quit")
    assert len(titles(shared)) == 1
    assert shared.sh("xclip -o -selection clipboard") == "請求 4711"
