"""The image `browser`."""

import base64
import json
import subprocess
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
import websocket
from forwarding import forward
from harness import PATIENCE_S, picture, wait_until
from web_site import ADDRESS, form, serve

pytest_plugins = ["web_site"]
pytestmark = pytest.mark.full

SAMPLES = [
    "Größe żółć Tiếng Việt", "Ελληνικά", "Русский", "Հայերեն", "ქართული", "עברית", "العربية",
    "हिन्दी", "বাংলা", "ਪੰਜਾਬੀ", "ગુજરાતી", "தமிழ்", "తెలుగు", "ಕನ್ನಡ", "മലയാളം",
    "සිංහල", "ไทย", "ລາວ", "ខ្មែរ", "မြန်မာ", "བོད་སྐད", "አማርኛ", "ᏣᎳᎩ", "ᐃᓄᒃᑎᑐᑦ",
    "简体中文", "繁體中文", "日本語のかな", "한국어", "😀🧾🇯🇵👩🏽‍💻",
]
# Gives the letters that are drawn as one is that no font has.
FIND_MISSING = """(text) => {
    const draw = (letter) => {
        const canvas = Object.assign(document.createElement("canvas"), {width: 48, height: 48});
        Object.assign(canvas.getContext("2d"), {font: "24px sans-serif"}).fillText(letter, 8, 32);
        return canvas.toDataURL();
    };
    return [...text].filter((letter) => draw(letter) === draw("\\u0378")).join("");
}"""


def windows(desktop):
    (result,) = desktop.act({"action": "list_windows"})["results"]
    return [window["title"] for window in result["windows"]]


def evaluate(desktop, title, expression):
    http_url = desktop.url("port", port=9222)["http_url"]
    tabs = json.load(build_opener(ProxyHandler({})).open(f"{http_url}json"))
    (address,) = [tab["webSocketDebuggerUrl"] for tab in tabs if tab["title"] == title]
    socket = websocket.create_connection(address, PATIENCE_S, http_no_proxy=["*"])
    socket.send(json.dumps({"id": 1, "method": "Runtime.evaluate",
                            "params": {"expression": expression}}))
    return json.loads(socket.recv())["result"]["result"]["value"]


def test_left_alone_it_shows_one_blank_window_and_sends_nothing(browser):
    time.sleep(180)  # several of Chromium's services first run after a minute or two
    assert windows(browser) == ["about:blank - Chromium"]
    assert browser.sh("cat /sys/class/net/eth0/statistics/tx_packets", timeout_ms=600_000) == "0\n"


def test_playwright_drives_it_through_a_url_and_through_forward(service, browser):
    pages = {"/": form("/sent", "<label>Note <input name=note></label><button>Send</button>"),
             "/sent": "<title>Sent</title><body bgcolor=#00ff00>Thank you"}
    with serve(browser, pages) as posted, forward(browser, 9222) as forwarder:
        for note, endpoint in [("請求書", browser.url("port", port=9222)["http_url"]),
                               ("Größe", f"http://127.0.0.1:{forwarder.port}")]:
            shot = subprocess.check_output(
                ["node", Path(__file__).with_name("cdp_driver.mjs"), endpoint, ADDRESS, note],
                timeout=5 * PATIENCE_S)
            assert posted.pop() == ("/sent", {"note": note})
            assert picture(base64.b64decode(shot)).getpixel((600, 400)) == (0, 255, 0)
    assert browser.screenshot().getpixel((600, 400)) == (0, 255, 0)
    entries = service.admin.items("/v1/audit", desktop=browser.id)
    asked = {entry["details"]["host"] for entry in entries
             if entry["event"] in ("network.connect", "network.lookup")}
    assert asked == {"site.internal"}


def test_it_opens_urls_draws_every_script_and_downloads_without_asking(browser, tmp_path):
    pages = {"/": "<title>Scripts</title><body style='font: 32px sans-serif; columns: 3'>"
                  + "<br>".join(SAMPLES),
             "/report.csv": b"a,b\n"}
    with serve(browser, pages):
        browser.exec("xdg-open", ADDRESS, background=True)
        wait_until(lambda: windows(browser) == ["Scripts - Chromium"], "the page is open")
        text = json.dumps("".join(SAMPLES) + "\u0379")
        assert evaluate(browser, "Scripts", f"({FIND_MISSING})({text})") == "\u0379"
        browser.act({"action": "wait_for_element", "name": "한국어", "timeout_ms": 120_000},
                    observe=True)
        browser.screenshot().save(tmp_path / "scripts.png")
        browser.exec("xdg-open", f"{ADDRESS}/report.csv", background=True)
        browser.await_file("Downloads/report.csv", "a,b\n")
