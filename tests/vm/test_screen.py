"""Pictures show what the guest shows: at every size, in every format, with and without pointer."""

import contextlib
import io
import json
import socket as sockets

import painter
import pytest
from harness import count, picture, refusal
from painter import EXACT, PANEL, WHITE, colour_in, colour_of, difference, look, shown, typed
from PIL import Image

SIZES = [(1024, 768), (1280, 800), (1366, 768), (1920, 1080)]
BLUE = (0, 0, 255)


def screen(size):
    return {"width": size[0], "height": size[1]}


def resize(desktop, size):
    return desktop.caller.call("PATCH", desktop.path, {"screen": screen(size)})


def guests_own_picture(desktop):
    desktop.sh("scrot --overwrite /tmp/screen.png")
    return picture(desktop.read("/tmp/screen.png"))


def assert_first_picture_is_the_screen(desktop, size):
    first = desktop.screenshot(cursor="false")
    assert first.size == size
    assert len(first.getcolors(1 << 24)) > 20
    assert not difference(first, look(desktop, quiet_ms=300))
    return first


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_the_first_picture_of_a_new_desktop_is_its_screen(agent, size):
    desktop = agent.create(image="desktop", screen=screen(size))
    assert desktop.created["screen"] == screen(size)
    first = assert_first_picture_is_the_screen(desktop, size)
    assert not difference(first, guests_own_picture(desktop))


def test_the_first_picture_after_a_resize_or_a_restore_is_the_screen(desktop):
    before, snapshot = look(desktop), desktop.snapshot()
    with desktop.connect("view") as viewer:
        assert not difference(before, shown(viewer.act(observe={**EXACT, "settle": False})))
        for size in SIZES:
            assert resize(desktop, size)["screen"] == screen(size)
            assert_first_picture_is_the_screen(desktop, size)
            viewer.event("resized", screen=screen(size))
        desktop.restore(snapshot)
        assert not difference(before, desktop.screenshot(cursor="false"))
        viewer.event("resized", screen=screen(before.size))


def test_a_size_that_cannot_be_is_refused(desktop):
    for size in (639, 480), (1280, 2161):
        assert "screen" in refusal(resize, desktop, size).message
    assert desktop.screenshot().size == (1280, 800)


def screendump(service, machine, path):
    """QEMU's own picture. Its monitor takes one client, so the service must have stopped."""
    with contextlib.ExitStack() as stack:
        monitor = stack.enter_context(sockets.socket(sockets.AF_UNIX))
        with contextlib.chdir(service.home / "machines" / machine):
            monitor.connect("qmp")
        lines = stack.enter_context(monitor.makefile())

        def ask(command, fds=(), **arguments):
            request = {"execute": command, "arguments": arguments, "id": command}
            sockets.send_fds(monitor, [json.dumps(request).encode()], fds)
            replies = (json.loads(line) for line in lines)
            return next(reply for reply in replies if reply.get("id") == command)["return"]

        ask("qmp_capabilities")
        fdset = ask("add-fd", [stack.enter_context(path.open("wb")).fileno()])["fdset-id"]
        ask("screendump", filename=f"/dev/fdset/{fdset}", format="png")
    return picture(path.read_bytes())


@pytest.mark.parametrize("size", [(1280, 800), (1366, 768)], ids=str)
def test_pictures_are_whole_and_equal_qemus_own(own_service, tmp_path, size):
    service = own_service("--pool", "0")
    desktop = service.identity().create(image="desktop", screen=screen(size))
    painter.start(desktop)
    with desktop.connect() as socket:
        strokes = None
        for generation in range(1, count(20, 1000) + 1):
            ours = shown(socket.type("f", observe=EXACT))
            (thin, _), (_, ground) = sorted(ours.getcolors())
            strokes = strokes or thin
            assert (thin, ground) == (strokes, colour_of(generation))
        ours = shown(socket.type("f" * 30 + "9n0n", observe=EXACT))
    machine = service.record(desktop)["machine"]
    service.stop()
    assert not difference(ours, screendump(service, machine, tmp_path / "dump.png"))
    service.start()
    assert not difference(ours, desktop.screenshot(cursor="false"))


def assert_pointer_at(desktop, x, y, hot):
    """The painter's pointer is a red square, and its hot spot is blue."""
    drawn, bare = desktop.screenshot(), desktop.screenshot(cursor="false")
    left, top = x - hot, y - hot // 2
    assert difference(drawn, bare) == (
        max(left, 0), max(top, 0), min(left + 15, bare.width), min(top + 15, bare.height)
    )
    assert drawn.getpixel((x, y)) == BLUE
    assert bare.getcolors() == [(bare.width * bare.height, WHITE)]


def test_the_pointer_is_drawn_at_its_hot_spot_and_nowhere_else(desktop):
    painter.start(desktop)
    for hot, x, y in (0, 300, 200), (14, 300, 200), (7, 0, 0), (3, 1279, 799), (9, 641, 401):
        look(desktop, {"action": "mouse_move", "coordinate": [x, y]}, typed(f"{hot}p"))
        assert_pointer_at(desktop, x, y, hot)


def test_the_last_of_quick_changes_to_the_pointer_is_the_one_drawn(desktop):
    painter.start(desktop)
    desktop.act({"action": "mouse_move", "coordinate": [300, 200]})
    for green in range(count(50, 250)):
        drawn = look(desktop, typed(f"255g{green}g"), cursor=True, region=[300, 200, 301, 201])
        assert drawn.getpixel((0, 0)) == (0, green, 255)


