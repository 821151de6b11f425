"""What only the program for Windows does, under Wine."""

import re
import subprocess

import pytest
from guest_harness import Refused, eventually
from guest_systems import NEEDS_WINE, PROGRAM, Windows, build_program

pytestmark = NEEDS_WINE


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with Windows(tmp_path_factory.mktemp("system")) as system:
        yield system.start()


@pytest.fixture
def windows(started):
    yield started
    for window in started.control.call("windows")["windows"]:
        started.wine("taskkill", "/f", "/pid", str(window["pid"]))
    eventually(lambda: not started.control.call("windows")["windows"])


@pytest.fixture
def form(windows, tmp_path):
    windows.spawn("wine", build_program("form", tmp_path), windows.path(tmp_path / "log"))
    windows.focus("Invoice")
    return tmp_path / "log"


@pytest.fixture
def recent_wine():
    if int(re.search(rb"\d+", subprocess.check_output(["wine", "--version"]))[0]) < 10:
        pytest.skip("Wine 8 switches no desktops, and its UI Automation gives no boxes")


@pytest.fixture
def without_service(windows):
    assert windows.wine(PROGRAM, "uninstall") == 0
    windows.control.await_event("closed")
    program = windows.spawn("wine", PROGRAM, "run")
    windows.control.await_event("opened")
    windows.data.await_event("opened")
    yield windows
    program.kill()
    program.wait()
    windows.install()


def read(windows):
    reply = windows.control.call("elements", timeout_ms=60000)
    assert not reply["truncated"]
    return reply["elements"]


def find(windows, **wanted):
    return eventually(lambda: next((e for e in read(windows) if wanted.items() <= e.items()), None))


def check(windows, element):
    return windows.control.call("element_check", key=element["key"], timeout_ms=60000,
                                point=[element["box"][0] + 2, element["box"][1] + 2])


def test_controls_and_msaa_give_their_roles_and_no_password(windows, form):
    assert [(e["role"], e.get("name"), e.get("value"), *e["states"]) for e in read(windows)] == [
        ("window", "Invoice", None, "focused"),
        ("menubar", None, None),
        ("menuitem", "File", None),
        ("table", "Ledger", None),
        ("cell", "Total", "12.50", "selected"),
        ("textbox", "PIN", None, "password"),
        ("text", "Amount:", None),
        ("textbox", None, "7"),
        ("textbox", None, None, "password"),
        ("checkbox", "Paid", None),
        ("button", "Save & close", None, "disabled"),
        ("tablist", None, None),
        ("tab", "Lines", None, "selected"),
        ("combobox", None, "EUR", "collapsed"),
    ]


def test_a_click_on_an_elements_box_reaches_it(windows, form):
    paid = find(windows, name="Paid")
    assert check(windows, paid) == {"reachable": True, "focused": False}
    windows.click(paid["box"])
    assert find(windows, key=paid["key"])["states"] == ["focused", "checked"]
    assert check(windows, paid) == {"reachable": True, "focused": True}
    windows.click(find(windows, role="combobox")["box"])
    windows.click(find(windows, role="option", name="JPY")["box"])
    find(windows, role="combobox", value="JPY")
    windows.control.call("open", target="regedit")
    windows.focus("Registry Editor")
    assert "covered" in find(windows, key=paid["key"])["states"]
    assert not check(windows, paid)["reachable"]


def test_a_menu_is_opened_and_chosen_from_by_its_elements(windows, form):
    windows.click(find(windows, role="menuitem", name="File")["box"])
    item = find(windows, role="menuitem", name="Close")
    assert read(windows)[item["parent"]]["role"] == "menu"
    assert find(windows, name="Print")["states"] == ["disabled"]
    windows.click(item["box"])
    eventually(lambda: not windows.window("Invoice"))


def test_ui_automation_gives_what_a_framework_draws(recent_wine, without_service, tmp_path):
    windows = without_service  # Wine starts its threads for this on the desktop of the services
    windows.spawn("wine", build_program("drawn", tmp_path))
    left, top = windows.focus("Order")["box"][:2]
    assert [(e["role"], e["name"], e.get("parent"), *e["states"]) for e in read(windows)] == [
        ("window", "Order", None, "focused"),
        ("group", "Customer", 0),
        ("textbox", "Straße", 1),
        ("textbox", "PIN", 1, "password"),
        ("button", "Send", 0, "disabled"),
    ]
    street = find(windows, name="Straße")
    assert street["box"] == [left, top + 90, left + 200, top + 120]
    assert check(windows, street) == {"reachable": True, "focused": False}
    windows.click(street["box"])
    assert check(windows, street) == {"reachable": True, "focused": True}
    assert not check(windows, find(windows, name="PIN"))["focused"]


