"""Accents in old kinds of client, in a guest of the shipped recipe `wine` with Java and x3270."""

import subprocess
import time
from pathlib import Path

import pytest
from harness import HOTDESK, wait_until

pytestmark = pytest.mark.full

LEGACY = Path(__file__).parent / "legacy"
LATIN_1 = "Émile Müller-Ñuño, Ærø façade ß"
BEYOND = "Řezáč Łódź İş € 請求"

# A German keyboard has keys and dead keys for many of them, and an American one for none.
each_keyboard = pytest.mark.parametrize("keyboard", ["us", "de"])


@pytest.fixture(scope="module")
def image():
    subprocess.run([HOTDESK, "image", "build", LEGACY / "legacy.yaml"], check=True)
    return "legacy-clients"


@pytest.fixture
def desktop(agent, image, keyboard):
    """Without the Notepad that it starts with, which would spend time on each new keymap."""
    made = agent.create(image=image, keyboard=keyboard)
    made.sh("kill $(pgrep -x notepad.exe)")
    return made


def await_window(desktop, title):
    """Waits until it has the focus, and the screen is at rest."""
    def find():
        time.sleep(2)  # asking all the time would starve the program that is starting
        windows = desktop.act({"action": "list_windows"})["results"][0]["windows"]
        return next((each for each in windows if title in each["title"] and each["focused"]), None)

    wait_until(find, f"{title} has the focus", timeout=600)
    desktop.screenshot(settle="true", quiet_ms=1000, timeout_ms=60000)


def type_patiently(desktop, text):
    """On a crowded host a program may not keep up. The reply then says where to go on from."""
    for _ in range(10):
        (result,) = desktop.post("actions", actions=[{"action": "type", "text": text}])["results"]
        if result["ok"]:
            return
        assert "has not taken its earlier keys" in result["error"]["message"]
        text = text[result["typed"]:]
    raise AssertionError(f"{text!r} was never taken")


@pytest.mark.parametrize("folder, machine, keyboard",
                         [("system32", b"\x64\x86", "de"), ("syswow64", b"\x4c\x01", "us")],
                         ids=["64-bit", "32-bit"])
def test_wines_notepad_saves_what_was_typed(desktop, folder, machine):
    assert desktop.read(f"/home/user/.wine/drive_c/windows/{folder}/notepad.exe").count(
        b"PE\0\0" + machine)
    desktop.put("/home/user/letter.txt", "\ufeff>".encode("utf-16-le"))
    desktop.exec("wine", rf"C:\windows\{folder}\notepad.exe", "letter.txt", background=True)
    await_window(desktop, "letter.txt")
    desktop.act({"action": "key", "text": "ctrl+End"})
    type_patiently(desktop, f"{LATIN_1}\n{BEYOND}")
    desktop.act({"action": "key", "text": "ctrl+s"})
    saved = wait_until(lambda: (data := desktop.read("/home/user/letter.txt"))[4:] and data,
                       "it is saved")
    assert saved.decode("utf-16") == f">{LATIN_1}\r\n{BEYOND}"


@pytest.mark.parametrize("keyboard", ["de"])
def test_a_swing_form_saves_what_was_typed(desktop):
    desktop.exec("java", "-XX:TieredStopAtLevel=1", "-cp", "/opt/form", "SwingForm", "/tmp/saved",
                 background=True)
    await_window(desktop, "Customer form")
    type_patiently(desktop, f"{LATIN_1}\t{BEYOND}\n")
    desktop.await_file("/tmp/saved", f"{LATIN_1}\n{BEYOND}\n")


@each_keyboard
def test_x3270_sends_its_host_what_was_typed(desktop):
    desktop.put("/tmp/mainframe.py", (LEGACY / "mainframe.py").read_bytes())
    desktop.exec("python3", "/tmp/mainframe.py", "3270", "/tmp/saved", background=True)
    desktop.await_file("/tmp/saved", "listening")
    desktop.exec("x3270", "-codepage", "cp037", "127.0.0.1:3270", background=True)
    desktop.await_file("/tmp/saved", "asking")
    await_window(desktop, "x3270")
    type_patiently(desktop, f"{LATIN_1}\n")
    # x3270 acts on an Enter that came amid other events only once one more arrives.
    desktop.screenshot(settle="true", timeout_ms=60000)
    desktop.act({"action": "key", "text": "shift"})
    desktop.await_file("/tmp/saved", LATIN_1)