def test_the_pointer_comes_back_with_a_restore_and_a_restart(own_service):
    service = own_service("--pool", "0")
    desktop = service.identity().create(image="desktop")
    painter.start(desktop)
    look(desktop, {"action": "mouse_move", "coordinate": [500, 300]}, typed("9p"))
    snapshot = desktop.snapshot()
    look(desktop, {"action": "mouse_move", "coordinate": [20, 30]}, typed("2p"))
    desktop.restore(snapshot)
    assert_pointer_at(desktop, 500, 300, 9)
    service.stop()
    service.start()
    assert_pointer_at(desktop, 500, 300, 9)
    look(desktop, {"action": "mouse_move", "coordinate": [70, 80]})
    assert_pointer_at(desktop, 70, 80, 9)


def test_size_scales_pictures_and_regions(desktop):
    painter.start(desktop)
    full = look(desktop, typed("w"))
    half_panel = [side // 2 for side in PANEL]
    small = shown(desktop.act(observe=EXACT, size=[640, 400]))
    assert difference(small, Image.new("RGB", (640, 400), WHITE)) == tuple(half_panel)
    assert colour_in(small, half_panel) == colour_of(1)

    region = shown(desktop.act(observe={**EXACT, "region": half_panel}, size=[640, 400]))
    assert region.getcolors() == [(150 * 100, colour_of(1))]
    assert not difference(look(desktop, region=[90, 95, 411, 150]), full.crop((90, 95, 411, 150)))

    zoom = {"action": "zoom", "region": [40, 40, 210, 160]}
    (result,) = desktop.act(zoom, observe=EXACT, size=[640, 400])["results"]
    assert not difference(shown(result), full.crop((80, 80, 420, 320)))


def test_each_frame_describes_the_binary_message_that_follows_in_its_order(desktop):
    painter.start(desktop)
    with desktop.connect() as socket:
        reply = socket.act(
            typed("w"), {"action": "screenshot"},
            typed("w"), {"action": "zoom", "region": [90, 90, 290, 190]},
            typed("w"), observe={**EXACT, "region": [0, 0, 500, 400]},
        )
    holders = [reply["results"][1], reply["results"][3], reply]
    sizes, points = [(1280, 800), (200, 100), (500, 400)], [(150, 150), (50, 50), (150, 150)]
    for generation, (holder, size, point) in enumerate(zip(holders, sizes, points), 1):
        assert shown(holder).size == size == (holder["frame"]["width"], holder["frame"]["height"])
        assert shown(holder).getpixel(point) == colour_of(generation)
    assert holders[0]["frame"]["seq"] < holders[1]["frame"]["seq"] < holders[2]["frame"]["seq"]


def test_the_screenshot_route_takes_its_options_from_the_query(desktop):
    def fetch(**query):
        status, headers, data = desktop.caller.raw("GET", f"{desktop.path}/screenshot", **query)
        image, frame = Image.open(io.BytesIO(data)), json.loads(headers["Hotdesk-Frame"])
        assert (status, headers["Content-Type"]) == (200, image.get_format_mimetype())
        assert (frame["width"], frame["height"]) == image.size
        return image, len(data)

    exact = look(desktop)
    jpeg, usual_bytes = fetch(cursor="false")
    assert jpeg.format == "JPEG"
    errors = [abs(a - b) for a, b in zip(jpeg.tobytes(), exact.tobytes())]
    assert sum(errors) / len(errors) < 2
    assert fetch(quality=10)[1] < usual_bytes < fetch(quality=100)[1]
    for region in "10,20,700,500", "[10,20,700,500]":
        png, _ = fetch(format="png", region=region, cursor="false", settle="true", quiet_ms=1)
        assert not difference(png, exact.crop((10, 20, 700, 500)))
    assert fetch(size="640,400")[0].size == (640, 400)

    for name, value in [("format", "gif"), ("quality", 0), ("region", "0,0,1281,9"), ("size", 9),
                        ("region", "5,5,5,9"), ("cursor", "maybe"), ("colour", "red"),
                        ("timeout_ms", -1), ("format", b"\xff")]:
        refused = refusal(desktop.screenshot, **{name: value})
        assert refused.status in (400, 422), (name, value)
        assert name in refused.message or value == b"\xff"


def test_a_guest_that_changes_its_resolution_blanks_or_shuts_down_says_so(desktop):
    with desktop.connect("view") as viewer:
        desktop.sh("xrandr --output Virtual-1 --mode 1024x768")
        viewer.event("resized", screen=screen((1024, 768)))
        assert desktop.show()["screen"] == screen((1024, 768))
        assert not difference(look(desktop, quiet_ms=300), guests_own_picture(desktop))
        assert not [event for event in viewer.backlog if event.get("event") == "display"]

        resize(desktop, (1366, 768))
        output = "xrandr --output Virtual-1"
        for blank, wake in [("xset s activate", "xset s reset"),
                            (f"{output} --off", f"{output} --auto")]:
            desktop.sh(blank)
            viewer.event("display", on=False)
            assert not desktop.screenshot().getbbox()
            desktop.sh(wake)
            viewer.event("display", on=True)
            assert not difference(look(desktop, quiet_ms=300), guests_own_picture(desktop))

        desktop.exec("poweroff", background=True)
        viewer.event("state", state="stopped")
        assert "stopped" in refusal(desktop.screenshot).message


def test_the_image_has_nothing_that_would_blank_it(desktop):
    settings = " ".join(desktop.sh("xset q").split())
    assert "timeout: 0 " in settings
    assert "Server does not have the DPMS Extension" in settings
    assert desktop.sh("cat /sys/module/kernel/parameters/consoleblank") == "0\n"