def test_without_the_service_commands_run_but_not_as_root(without_service):
    assert without_service.data.call("exec", command="exit 7")["exit_code"] == 7
    with pytest.raises(Refused, match="^forbidden: root needs the service"):
        without_service.data.call("exec", command="exit 7", root=True)


def test_nothing_is_acknowledged_while_another_desktop_has_the_input(recent_wine, windows, form):
    unlock = form.with_name("unlock")
    lock = windows.spawn("wine", build_program("lock", form.parent), windows.path(unlock))
    try:
        eventually(lambda: not windows.window("Invoice"))
        for op in "sync", "type", "scroll", "focus", "clipboard_get", "clipboard_set", "elements":
            with pytest.raises(Refused, match="lock screen or a UAC prompt.* cannot .*acknowledge"):
                windows.control.call(op, text="lost", dx=1, window=1, timeout_ms=60000)
        assert windows.data.call("exec", command="exit 7")["exit_code"] == 7
    finally:
        unlock.touch()
    assert lock.wait() == 0
    windows.focus("Invoice")
    windows.type("back")
    eventually(lambda: form.read_bytes().decode("utf-16-le") == "back")


def test_regedit_shows_a_value_in_its_tree_and_table(windows):
    windows.wine("reg", "add", r"HKCU\Aardvark", "/v", "Größe", "/d", "請求書", "/f")
    windows.control.call("open", target="regedit")
    windows.focus("Registry Editor")
    x0, y0, _, y1 = find(windows, role="treeitem", name="HKEY_CURRENT_USER")["box"]
    windows.click([x0 - 34, y0, x0 - 24, y1])
    windows.click(find(windows, role="treeitem", name="Aardvark")["box"])
    row = find(windows, role="cell", name="Größe")["parent"]
    assert [e["name"] for e in read(windows) if e.get("parent") == row] == [
        "Größe", "REG_SZ", "請求書"]
    find(windows, role="columnheader", name="Data")


def test_wordpad_takes_any_text(windows):
    windows.control.call("open", target="write")
    assert windows.focus("Wordpad")["class"] == "wordpad.exe"
    windows.type("Größe: 請求書 €5")
    find(windows, role="textbox", value="Größe: 請求書 €5")


def test_a_text_longer_than_any_queue_arrives_whole(windows, form):
    text = "".join(f"Line {number}: 'é' ^~\t\n" for number in range(600))
    windows.type(text)
    eventually(lambda: form.stat().st_size >= 2 * len(text))
    assert form.read_bytes().decode("utf-16-le") == text.replace("\n", "\r")


def test_what_cannot_be_opened_or_placed_is_named(windows, tmp_path):
    with pytest.raises(Refused, match="^not_found: cannot open nonesuch"):
        windows.control.call("open", target="nonesuch")
    for name in [r"a\..\..\b", "c:b", "b:stream", ".. /b", "nul"]:
        with pytest.raises(Refused, match="^invalid_request"):
            windows.data.call("place", b"x", path=windows.path(tmp_path), name=name, type="file")
    assert list(tmp_path.iterdir()) == []


def test_arguments_reach_a_program_unchanged(windows):
    words = ['say "hi"', "ends\\", "two words\\", '\\"', "%PATH% & ^"]
    for word in words:
        windows.data.call("exec", argv=["reg", "add", r"HKCU\Words", "/f", "/v", "w", "/d", word])
        reply = windows.data.call("exec", argv=["reg", "query", r"HKCU\Words"], max_bytes=1000)
        assert reply["payload"].decode().split("REG_SZ    ")[1].rstrip("\r\n") == word


def test_the_screen_takes_only_its_drivers_sizes(windows):
    with pytest.raises(Refused, match="cannot make the screen 1001x701.* 800x600"):
        windows.control.call("screen", width=1001, height=701)
    for width, height in (800, 600), (1280, 800):
        windows.control.call("screen", width=width, height=height)
        eventually(lambda: (width, height) in [
            (shape.width, shape.height) for window in windows.x.screen().root.query_tree().children
            for shape in [window.get_geometry()]])


def test_the_service_restarts_its_helper_and_says_when_it_goes(windows):
    listing = windows.data.call("exec", argv=["winedbg", "--command", "info proc"], max_bytes=9000)
    helper = re.findall(rb"(\w{8}) .*'hotdesk-guest.exe'", listing["payload"])[1]
    windows.wine("taskkill", "/f", "/pid", str(int(helper, 16)))
    windows.control.await_event("opened")
    windows.data.await_event("opened")
    assert windows.wine(PROGRAM, "uninstall") == 0
    windows.control.await_event("closed")
    assert windows.wine(PROGRAM, "uninstall") == 1
    windows.install()
