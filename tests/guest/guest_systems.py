"""The guest programs of Linux and of Windows, each on an Xvfb of its own, behind one interface.

Windows's runs under Wine, with a pseudo-terminal for each serial port. Never send `refresh`."""

import contextlib
import json
import os
import select
import socket
import subprocess
import sys
import tty

import pytest
from guest_harness import BUILD, FULL, HERE, PATIENCE_S, Refused, eventually
from Xlib import X, display
from Xlib.ext import xtest

NEEDS_WINE = pytest.mark.skipif(not FULL, reason="Wine is slow, so only the full run has it")
PROGRAM = BUILD / "guest/windows/hotdesk-guest.exe"
KEY_A, KEY_C, KEY_S, KEY_V, KEY_CAPS_LOCK, KEY_CONTROL = 38, 54, 39, 55, 66, 37


def build_program(name, directory):
    subprocess.run(["i686-w64-mingw32-gcc", "-mwindows", "-s", "-o", directory / f"{name}.exe",
                    HERE / f"win32/{name}.c", "-lcomctl32", "-lole32", "-loleacc", "-loleaut32",
                    "-luuid"], check=True)
    return directory / f"{name}.exe"


class Port:
    """The host's end. Replies may come in any order, and `payload` holds their raw bytes."""

    def __init__(self, fd, frame_bytes):
        self.frame_bytes = frame_bytes
        self.fd, self.unread, self.writer = fd, b"", open(fd, "wb", closefd=False)
        self.next_id, self.replies, self.events = 2**53 - 100_000, {}, []

    def write(self, data):
        self.writer.write(data)
        self.writer.flush()

    def send(self, op, payload=None, **fields):
        assert op != "refresh", "it would change this machine"
        self.next_id += 1
        if payload is not None:
            fields["bytes"] = len(payload)
        line = json.dumps({"id": self.next_id, "op": op, **fields}).encode() + b"\n"
        self.write(line + b"".join(payload[at:at + self.frame_bytes] + b"\n"
                                   for at in range(0, len(payload or b""), self.frame_bytes)))
        return self.next_id

    def read(self, size=None):
        """That many bytes, or else a line."""
        while len(self.unread) < size if size is not None else b"\n" not in self.unread:
            assert select.select([self.fd], [], [], PATIENCE_S)[0], "gave up waiting"
            self.unread += os.read(self.fd, 1 << 20) or pytest.fail("the program has gone")
        size = self.unread.index(b"\n") + 1 if size is None else size
        taken, self.unread = self.unread[:size], self.unread[size:]
        return taken

    def read_message(self):
        line = self.read()
        message = json.loads(line) if line != b"\n" else {}
        if "bytes" in message:
            message["payload"] = self.read(message.pop("bytes"))
        if "event" in message:
            self.events.append(message["event"])
        elif message:
            self.replies[message.pop("id")] = message

    def await_event(self, name):
        while name not in self.events:
            self.read_message()
        self.events.clear()

    def receive(self, request_id):
        while request_id not in self.replies:
            self.read_message()
        reply = self.replies.pop(request_id)
        if "error" in reply:
            raise Refused(f"{reply.get('code', 'refused')}: {reply['error']}")
        return reply

    def call(self, op, payload=None, **fields):
        return self.receive(self.send(op, payload, **fields))


