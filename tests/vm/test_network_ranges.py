"""Names and ranges, from a guest whose host lives in network namespaces of the test's own."""

import contextlib
import shutil
from types import SimpleNamespace

import pytest
from console_page import Browser
from harness import wait_until
from namespaces import NameServer, ServiceWithNames, inside, linked
from servers import Server, attempt, bash

HOST = "203.0.113.1"
PUBLIC, NEIGHBOUR = "203.0.113.7", "203.0.113.200"
PRIVATE = ["192.168.77.7", "100.64.77.7", "169.254.77.7"]
NAMES = {
    "erp.example.test": PUBLIC,
    "a.b.apps.example.test": PUBLIC,
    "apps.example.test": PUBLIC,
    "inner.example.test": PRIVATE[0],
    "self.example.test": HOST,
    "loop.example.test": "127.0.0.1",
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Each address of the world's has servers on 3200 and 3300, and the host's on 3200."""
    directory = tmp_path_factory.mktemp("ranges")
    with contextlib.ExitStack() as stack:
        beyond = stack.enter_context(linked(HOST, [PUBLIC, NEIGHBOUR, *PRIVATE]))
        with inside(beyond):
            for port in (3200, 3300):
                stack.enter_context(Server("0.0.0.0", port))
            names = NameServer(PUBLIC)
        stack.enter_context(Server("0.0.0.0", 3200))
        service = stack.enter_context(ServiceWithNames(directory, NAMES, PUBLIC, "--pool", "0"))
        desktop = service.identity().create()

        def allow(*rules, **more):
            service.admin.call("PUT", f"{desktop.path}/network", {"allow": rules, **more})

        def reaches(host, port=3200):
            return attempt(desktop, host, port)

        yield SimpleNamespace(
            service=service, desktop=desktop, allow=allow, reaches=reaches, names=names
        )
    shutil.rmtree(directory)


def test_a_name_opens_only_itself_on_its_ports(world):
    world.allow("erp.example.test:3200", "*.apps.example.test:3200-3300")
    assert world.reaches("erp.example.test") == "reached"
    assert world.reaches("erp.example.test", 3300) == "refused"
    assert world.reaches(PUBLIC) == "refused"
    assert world.reaches("a.b.apps.example.test", 3300) == "reached"
    assert world.reaches("apps.example.test") == "unknown name"


def test_a_range_opens_only_itself_on_its_ports(world):
    world.allow("203.0.113.0/25:3200-3299")
    assert world.reaches(PUBLIC) == "reached"
    assert world.reaches(PUBLIC, 3300) == "refused"
    assert world.reaches(NEIGHBOUR) == "refused"
    assert world.reaches("erp.example.test") == "unknown name"


def test_the_host_and_private_ranges_must_be_named(world):
    guarded = [HOST, *PRIVATE, "inner.example.test", "self.example.test", "loop.example.test"]
    world.allow("0.0.0.0/0:*", "*:*", "203.0.113.0/24:*")
    assert world.reaches(NEIGHBOUR) == "reached"
    assert [world.reaches(host) for host in guarded] == ["refused"] * len(guarded)
    ranges = ["192.168.0.0/16", "100.64.0.0/10", "169.254.77.0/24", HOST, "127.0.0.1"]
    world.allow("*.example.test:3200", *(f"{named}:3200" for named in ranges))
    assert [world.reaches(host) for host in guarded] == ["reached"] * len(guarded)


def test_a_service_may_stand_for_an_address_and_lead_to_a_name(world):
    world.allow(services={f"{NEIGHBOUR}:80": "inner.example.test:3300"})
    assert world.reaches(NEIGHBOUR, 80) == "reached"
    assert world.reaches("inner.example.test", 3300) == "unknown name"


def test_no_query_leaves_but_for_the_address_of_an_allowed_name(world):
    world.allow("*.apps.example.test:*", "0.0.0.0/0:*")
    world.names.queries.clear()
    assert world.reaches("secret.other.test") == "unknown name"
    for record in ("txt", "mx", "aaaa", "any"):
        asked = world.desktop.exec("busybox", "nslookup", f"-type={record}", "x.apps.example.test")
        assert "10.0.2.3" in asked["stdout"]
    direct = bash(world.desktop, f"exec 3<>/dev/udp/{PUBLIC}/53; echo secret >&3; head -n1 <&3")
    assert "Connection refused" in direct["stderr"]
    assert world.names.queries == []
    assert world.reaches("missing.apps.example.test") == "unknown name"
    questions = {query[12:] for query in world.names.queries}
    assert questions == {b"\7missing\4apps\7example\4test\0\0\1\0\1"}


def test_the_record_has_each_connection_and_why_it_was_refused(world):
    def entries():
        found = world.service.admin.items("/v1/audit", desktop=world.desktop.id)
        return [(it["event"], it["outcome"], it["details"]) for it in found
                if it["event"] in ("network.connect", "network.lookup")]

    world.allow("*.example.test:3200")
    for host in ("erp.example.test", "inner.example.test", "self.example.test", "other.test"):
        world.reaches(host)
    world.reaches(NEIGHBOUR)
    bash(world.desktop, f"echo >/dev/udp/{NEIGHBOUR}/3200")

    def connection(outcome, host, **details):
        asked = {"protocol": "tcp", "host": host, "port": 3200}
        return "network.connect", outcome, {**asked, **details}

    last = connection("refused", NEIGHBOUR, protocol="udp", reason="not_tcp")
    found = wait_until(lambda: last in (now := entries()) and now, "the datagram is recorded")
    for wanted in (
        connection("ok", "erp.example.test", target=f"{PUBLIC}:3200"),
        connection("refused", "inner.example.test", target=f"{PRIVATE[0]}:3200",
                   reason="private_address"),
        connection("refused", "self.example.test", target=f"{HOST}:3200", reason="host_address"),
        connection("refused", NEIGHBOUR, target=f"{NEIGHBOUR}:3200", reason="no_rule"),
        ("network.lookup", "ok", {"host": "erp.example.test"}),
        ("network.lookup", "refused", {"host": "other.test", "reason": "no_rule"}),
    ):
        assert wanted in found


@pytest.mark.full
def test_the_console_allows_a_private_or_host_address_with_a_warning(world):
    world.allow("*.example.test:3200")
    with contextlib.closing(Browser()) as browser:
        page = browser.open(f"{world.service.url}/#/admin/network")
        page.sign_in(world.service.admin.token)
        for name, warning in [("inner.example.test", "this address of your private network"),
                              ("self.example.test", "a port of the host itself")]:
            assert world.reaches(name) == "refused"
            page.press(f"Allow this ({name}:3200)")
            page.see(warning, "dialog")
            assert page.call("inputValue", "dialog input") == f"{NAMES[name]}:3200"
            page.press("Allow", "dialog")
            page.see("Rule added", f"li:has-text('{name}:3200')")
            assert world.reaches(name) == "reached"
        assert world.reaches(PRIVATE[0], 3300) == "refused"
        page.finish()
