"""The live view in Chromium: double clicks, a second browser, broken connections and a phone."""

import contextlib
import json

import pytest
from console_page import Browser, button
from cutting_proxy import Proxy
from harness import Socket, refusal
from received_input import action, key, typing
from takeover import code, keys, release, take

pytest_plugins = ["received_input", "takeover"]

PAINTED = ".viewer canvas[data-painted]"
PHONE = {"viewport": {"width": 390, "height": 780}, "hasTouch": True, "isMobile": True}
OUTAGE = "ERR_|WebSocket connection|426|503"
QUESTION = action("ask_human", message="Which code?", timeout_ms=600000)


@pytest.fixture(scope="module")
def browser():
    started = Browser()
    yield started
    started.close()


def watch(browser, url, **options):
    page = browser.open(url, **options)
    page.wait(PAINTED)
    return page


def console(browser, caller, place, address=None, **options):
    page = browser.open(f"{address or caller.service.url}/#/{place}", **options)
    page.sign_in(caller.token)
    page.wait("nav")
    return page


def steps(desktop):
    admin = desktop.caller.service.admin
    (recording,) = admin.items("/v1/recordings", desktop=desktop.id)
    return admin.items(f"/v1/recordings/{recording['id']}/steps")


def double_click(page, name, meanwhile):
    """Its second half comes once the page has changed."""
    page.call("hover", button(name))
    page.wait(f"{button(name)} >> xpath=self::*[not(@aria-disabled)]")
    for count in (1, 2):
        page.call("mouse.down", {"clickCount": count})
        page.call("mouse.up", {"clickCount": count})
        page.wait(meanwhile)


def test_a_double_click_ends_neither_privacy_nor_the_agents_wait(browser, logger, overseen):
    page = watch(browser, overseen.url("assist", holder="Ada")["watch_url"])
    with logger.desktop.connect() as agent:
        asked = agent.send(actions=[QUESTION])
        page.see("Which code?")
        double_click(page, "Take control", button("Hand back"))
        double_click(page, "Go private", button("End private"))
        page.call("keyboard.type", "first secret\n")
        shown = overseen.show()
        assert shown["control"]["private"] and len(shown["help"]) == 1
        double_click(page, "Hand back", button("Take control"))
        assert agent.reply(asked)["results"][0]["status"] == "handed_back"

    double_click(page, "Take in private", button("End private"))
    page.call("keyboard.type", "second secret\n")
    page.press("Hand back")
    page.wait(button("Take control"))
    assert logger.events().text == "first secret\nsecond secret\n"
    assert "secret" not in json.dumps(steps(overseen))
    page.finish()


def test_what_appears_under_the_pointer_or_the_focus_takes_no_press_at_once(browser, service):
    page = browser.open(f"{service.url}/watch")
    page.call("clock.install")
    page.evaluate("""import("./web/ui/dom.js").then(({h, redraw}) => {
        const box = document.body.appendChild(h("div"));
        window.pressed = [];
        window.draw = (name) =>
          redraw(box, name, () => [h("button.button", {click: () => pressed.push(name)}, name)]);
        draw("Keep");
    })""")
    page.press("Keep")
    page.call("clock.pauseAt", page.evaluate("Date.now() + 60000"))
    page.evaluate("draw('Drop')")
    page.call("mouse.down")
    page.call("mouse.up")
    page.keys("Enter", "Space")
    assert page.evaluate("pressed") == ["Keep"]
    page.call("clock.runFor", 1000)
    page.call("mouse.down")
    page.call("mouse.up")
    page.call("keyboard.down", "Enter")
    page.evaluate("draw('Burn')")
    page.call("clock.runFor", 1000)
    page.call("keyboard.down", "Enter")
    assert page.evaluate("pressed") == ["Keep", "Drop", "Drop"]
    page.finish()


def test_a_second_browser_on_the_link_has_no_share(browser, logger, overseen):
    link = overseen.url("assist", holder="Ada")
    first, second = watch(browser, link["watch_url"]), watch(browser, link["watch_url"])
    with Socket(link["ws_url"]) as third:
        third.ask(stream={"fps": 30})
        first.press("Take in private")
        first.wait(".keys:focus")
        second.see("Ada has the screen in private")
        assert second.pixel(640, 400) == [0, 0, 0, 0]
        assert not second.has(button("Take in private"))

        third.event("control")
        third.backlog.clear()
        first.call("mouse.click", *first.place_of(500, 500))
        first.call("keyboard.type", "mine")
        for message in [{"control": "take", "private": True}, {"input": keys("x")},
                        {"control": "take", "exclusive": True}, {"actions": [key("x")]}]:
            assert code(third.ask(**message)) == "control_held"
        assert code(third.ask(observe={})) == "screen_private"
        release(third)
        assert overseen.show()["control"]["private"]
        first.press("Hand back")
        third.event("frame")
        assert [message["event"] for message in third.backlog[:1]] == ["control"]
        second.wait(PAINTED)

        take(third)
        with Socket(link["ws_url"]) as fourth:
            assert code(fourth.ask(control="take", exclusive=True)) == "control_held"
            fourth.send(input=keys("!"))
            release(fourth)
    assert logger.events().text == "mine!"
    first.finish()
    second.finish()


