"""The console's lists and histories in Chromium: that they follow the service, page to their end,
and tell the truth."""

import csv
import json
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from console_page import button
from harness import refusal, wait_until
from test_console import LATE_THUMBNAIL, RED, await_red, browser, signed_in  # noqa: F401

OUTAGE = "ERR_CONNECTION|ERR_EMPTY_RESPONSE|ERR_INTERNET_DISCONNECTED|WebSocket connection|503"


def gone(page, text):
    page.wait(f"main >> :text({json.dumps(text)}) >> visible=true", "detached")


def number_of(page, selector):
    return page.evaluate(f"document.querySelectorAll('{selector}').length")


def test_an_auditor_filters_pages_and_exports(browser, service, agent):  # noqa: F811
    path = f"/v1/identities/{agent.name}"
    person = service.operator()
    refusal(person.post, "/v1/identities", name="mine")
    for number in range(60):
        service.admin.call("PUT", f"{path}/quota", {"desktops": number})

    page = signed_in(browser, service.operator(permissions=["audit"]))
    assert page.call("textContent", "nav") == "Audit"
    page.fill("Who", person.name)
    page.keys("Enter")
    gone(page, "quota.set")
    page.see("identity.create")
    refusal(person.post, "/v1/operators", name="mine")
    page.see("operator.create")

    today = datetime.now(timezone.utc).astimezone().date()
    page.fill("From", str(today + timedelta(days=2)))
    page.see("No entry matches")
    page.fill("From", str(today - timedelta(days=1)))
    page.call("fill", "role=textbox[name='To']", str(today))
    page.call("reload")
    page.see("operator.create")
    assert f"actor={person.name}&from=" in page.evaluate("location.hash")
    page.press("Export")
    sheet = Path(page.call("download", "role=menuitem[name=/CSV/]")).read_text("utf-8-sig")
    events = [row["event"] for row in csv.DictReader(sheet.splitlines())]
    assert events == ["identity.create", "operator.create"]

    page.call("goto", f"{service.url}/#/audit?identity={agent.name}")
    page.see("desktops: 59")
    page.evaluate("scrollTo(0, 1e6)")
    scrolled = page.evaluate("scrollY")
    page.press("Show older")
    page.see("desktops: 0")
    assert page.evaluate("scrollY") == scrolled > 0 and not page.has(button("Show older"))

    # What is being read stays in place.
    service.admin.call("PUT", f"{path}/quota", {"desktops": 77})
    page.wait(button("Show newer"))
    assert not page.has("text=desktops: 77")
    page.press("Show newer")
    page.see("desktops: 77")

    page.call("offline", True)
    page.see("This page may be out of date")
    service.admin.call("PUT", f"{path}/quota", {"desktops": 78})
    page.evaluate("document.activeElement.blur()")
    page.call("offline", False)
    page.see("desktops: 78")
    page.wait(".outage:empty")

    # A hidden tab holds no connection, and still follows.
    page.evaluate("""Object.defineProperty(document, "hidden", {value: true});
                     document.dispatchEvent(new Event("visibilitychange"))""")
    service.admin.call("PUT", f"{path}/quota", {"desktops": 79})
    page.see("desktops: 79")
    wait_until(lambda: page.call("seen")["requests"][-1].endswith("wait_ms=0"), "it only asks")
    assert not [url for url in page.call("seen")["requests"] if "/v1/desktops" in url]
    page.finish(OUTAGE)


def test_open_views_follow_deletion_and_erasure(browser, service):  # noqa: F811
    agent, asker = service.identity(), service.identity()
    pages = {name: signed_in(browser, service.admin, f"#/{name}")
             for name in ["desktops", "snapshots", "recordings"]}
    wall, snapshots, recordings = pages.values()
    wall.fill("Find a desktop", f"{agent.name} /")
    desktop = agent.create(image="desktop", name="books")
    wall.see(f"{agent.name} / books")
    recordings.see(f"{agent.name} / books")
    desktop.type("secret-4711")
    desktop.snapshot(label="parent")
    child = desktop.snapshot(label="child")
    (fork,) = agent.fork(child)
    card = f".card:has(h2:text-is('{agent.name}'))"
    snapshots.see("Current for 2 desktops", f"{card} .snapshot:has-text('child')")

    agent.delete(f"/v1/snapshots/{child['id']}")
    snapshots.wait(f"{card} >> text=child", "detached")
    assert fork.show()["snapshot"] == child["parent"] != fork.show()["last_snapshot"]
    assert not snapshots.has(f"{card} .badge")

    refusal(desktop.seen_by(asker).show)
    desktop.delete()
    recordings.see("Desktop deleted", f".recording:has-text('{agent.name} / books')")
    snapshots.see("Deleted desktop", card)
    snapshots.press("Restore", card)
    snapshots.call("selectOption", "dialog select", fork.id)
    snapshots.press("Restore", "dialog")
    snapshots.see(f"Current for {fork.created['name']}", card)
    assert fork.show()["last_snapshot"] == child["parent"]

    audit = signed_in(browser, service.admin, f"#/audit?desktop={desktop.id}")
    audit.see(f"{agent.name} / books", f".audit-entry:has-text('by {asker.name}')")
    audit.click("summary:has-text('secret-4711')")
    replay = signed_in(browser, service.admin, "#/recordings")
    replay.click(f".recording:has-text('{agent.name} / books')")
    replay.see("secret-4711")
    wall.click(".tile a")
    wall.wait(".viewer")

    service.admin.post(f"/v1/identities/{agent.name}/erase")
    wall.see("There is no such desktop")
    replay.see("There is no such recording")
    snapshots.wait(card, "detached")
    gone(recordings, f"{agent.name} /")
    gone(audit, "secret-4711")
    for page in [*pages.values(), audit, replay]:
        assert f"{agent.name} /" not in page.call("textContent", "main")
        page.finish("404")


