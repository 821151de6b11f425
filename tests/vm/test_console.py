"""The console and the watch page, in Chromium, on real desktops."""

import json
import re
from pathlib import Path

import pytest
from console_page import Browser, button
from harness import refusal, wait_until

HTML = "<img src=x onerror=alert(1)><marquee>"
PAINTED = "canvas[data-painted]"
IN_TERMINAL = (640, 400)
RED = "printf '\\033]11;#c00000\\007'; clear\n"
LATE_THUMBNAIL = r"404.*/thumbnail"


@pytest.fixture(scope="module")
def browser():
    started = Browser()
    yield started
    started.close()


def signed_in(browser, caller, place=""):
    page = browser.open(f"{caller.service.url}/{place}", permissions=["clipboard-write"])
    page.sign_in(caller.token)
    page.wait("nav")
    return page


def await_red(page, is_red=True, at=IN_TERMINAL):
    def shows_red():
        red, green, _, _ = page.pixel(*at)
        return red > 160 and green < 40

    wait_until(lambda: shows_red() == is_red, "the page shows the terminal's colour")


def start_xev(desktop):
    desktop.exec("sh", "-c", "exec xev -geometry 1200x700+0+0 -event button > xev", background=True)
    wait_until(lambda: "IsViewable" in desktop.exec("xwininfo", "-name", "Event Tester")["stdout"],
               "xev shows")


def await_buttons(desktop, expected):
    """`expected` has Press or Release, the button, and the place, which may be a pixel off."""
    pattern = r"Button(\w+) event.*?root:\((\d+),(\d+)\).*?button (\d+)"

    def received():
        found = re.findall(pattern, desktop.read("xev").decode(), re.S)
        return len(found) >= len(expected) and found

    events = wait_until(received, "the guest has had the buttons")
    assert [(kind, int(number)) for kind, _, _, number in events] == [e[:2] for e in expected]
    for (_, x, y, _), (_, _, place) in zip(events, expected):
        assert (int(x), int(y)) == pytest.approx(place, abs=2)


def clicked(number, place):
    return [("Press", number, place), ("Release", number, place)]


def test_an_operator_watches_steps_in_restores_and_replays(browser, service, agent, desktop):
    person = service.operator(permissions=["view", "act", "snapshot", "recordings"])
    page = signed_in(browser, person)
    page.fill("Find a desktop", desktop.id)
    page.wait(f".tile {PAINTED}")
    assert not page.has(button("New desktop"))
    page.click(f'role=link[name="{agent.name} / default"]')
    page.wait(f".viewer {PAINTED}")

    page.press("Snapshot")
    page.fill("Label", HTML)
    page.keys("Enter")
    page.see(HTML, ".tree")
    page.wait(".thumbnail img")
    page.press("Activity")

    with desktop.connect() as socket:
        page.evaluate("""new MutationObserver(([{addedNodes: [mark]}]) => window.mark ??= mark)
                         .observe(document.querySelector('.marks'), {childList: true})""")
        socket.act({"action": "left_click", "coordinate": IN_TERMINAL})
        page.see("640, 400", ".story")
        assert page.evaluate("[mark.style.left, mark.style.top]") == ["50%", "50%"]
        title = f"title {HTML}"
        socket.type(f"PS1=; printf '\\033]2;{title}\\007'; {RED}")
        await_red(page)
        wait_until(lambda: socket.ask(actions=[{"action": "focus_window", "title": title}])["ok"],
                   "the window has its title")
        page.wait(f".story code:text-is('{title}')")

        question = {"action": "ask_human", "message": HTML, "timeout_ms": 600000}
        asked = socket.send(actions=[question])
        page.click('role=link[name="Snapshots"]')
        page.see(HTML, ".call")
        page.click(f'.call[href$="{desktop.id}"]')
        page.see(HTML, ".request")
        page.fill("Your answer", "493 817")
        page.keys("Enter")
        assert socket.reply(asked)["results"][0]["answer"] == "493 817"

        page.press("Take control")
        page.wait(".keys:focus")
        refused = socket.ask(actions=[{"action": "key", "text": "a"}])
        assert refused["error"]["code"] == "control_held"
        page.call("keyboard.type", "echo 'Hi, <b>!' > typedX")
        page.keys("Backspace", "Enter")
        desktop.seen_by(service.admin).await_file("typed", "Hi, <b>!\n")

        page.press("Go private")
        page.see("in private")
        page.wait(".keys:focus")
        page.call("keyboard.type", "echo hunter2 > secret; clear\n")
        page.press("Hand back")
        socket.event("control", holder=None)
        desktop.await_file("secret", "hunter2\n")

        page.press("Snapshots", ".panel")
        page.press("Restore", ".tree")
        page.press("Restore", "dialog")
        socket.event("restored")
        await_red(page, False)
        assert desktop.exec("test", "-e", "typed")["exit_code"] == 1

    page.press("Replay")
    page.see("Private interval", ".story")
    page.see("Restored a snapshot", ".story")
    assert "hunter2" not in page.call("textContent", ".story")
    page.fill("Search the steps", "c00000")
    page.wait(".story >> text=Private interval", "detached")
    page.click(".step")
    await_red(page)
    page.press("Before")
    await_red(page, False)
    page.press("Play")
    await_red(page)
    page.press("Export")
    export = Path(page.call("download", "role=menuitem[name=/JSON/]"))
    assert "input" in [json.loads(line)["kind"] for line in export.read_text().splitlines()]
    page.finish(LATE_THUMBNAIL)