def test_a_stranger_is_asked_their_name_and_no_answer_is_lost(browser, logger, overseen):
    page = watch(browser, overseen.url("assist")["watch_url"])
    with logger.desktop.connect() as agent:
        asked = agent.send(actions=[QUESTION, typing(" agent")])
        page.fill("Your answer", " ")
        page.keys("Enter")
        page.see("Type an answer first.", ".request")
        page.fill("Your answer", "4711")
        page.press("Take control")
        page.press("Cancel", "dialog")
        page.press("Take control")
        assert overseen.show()["control"] is None
        page.fill("Your name", "Bob")
        page.keys("Enter")
        page.wait(".keys:focus")
        page.call("keyboard.type", "bob")
        page.press("Hand back")
        reply = agent.reply(asked)
    assert reply["results"][0] == {"ok": True, "status": "answered", "answer": "4711", "by": "Bob",
                                   "took_control": True}
    assert logger.events().text == "bob agent"
    actor = [step for step in steps(overseen) if step["kind"] == "input"][-1]["actor"]
    assert (actor["holder"], actor["name"]) == ("Bob", "admin")
    page.finish()


def test_a_wrong_name_or_answer_is_refused_and_changes_nothing(logger, overseen):
    with overseen.connect("assist", holder="Ada") as ada, logger.desktop.connect() as agent:
        assert code(ada.ask(holder="Eve")) == code(agent.ask(holder="Eve")) == "forbidden"
        assert code(ada.ask(control="release", answers={})) == "control_required"
        asked = agent.send(actions=[QUESTION])
        help = ada.event("help")["help"]["id"]
        take(ada)
        assert code(ada.ask(control="release", answers={"hlp_x": "1"})) == "not_found"
        for wrong in ["1", {help: 1}, {help: "1" * 20000}]:
            assert not ada.ask(control="release", answers=wrong)["ok"]
        assert overseen.show()["control"]["holder"] == "Ada"
        release(ada)
        assert agent.reply(asked)["results"][0]["status"] == "handed_back"
    with overseen.connect("assist") as stranger:
        for wrong in ["", "admin", "a\nb", 7]:
            assert code(stranger.ask(holder=wrong)) == "invalid_request"
        assert stranger.ask(holder="Bob")["ok"]
        assert code(stranger.ask(holder="Eve")) == "forbidden"


def test_cancel_stops_the_typing_and_returns_to_the_screen(browser, logger, overseen, witness):
    page = watch(browser, overseen.url("assist", holder="Ada")["watch_url"])
    page.press("Take control")
    page.press("Type text")
    page.call("fill", "dialog textarea", "ab" * 10000)
    page.press("Type", "dialog")
    witness.await_story("+a -a")
    page.press("Cancel", "dialog")
    page.wait(".keys:focus")
    page.keys("z")
    page.press("Hand back")
    page.wait(button("Take control"))
    assert not page.has(".toast")
    text = logger.events().text
    assert text.endswith("z") and len(text) < 20000
    page.finish()


@pytest.mark.full
def test_a_broken_connection_is_told_and_activity_is_made_whole(browser, service, logger, overseen):
    desktop = logger.desktop
    with contextlib.closing(Proxy(service.port)) as proxy:
        page = console(browser, service.admin, f"desktops/{desktop.id}", proxy.url)
        page.wait(PAINTED)
        page.press("Share")
        page.press("Make a link")
        watcher = watch(browser, page.call("inputValue", 'role=textbox[name="For a browser"]'))
        page.press("Done")
        with desktop.connect(holder="maria") as agent:
            agent.type("before")
        for each in (page, watcher):
            each.wait(f".story li:has-text('before') .aside:text-is('{desktop.caller.name}')")

        proxy.silence()
        desktop.type("meanwhile")
        for each in (page, watcher):
            each.see("The picture may be out of date.", ".viewer")
        proxy.cut()
        page.see("meanwhile", ".story")
        watcher.see("is missing here", ".story")
        desktop.type("after")
        for each in (page, watcher):
            each.see("after", ".story")
            each.wait(".viewer .curtain", "hidden")
        quotes = page.evaluate("Array.from(document.querySelectorAll('code'), e => e.innerText)")
        assert quotes[:3] == ["after", "meanwhile", "before"] and quotes.count("before") == 1
        assert "maria" not in page.call("textContent", ".story")
        page.finish(OUTAGE)
        watcher.finish(OUTAGE)
    recording = service.admin.items("/v1/recordings", desktop=desktop.id)[0]["id"]
    listed = service.cli("recording", "steps", recording, "--search", "before", text=True).stdout
    assert desktop.caller.name in listed and "maria" not in listed
    assert logger.events().text == "beforemeanwhileafter"