def test_a_replay_plays_all_that_is_sound(browser, own_service):  # noqa: F811
    service = own_service("--pool", "0")
    person = service.operator(permissions=["view", "snapshot", "recordings"])
    desktop = service.identity().create(image="desktop")
    desktop.type("lost")
    desktop.post("suspend")  # which ends a part
    desktop.post("resume")
    plain = desktop.snapshot()
    desktop.act({"action": "key", "text": "ctrl+u"}, {"action": "type", "text": RED})
    wait_until(lambda: desktop.screenshot().getpixel((640, 400))[1] < 40
               and desktop.screenshot().getpixel((640, 400))[0] > 160, "the terminal is red")
    desktop.seen_by(person).restore(plain)
    (recording,) = service.admin.items("/v1/recordings")
    first = min(service.home.glob(f"identities/*/*/{recording['id']}/*"),
                key=lambda part: part.stat().st_mtime)
    first.write_bytes(first.read_bytes()[:40])

    page = signed_in(browser, person, f"#/recordings/{recording['id']}")
    page.see("cannot be read", ".curtain")
    page.click(".step:has-text('Restored a snapshot')")
    steps = person.items(f"/v1/recordings/{recording['id']}/steps", damaged="skip")
    assert steps[0]["kind"] == "damaged" and steps[1]["index"] == steps[0]["details"]["steps"]
    assert steps[-1]["actor"]["name"] == person.name
    page.press("Before")
    await_red(page)
    page.press("After")
    await_red(page, False)

    desktop.type("newest")
    page.see(f"of {recording['next_step'] + 1}", ".standing")
    page.press("Next step")
    page.see("newest", ".step[aria-current]")
    page.finish()


@pytest.mark.full
def test_a_long_replay_and_long_lists_reach_their_ends(browser, own_service):  # noqa: F811
    service = own_service("--pool", "0")
    agent = service.identity()
    desktop = agent.create(image="desktop")
    desktop.type("alpha")
    for _ in range(201):
        desktop.act(*[{"action": "cursor_position"}] * 100)
    desktop.type("omega")
    (recording,) = service.admin.items("/v1/recordings")
    total = recording["next_step"]

    page = signed_in(browser, service.admin, f"#/recordings/{recording['id']}")
    page.press("Last step")
    page.see("omega", ".step[aria-current]")
    page.see(f"Step {total:,} of {total:,}")
    page.fill("Search the steps", "alpha")
    page.click(".step:has-text('alpha')")
    page.see(f"Step 1 of {total:,}")
    page.fill("Search the steps", "")
    page.call("focus", ".timeline input")
    page.keys("End")
    page.press("Play")
    page.see(f"Step 5,001 of {total:,}")
    page.press("Pause")
    page.call("focus", ".timeline input")
    page.keys("Home")
    page.press("Previous step")
    page.see(f"Step 5,000 of {total:,}")

    oldest = desktop.snapshot(label="oldest", durable=False)
    for _ in range(101):
        desktop.snapshot(durable=False)
        agent.fork(oldest)[0].delete()
    for section, row, last in [("Snapshots", ".snapshot", "oldest"),
                               ("Recordings", ".recording", f"{agent.name} / default")]:
        page.click(f'role=link[name="{section}"s]')
        page.wait(row)
        assert number_of(page, row) == 100
        page.press("Show older")
        page.see(last, "main")
        assert number_of(page, row) == 102 and not page.has(button("Show older"))
    page.finish(LATE_THUMBNAIL)
