"""The admin's views, in Chromium, each judged by what the service or the guest then does."""

import json
import re
import shutil
import time

import pytest
from console_page import Browser, button
from harness import Caller, Service, Socket, refusal, wait_until
from servers import Held, Server, attempt, bash
from storage import IMAGES
from test_secrets import SEED, totp

HTML = "<img src=x onerror=alert(1)><marquee>"
DIALOG = "dialog[open] >> nth=-1"
REFUSED = r"status of 4\d\d"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Its own, since the admin's lists would show what other tests leave."""
    directory = tmp_path_factory.mktemp("administered")
    with Service(directory, "--pool", "0") as started:
        yield started
    shutil.rmtree(directory)


@pytest.fixture(scope="module")
def browser():
    started = Browser()
    yield started
    started.close()


@pytest.fixture(scope="module")
def desktop(service):
    """One for all these tests, which leave it running."""
    shared = service.identity().create(image="desktop")
    yield shared
    shared.delete()


@pytest.fixture(scope="module")
def tab(browser, service):
    """Of a person who holds the admin's role."""
    page = browser.open(service.url + "/#/admin")
    page.sign_in(service.operator(permissions=["admin"]).token)
    page.see("Administration")
    yield page
    page.finish(REFUSED, "thumbnail")


@pytest.fixture
def visit(tab):
    def go(place):
        tab.evaluate("document.querySelectorAll('dialog').forEach((each) => each.close())")
        tab.evaluate(f"location.hash = {json.dumps('#/admin/' + place)}")
        tab.wait(f'.tabs [aria-current][href^="#/admin/{place}"]')
        return tab

    return go


def row(text):
    return f".rows li:has-text({json.dumps(text)})"


def confirm(page, verb):
    """Presses a dialog's button, and waits until that dialog has gone."""
    page.press(verb, DIALOG)
    page.wait(f"dialog >> {button(verb)}", "detached")


def complains(page, verb, sentence):
    page.press(verb, DIALOG)
    page.wait(f"{DIALOG} >> .problem:has-text({json.dumps(sentence)})")


def pick(page, label, option):
    page.call("selectOption", f"{DIALOG} >> label:has-text({json.dumps(label)}) >> select",
              {"label": option})


def take_key(page, service):
    token = page.call("inputValue", "[aria-label=Token]")
    confirm(page, "Done")
    return Caller(service, token)


def test_an_identity_is_made_and_its_keys_are_changed(visit, service):
    page = visit("identities")
    page.press("New identity")
    page.fill("Name", "no spaces")
    complains(page, "Create", "A name has up to 64 letters")
    page.fill("Name", "clerk@books.test")
    page.click("dialog label:has-text('exec')")
    confirm(page, "Create")
    first = take_key(page, service)
    me = first.get("/v1/whoami")
    assert me["permissions"] == ["view", "act", "files", "snapshot", "secrets"]

    page.click('role=link[name="clerk@books.test"]')
    page.choose(f"Change {me['key_id']}", "Restrict")
    page.click("dialog label:has-text('files')")
    confirm(page, "Restrict")
    page.wait(row("view, act, snapshot, secrets"))
    assert "files" not in first.get("/v1/whoami")["permissions"]

    page.choose(f"Change {me['key_id']}", "Rotate")
    confirm(page, "Rotate")
    second = take_key(page, service)
    assert refusal(first.get, "/v1/whoami").status == 401
    page.see("Revoked", row(me["key_id"]))

    menu = f"Change {second.get('/v1/whoami')['key_id']}"
    page.choose(menu, "Revoke")
    confirm(page, "Cancel")
    second.get("/v1/whoami")
    page.choose(menu, "Revoke")
    confirm(page, "Revoke")
    assert refusal(second.get, "/v1/whoami").status == 401

    page.press("New key")
    pick(page, "It expires", "In 1 hour")
    confirm(page, "Create")
    third = take_key(page, service)
    assert third.get("/v1/identities/clerk@books.test/keys")["items"][-1]["expires_at"]


