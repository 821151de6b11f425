"""Single sign-on against a stock provider: the API, and the console in Chromium."""

import contextlib
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from socket import create_server

import pytest
from console_page import Browser, Page, button
from harness import HOTDESK, Caller, Socket, refusal, wait_until
from oidc_provider import GROUPS, Provider, finish, sign_on, visit_provider

DISCOVERY = "/.well-known/openid-configuration"
CONTINUE = "Continue with Example ID"
PAINTED = ".viewer canvas[data-painted]"


@pytest.fixture(scope="module")
def provider():
    with contextlib.closing(Provider()) as started:
        started.add("ada", "it")
        started.add("fay", "finance", "a group that Hotdesk does not know")
        started.add("walt", "finance", "watchers")
        started.add("audrey", "auditors")
        yield started


@pytest.fixture(scope="module")
def service(provider, tmp_path_factory):
    with provider.service(tmp_path_factory.mktemp("sign-on")) as started:
        yield started


def used_desktop(service, owner):
    desktop = service.identity(owner).create(image="desktop", name=f"of-{owner}")
    desktop.type("x")
    desktop.saved, desktop.link = desktop.snapshot(), desktop.url("view")
    (desktop.recording,) = wait_until(
        lambda: service.admin.items("/v1/recordings", identity=owner), "it has a recording")
    return desktop


@pytest.fixture(scope="module")
def payroll(service):
    """A desktop that the group "finance" may not see."""
    return used_desktop(service, "payroll")


@pytest.fixture(scope="module")
def books(service, payroll):
    return used_desktop(service, "books")


@pytest.fixture(scope="module")
def browser():
    with contextlib.closing(Browser()) as started:
        yield started


def test_a_person_signs_on_and_the_record_says_who(service):
    fay = sign_on(service, "fay")
    me = fay.get("/v1/whoami")
    assert (me["name"], me["role"], me["is_session"]) == ("fay@example.test", "operator", True)
    assert me["grants"] == [{"identities": name, "permissions": GROUPS["finance"]["permissions"]}
                            for name in ["ap-*", "books"]]
    entry = service.admin.items("/v1/audit", event="sign_on.finish")[-1]
    assert entry["actor"] == {"kind": "operator", "name": me["name"], "key_id": me["key_id"]}
    assert (entry["details"]["subject"], entry["details"]["grants"]) == ("fay", me["grants"])
    assert refusal(fay.get, "/v1/operators").code == "forbidden"


def test_a_session_cannot_prolong_itself_but_an_admins_makes_lasting_keys_for_others(service):
    for account in ["fay", "ada"]:
        person = sign_on(service, account)
        me = person.get("/v1/whoami")
        keys, rotate = f"/v1/operators/{me['name']}/keys", f"/v1/keys/{me['key_id']}/rotate"
        for caller, path in [(person, keys), (person, rotate), (service.admin, rotate)]:
            assert "a session cannot" in refusal(caller.post, path).message
    assert (me["role"], me["grants"]) == ("admin", None)
    assert person.post("/v1/identities", name="lasting")["expires_at"] is None
    assert person.items("/v1/audit", identity="lasting")[0]["actor"]["name"] == "ada@example.test"


@pytest.mark.parametrize("token, message", [
    ({"claims": {"iss": "https://other.example.test"}}, "another issuer"),
    ({"claims": {"aud": "other"}}, "another audience"),
    ({"claims": {"aud": ["hotdesk0", "other"]}}, "another audience"),
    ({"claims": {"azp": "other"}}, "another audience"),
    ({"claims": {"nonce": "other"}}, "nonce of another sign-in"),
    ({"claims": {"nonce": None}}, "nonce of another sign-in"),
    ({"claims": {"exp": 1000}}, "has expired"),
    ({"claims": {"exp": "never"}}, "when it expires"),
    ({"claims": {"nbf": 2**40}}, "not valid yet"),
    ({"claims": {"sub": ""}}, "no subject"),
    ({"header": {"alg": "none"}}, 'the algorithm "none"'),
    ({"header": {"alg": "HS256"}}, 'the algorithm "HS256"'),
    ({"header": {"crit": ["x"]}}, "needs an extension"),
    ({"foreign": True}, "signature that does not match"),
    ({"foreign": True, "header": {"kid": "retired"}}, "does not publish"),
])
def test_a_wrong_id_token_is_refused_with_the_reason(provider, service, token, message):
    with provider.faulty(token=token):
        refused = refusal(sign_on, service, "ada")
    assert (refused.status, message in refused.message) == (401, True), refused
    entry = service.admin.items("/v1/audit", event="sign_on.finish")[-1]
    assert (entry["outcome"], entry["details"]["error"]) == ("refused", refused.message)