def test_keys_paste_and_the_mouse_reach_the_guest(browser, desktop):
    page = browser.open(desktop.url("control")["watch_url"], permissions=["clipboard-write"])
    page.wait(PAINTED)
    page.call("mouse.click", *page.place_of(*IN_TERMINAL))
    page.call("keyboard.type", "cat > got\n")
    desktop.await_file("got", "")
    page.call("keyboard.type", "wiped")
    page.keys("Control+u", "Shift+KeyA", "Shift+Digit1")
    for _ in range(3):
        page.call("keyboard.down", "r")
    page.call("keyboard.up", "r")
    page.call("devtools", "Input.imeSetComposition",
              {"text": "nihon", "selectionStart": 5, "selectionEnd": 5})
    page.call("keyboard.insertText", "日本")
    page.call("keyboard.insertText", "é")
    page.keys("Enter")
    desktop.await_file("got", "A!rrr日本é\n")

    page.evaluate("navigator.clipboard.writeText('Müller & Söhne\\n')")
    page.keys("Control+Shift+KeyV")
    desktop.await_file("got", "A!rrr日本é\nMüller & Söhne\n")

    # The page loses the keyboard with Ctrl and Alt down, and the guest must not keep them.
    page.keys("Control+Alt+m")
    assert not page.has(".keys:focus")
    desktop.type("s\n")
    page.press("Type text")
    page.call("fill", "dialog textarea", "4711\n")
    page.press("Type", "dialog")
    desktop.await_file("got", "A!rrr日本é\nMüller & Söhne\ns\n4711\n")

    start_xev(desktop)
    page.call("mouse.click", *page.place_of(300, 200), {"button": "right"})
    page.call("mouse.down")
    page.call("mouse.move", *page.place_of(900, 500), {"steps": 5})
    page.call("mouse.up")
    page.call("mouse.wheel", 0, 100)
    drag = [("Press", 1, (300, 200)), ("Release", 1, (900, 500))]
    await_buttons(desktop, clicked(3, (300, 200)) + drag + clicked(5, (900, 500)))
    page.finish()


def test_a_watch_link_gives_its_scope_and_no_more(browser, service, desktop):
    link = desktop.url("view")
    watcher = browser.open(link["watch_url"])
    desktop.type(RED)
    await_red(watcher)
    watcher.see("View only")
    assert not watcher.has(button("Take control"))

    start_xev(desktop)
    watcher.call("mouse.click", *watcher.place_of(100, 100))
    assist = desktop.seen_by(service.admin).url("assist", holder=HTML)
    phone = browser.open(assist["watch_url"], viewport={"width": 390, "height": 780},
                         hasTouch=True, isMobile=True)
    phone.wait(PAINTED)
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    phone.call("touchscreen.tap", *phone.place_of(200, 200))
    phone.press("Take in private")
    watcher.see(f"{HTML} has the screen in private")
    assert watcher.pixel(*IN_TERMINAL) == [0, 0, 0, 0]
    phone.see("You have control")
    phone.call("touchscreen.tap", *phone.place_of(*IN_TERMINAL))
    phone.press("Hand back")
    watcher.wait(PAINTED)
    await_buttons(desktop, clicked(1, IN_TERMINAL))

    desktop.caller.delete(f"/v1/urls/{link['id']}")
    watcher.see("This link was revoked")
    watcher.call("reload")
    watcher.see("This link was revoked")
    watcher.call("goto", f"{service.url}/watch#{desktop.id}")
    watcher.see("This link is incomplete")
    watcher.finish("403")
    desktop.delete()
    phone.see("This desktop was deleted")
    phone.finish()