def test_the_keyboard_alone_makes_an_admin_and_deletes_them(visit, service):
    def tab_to(name):
        for _ in range(300):
            page.keys("Tab")
            if page.evaluate("""(({ ariaLabel, labels, textContent }) =>
                    ariaLabel ?? labels?.[0]?.textContent ?? textContent)(document.activeElement)
                    """).startswith(name):
                return
        raise AssertionError(f"Tab never reaches {name}")

    page = visit("operators")
    tab_to("New operator")
    page.keys("Enter")
    page.wait("dialog input:focus")
    page.call("keyboard.type", "aaron")
    tab_to("admin")
    page.keys("Space", "Enter")
    aaron = Caller(service, page.call("inputValue", "[aria-label=Token]"))
    assert aaron.get("/v1/whoami")["role"] == "admin"
    page.keys("Escape")
    page.see("Admin", row("aaron"))
    tab_to("Delete aaron")
    page.keys("Enter")
    page.wait(f"dialog >> {button('Cancel')}")
    tab_to("Delete")
    page.keys("Enter")
    page.wait(row("aaron"), "detached")
    assert refusal(aaron.get, "/v1/whoami").status == 401
    page.wait(".titled-card h2:focus")
    former = service.operator("former", permissions=["admin"])
    page.see("Admin", row(former.name))
    service.admin.delete(f"/v1/keys/{former.key['access_key_id']}")
    page.wait(f"{row(former.name)} .badge", "detached")


def test_the_guest_gets_a_secret_that_the_page_never_shows(visit, desktop):
    page = visit(f"identities/{desktop.caller.name}/access")
    page.press("New secret")
    page.fill("Name", "erp")
    page.fill("Value", "first")
    page.fill("Window title", HTML)
    confirm(page, "Store")
    page.see(HTML, row("erp"))
    page.press("New secret")
    page.fill("Name", "erp")
    page.fill("Value", "lost")
    complains(page, "Store", "There is a secret named erp already")
    confirm(page, "Cancel")

    page.choose("Change erp", "Replace")
    page.fill("Value", "hunter-two")
    page.fill("Window title", "")
    confirm(page, "Replace")
    secret = {"action": "type_secret", "name": "erp", "press_enter": True}
    desktop.act({"action": "type", "text": ">typed echo "}, secret)
    desktop.await_file("typed", "hunter-two\n")
    page.see("any window")
    assert "hunter-two" not in page.call("content")

    page.choose("Change erp", "Delete")
    confirm(page, "Delete")
    page.see("There is no secret.")
    assert b"not_found" in desktop.caller.raw("POST", f"{desktop.path}/actions",
                                              {"actions": [secret]})[2]