def test_an_unusual_but_right_id_token_passes(provider, service):
    claims = {"aud": ["other", "hotdesk0"], "azp": "hotdesk0", "iat": time.time() + 30,
              "email": "inside@example.test", "groups": "it"}
    with provider.faulty(token={"claims": claims, "header": {"kid": None}}, dropsAt="/me"):
        me = sign_on(service, "inside").get("/v1/whoami")
    assert (me["name"], me["role"]) == ("inside@example.test", "admin")


def test_a_rotated_key_works_at_once_and_ends_no_session(provider, service):
    before = sign_on(service, "fay")
    provider.set(rotate=True)
    assert sign_on(service, "fay").get("/v1/whoami")["name"] == before.get("/v1/whoami")["name"]


@pytest.mark.parametrize("fault, status, message", [
    ({"dropsAt": DISCOVERY}, 503, "cannot be reached"),
    ({"dropsAt": "/token"}, 503, "cannot be reached"),
    ({"dropsAt": "/jwks"}, 503, "cannot be reached"),
    ({"status": 502, "body": "<h1>Bad gateway</h1>"}, 503, "status 502 and no JSON"),
    ({"status": 200, "body": " " * (2**20 + 1)}, 503, "over 1 MiB"),
    ({"replies": {DISCOVERY: {"issuer": "https://other.example.test"}}}, 503, "match exactly"),
    ({"replies": {DISCOVERY: {"token_endpoint": "data:,"}}}, 503, "no https token_endpoint"),
    ({"replies": {"/token": {"id_token": "a.b.c.d.e"}}}, 401, "not a signed JWT"),
    ({"replies": {"/jwks": {"keys": []}}}, 401, "does not publish"),
    ({"replies": {"/token": {"id_token": None}}}, 401, "no ID token"),
    ({"replies": {"/token": {"access_token": "a\r\nb: c"}}}, 401, "no usable access token"),
    ({"replies": {"/me": {"sub": "fay"}}}, 401, "about another person"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_provider_in_trouble_is_named_as_the_cause(provider, service, fault, status, message):
    answer = visit_provider(service, "ada")
    with provider.faulty(**fault):
        refused = refusal(finish, service, answer)
    assert (refused.status, message in refused.message) == (status, True), refused


def test_a_malformed_key_of_the_providers_is_only_a_refusal(provider, service):
    keys = [{"kty": "RSA", "n": text, "e": "AQAB"} for text in ["AAAAA===", "A=", "", "!", 7]]
    with provider.faulty(token={"header": {"kid": None}}, replies={"/jwks": {"keys": keys}}):
        assert "does not match" in refusal(sign_on, service, "ada").message


def test_an_answer_counts_once_and_only_for_the_sign_in_that_asked(service):
    mine, other = visit_provider(service, "fay"), visit_provider(service, "ada")
    for change, message in [({"ticket": other["ticket"]}, "began elsewhere"),
                            ({"ticket": "!"}, "sign in again"),
                            ({"ticket": ""}, "sign in again"),
                            ({"code": other["code"]}, "invalid_grant")]:
        assert message in refusal(finish, service, {**mine, **change}).message
    finish(service, mine)
    assert "invalid_grant" in refusal(finish, service, mine).message


@pytest.mark.parametrize("claims, message", [
    ({"groups": ["sales"]}, "in no group"),
    ({"groups": None}, 'sends the claim "groups"'),
    ({"email": None}, 'no claim "email"'),
    ({"email_verified": False}, "not verified"),
    ({"email": "admin"}, "already has the name"),
    ({"email": "fay@example.test"}, "already has the name"),
])
def test_who_may_not_come_in_is_told_why(provider, service, claims, message):
    sign_on(service, "fay")
    before = service.admin.items("/v1/operators")
    refused = refusal(sign_on, service, provider.add("newcomer", "it", **claims))
    assert (refused.status, message in refused.message) == (403, True), refused
    assert service.admin.items("/v1/operators") == before


def test_a_person_stays_one_operator_until_that_is_deleted(provider, service):
    first = sign_on(service, provider.add("zoe", "it", email="Zoë+hd@example.test"))
    second = sign_on(service, provider.add("zoe", "watchers"))
    assert [(me["name"], me["role"]) for me in [first.get("/v1/whoami"), second.get("/v1/whoami")]
            ] == [("Zoe_hd@example.test", "admin"), ("Zoe_hd@example.test", "operator")]
    service.admin.delete("/v1/operators/Zoe_hd@example.test")
    assert refusal(first.get, "/v1/whoami").status == 401
    assert sign_on(service, "zoe").get("/v1/whoami")["name"] == "zoe@example.test"


def test_the_change_feed_tells_only_of_a_persons_identities(service, books, payroll):
    fay = sign_on(service, "fay")
    for name, is_told in ("payroll", False), ("books", True):
        cursor = fay.get("/v1/events")["next"]
        service.admin.call("PUT", f"/v1/identities/{name}/quota", {"desktops": 9})
        assert ("identities" in fay.get("/v1/events", cursor=cursor)["changed"]) == is_told


def test_no_route_shows_an_identity_outside_a_persons_groups(service, description, books, payroll):
    fay = sign_on(service, "fay")
    payroll.post("commit", name="payroll-image")
    names = {"desktops": "id", "snapshots": "saved", "recordings": "recording"}
    paths = [path for path, item in description.published["paths"].items() if "get" in item]
    secrets = ["payroll", payroll.id, payroll.caller.key["id"], payroll.saved["id"]]
    shown = []
    for path in paths:
        kind = path.split("/")[2] if "{" in path else None
        if not kind:
            reply = fay.raw("GET", path)[2].decode()
            assert path == "/openapi.json" or not [text for text in secrets if text in reply], path
            shown += [path] if "books" in reply else []
        elif kind in [*names, "identities"] and not path.endswith(("/ws", "/vnc")):
            thing = getattr(payroll, names[kind]) if kind in names else "payroll"
            id = thing["id"] if isinstance(thing, dict) else thing
            hidden, missing = [
                fay.raw("GET", path.replace("{id}", name).replace("{name}", name))
                for name in [id, id[:-1] + ("b" if id[-1] == "a" else "a")]]
            assert hidden[0] == missing[0] >= 400, path
    assert {f"/v1/{name}" for name in [*names, "identities", "audit", "audit/export"]} <= set(shown)

    for path in ["/v1/snapshots", "/v1/recordings", "/v1/audit"]:
        assert fay.items(path, desktop=payroll.id) == []
        assert refusal(fay.get, path, identity="payroll").status == 404
    assert fay.items("/v1/audit", identity=payroll.caller.key["id"]) == []
    assert refusal(fay.get, "/v1/audit", desktop="of-payroll").status == 400
    assert refusal(payroll.seen_by(fay).url, "view").status == 404
    assert refusal(fay.delete, f"/v1/urls/{payroll.link['id']}").status == 404
    assert refusal(books.seen_by(fay).restore, payroll.saved).status == 404
    assert refusal(fay.fork, payroll.saved).status == 404


def test_a_pattern_covers_later_identities_and_lists_page_past_hidden_ones(service, books):
    fay = sign_on(service, "fay")
    for name in ["a1", "a2", "a3", "ap-east", "ap-west", "aq"]:
        service.identity(name)
    assert [item["name"] for item in fay.items("/v1/identities", limit=1)] == [
        "ap-east", "ap-west", "books"]
    for path in ["/v1/desktops", "/v1/snapshots", "/v1/recordings"]:
        assert [item["identity"] for item in fay.get(path, limit=1)["items"]] == ["books"]


def test_a_filtered_export_of_a_persons_share_verifies(service, books, tmp_path):
    (tmp_path / "audit.jsonl").write_bytes(sign_on(service, "fay").get("/v1/audit/export"))
    service.cli("audit", "verify", tmp_path / "audit.jsonl")


def test_one_groups_permissions_do_not_spread_to_anothers_identities(service, books, payroll):
    walt = sign_on(service, "walt")
    assert {item["id"] for item in walt.items("/v1/desktops")} == {books.id, payroll.id}
    for path in ["/v1/recordings", "/v1/audit"]:
        assert "payroll" not in {item["identity"] for item in walt.items(path)}
    assert "your groups" in refusal(payroll.seen_by(walt).snapshot).message
    assert "your groups" in refusal(payroll.seen_by(walt).type, "no").message
    with payroll.seen_by(walt).connect("control") as socket:
        assert "your groups" in socket.ask(actions=[{"action": "type", "text": "no"}])["error"][
            "message"]
    with books.seen_by(walt).connect("control") as socket:
        socket.type(" ")


def test_signing_out_ends_the_sessions_sockets_and_links(service, books):
    fay, elsewhere = sign_on(service, "fay"), sign_on(service, "fay")
    url = books.seen_by(fay).url("assist")["ws_url"]
    with Socket(url) as socket:
        fay.delete(f"/v1/keys/{fay.get('/v1/whoami')['key_id']}")
        assert "signed out" in socket.await_close().reason
    assert "signed out: sign in again" in refusal(fay.get, "/v1/whoami").message
    assert Caller(service, None).raw("GET", "/" + url.split("/", 3)[3])[0] == 403
    assert elsewhere.get("/v1/whoami")


def log_in(page, account):
    page.press(CONTINUE)
    page.fill("Account", account)
    page.keys("Enter")


def another_tab(page, url):
    tab = Page(page.browser, page.call("addTab"), url)
    tab.call("goto", url)
    return tab


def tabs_of(page):
    page.wait("nav a")
    return page.evaluate("[...document.querySelectorAll('nav a')].map((a) => a.textContent)")


def test_two_people_share_a_browser_and_signing_out_ends_every_tab(browser, service, books):
    place = f"{service.url}/#/desktops/{books.id}"
    page = browser.open(place)
    page.press(CONTINUE)
    page.press("Cancel")
    page.see("The provider did not sign you in: you cancelled.")
    page.call("dblclick", button(CONTINUE))
    page.fill("Account", "fay")
    page.keys("Enter")
    page.wait(PAINTED)
    assert page.evaluate("location.href") == place

    second = another_tab(page, place)
    second.press("Take control")
    wait_until(lambda: books.show()["control"], "the second tab has control")
    page.click("role=link[name='Desktops'] >> nth=0")
    page.wait(".tile")
    assert "payroll" not in page.evaluate("document.body.innerText")
    page.choose("fay@example.test", "Sign out")
    second.wait(button(CONTINUE))
    wait_until(lambda: not books.show()["control"], "control has ended")
    wait_until(lambda: service.admin.items("/v1/operators/fay@example.test/keys")[-1]["revoked_at"],
               "the session is revoked")

    log_in(page, "audrey")
    page.wait(button("audrey@example.test"))
    assert tabs_of(page) == ["Audit"]
    page.call("close")


def test_the_console_offers_each_groups_commands_on_its_identities_only(
        browser, service, books, payroll):
    page = browser.open(service.url)
    page.sign_in(sign_on(service, "walt").token)
    page.wait("nav")
    for desktop, may_act in [(books, True), (payroll, False)]:
        page.evaluate(f"location.hash = '#/desktops/{desktop.id}'")
        page.see("The agent has control" if may_act else "View only")
        page.press("Snapshots", ".panel")
        page.wait(".snapshot")
        page.press("More commands")
        offered = [button(name) for name in ["Take control", "Replay", "Restore"]]
        offered += ["role=button[name='Snapshot's]", "role=menuitem[name='Suspend']"]
        assert [page.has(each) for each in offered] == [may_act] * len(offered)
        page.keys("Escape")
    page.finish("thumbnail")


def test_signing_out_of_a_pasted_token_ends_every_tab(browser, service, books):
    maria = service.operator()
    place = f"{service.url}/#/desktops/{books.id}"
    page = browser.open(place)
    second, unloaded = another_tab(page, place), another_tab(page, place)
    for tab in [page, second, unloaded]:
        tab.sign_in(maria.token)
        tab.wait("nav")
    unloaded.call("goto", f"{service.url}/healthz")
    second.press("Take control")
    wait_until(lambda: books.show()["control"], "the second tab has control")

    page.choose(maria.name, "Sign out")
    second.see("You have signed out in another tab.")
    wait_until(lambda: not books.show()["control"], "control has ended")
    unloaded.call("goto", place)
    unloaded.wait(button(CONTINUE))
    second.sign_in(maria.token)
    second.wait("nav")
    second.call("reload")
    second.wait("nav")
    second.finish()


def test_a_key_with_only_audit_gets_the_audit_view_alone(browser, provider, service):
    page = browser.open(service.url)
    with provider.faulty(dropsAt=DISCOVERY):
        page.press(CONTINUE)
        page.see("The sign-on provider cannot be reached")
    page.sign_in(service.operator(permissions=["exec"]).token)
    page.see("The console needs the permission")
    page.sign_in(service.operator(permissions=["audit"]).token)
    assert tabs_of(page) == ["Audit"]
    page.see("operator.create", within="main")
    page.finish("503.*/sign-on/start")


@pytest.mark.full
def test_a_key_with_only_recordings_gets_those_alone(browser, service, books):
    page = browser.open(service.url)
    page.sign_in(service.operator(permissions=["recordings"]).token)
    assert tabs_of(page) == ["Recordings"]
    page.see("of-books", within="main")
    page.finish()


@pytest.mark.full
def test_an_admin_who_signed_on_gets_the_admins_section(browser, service, payroll):
    page = browser.open(f"{service.url}/#/admin")
    log_in(page, "ada")
    assert "Admin" in tabs_of(page)
    page.see("payroll", within="main")
    page.call("close")


def test_expiry_ends_sockets_and_every_tab(browser, service, books):
    page = browser.open(f"{service.url}/#/desktops/{books.id}")
    log_in(page, "walt")
    page.wait(PAINTED)
    key = service.admin.items("/v1/operators/walt@example.test/keys")[-1]["access_key_id"]
    second = another_tab(page, f"{service.url}/#/audit")
    second.wait("nav")
    token = page.evaluate("localStorage['hotdesk.v1:/:token']")
    with books.seen_by(Caller(service, token)).connect("view") as socket:
        service.admin.call("PATCH", f"/v1/keys/{key}", {"expires_in": 1})
        assert "expired" in socket.await_close().reason
    for tab in [page, second]:
        tab.see("This session has expired: sign in again.")
    page.call("close")


@pytest.mark.parametrize("algorithm", ["ES256", pytest.param("PS256", marks=pytest.mark.full)])
def test_a_public_client_with_settings_of_its_own(provider, service, tmp_path, algorithm):
    client = {"token_endpoint_auth_method": "none", "id_token_signed_response_alg": algorithm}
    with provider.service(tmp_path, client, client_secret_file=None, name_claim="name",
                          session_seconds=2) as own:
        answer = visit_provider(own, provider.add("nina", "finance", name="Nina Ng"))
        nina = finish(own, answer)
        assert [item["name"] for item in own.admin.items("/v1/operators")] == ["Nina_Ng"]
        wait_until(lambda: nina.raw("GET", "/v1/whoami")[0] == 401, "the session has expired")


@pytest.mark.full
def test_a_wrong_client_secret_is_named(provider, service, tmp_path):
    with provider.service(tmp_path, {"client_secret": "another"}) as own:
        assert "invalid_client" in refusal(sign_on, own, "ada").message


@pytest.mark.full
def test_a_silent_provider_holds_up_few_sign_ins_and_nothing_else(provider, service, tmp_path):
    with create_server(("127.0.0.1", 0), backlog=32) as silent, ThreadPoolExecutor(17) as pool:
        issuer = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with provider.service(tmp_path, issuer=issuer) as own:
            start = Caller(own, None).post
            calls = as_completed([pool.submit(refusal, start, "/v1/sign-on/start")
                                  for _ in range(17)])
            assert next(calls).result().status == 429
            assert own.admin.get("/v1/whoami")["role"] == "admin"
            assert ["Timeout" in call.result().message for call in calls] == [True] * 16
            silent.close()
            assert "cannot be reached" in refusal(start, "/v1/sign-on/start").message


@pytest.mark.parametrize("change, message", [
    ({"issuer": "http://id.example.test"}, "must be an https URL"),
    ({"scopes": "email"}, "one of which is openid"),
    ({"client_secret": "x"}, "unknown key 'client_secret'"),
    ({"client_secret_file": "absent"}, "absent: No such file"),
    ({"groups": {"a": {"permissions": ["view"]}}}, "'identities' is missing"),
    ({"groups": {"a": {"permissions": ["see"], "identities": ["*"]}}}, "one or more of: view"),
    ({"groups": {"a": {"permissions": ["view"], "identities": ["[a]"]}}}, "an identity's name"),
    ({"groups": {"a": {"permissions": ["admin"], "identities": ["a"]}}}, "remove 'identities'"),
])
def test_a_mistake_in_the_settings_stops_the_start(tmp_path, change, message):
    file = tmp_path / "sign-on.yaml"
    file.write_text(json.dumps(
        {"issuer": "http://127.0.0.1:1", "client_id": "hotdesk", "groups": GROUPS, **change}))
    done = subprocess.run([HOTDESK, "serve", "--home", tmp_path / "home", "--listen", "127.0.0.1:0",
                           "--sign-on", file], capture_output=True, text=True, timeout=60)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr
