"""Runs the pyautogui code of a step. The code never runs in this process, and its input always goes
through the service, which paces, scales and records it."""

import json
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from typing import Any

from .._blocking import Desktop, Process
from .._error import HotdeskError
from .._pyautogui import CALLS, translate, translate_call

BATCH_ACTIONS = 256
# As long as OSWorld's server allows a step.
TIMEOUT_S = 120
MAX_CALL_BYTES = 1024 * 1024
ERROR_CHARACTERS = 1000
# The key may not start processes, or the guest has no means to.
CANNOT_RUN = {"forbidden", "guest_refused", "guest_unavailable", "unsupported"}


def screen_size(desktop: Desktop) -> tuple[int, int]:
    screen = desktop.info()["screen"]
    return desktop.size or (screen["width"], screen["height"])


def _position(desktop: Desktop) -> Any:
    return desktop.act([{"action": "cursor_position"}]).results[0]["coordinate"]


QUERIES: dict[str, Callable[..., Any]] = {
    "pyautogui.position": _position,
    "pyautogui.size": screen_size,
    "pyperclip.copy": lambda desktop, text: desktop.set_clipboard(str(text)),
    "pyperclip.paste": lambda desktop: desktop.get_clipboard(),
}


def perform(desktop: Desktop, actions: Sequence[object]) -> None:
    for start in range(0, len(actions), BATCH_ACTIONS):
        desktop.act(actions[start:start + BATCH_ACTIONS], dialect="osworld", settle=True)


def run_code(desktop: Desktop, code: str) -> None:
    """Plain calls with literal arguments need no interpreter, and so work with any guest and key.
    Code that fails gives the error `unknown_action`."""
    try:
        actions = translate(code)
    except HotdeskError as untranslated:
        _run_in_guest(desktop, code, untranslated)
    else:
        perform(desktop, actions)


def _run_in_guest(desktop: Desktop, code: str, untranslated: HotdeskError) -> None:
    runner = resources.files(__package__).joinpath("_guest.py").read_text()
    try:
        process = desktop.start_process(["python3", "-c", runner], timeout=TIMEOUT_S)
    except HotdeskError as refusal:
        if refusal.code not in CANNOT_RUN:
            raise
        message = f"python3 cannot be run in the guest ({refusal}), so {untranslated.message}"
        raise HotdeskError("unknown_action", message) from None
    try:
        calls = [name for name in (*CALLS, *QUERIES) if name != "time.sleep"]
        process.write(json.dumps([calls, code]) + "\n")
        for line in _lines(process):
            process.write(json.dumps(_answer(desktop, line)) + "\n")
    except BaseException:
        process.kill()
        raise


def _lines(process: Process) -> Iterator[bytes]:
    pending, errors = b"", ""
    for output in process:
        errors = (errors + output.stderr)[-ERROR_CHARACTERS:]
        *lines, pending = (pending + output.stdout_bytes).split(b"\n")
        if len(pending) > MAX_CALL_BYTES:
            raise HotdeskError("unknown_action", f"a call may have {MAX_CALL_BYTES} bytes")
        if output.timed_out:
            raise HotdeskError("unknown_action", f"the code did not end within {TIMEOUT_S} s")
        yield from lines
    if output.exit_code:
        raise HotdeskError("unknown_action", f"the code failed: {errors.strip()}")


def _answer(desktop: Desktop, line: bytes) -> Any:
    """The line is the guest's, and may be anything."""
    try:
        name, args, keywords = json.loads(line)
        if name in QUERIES:
            return QUERIES[name](desktop, *args, **keywords)
        return perform(desktop, translate_call(name, args, keywords))
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as fault:
        message = f"the call {line[:200].decode(errors='replace')} is wrong: {fault}"
        raise HotdeskError("unknown_action", message) from None
