"""Screenshots and the live stream, in turn with a bare encoder, screendump and QEMU's VNC."""

import itertools
import random
import select
import socket as sockets
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Desktop, Service, Socket, picture
from measuring import Figures, Samples
from rfb_viewer import TunnelViewer
from stock_qemu import StockQemu

# QEMU's VNC server looks for changes less often once the screen has been still, so both are tried.
PAUSES_S = {"": 0.0, "_after_rest": 0.3}


class StockViewer(TunnelViewer):
    def open(self, path: Path) -> None:
        self.tcp = sockets.socket(sockets.AF_UNIX)
        self.tcp.connect(str(path))


def rest(least_s: float) -> None:
    """Of a random length, so that no measure keeps in step with a timer."""
    time.sleep(least_s + random.random() * 0.03)


def fill_terminal(number: int) -> str:
    """Each number gives the terminal other text in every line."""
    return f"ls -l /usr/bin | head -n {30 + 23 * (number % 17)}\n"


def measure_screenshots(samples: Samples, socket: Socket, stock: StockQemu, encoder: Path,
                        number: int) -> None:
    for offset, format in enumerate(("jpeg", "png")):
        # The change is waited for with a look that leaves nothing for the next one to reuse.
        socket.type(fill_terminal(2 * number + offset), observe={"region": [0, 0, 8, 8],
                                                                 "quiet_ms": 200})
        with samples.time_ms(f"screenshot_{format}_ms"):
            reply = socket.ask(observe={"format": format})
    screen = picture(reply["frame"]["data"])
    command = [str(encoder), *map(str, screen.size)]
    pixels = screen.tobytes("raw", "BGRX")
    samples.add("bare_jpeg_ms", float(subprocess.check_output(command, input=pixels)))

    # Another quality, so that this one has to encode the whole screen.
    with samples.time_ms("screenshot_jpeg_from_nothing_ms"):
        socket.ask(observe={"quality": 81})
    socket.ask(observe={})

    stock.type(fill_terminal(2 * number + 1))
    with samples.time_ms("screendump_png_ms"):
        stock.monitor.ask("screendump", filename="screen.png", format="png")


def await_update(socket: Socket) -> None:
    socket.find(lambda message: message.get("frame", {}).get("last"))


def measure_our_key(samples: Samples, name: str, socket: Socket, pause_s: float) -> None:
    rest(pause_s)
    socket.ask(ping=1)
    socket.backlog.clear()
    with samples.time_ms(name):
        request = socket.send(actions=[{"action": "key", "text": "x"}])
        await_update(socket)
    socket.reply(request)


def measure_stock_key(samples: Samples, name: str, viewer: StockViewer, pause_s: float) -> None:
    viewer.request()
    rest(pause_s)
    # A key that was drawn in two updates leaves one over, which is not the next key's.
    while viewer.unread or select.select([viewer.tcp], [], [], 0)[0]:
        viewer.take_update()
        viewer.request()
        rest(pause_s)
    before = viewer.screen.copy()
    with samples.time_ms(name):
        viewer.type("x")
        viewer.take_update()
    if viewer.screen == before:
        raise RuntimeError("the baseline's update did not show the key")


def measure_keys(samples: Samples, desktop: Desktop, stock: StockQemu, rounds: int) -> None:
    with desktop.connect() as socket, StockViewer(stock.directory / "vnc") as viewer:
        socket.ask(stream={"fps": 60})
        await_update(socket)
        viewer.look()
        for _, (suffix, pause_s) in itertools.product(range(rounds), PAUSES_S.items()):
            # The first key of each side's turn only wakes it.
            for into in [Samples()] + 5 * [samples]:
                measure_our_key(into, f"key_to_pixels{suffix}_ms", socket, pause_s)
            for into in [Samples()] + 5 * [samples]:
                measure_stock_key(into, f"vnc_key_to_pixels{suffix}_ms", viewer, pause_s)


def measure(rounds: int) -> Figures:
    samples = Samples()
    with tempfile.TemporaryDirectory() as name, Service(name, "--pool", "0") as service:
        encoder = Path(name) / "bare_jpeg"
        source = Path(__file__).with_name("bare_jpeg.c")
        subprocess.run(["cc", "-O2", "-o", encoder, source, "-ljpeg"], check=True)
        desktop = service.identity().create()
        with StockQemu(service, desktop, "-vnc", "unix:vnc") as stock:
            stock.await_desktop()
            with desktop.connect() as socket:
                for number in range(3 * rounds):
                    measure_screenshots(samples, socket, stock, encoder, number)
            measure_keys(samples, desktop, stock, rounds)
    return samples.values
