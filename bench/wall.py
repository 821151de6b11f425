"""The console's wall of desktops in Chromium: how evenly it draws, and what it asks of the
service. The first desktops are busy, so that the tiles in sight stream all the time."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

from console_page import Browser, Page
from harness import Desktop, Service, wait_until
from measuring import Figures, Samples
from resident import cpu_seconds

DESKTOPS, BUSY = 100, 12
WINDOW = {"width": 1440, "height": 900}
ROUND_S = 3
LOWEST_PRIORITY = 19
SCROLL_PIXELS_PER_S = 1500
TICKER = "while :; do echo $RANDOM{,,,,,,,,,,,,}; read -t 0.25; done\n"

COUNT_SOCKETS = """window.sockets = new Set();
window.WebSocket = class extends WebSocket {
  constructor(url) {
    super(url);
    sockets.add(this);
    this.addEventListener("close", () => sockets.delete(this));
  }
}"""
IN_SIGHT_ARE_PAINTED = """document.querySelector(".tile") !== null &&
[...document.querySelectorAll(".tile")].every((tile) => {
  const { top, bottom } = tile.getBoundingClientRect();
  return bottom < 0 || top > innerHeight || tile.querySelector("canvas[data-painted]");
})"""
# Gives the time between frames, while the page scrolls down and up at a speed, which may be 0.
FRAMES = """(async (durationMs, pixelsPerS) => {
  const frame = () => new Promise(requestAnimationFrame);
  const gaps = [];
  const range = Math.max(1, document.documentElement.scrollHeight - innerHeight);
  const start = await frame();
  for (let last = start; last - start < durationMs; ) {
    const now = await frame();
    gaps.push(now - last);
    last = now;
    scrollTo(0, range - Math.abs(range - (((now - start) * pixelsPerS) / 1000) %% (2 * range)));
  }
  return gaps;
})(%d, %d)"""


def make_desktops(service: Service) -> list[Desktop]:
    agent = service.identity()
    first = agent.create(image="desktop")
    plain = first.snapshot()
    desktops = [first]
    while len(desktops) < DESKTOPS:
        desktops += agent.fork(plain, min(10, DESKTOPS - len(desktops)))
    for desktop in desktops:
        desktop.exec("true")  # it has then caught up with its clock and name
    for desktop in desktops[:BUSY]:
        desktop.type(TICKER)
    for desktop in desktops:
        yield_processors(service.pid_of(desktop))
    return desktops


def yield_processors(pid: int) -> None:
    """A person's browser has a computer of its own, and here it shares one with all the guests."""
    for thread in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, int(thread), LOWEST_PRIORITY)
    # Where the kernel groups processes by session, only the group's priority counts.
    group = Path(f"/proc/{pid}/autogroup")
    if group.exists():
        group.write_text(str(LOWEST_PRIORITY))
        time.sleep(0.1)  # it takes ten such changes a second from a user


def await_pictures(page: Page) -> None:
    wait_until(lambda: page.evaluate(IN_SIGHT_ARE_PAINTED), "every tile in sight has a picture")


def measure_frames(samples: Samples, page: Page, name: str, seconds: int, speed: int) -> None:
    gaps = page.evaluate(FRAMES % (seconds * 1000, speed))
    samples.values[f"frame_ms_{name}"] = gaps
    samples.add(f"worst_frame_ms_{name}", max(gaps))


def measure_page(samples: Samples, service: Service, page: Page, seconds: int) -> None:
    def requests() -> int:
        return len(page.call("seen")["requests"])

    page.call("addInitScript", COUNT_SOCKETS)
    page.sign_in(service.admin.token)
    page.wait("nav")
    with samples.time_ms("open_ms"):
        page.call("reload")
        await_pictures(page)

    time.sleep(1)  # the tiles just out of sight connect too
    asked, spent = requests(), cpu_seconds(service.process.pid)
    measure_frames(samples, page, "watching", seconds, 0)
    samples.add("requests_per_minute", (requests() - asked) * 60 / seconds)
    samples.add("service_cpu_percent", (cpu_seconds(service.process.pid) - spent) * 100 / seconds)
    samples.add("sockets", page.evaluate("sockets.size"))

    measure_frames(samples, page, "scrolling", seconds, SCROLL_PIXELS_PER_S)
    for place in (1e6, 0):
        page.evaluate(f"scrollTo(0, {place})")
        await_pictures(page)
    samples.add("script_heap_mib", page.evaluate("performance.memory.usedJSHeapSize") / 2**20)


def measure_changes(samples: Samples, page: Page, desktops: list[Desktop], rounds: int) -> None:
    """From the service's reply until the wall's count shows it, which only the change feed does."""
    for _ in range(rounds):
        for verb, running in (("suspend", len(desktops) - 1), ("resume", len(desktops))):
            time.sleep(1)
            desktops[-1].post(verb)
            with samples.time_ms("change_ms"):
                wait_until(lambda: page.call("textContent", ".title .hint").startswith(
                    f"{running} of"), "the wall counts it")


def measure(rounds: int) -> Figures:
    samples = Samples()
    with tempfile.TemporaryDirectory() as home, Service(home, "--pool", "0") as service:
        desktops = make_desktops(service)
        with contextlib.closing(Browser()) as browser:
            page = browser.open(service.url, viewport=WINDOW)
            measure_page(samples, service, page, ROUND_S * rounds)
            samples.add("tiles", page.evaluate("document.querySelectorAll('.tile').length"))
            measure_changes(samples, page, desktops, rounds)
            page.finish()
    return samples.values
