"""Runs in the guest, and there runs an agent's code. Its `pyautogui` and `pyperclip` only pass each
call to the client: a line of JSON on the output, which is answered by one on the input."""

import contextlib
import json
import os
import sys
import time
import types
from collections.abc import Callable, Iterator
from typing import Any

TWEENS = ["linear"] + [
    f"ease{ends}{curve}"
    for ends in ("In", "Out", "InOut")
    for curve in "Quad Cubic Quart Quint Sine Expo Circ Elastic Back Bounce".split()
]


class Point(tuple):  # type: ignore[type-arg]
    x = width = property(lambda self: self[0])
    y = height = property(lambda self: self[1])


def make_modules(calls: list[str], ask: Callable[..., Any]) -> None:
    def relayed(name: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: ask(name, args, kwargs)

    def relative(absolute: Callable[..., None]) -> Callable[..., None]:
        def call(xOffset: Any = 0, yOffset: Any = 0, *args: Any, **kwargs: Any) -> None:
            right, down = xOffset if isinstance(xOffset, (tuple, list)) else (xOffset, yOffset)
            x, y = gui.position()
            width, height = gui.size()
            x = min(max(x + (right or 0), 0), width - 1)
            y = min(max(y + (down or 0), 0), height - 1)
            absolute(x, y, *args[:1], **kwargs)

        return call

    @contextlib.contextmanager
    def hold(keys: Any) -> Iterator[None]:
        with contextlib.ExitStack() as held:
            for key in [keys] if isinstance(keys, str) else keys:
                gui.keyDown(key)
                held.callback(gui.keyUp, key)
            yield

    for module in ("pyautogui", "pyperclip"):
        sys.modules[module] = types.ModuleType(module)
    gui: Any = sys.modules["pyautogui"]
    for name in calls:
        module, _, function = name.partition(".")
        setattr(sys.modules[module], function, relayed(name))
    vars(gui).update(dict.fromkeys(TWEENS), PAUSE=0, FAILSAFE=False, hold=hold)
    gui.position = lambda: Point(ask("pyautogui.position", [], {}))
    gui.size = lambda: Point(ask("pyautogui.size", [], {}))
    gui.move = gui.moveRel = relative(gui.moveTo)
    gui.drag = gui.dragRel = relative(gui.dragTo)


def main() -> None:
    # The code, and what it starts, must not read or write the lines.
    answers, questions = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def ask(*call: Any) -> Any:
        print(json.dumps(call), file=questions, flush=True)
        return json.loads(answers.readline())

    calls, code = json.loads(answers.readline())
    make_modules(calls, ask)
    names = {"__name__": "__main__", "pyautogui": sys.modules["pyautogui"], "time": time}
    exec(compile(code, "<step>", "exec"), names)


if __name__ == "__main__":
    main()
