import pytest
from hotdesk import HotdeskError
from hotdesk._pyautogui import translate


@pytest.mark.parametrize("code, actions", [
    ("pyautogui.click()", [{"action": "click", "count": 1, "button": "left"}]),
    ("pyautogui.click((1.6, 2), button='secondary', clicks=2)",
     [{"action": "click", "count": 2, "button": "right", "coordinate": [2, 2]}]),
    ("pyautogui.moveTo(0, 0, 0.5)", [{"action": "mouse_move", "coordinate": [0, 0]}]),
    ("pyautogui.dragTo(3, 4, duration=1)", [{"action": "left_click_drag", "coordinate": [3, 4]}]),
    ("pyautogui.scroll(-3)", [{"action": "scroll", "notches_y": 3}]),
    ("pyautogui.hotkey(['ctrl', '+'])", [{"action": "key", "text": ["ctrl", "+"]}]),
    ("pyautogui.hotkey('ctrl', 'T', interval=0.1)",
     [{"action": "key", "text": ["ctrl", "shift", "T"]}]),
    ("pyautogui.click(clicks=2, interval=1.0)",
     [{"action": "click", "count": 1, "button": "left"}, {"action": "wait", "duration": 1.0},
      {"action": "click", "count": 1, "button": "left"}]),
    ("pyautogui.doubleClick(interval=0.1)", [{"action": "click", "count": 2, "button": "left"}]),
    ("pyautogui.moveTo(0.42, 0.55)", [{"action": "mouse_move", "coordinate": [0.42, 0.55]}]),
    ("pyautogui.typewrite(['a', 'left'])",
     [{"action": "key", "text": ["a"]}, {"action": "key", "text": ["left"]}]),
    ("'A thought.'\npyautogui.scroll(1500)",
     [{"action": "scroll", "notches_y": -1000}, {"action": "scroll", "notches_y": -500}]),
    ("  import time\n# think\ntime.sleep(0.5)\n", [{"action": "wait", "duration": 0.5}]),
])
def test_calls_become_actions(code, actions):
    assert translate(code) == actions


@pytest.mark.parametrize("code", [
    "print('hello')",
    "pyautogui.write(str(1))",
    "pyautogui.click(1, 2); x = 1",
    "for _ in range(3): pyautogui.click()",
    "pyautogui.click(5)",
    "pyautogui.click(1e999, 1)",
    "pyautogui.click(**{'x': 1})",
    "pyautogui.scroll(1e30)",
    "pyautogui.moveRel(1, 1)",
    "pyautogui.click(",
    "\0",
])
def test_anything_else_needs_an_interpreter(code):
    with pytest.raises(HotdeskError) as caught:
        translate(code)
    assert caught.value.code == "unknown_action"