def test_the_admin_manages_desktops_across_a_restart(browser, own_service):
    service = own_service("--pool", "0")
    page = browser.open(service.url)
    page.sign_in("wrong")
    page.wait(".problem:not(:empty)")
    page.sign_in(service.identity("payroll").token)
    page.see("an agent's token")
    page.sign_in(service.admin.token)
    page.see("No desktops yet")

    page.press("New desktop")
    page.fill("Owner", HTML)
    page.press("Create")
    page.see(refusal(service.identity, HTML).message[1:], "dialog")
    page.fill("Owner", "payroll")
    page.press("Create")
    page.wait(f".viewer {PAINTED}")
    desktop = service.admin.create(image="desktop", identity="payroll")

    page.press("Share")
    page.press("Make a link")
    watcher = browser.open(page.call("inputValue", 'role=textbox[name="For a browser"]'))
    page.press("Done")
    watcher.wait(PAINTED)
    service.stop()
    page.see("Reconnecting")
    watcher.see("Reconnecting")
    service.start()
    desktop.type(RED)
    await_red(page)
    await_red(watcher)
    outage = "ERR_CONNECTION|ERR_EMPTY_RESPONSE|WebSocket connection|426|503"
    watcher.finish(outage)

    desktop.snapshot(label="red")
    page.choose("More commands", "Suspend")
    page.see("Suspended", ".curtain")
    page.call("reload")
    page.see("It resumes where it left off", ".curtain")
    page.click('role=link[name="Snapshots"]')
    page.press("Fork")
    page.press("Fork", "dialog")
    page.wait(f".viewer {PAINTED}")
    await_red(page)
    page.click('role=link[name="Desktops"]')
    page.wait(f".tile {PAINTED}")
    assert desktop.show()["state"] == "suspended"

    service.admin.post("/v1/identities/payroll/freeze")
    page.see("Its identity is frozen.", ".tile")
    service.admin.post("/v1/identities/payroll/unfreeze")
    page.choose("Commands for payroll / default", "Delete")
    page.press("Delete", "dialog")
    page.see("1 of 1 desktop running")
    assert refusal(desktop.show).status == 404
    page.choose("admin", "Sign out")

    looker = service.operator(permissions=["view"])
    page.sign_in(looker.token)
    page.click(".tile a")
    page.see("View only")
    for withheld in [button("Take control"), button("Snapshot"), "text=Recordings"]:
        assert not page.has(withheld)
    service.admin.delete(f"/v1/operators/{looker.name}")
    page.wait(button("Sign in"))
    page.finish(outage, "40[013]", LATE_THUMBNAIL)


def test_the_audit_record_is_shown_as_text_filtered_and_paged(browser, service, agent):
    path = f"/v1/identities/{agent.name}"
    service.admin.call("PUT", f"{path}/hold", {"reason": HTML})
    service.admin.delete(f"{path}/hold")
    for number in range(50):
        service.admin.call("PUT", f"{path}/quota", {"desktops": number})
    refusal(agent.post, "/v1/identities", name="mine")

    page = signed_in(browser, service.admin, "#/audit")
    page.fill("Identity", agent.name)
    page.keys("Enter")
    page.see("desktops: 49")
    assert not page.has("text=hold.place")
    page.press("Show older")
    page.see("<marquee>")
    assert not page.has("marquee")
    page.call("selectOption", "select", "refused")
    page.wait("text=quota.set", "detached")
    page.click("summary")
    page.see(agent.key["access_key_id"], within="details[open]")
    page.finish()