def test_a_totp_seed_is_stored_and_the_guest_gets_its_code(visit, desktop):
    page = visit(f"identities/{desktop.caller.name}/access")
    page.press("New secret")
    page.fill("Name", "code")
    pick(page, "Kind", "TOTP seed")
    page.fill("Value", "not a seed!")
    complains(page, "Store", "base32")
    assert "totp_seed" not in page.call("textContent", "dialog .problem")
    page.fill("Value", f"otpauth://totp/erp?secret={SEED}")
    confirm(page, "Store")
    page.see("TOTP seed", row("code"))
    first = int(time.time()) // 30
    desktop.act({"action": "type", "text": ">code echo "},
                {"action": "type_secret", "name": "code", "press_enter": True})
    typed = wait_until(lambda: desktop.sh("cat code || true").strip(), "the guest has the code")
    assert typed in map(totp, range(first, int(time.time()) // 30 + 1))
    assert SEED not in page.call("content")
    page.choose("Change code", "Delete")
    confirm(page, "Delete")


def test_a_quota_and_limits_hold_and_keep_what_another_admin_set(visit, service, agent):
    own = f"/v1/identities/{agent.name}"
    page = visit(f"identities/{agent.name}/limits")
    page.press("Change the quota")
    page.fill("Memory, in GiB", "1.5")
    page.call("fill", "dialog input >> nth=0", "0")
    service.admin.call("PUT", f"{own}/quota", {"disk_bytes": 12345})
    confirm(page, "Save")
    page.see("0\u00a0B of 1.5\u00a0GiB")
    quota = agent.get(f"{own}/quota")
    assert (quota["memory_bytes"], quota["disk_bytes"]) == (3 << 29, 12345)
    assert refusal(agent.create).code == "quota_exceeded"

    page.press("Change the limits")
    page.fill("Running time, in hours", "7.5")
    pick(page, "It renews", "Each week")
    page.fill("Actions a minute", "120")
    confirm(page, "Save")
    page.see("120 a minute")
    page.press("Change the limits")
    page.fill("Actions a minute", "")
    confirm(page, "Save")
    limits = agent.get(f"{own}/limits")
    assert (limits["running_time"], limits["period"]) == (27000, "week")
    assert limits["actions_per_minute"] is None


def test_freezing_stops_the_agent_until_it_is_undone(visit, desktop):
    page = visit(f"identities/{desktop.caller.name}/desktops")
    page.call("dblclick", button("Freeze"))
    page.fill("Reason", HTML)
    assert desktop.show()["state"] == "running"
    confirm(page, "Freeze")
    assert refusal(desktop.show).code == "frozen"
    page.see(HTML, ".banners")
    page.see("Suspended", row(desktop.id))
    page.press("Unfreeze")
    confirm(page, "Unfreeze")
    assert desktop.sh("echo awake") == "awake\n"
    page.wait(".banners > div", "detached")


def test_a_refused_connection_is_allowed_and_closed_again(visit, service, desktop):
    name = desktop.caller.name
    page = visit(f"identities/{name}/network")
    page.see("the network is closed")
    with Server() as server:
        asked = f"10.0.2.2:{server.port}"
        assert attempt(desktop, "10.0.2.2", server.port) == "refused"
        page.press(f"Allow this ({asked})")
        page.see("This opens a port of the host itself.")
        service.cli("network", "add", name, f"other.internal:80={server.address}")
        confirm(page, "Allow")
        page.see("Rule added", row(asked))
        assert attempt(desktop, "10.0.2.2", server.port) == "reached"
        assert attempt(desktop, "other.internal", 80) == "reached"

        assert attempt(desktop, "erp.internal", 8000) == "unknown name"
        page.press("Allow this (erp.internal)")
        page.call("fill", "dialog input", "http://erp.internal")
        complains(page, "Allow", "and not a URL.")
        page.call("fill", "dialog input", f"erp.internal:8000={server.address}")
        pick(page, "For", f"Only {name} / default")
        confirm(page, "Allow")
        held = Held(desktop, "erp.internal", 8000)
        assert held.say("open") == "open"

        page.press(f"Remove {asked} from {name} / default")
        confirm(page, "Remove")
        assert attempt(desktop, "10.0.2.2", server.port) == "refused"
        assert held.say("still") == "still"
        page.press(f"Drop the rules of {name} / default")
        confirm(page, "Drop")
        server.await_line("<reset>")
        assert attempt(desktop, "10.0.2.2", server.port) == "reached"


def test_revoking_a_link_ends_its_sockets_and_no_others(visit, desktop):
    page = visit("links")
    gone, kept = desktop.url("view", holder=HTML), desktop.url("control")
    with Socket(gone["ws_url"]) as one, Socket(gone["ws_url"]) as two:
        with Socket(kept["ws_url"]) as other:
            page.see("2 connections", row(HTML))
            assert gone["ws_url"].rsplit("=", 1)[1] not in page.call("content")
            page.click(f"{row(gone['id'])} >> button")
            confirm(page, "Revoke")
            assert one.await_close().code == two.await_close().code == 4403
            other.act({"action": "cursor_position"})
    page.wait(row(gone["id"]), "detached")
    assert page.has(row(kept["id"]))


@pytest.mark.full
def test_a_link_to_a_port_is_shared_and_listed(visit, service, desktop):
    desktop.put("page.txt", b"served")
    desktop.exec("busybox", "httpd", "-p", "127.0.0.1:8000")
    page = visit("links")
    page.evaluate(f"location.hash = '#/desktops/{desktop.id}'")
    page.press("Share")
    pick(page, "The link lets them", "Reach a port in the guest")
    page.call("fill", "dialog [type=number]", "8000")
    confirm(page, "Make a link")
    address = page.call("inputValue", '[aria-label="For a browser"]').removeprefix(service.url)
    assert Caller(service, None).get(f"{address}page.txt") == b"served"
    visit("links").see("Link to port 8000")


def test_an_image_is_committed_granted_and_deleted(visit, desktop, agent):
    def may_use():
        return "ledger" in [image["name"] for image in agent.items("/v1/images")]

    page = visit("images")
    page.press("Commit a desktop")
    pick(page, "Desktop", f"{desktop.caller.name} / default")
    page.call("fill", "dialog input >> nth=0", "ledger")
    confirm(page, "Commit")
    assert not may_use()
    for is_granted in [True, False]:
        page.choose("Change ledger", "Grant")
        page.click(f'role=checkbox[name="{agent.name}"s]')
        confirm(page, "Save")
        assert may_use() == is_granted
        page.wait(row(f", {agent.name} "), "attached" if is_granted else "detached")
    page.choose("Change ledger", "Delete")
    confirm(page, "Delete")
    assert refusal(desktop.caller.create, name="new", image="ledger").code == "image_not_found"


def test_erasure_shows_its_reach_first_and_yields_to_a_hold(visit, service, agent):
    def dry_run():
        page.press("Erase…")
        page.fill("Identity or desktop", agent.name)
        confirm(page, "Do a dry run")

    doomed, heir = agent.create(image="desktop"), service.identity()
    page = visit("erasure")
    page.press("Place a hold")
    page.wait(DIALOG)  # which must also find a desktop that is newer than itself
    (fork,) = service.admin.fork(doomed.snapshot(), identity=heir.name)
    held = f"{heir.name} / {fork.created['name']}"
    page.fill("Identity or desktop", held.replace(" ", ""))
    page.fill("Reason", HTML)
    confirm(page, "Place the hold")
    assert refusal(fork.delete).code == "legal_hold"
    dry_run()
    page.see(f"First release the legal hold on {held}.")
    confirm(page, "Done")
    page.press(f"Release {held}")
    confirm(page, "Release")

    dry_run()
    page.see(f"The desktop {held}", DIALOG)
    page.fill("to confirm", "yes")
    complains(page, "Erase", f"Type {agent.name} to erase it.")
    page.fill("to confirm", agent.name)
    doomed.snapshot()
    complains(page, "Erase", "It would now destroy more than is listed")
    assert doomed.show()["state"] == "running"
    confirm(page, "Cancel")
    dry_run()
    page.see("2 snapshots", DIALOG)
    page.fill("to confirm", agent.name)
    confirm(page, "Erase")
    assert refusal(agent.get, "/v1/whoami").status == 401
    assert refusal(fork.show).code == "not_found"
    service.identity(agent.name)  # the name is free again, and the fixture looks for it


def test_the_host_shows_what_the_service_measures(visit, service, desktop):
    host = json.loads(service.cli("capacity", "--json").stdout)
    total_kib = re.search(r"MemTotal: +(\d+)", open("/proc/meminfo").read())[1]
    assert host["memory_total_bytes"] == int(total_kib) << 10
    assert 0 < host["memory_desktop_bytes"] and host["disk_free_bytes"] < host["disk_total_bytes"]
    assert refusal(desktop.caller.get, "/v1/capacity").code == "forbidden"
    page = visit("host")
    page.see(f"{host['desktops']['running']} running")
    desktop.post("suspend")
    page.see(f"{host['desktops']['suspended'] + 1} suspended")
    desktop.post("resume")


@pytest.mark.full
def test_every_page_fits_a_phone_and_is_closed_to_others(browser, service, desktop):
    own = f"identities/{desktop.caller.name}"
    service.identity("x" * 64)
    page = browser.open(service.url + "/#/admin", viewport={"width": 390, "height": 800})
    page.sign_in(service.admin.token)
    for place in ["identities", "operators", "network", "links", "images", "erasure", "host",
                  f"{own}/access", f"{own}/limits", f"{own}/network", f"{own}/desktops"]:
        page.evaluate(f"location.hash = '#/admin/{place}'")
        page.wait(f'.tabs [aria-current][href="#/admin/{place}"]')
        page.wait(".titled-card .spinner", "detached")
        assert not page.has(".notice")
        assert page.evaluate("""[...document.querySelectorAll('main *')]
            .filter((each) => each.getBoundingClientRect().right > 390).length""") == 0, place
    page.finish()

    page = browser.open(service.url + "/#/admin")
    page.sign_in(service.operator().token)
    page.see("closed to you")
    assert not page.has('role=link[name="Admin"]')
    page.finish()


@pytest.mark.full
def test_long_lists_reach_their_end(visit, desktop):
    oldest = desktop.url("view", holder="the oldest")
    for _ in range(1000):
        desktop.url("view")
    page = visit(f"identities/{desktop.caller.name}/links")
    page.wait(button("Show more"))
    for _ in range(10):
        page.press("Show more")
    page.wait(row(oldest["id"]))
    page.fill("Find a link", "oldest")
    wait_until(lambda: page.evaluate("document.querySelectorAll('.rows li').length") == 1,
               "only one link is shown")
    desktop.caller.delete(f"{desktop.path}/urls")
    page.see("No link is open.")


@pytest.mark.full
def test_old_refusals_are_reached_and_a_rule_is_typed_in(visit, agent):
    # Only 100 refusals of one desktop are recorded at once.
    guests = [agent.create(image="desktop", name=name) for name in "abc"]
    with Server() as server:
        assert attempt(guests[0], "oldest.internal", 80) == "unknown name"
        for guest in guests:
            bash(guest, "for n in {1..70}; do true <>/dev/tcp/n$n.internal/80; done")
        page = visit(f"identities/{agent.name}/network")
        page.press("Look further back")
        page.wait(button("Look further back"), "detached")
        page.press("Show more")
        page.press("Show more")
        page.wait(row("oldest.internal"))
        page.press("Add a rule")
        page.call("fill", "dialog input", f"oldest.internal:80={server.address}")
        confirm(page, "Allow")
        assert attempt(guests[2], "oldest.internal", 80) == "reached"


@pytest.mark.full
def test_a_desktop_and_then_its_identity_are_erased_from_their_page(visit, service):
    owner = service.identity()
    doomed = owner.create(image="desktop")
    page = visit(f"identities/{owner.name}/desktops")
    page.choose(f"More for {owner.name} / default", "Erase")
    page.fill("to confirm", f"{owner.name}/default")
    confirm(page, "Erase")
    page.see("It has no desktop.")
    assert "erased" in refusal(doomed.seen_by(service.admin).post, "erase").message
    page.choose(f"More for {owner.name}", "Erase")
    page.fill("to confirm", owner.name)
    confirm(page, "Erase")
    page.see("Administration")
    assert refusal(owner.get, "/v1/whoami").status == 401


@pytest.mark.full
def test_old_versions_of_images_are_pruned_once_they_are_shown(browser, own_service, tmp_path):
    store = tmp_path / "images"
    for digit in "01":
        (store / "own" / (digit * 16)).mkdir(parents=True)
        shutil.copy(next(IMAGES.glob("desktop/*/image.json")), store / "own" / (digit * 16))
    (store / "own/current").write_text("1" * 16)
    service = own_service("--pool", "0", "--images", store)
    page = browser.open(service.url + "/#/admin/images")
    page.sign_in(service.admin.token)
    page.press("Prune")
    page.see("own " + "0" * 16, DIALOG)
    assert len(list(store.rglob("image.json"))) == 2
    confirm(page, "Remove")
    assert [path.parent.name for path in store.rglob("image.json")] == ["1" * 16]
    page.finish()
