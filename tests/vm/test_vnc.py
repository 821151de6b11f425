"""RFB on `vnc_url`, and the tunnel for stock viewers."""

import base64
import contextlib
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
import websocket
from harness import HOTDESK, PATIENCE_S, ROOT, Closed, Socket, count, picture, wait_until
from PIL import ImageChops, ImageGrab, ImageStat
from received_input import ASCII, action, key
from rfb_viewer import (
    CONTROL_KEY, EXTENDED_CLIPBOARD, EXTENDED_DESKTOP_SIZE, RAW, SHIFT_KEY, TunnelViewer, Viewer,
    is_same,
)
from takeover import clipboard, release, take

pytest_plugins = ["received_input", "takeover"]

F5_KEY = 0xFFC2


def await_screen(viewer, desktop):
    wait_until(lambda: is_same(viewer.look(), desktop.screenshot()), "the viewer has the screen")


def rfb_processes(service):
    found = []
    for path in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            status = dict(line.split(":", 1) for line in path.read_text().splitlines())
            if "hotdesk-rfb" in status["Name"] and int(status["PPid"]) == service.process.pid:
                found.append(status)
    return found


def try_everything(viewer):
    viewer.type("x")
    viewer.key(SHIFT_KEY, True)
    viewer.pointer(7, 7, 1)
    viewer.copy("from a viewer that may not")
    viewer.resize(800, 600)
    viewer.look()
    viewer.look()


def test_a_viewer_follows_the_pixels_the_cursor_and_the_size(spent_logger):
    desktop = spent_logger.desktop
    url = desktop.url("view")["vnc_url"]
    with Viewer(url) as viewer, Viewer(url, [RAW]) as rigid:
        assert viewer.name == f"{desktop.caller.name}/default"
        assert viewer.look().getpixel((5, 5)) == (0x40, 0x60, 0x80)
        desktop.act(action("mouse_move", coordinate=[300, 200]), observe={})
        await_screen(viewer, desktop)
        assert not is_same(viewer.screen, desktop.screenshot(cursor="false"))
        for size in [(1366, 768), (800, 600)]:
            spent_logger.set(screen={"width": size[0], "height": size[1]})
            await_screen(viewer, desktop)
            assert viewer.screen.size == size
        rigid.request()
        assert "changed its size" in rigid.await_close().reason


def test_a_control_url_types_points_and_copies(logger):
    text = (ASCII + "é\n") * count(3, 25)  # the long one is more than the 4,096 events that queue
    with Viewer(logger.desktop.url()["vnc_url"]) as viewer:
        viewer.copy("März")
        viewer.pointer(20, 30, 1)
        viewer.pointer(40, 50, 0)
        viewer.type(text)
        viewer.key(F5_KEY, True)
        logger.await_story("-F5")
        viewer.type("last words")
    logger.await_story("+d -d +s -s")
    events = logger.events()
    assert events.text == text + "last words"
    assert events.story.split()[:3] == ["+1@20,30", "-1@40,50", "+space"]
    assert clipboard(logger.desktop) == "März"


def test_the_extended_clipboard_carries_any_text(logger):
    text = "İş€漢\t1,5\n" * 50_000
    with Viewer(logger.desktop.url()["vnc_url"], [RAW, EXTENDED_CLIPBOARD]) as viewer:
        viewer.copy_unicode(text)
        wait_until(lambda: clipboard(logger.desktop) == text, "the clipboard has the text")


@pytest.mark.parametrize("scope", ["view", "assist"])
def test_a_viewer_that_may_not_act_sends_the_guest_nothing(logger, overseen, scope):
    before = clipboard(overseen)
    with Viewer(overseen.url(scope)["vnc_url"], [RAW, EXTENDED_DESKTOP_SIZE]) as viewer:
        try_everything(viewer)
        assert logger.events() == []
    assert clipboard(overseen) == before
    assert overseen.show()["screen"] == {"width": 1280, "height": 800}


def test_only_the_url_that_took_control_acts(logger, overseen, witness):
    urls = overseen.url("assist", holder="Ada")
    with (
        Socket(urls["ws_url"]) as person,
        Viewer(urls["vnc_url"]) as own,
        Viewer(overseen.url("assist", holder="Ada")["vnc_url"]) as namesake,
        Viewer(logger.desktop.url()["vnc_url"]) as agent,
    ):
        take(person)
        try_everything(namesake)
        try_everything(agent)
        own.type("a")
        witness.await_story("-a")
        release(person)
        try_everything(own)
        agent.type("b")
        logger.await_story("-b")
    assert logger.events().story == "+a -a +b -b"


def test_a_private_interval_is_black_to_other_viewers(overseen):
    urls, view_url = overseen.url("assist"), overseen.url("view")["vnc_url"]
    with Socket(urls["ws_url"]) as person, Viewer(urls["vnc_url"]) as own, Viewer(view_url) as old:
        await_screen(old, overseen)
        take(person, private=True)
        wait_until(lambda: not old.look().getbbox(), "the screen is hidden")
        with Viewer(view_url) as new:
            assert not new.look().getbbox()
            assert own.look().getpixel((640, 5)) == (0x40, 0x60, 0x80)
            release(person)
            await_screen(new, overseen)
            await_screen(old, overseen)


def test_revocation_closes_a_viewer_and_releases_its_keys(logger):
    urls = logger.desktop.url()
    with Viewer(urls["vnc_url"]) as viewer:
        viewer.key(CONTROL_KEY, True)
        viewer.pointer(9, 9, 1)
        logger.await_story("+1@9,9")
        logger.desktop.caller.delete(f"/v1/urls/{urls['id']}")
        assert viewer.await_close().code == 4403
        logger.desktop.act(key("s"))
    assert [(e.name, e.state) for e in logger.events().of("down")][-1] == ("s", 0)


def test_viewers_are_limited_confined_and_leave_no_process(service, overseen):
    url = overseen.url("view")["vnc_url"]
    wait_until(lambda: not rfb_processes(service), "earlier viewers are gone")
    with contextlib.ExitStack() as viewers:
        for _ in range(24):
            viewers.enter_context(Viewer(url))
        with pytest.raises(websocket.WebSocketBadStatusException, match="429"):
            Viewer(url)
        viewers.enter_context(Viewer(overseen.url("assist")["vnc_url"])).look()
        processes = rfb_processes(service)
        assert len(processes) == 25
        assert all(int(p["Seccomp"]) == 2 and int(p["Uid"].split()[0]) != 0 for p in processes)
    wait_until(lambda: not rfb_processes(service), "the processes are gone")


def test_one_identity_cannot_take_every_viewer(service, agent, desktop):
    second = agent.create(image="desktop", name="second")
    with contextlib.ExitStack() as viewers:
        for url in [desktop.url()["vnc_url"]] * 32 + [second.url("view")["vnc_url"]] * 16:
            viewers.enter_context(Viewer(url))
        with pytest.raises(websocket.WebSocketBadStatusException, match="429"):
            Viewer(url)
        for allowed in second.url("control"), second.seen_by(service.admin).url("view"):
            assert viewers.enter_context(Viewer(allowed["vnc_url"])).name.endswith("/second")


def test_a_viewer_that_does_not_read_is_owed_only_one_picture(logger):
    desktop, requests = logger.desktop, count(30, 1000)
    with Viewer(desktop.url("view")["vnc_url"]) as viewer:
        viewer.look()
        for step in range(requests):
            viewer.request(incremental=False)  # 4 MB each, where a queue of 64 MiB is cut off
            move = action("mouse_move", coordinate=[step, 100])
            desktop.act(move, action("wait", duration=0.05))
        desktop.act(observe={"settle": True})
        await_screen(viewer, desktop)
    logger.events()


@pytest.mark.parametrize("nonsense", [b"GET / HTTP/1.1\r\n\r\n", b"RFB nonsense"])
def test_what_is_not_rfb_is_closed(overseen, nonsense):
    ws = websocket.create_connection(
        overseen.url("view")["vnc_url"], timeout=PATIENCE_S, http_no_proxy=["*"]
    )
    with contextlib.closing(ws):
        assert ws.recv() == b"RFB 003.008\n"
        ws.send_binary(nonsense)
        opcode, data = ws.recv_data()
        assert (opcode, int.from_bytes(data[:2], "big")) == (websocket.ABNF.OPCODE_CLOSE, 1002)


