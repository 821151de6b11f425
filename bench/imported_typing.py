"""Typing into an imported guest: on its USB keyboard, and through each guest program.

It builds the image `wine` and imports its disk, which takes minutes, so bench/run leaves it out:
HOTDESK_BUILD=build PYTHONPATH=tests/vm python3 bench/imported_typing.py [IMAGES]
With a directory for the images, the import is kept there for the next run."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from harness import Desktop, Service
from imported_wine import await_gently, import_image, install, keep_busy, open_logger, open_window

LINE = "The quick brown fox keys invoice 4711 for 1,250.00 EUR & jumps over a lazy dog. "
SHORT, LONG = (LINE + "\n") * 2, LINE * 12
KILOBYTES = 200
ROUNDS = range(3)


def report(name: str, rates: list[float], unit: str = "characters") -> None:
    print(f"{name}: {[round(rate) for rate in sorted(rates)]} {unit} a second", flush=True)


def rate_of(count: float, work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return count / (time.monotonic() - began)


def rate_into_log(desktop: Desktop, logged: Callable[[], str], text: str) -> float:
    """By the guest's clock, until the window has logged the last character. None may be lost."""
    expected = logged() + text
    desktop.put("began", b"")
    desktop.type(text)
    await_gently(lambda: logged() == expected, "all has arrived")
    times = {entry["name"]: datetime.fromisoformat(entry["modified_at"])
             for entry in desktop.caller.get(f"{desktop.path}/directory", path=".")["items"]}
    return len(text) / (times["log"] - times["began"]).total_seconds()


def measure_windows(desktop: Desktop) -> None:
    content = os.urandom(KILOBYTES * 1000)
    report("a file in", [rate_of(KILOBYTES, lambda: desktop.put("file", content))], "KB")
    report("a file out", [rate_of(KILOBYTES, lambda: desktop.read("file"))], "KB")
    open_window(desktop, "Notepad", "notepad")
    report("windows, Notepad", [rate_of(len(SHORT), lambda: desktop.type(SHORT)) for _ in ROUNDS])


def measure(service: Service) -> None:
    agent = service.identity()
    desktop = agent.create(image="foreign")
    desktop.type("cat >/dev/null\n")
    report("no guest program", [rate_of(len(SHORT), lambda: desktop.type(SHORT)) for _ in ROUNDS])
    desktop.delete()
    for system in "linux", "windows":
        desktop = install(agent.create(image="foreign"), system)
        if system == "windows":
            measure_windows(desktop)
        logged = open_logger(desktop)
        report(f"{system}, idle", [rate_into_log(desktop, logged, LONG) for _ in ROUNDS])
        keep_busy(desktop)
        report(f"{system}, busy", [rate_into_log(desktop, logged, LONG) for _ in ROUNDS])
        desktop.delete()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        images = Path(sys.argv[1]) if sys.argv[1:] else Path(scratch, "images")
        if not (images / "foreign").exists():
            import_image(images, Path(scratch))
        with Service(scratch, "--pool", "0", "--images", images) as started:
            measure(started)
