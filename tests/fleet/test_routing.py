"""What a router adds to a service: finding the worker, and standing in when there is none."""

import concurrent.futures
import contextlib
import http.client
import json
import re
import signal
import socket
import ssl
import subprocess
import sys

import pytest
from harness import HOTDESK, PATIENCE_S, ROOT, Caller, Socket, refusal, wait_until
from mcp_host import Driver
from rig import Router

sys.path.append(str(ROOT / "tests/transport"))
from transport_server import make_certificate  # noqa: E402


@pytest.fixture(scope="module")
def desktop(fleet):
    made = fleet.router.identity().create(image="desktop")
    yield made
    made.delete()


def other_worker(fleet, desktop):
    return next(worker for worker in fleet.workers.values() if worker != fleet.worker_of(desktop))


def send(port, method, path, body=None, tls=None, **headers):
    connection = (http.client.HTTPSConnection("127.0.0.1", port, timeout=PATIENCE_S, context=tls)
                  if tls else http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S))
    with contextlib.closing(connection):
        connection.request(method, path, body,
                           {name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def bearer(caller):
    return {"Authorization": f"Bearer {caller.token}"}


@contextlib.contextmanager
def changed(fleet, table, key, change, undo):
    fleet.sql(f"UPDATE {table} SET {change} WHERE {key}")
    try:
        yield
    finally:
        fleet.sql(f"UPDATE {table} SET {undo} WHERE {key}")


def test_a_worker_admits_only_the_fleet_key(fleet):
    port = fleet.workers["one"].port
    assert b"use https" in send(port, "GET", "/healthz")[2]
    with pytest.raises((ssl.SSLError, ConnectionError)):
        send(port, "GET", "/healthz", tls=ssl._create_unverified_context())
    stranger = subprocess.run(
        ["openssl", "s_client", "-quiet", "-connect", f"127.0.0.1:{port}", "-psk", "ab" * 32,
         "-psk_identity", "hotdesk"], input=b"GET /healthz HTTP/1.0\r\n\r\n", capture_output=True,
        timeout=PATIENCE_S)
    assert (stranger.stdout, b"alert" in stranger.stderr) == (b"", True), stranger.stderr


@pytest.mark.parametrize("start", ["/fleet", "//fleet", "/v1/../fleet", "/%66leet"])
def test_a_client_cannot_reach_the_routes_of_peers(fleet, desktop, start):
    path = f"{start}/desktops/{desktop.id}/screen"
    for port in fleet.router.port, fleet.worker_of(desktop).local.port:
        assert send(port, "GET", path, **bearer(desktop.caller))[0] == 404


def test_the_edge_is_the_routers_and_workers_learn_of_the_client(fleet, desktop, tmp_path):
    certificate, key = make_certificate(tmp_path)
    tls = ssl.create_default_context(cafile=certificate)
    with Router(fleet, "edge", "--tls-cert", certificate, "--tls-key", key, "--public-url",
                "https://desk.example.test/desk", "--trusted-proxy", "127.0.0.1",
                "--allow-origin", "https://app.example.test") as edge:
        def issue(port, path, **options):
            return send(port, "POST", f"{path}/urls", '{"scope":"view"}', **bearer(desktop.caller),
                        X_Forwarded_For="192.0.2.7", Hotdesk_Address="https://evil.test", **options)

        assert issue(edge.port, desktop.path, tls=tls, Origin="https://evil.test")[0] == 403
        _, headers, text = issue(edge.port, f"/desk{desktop.path}", tls=tls,
                                 Origin="https://app.example.test")
        assert headers.get_all("Access-Control-Allow-Origin") == ["https://app.example.test"]
        url = json.loads(text)["ws_url"]
        assert url.startswith(f"wss://desk.example.test/desk{desktop.path}/ws?")
        with Socket(url.replace("desk.example.test", f"127.0.0.1:{edge.port}"),
                    sslopt={"ca_certs": certificate}) as viewer:
            assert viewer.ask(observe={})["frame"]["data"].startswith(b"\xff\xd8")
    plain = json.loads(issue(fleet.router.port, desktop.path)[2])["ws_url"]
    assert plain.startswith(f"ws://127.0.0.1:{fleet.router.port}/")
    assert send(fleet.router.port, "GET", "/", Host="evil.test")[0] == 403
    assert b"<html" in send(fleet.router.port, "GET", "/")[2]

    near = Caller(fleet.worker_of(desktop).local, fleet.admin.token)

    def addresses():
        entries = near.items("/v1/audit", desktop=desktop.id, event="url.issue")
        return {entry["details"].get("address") for entry in entries} - {None}

    wait_until(lambda: len(addresses()) == 2, "both are recorded")
    assert addresses() == {"192.0.2.7", "127.0.0.1"}


def test_a_route_that_is_out_of_date_is_found_again(fleet, desktop):
    right, wrong = fleet.worker_of(desktop).name, other_worker(fleet, desktop).name
    with Router(fleet, "fresh") as router:
        caller = Caller(router, desktop.caller.token)
        with changed(fleet, "items", f"id = '{desktop.id}'", f"worker = '{wrong}'",
                     f"worker = '{right}'"):
            assert refusal(caller.get, desktop.path).code == "not_found"
        assert desktop.seen_by(caller).sh("echo here") == "here\n"


def test_a_request_waits_for_an_item_that_is_moving(fleet, desktop):
    url = desktop.url()["ws_url"]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        # Its worker would finish the move of an item whose kind it knows.
        with changed(fleet, "items", f"id = '{desktop.id}'", "is_moving = true, kind = 'stuck'",
                     "is_moving = false, kind = 'desktop'"):
            opening = pool.submit(Socket, url)
            assert not concurrent.futures.wait([opening], 0.5).done
        with opening.result() as opened:
            assert opened.ask(observe={})["ok"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_sent_again_to_the_worker_that_is_named(fleet, desktop, chunked):
    pieces = [b'{"name":', *[b" " * 100_000] * 10, b'"default"}']
    with changed(fleet, "workers", f"name = '{fleet.worker_of(desktop).name}'",
                 "state = 'draining'", "state = 'ready'"):
        found = desktop.caller.call("POST", "/v1/desktops",
                                    iter(pieces) if chunked else b"".join(pieces))
    assert found["id"] == desktop.id


def test_a_stranger_is_refused_before_a_large_body_is_read(fleet, desktop):
    with socket.create_connection(("127.0.0.1", fleet.router.port), PATIENCE_S) as client:
        client.sendall(f"PUT {desktop.path}/files?path=x HTTP/1.1\r\nHost: localhost\r\n"
                       "Content-Length: 1000000\r\nExpect: 100-continue\r\n\r\n".encode())
        assert client.recv(12) == b"HTTP/1.1 401"


def test_mcp_works_on_a_desktop_of_another_worker(fleet, desktop):
    far = Caller(other_worker(fleet, desktop).local, desktop.caller.token)
    driver = Driver()
    with driver.process, driver.connect(far, transport="stdio", size="640x480") as host:
        assert [picture.size for picture in host.call("screenshot").pictures] == [(640, 400)]
        stuck = host.start("ask_human", message="Stuck?", timeout_ms=600_000)
        wait_until(lambda: desktop.show()["help"], "help is asked for")
        driver.run("cancel", stuck)
        wait_until(lambda: not desktop.show()["help"], "the request for help is withdrawn")
        assert [item["id"] for item in host.call("list_desktops").data["items"]] == [desktop.id]
        parts = ["echo ", *"0123456789", " > order\n"]
        calls = [host.start("type", text=part, screenshot=False) for part in parts]
        assert [host.finish(call).text for call in calls] == ["Done."] * len(parts)
    desktop.await_file("order", "0123456789\n")


def test_the_change_feed_of_one_worker_covers_the_others(fleet, desktop, agent):
    far = other_worker(fleet, desktop).local
    owner, stranger = Caller(far, desktop.caller.token), Caller(far, agent.token)
    cursors = {caller: caller.get("/v1/events")["next"] for caller in (owner, stranger)}

    def news(caller, wait_ms=0):
        reply = caller.get("/v1/events", cursor=cursors[caller], wait_ms=wait_ms)
        cursors[caller] = reply["next"]
        return reply["changed"]

    taken = desktop.snapshot()
    wait_until(lambda: "snapshots" in news(owner, 1000), "the other worker has heard")
    assert taken["id"] in [item["id"] for item in owner.items("/v1/snapshots")]
    assert "snapshots" not in news(stranger)


def test_what_tells_of_one_host_is_merged_or_asked_of_one_worker(fleet, desktop):
    each = {name: fleet.admin.get("/v1/capacity", worker=name) for name in fleet.workers}
    assert each[fleet.worker_of(desktop).name]["desktops"]["running"] == 1
    _, headers, text = fleet.admin.raw("GET", "/v1/capacity")
    assert headers["Hotdesk-Workers"] == "one, two"
    assert json.loads(text)["cpus"] == 2 * each["one"]["cpus"]
    assert json.loads(text)["desktops"]["running"] == 1
    assert refusal(fleet.admin.get, "/v1/capacity", worker="three").code == "not_found"
    assert refusal(desktop.caller.get, "/v1/capacity").code == "forbidden"

    lines = fleet.admin.get("/metrics").decode().splitlines()
    comments = [line for line in lines if line.startswith("#")]
    assert len(comments) == len(set(comments))
    sample = re.compile(r'\w+\{worker="(\w+)"(,\w+=".*")?\} \S+')
    assert {sample.fullmatch(line)[1] for line in lines if line not in comments} == {"one", "two"}
    assert b"worker=" not in fleet.admin.get("/metrics", worker="one")


def test_a_router_says_when_no_worker_can_answer(own_fleet):
    fleet = own_fleet()
    router = fleet.add_router()
    assert fleet.admin.get("/healthz")["ok"]
    status, headers, _ = fleet.admin.raw("GET", "/readyz")
    assert (status, headers["Retry-After"]) == (503, "1")
    assert "no worker is ready" in refusal(fleet.admin.get, "/v1/whoami").message

    one, two = fleet.add_worker("one"), fleet.add_worker("two")
    assert fleet.admin.get("/readyz")["ok"]
    callers = [router.identity() for _ in range(6)]
    with fleet.postgres.down():
        assert fleet.admin.get("/readyz")["ok"] and callers[0].get("/v1/whoami")
        assert refusal(callers[0].get, "/v1/desktops/dsk_" + "a" * 20).code == "unavailable"
    two.kill()
    assert "two cannot be reached" in wait_until(
        lambda: (refused := refusal(fleet.admin.get, "/v1/capacity", worker="two"))
        and "went away" not in refused.message and refused.message, "the router has noticed")
    assert [caller.get("/v1/whoami") for caller in callers]
    assert fleet.admin.raw("GET", "/v1/capacity")[1]["Hotdesk-Workers"] == "one"

    one.process.send_signal(signal.SIGSTOP)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(refusal, fleet.admin.get, "/v1/capacity", worker="one")
        assert not concurrent.futures.wait([waiting], 0.3).done
        fleet.sql("UPDATE workers SET state = 'lost'")
        assert waiting.result(PATIENCE_S).code == "unavailable"
    one.kill()


def test_a_worker_refuses_the_options_of_a_router(fleet, tmp_path):
    done = subprocess.run([HOTDESK, "serve", "--home", tmp_path, "--worker", "three",
                           *fleet.options, "--public-url", "https://desk.example.test"],
                          capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == 1 and "hotdesk router" in done.stderr