@contextlib.contextmanager
def running(*argv, **options):
    with subprocess.Popen(argv, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def tunnel(service, desktop, *options):
    argv = [HOTDESK, "desktop", "vnc", desktop.id, "--home", service.home, "--port", "0", *options]
    with running(*argv, stdout=subprocess.PIPE) as process:
        yield int(process.stdout.readline().removeprefix("listening on vnc://127.0.0.1:"))
        assert process.poll() is None


def resembles(seen, desktop):
    """Stock viewers ask for JPEG."""
    real = desktop.screenshot()
    return (
        seen.size == real.size
        and ImageChops.difference(seen, real).convert("L").getextrema()[1] < 64
        and max(ImageStat.Stat(ImageChops.difference(seen, real)).mean) < 1
    )


def test_novnc_shows_and_drives_the_desktop(desktop, tmp_path):
    argv = ["node", ROOT / "tests/vm/novnc_driver.mjs", shutil.which("chromium")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*argv, desktop.url()["vnc_url"]], **pipes) as browser:

        def do(*command):
            print(json.dumps(command), file=browser.stdin, flush=True)
            return json.loads(browser.stdout.readline())

        def canvas():
            seen = picture(base64.b64decode(do("picture").split(",")[1]))
            seen.save(tmp_path / "novnc.png")
            return seen

        do("click", 400, 300)
        do("type", "to be cancelled")
        do("press", "Control+u")
        do("type", "echo 'noVNC <4711> & ~' | tee note\n")
        do("copy", "Grüße")
        desktop.await_file("note", "noVNC <4711> & ~\n")
        assert desktop.act(action("cursor_position"))["results"][0]["coordinate"] == [400, 300]
        wait_until(lambda: clipboard(desktop) == "Grüße", "the clipboard has the text")
        wait_until(lambda: resembles(canvas(), desktop), "noVNC shows the screen")
        desktop.caller.call("PATCH", desktop.path, {"screen": {"width": 1024, "height": 768}})
        wait_until(lambda: resembles(canvas(), desktop), "noVNC shows the smaller screen")


def test_tigervnc_has_control_while_it_is_in_the_tunnel(service, desktop, tmp_path):
    overseen = desktop.seen_by(service.admin)
    xvfb = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x900x24"]
    with (
        running(*xvfb, stdout=subprocess.PIPE) as x,
        tunnel(service, desktop, "--scope", "assist") as port,
        desktop.connect() as agent,
    ):
        display = f":{x.stdout.readline().strip()}"
        env = {**os.environ, "DISPLAY": display, "HOME": str(tmp_path)}

        def xdotool(*words):
            subprocess.run(["xdotool", *words], env=env, check=True, timeout=PATIENCE_S)

        def shows_screen():
            seen = ImageGrab.grab((50, 50, 1330, 850), xdisplay=display)
            seen.save(tmp_path / "tigervnc.png")
            return resembles(seen, overseen)

        assert agent.hello["control"] is None
        with running("xtigervncviewer", "-geometry=+50+50", f"127.0.0.1::{port}", env=env):
            assert agent.event("control")["holder"]
            wait_until(shows_screen, "TigerVNC shows the screen")
            xdotool("search", "--name", "TigerVNC", "windowfocus", "--sync")
            xdotool("mousemove", "450", "350", "click", "1")
            xdotool("type", "echo 'TigerVNC <4711> & ~' | tee note")
            xdotool("key", "Return")
            overseen.await_file("note", "TigerVNC <4711> & ~\n")
            wait_until(shows_screen, "TigerVNC shows what was typed")
        agent.event("control", holder=None)
        assert agent.act(action("cursor_position"))["results"][0]["coordinate"] == [400, 300]


def test_a_private_tunnel_takes_one_viewer_and_hands_back_after_its_input(service, logger):
    desktop = logger.desktop
    with (
        tunnel(service, desktop, "--scope", "assist", "--private") as port,
        desktop.connect() as agent,
    ):
        asked = agent.send(actions=[action("ask_human", message="The code, please")])
        agent.event("help")
        with TunnelViewer(port) as viewer:
            assert agent.event("control")["private"]
            assert viewer.look().getpixel((640, 5)) == (0x40, 0x60, 0x80)
            with pytest.raises(Closed):
                TunnelViewer(port)
            viewer.type("123456")
            viewer.look()
        assert agent.reply(asked)["results"][0]["status"] == "handed_back"
    assert logger.events().text == "123456"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another user")
def test_the_tunnel_serves_only_its_own_user(service, logger):
    with tunnel(service, logger.desktop) as port:
        reader = f"head -c 3 < /dev/tcp/127.0.0.1/{port}"
        for user, greeting in [(0, b"RFB"), (65534, b"")]:
            done = subprocess.run(["bash", "-c", reader], user=user, cwd="/", capture_output=True)
            assert (done.returncode, done.stdout) == (0, greeting)


def test_the_tunnel_gives_a_web_page_nothing(service, logger):
    with tunnel(service, logger.desktop, "--scope", "control") as port:
        with socket.create_connection(("127.0.0.1", port), PATIENCE_S) as page:
            page.sendall(b"GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n")
            with contextlib.suppress(ConnectionResetError):
                assert page.makefile("rb").read() in (b"", b"RFB 003.008\n")
