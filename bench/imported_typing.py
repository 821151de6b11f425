"""Typing into an imported guest: on its USB keyboard, and through each guest program.

It builds the image `wine` and imports its disk, which takes minutes, so bench/run leaves it out:
HOTDESK_BUILD=build PYTHONPATH=tests/vm python3 bench/imported_typing.py"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import Desktop, Service, wait_until
from imported_wine import import_image, install, keep_busy, open_logger

LINE = "The quick brown fox keys invoice 4711 for 1,250.00 EUR & jumps over a lazy dog. "
ROUNDS = 3


def report(name: str, desktop: Desktop, text: str, logged: Callable[[], str] | None) -> None:
    """A rate runs to the reply, and counts only if all of the text then arrives."""
    rates = []
    for _ in range(ROUNDS):
        expected = logged() + text if logged else ""
        began = time.monotonic()
        desktop.type(text)
        rates.append(round(len(text) / (time.monotonic() - began)))
        wait_until(lambda: not logged or logged() == expected, "all has arrived")
    print(f"{name}: {sorted(rates)} characters a second", flush=True)


def measure(service: Service) -> None:
    agent = service.identity()
    desktop = agent.create(image="foreign")
    desktop.type("cat >/dev/null\n")
    report("no guest program", desktop, LINE * 3, None)
    desktop.delete()
    for system in "linux", "windows":
        desktop = install(agent.create(image="foreign"), system)
        logged = open_logger(desktop)
        report(f"{system}, idle", desktop, LINE * 25, logged)
        keep_busy(desktop)
        report(f"{system}, busy", desktop, LINE * 25, logged)
        desktop.delete()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        images = Path(scratch, "images")
        import_image(images, Path(scratch))
        with Service(scratch, "--pool", "0", "--images", images) as started:
            measure(started)