def test_a_request_for_help_outlasts_a_suspension(browser, service, logger, overseen):
    with logger.desktop.connect() as agent:
        asked = agent.send(actions=[QUESTION])
        agent.event("help")
        overseen.post("suspend")
        page = console(browser, service.admin, f"desktops/{overseen.id}")
        page.see("Suspended", ".viewer .curtain")
        page.fill("Your answer", "0815")
        assert overseen.show()["state"] == "suspended"
        page.keys("Enter")
        assert agent.reply(asked)["results"][0]["answer"] == "0815"
    page.finish()
    assert logger.events() == []


@pytest.mark.full
def test_a_watcher_resumes_nothing_and_outlasts_a_freeze(browser, own_service):
    service = own_service("--pool", "0")
    agent = service.identity()
    desktop = agent.create(image="desktop")
    url = desktop.url("view")["watch_url"]
    desktop.post("suspend")
    page = watch(browser, url)
    desktop.post("suspend")
    page.see("Suspended", ".curtain")
    service.stop()
    page.see("Reconnecting", ".curtain")
    service.start()
    page.see("Suspended", ".curtain")
    page.call("reload")
    page.see("Suspended", ".curtain")
    desktop.seen_by(service.admin).post("suspend")  # waits for any resuming that has begun
    states = service.admin.items("/v1/audit", event="desktop.state")
    assert [entry["details"]["state"] for entry in states].count("suspended") == 2
    page.press("Resume")
    page.wait(".curtain", "hidden")

    service.admin.post(f"/v1/identities/{agent.name}/freeze")
    page.see("Frozen", ".curtain")
    page.call("reload")
    page.see("Frozen", ".curtain")
    service.admin.post(f"/v1/identities/{agent.name}/unfreeze")
    desktop.type("thawed")
    page.wait(PAINTED)
    page.wait(".curtain", "hidden")
    page.finish(OUTAGE, "403")


def test_a_phone_has_every_section_a_zoom_and_arrow_keys(browser, service, logger, overseen):
    page = console(browser, service.admin, f"desktops/{overseen.id}", **PHONE)
    page.wait(PAINTED)
    assert page.evaluate("""[...document.querySelectorAll('.top a, .top button')].every((e) =>
        e.contains(document.elementFromPoint(e.getBoundingClientRect().right - 9,
                                             e.getBoundingClientRect().y + 17)))""")
    page.call("tap", button("Take control"))
    page.wait(button("Hand back"))
    page.call("tap", button("Zoom"))
    assert page.box(".screen")["width"] == 1280
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.wait(".screen:not([aria-disabled])")
    page.call("touchscreen.tap", *page.place_of(600, 380))
    page.call("tap", button("Keys"))
    for name in ["Left", "Left", "↑", "Enter"]:
        page.call("tap", f"role=menuitem[name=/{name}/]")
    page.call("tap", button("Hand back"))
    page.wait(button("Take control"))
    events = logger.events()
    assert events.of("press")[0].point == pytest.approx((600, 380), abs=1)
    assert [event.name for event in events.of("down")] == ["Left", "Left", "Up", "Return"]
    page.finish()


def test_an_embedded_view_is_the_screen_alone_and_takes_input(browser, logger):
    url = logger.desktop.url()["watch_url"].replace("/watch#", "/watch?embed#")
    page = watch(browser, url, viewport={"width": 640, "height": 460})
    assert "Hotdesk" not in page.evaluate("document.title + document.body.innerText")
    assert not page.has("img") and page.evaluate("document.documentElement.scrollHeight") == 460
    page.call("mouse.click", *page.place_of(100, 100))
    page.call("keyboard.type", "framed")
    logger.await_story("-d")
    assert logger.events().text == "framed"
    page.finish()


def test_a_new_owners_key_covers_no_error(browser, service):
    page = console(browser, service.admin, "desktops")
    page.press("New desktop")
    page.fill("Owner", "newcomer")
    page.call("fill", "dialog input[value=default]", "bad name")
    page.press("Create")
    page.see('"bad name" is not valid', "dialog:modal")
    assert page.evaluate("document.querySelectorAll('dialog').length") == 1
    page.press("Cancel", "dialog")
    page.see("The new key of newcomer")
    page.finish("400", "404.*/thumbnail")


def test_the_services_errors_are_worded_for_people(browser, service, logger, overseen):
    def error_of(call, *args, **fields):
        refused = refusal(call, *args, **fields)
        return {"code": refused.code, "message": refused.message}

    looker = overseen.seen_by(service.operator(permissions=["view"]))
    with overseen.connect("assist", holder="Ada") as person:
        early = person.ask(input=keys("x"))["error"]
        take(person)
        held = error_of(logger.desktop.exec, "true")
        release(person)
    errors = [early, held, error_of(looker.post, "suspend"),
              error_of(service.admin.get, "/v1/desktops/dsk_" + "a" * 20),
              error_of(overseen.url, "view", expires_in=0)]
    page = browser.open(f"{service.url}/watch")
    assert page.evaluate(f"""import("./web/ui/format.js").then(({{sentence}}) =>
                             {json.dumps(errors)}.map(sentence))""") == [
        "Take control first.",
        "Ada has taken control of the desktop.",
        'This needs the permission "act", which the key does not hold.',
        "There is no such desktop.",
        "Expires in must be a whole number from 1 to 604800.",
    ]
    page.finish()