class System(contextlib.ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.env = {**os.environ, "HOME": str(directory), "LC_ALL": "C.UTF-8", "NO_AT_BRIDGE": "1"}

    def spawn(self, *argv, **options):
        process = subprocess.Popen(argv, env=self.env, cwd=self.directory, **options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def start(self):
        server = self.spawn("Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten",
                            "tcp", "-noreset", stdout=subprocess.PIPE)
        self.env["DISPLAY"] = ":" + server.stdout.readline().decode().strip()
        self.x = self.enter_context(contextlib.closing(display.Display(self.env["DISPLAY"])))
        self.start_programs()
        return self

    def press(self, *keycodes):
        """Presses them together on X's keyboard, as the host's would, and acknowledges them."""
        for keycode in keycodes:
            xtest.fake_input(self.x, X.KeyPress, keycode)
        for keycode in reversed(keycodes):
            xtest.fake_input(self.x, X.KeyRelease, keycode)
        self.x.sync()
        return self.control.call("sync", programs=True)

    def click(self, box):
        xtest.fake_input(self.x, X.MotionNotify, x=(box[0] + box[2]) // 2, y=(box[1] + box[3]) // 2)
        xtest.fake_input(self.x, X.ButtonPress, 1)
        xtest.fake_input(self.x, X.ButtonRelease, 1)
        self.x.sync()
        return self.control.call("sync", focus=True)

    def type(self, text):
        for start in range(0, len(text), 256):
            self.control.call("type", text=text[start:start + 256])

    def window(self, title):
        windows = self.control.call("windows")["windows"]
        return next((window for window in windows if title in window["title"]), None)

    def focus(self, title):
        window = eventually(lambda: self.window(title))
        self.control.call("focus", window=window["id"])
        return window


class Linux(System):
    name = "linux"

    def start_programs(self):
        self.spawn("openbox", "--sm-disable", "--startup", "touch started")
        eventually((self.directory / "started").exists)
        self.control, self.data = map(self.connect, ["hotdesk-guest", "hotdesk-data"])

    def connect(self, program):
        ours, theirs = socket.socketpair()
        with theirs:
            self.spawn(BUILD / program, str(theirs.fileno()), pass_fds=[theirs.fileno()])
        return Port(self.enter_context(ours).fileno(), 256 << 10)

    def path(self, path):
        return str(path)

    def open_editor(self, file):
        return self.spawn(sys.executable, HERE / "gtk_logger.py", file.name, file, "0")

    def edited(self, file):
        return file.read_bytes().decode(errors="replace")


class Windows(System):
    name = "windows"

    def wine(self, *argv):
        """Gives the exit status. No pipe is passed, as Wine's own processes would keep it open."""
        return self.spawn("wine", *argv).wait(5 * PATIENCE_S)

    def start_programs(self):
        self.env |= {"WINEPREFIX": str(self.directory / "wine"), "WINEDEBUG": "-all",
                     "WINEDLLOVERRIDES": "mscoree=;mshtml=;winemenubuilder.exe="}
        self.callback(self.end_wine)
        assert self.wine("wineboot", "--init") == 0
        self.control, self.data = map(self.connect, ["COM2", "COM3"])
        # In a desktop of its own, Wine stacks and focuses windows as Windows does.
        self.wine("reg", "add", r"HKCU\Software\Wine\Explorer", "/v", "Desktop", "/d", "Default")
        self.wine("reg", "add", r"HKCU\Software\Wine\Explorer\Desktops", "/v", "Default", "/d",
                  "1280x800")
        self.end_wine()
        self.spawn("wineserver", "--persistent").wait()
        self.install()

    def end_wine(self):
        for option in "--kill", "--wait":
            subprocess.run(["wineserver", option], env=self.env, timeout=PATIENCE_S)

    def install(self):
        assert self.wine(PROGRAM, "install") == 0
        self.control.await_event("opened")
        self.data.await_event("opened")

    def connect(self, name):
        ours, theirs = os.openpty()
        self.callback(os.close, ours)
        self.callback(os.close, theirs)
        tty.setraw(theirs)
        self.wine("reg", "add", r"HKLM\Software\Wine\Ports", "/v", name, "/d", os.ttyname(theirs))
        return Port(ours, 2048)

    def click(self, box):
        """Wine leaves X's focus behind when one program gives another the foreground."""
        self.x.set_input_focus(X.PointerRoot, X.RevertToPointerRoot, X.CurrentTime)
        return super().click(box)

    def path(self, path):
        return "Z:" + str(path).replace("/", "\\")

    def open_editor(self, file):
        file.write_text("", encoding="utf-8-sig")
        return self.spawn("wine", "notepad", self.path(file))

    def edited(self, file):
        self.press(KEY_CONTROL, KEY_S)
        return file.read_text(encoding="utf-8-sig", errors="replace")
