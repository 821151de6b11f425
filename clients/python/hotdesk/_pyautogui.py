"""Turns the pyautogui calls that OSWorld's agents write into actions."""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from ._error import HotdeskError
from ._values import Json, given

# These only pace pyautogui. The service paces input by itself.
IGNORED_KEYWORDS = {"duration", "tween", "logScreenshot", "_pause"}
# Clicks that are this far apart are single ones, to GTK and Qt.
DOUBLE_CLICK_S = 0.4
# The most that one action takes, and the most actions that one call becomes.
MAX_CLICKS = 10
MAX_REPEAT = 1000
BUTTONS = {"primary": "left", "secondary": "right"}


def _split(count: int, most: int) -> list[int]:
    if count > most * MAX_REPEAT:
        raise ValueError(f"{count} is more than {most * MAX_REPEAT}")
    return [min(left, most) for left in range(count, 0, -most)]


def _pointing(action: str, x: Any, y: Any, **fields: Any) -> Json:
    point = x if y is None else (x, y)
    if point is not None:
        is_fraction = all(0 <= value <= 1 for value in point)  # for the service to refuse
        fields["coordinate"] = [value if is_fraction else round(value) for value in point]
    if "button" in fields:
        fields["button"] = BUTTONS.get(fields["button"], fields["button"])
    return given(action=action, **fields)


def _click(
    x: Any = None, y: Any = None, clicks: int = 1, interval: float = 0, button: str = "left"
) -> list[Json]:
    if interval < DOUBLE_CLICK_S or clicks < 2:
        counts = _split(clicks, MAX_CLICKS)
        return [_pointing("click", x, y, count=count, button=button) for count in counts]
    single = _click(x, y, button=button)
    return single + (_sleep(interval) + single) * min(clicks - 1, MAX_REPEAT)


def _clicks(
    count: int, own: str, x: Any = None, y: Any = None, interval: float = 0, button: str = ""
) -> list[Json]:
    return _click(x, y, count, interval, button or own)


def _button(action: str, x: Any = None, y: Any = None, button: str = "left") -> list[Json]:
    return [_pointing(action, x, y, button=button)]


def _move(x: Any, y: Any = None, _: float = 0, __: None = None) -> list[Json]:
    return [_pointing("mouse_move", x, y)]


def _drag(
    x: Any, y: Any = None, _: float = 0, __: None = None, button: str = "left"
) -> list[Json]:
    if button in ("left", "primary"):
        return [_pointing("left_click_drag", x, y)]
    return _button("mouse_down", button=button) + _move(x, y) + _button("mouse_up", button=button)


def _scroll(axis: str, sign: int, clicks: int, x: Any = None, y: Any = None) -> list[Json]:
    sign = -sign if clicks < 0 else sign
    parts = _split(abs(round(clicks)), MAX_REPEAT) or [0]
    return [_pointing("scroll", x, y, **{axis: sign * part}) for part in parts]


def _press(keys: str | list[str], presses: int = 1, interval: float = 0) -> list[Json]:
    if isinstance(keys, str):
        return [{"action": "key", "text": [keys], "repeat": n} for n in _split(presses, MAX_REPEAT)]
    return [{"action": "key", "text": [key]} for key in keys] * min(presses, MAX_REPEAT)


def _write(message: str | list[str], interval: float = 0) -> list[Json]:
    return [{"action": "type", "text": message}] if isinstance(message, str) else _press(message)


def _hotkey(*keys: Any, interval: float = 0) -> list[Json]:
    """pyautogui holds Shift for a capital, where a chord of ours does not."""
    chord: list[str] = []
    for key in keys[0] if len(keys) == 1 and not isinstance(keys[0], str) else keys:
        chord += ["shift", key] if len(key) == 1 and str(key).isupper() else [key]
    return [{"action": "key", "text": chord}]


def _key(action: str, key: str) -> list[Json]:
    return [{"action": action, "text": [key]}]


def _sleep(seconds: float) -> list[Json]:
    return [{"action": "wait", "duration": seconds}]


CALLS: dict[str, Callable[..., list[Json]]] = {
    "pyautogui.click": _click,
    "pyautogui.leftClick": partial(_clicks, 1, "left"),
    "pyautogui.rightClick": partial(_clicks, 1, "right"),
    "pyautogui.middleClick": partial(_clicks, 1, "middle"),
    "pyautogui.doubleClick": partial(_clicks, 2, "left"),
    "pyautogui.tripleClick": partial(_clicks, 3, "left"),
    "pyautogui.mouseDown": partial(_button, "mouse_down"),
    "pyautogui.mouseUp": partial(_button, "mouse_up"),
    "pyautogui.moveTo": _move,
    "pyautogui.dragTo": _drag,
    "pyautogui.scroll": partial(_scroll, "notches_y", -1),
    "pyautogui.vscroll": partial(_scroll, "notches_y", -1),
    "pyautogui.hscroll": partial(_scroll, "notches_x", 1),
    "pyautogui.write": _write,
    "pyautogui.typewrite": _write,
    "pyautogui.press": _press,
    "pyautogui.hotkey": _hotkey,
    "pyautogui.keyDown": partial(_key, "key_down"),
    "pyautogui.keyUp": partial(_key, "key_up"),
    "pyautogui.sleep": _sleep,
    "time.sleep": _sleep,
}


def translate_call(name: str, args: list[Any], keywords: Json) -> list[Json]:
    if name not in CALLS:
        raise ValueError("it is not one of these calls: " + ", ".join(CALLS))
    wanted = {key: value for key, value in keywords.items() if key not in IGNORED_KEYWORDS}
    return CALLS[name](*args, **wanted)


def _translate(statement: ast.stmt) -> list[Json]:
    value = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(statement, ast.Import) or isinstance(value, ast.Constant):
        return []
    if not isinstance(value, ast.Call):
        raise ValueError("it is not a call")
    keywords = {
        str(keyword.arg): ast.literal_eval(keyword.value)
        for keyword in value.keywords
        if keyword.arg not in IGNORED_KEYWORDS
    }
    return translate_call(ast.unparse(value.func), [*map(ast.literal_eval, value.args)], keywords)


def translate(code: str) -> list[Json]:
    """All of it, without running it, or the error `unknown_action`."""
    actions: list[Json] = []
    part = code
    try:
        for statement in ast.parse(code.strip()).body:
            part = ast.unparse(statement)
            actions += _translate(statement)
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError) as fault:
        message = f"only pyautogui's calls with literal arguments work, not {part[:200]!r}: {fault}"
        raise HotdeskError("unknown_action", message) from None
    return actions
