"""A real service behind its own TLS and behind nginx, and whom it lets in."""

import contextlib
import hashlib
import http.client
import json
import os
import re
import socket as sockets
import ssl
import subprocess
import sys
from urllib.parse import urljoin, urlsplit

import pytest
import websocket
from forwarding import HTTP, RAW, SERVERS, Stream, forward_with, start_servers
from harness import HOTDESK, ROOT, Caller, Service, Socket, refusal, wait_until

sys.path.append(str(ROOT / "tests/transport"))
from transport_server import make_certificate  # noqa: E402

NAME = "desk.example.test"
APP = "https://app.example.test"


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def edge(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("edge"), "--pool", "0", "--max-identity-connections", "2",
                 "--public-url", f"https://{NAME}:443/desk", "--allow-host", "One.Test, two.test",
                 "--allow-origin", f"{APP}:443/,http://localhost:5173",
                 "--trusted-proxy", "127.0.0.1", "--log-format", "json", "--log-level", "debug",
                 ) as service:
        yield service


@pytest.fixture(scope="module")
def clerk(edge):
    return edge.identity().create(image="desktop")


def send(connection, method, path, body=None, **headers):
    with contextlib.closing(connection):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def ask(service, path="/v1/desktops", method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", service.port, timeout=120)
    return send(connection, method, path, Authorization=f"Bearer {service.admin.token}", **headers)


def local(service, url):
    return url.replace(f"wss://{NAME}", f"ws://127.0.0.1:{service.port}")


def test_only_known_names_are_served(edge):
    for host in "localhost:1", "[::1]:7480", "192.0.2.7", NAME, "ONE.test.:80", "two.test":
        assert ask(edge, Host=host)[0] == 200, host
    for host in "other.test", "127.0.0.1.other.test", f"{NAME}.other.test", "localhost, other.test":
        for path in "/v1/desktops", "/", "/mcp":
            status, _, body = ask(edge, path, Host=host)
            assert status == 403 and b"--allow-host" in body, host


def test_only_its_own_and_listed_origins_are_served(edge):
    for origin in f"http://127.0.0.1:{edge.port}", f"https://{NAME}":
        status, headers, _ = ask(edge, Origin=origin)
        assert (status, headers["Access-Control-Allow-Origin"]) == (200, None)
    for origin in APP, "http://localhost:5173":
        for path, expected in ("/v1/desktops", 200), ("/v1/nothing", 404):
            status, headers, _ = ask(edge, path, Origin=origin)
            assert (status, headers["Access-Control-Allow-Origin"]) == (expected, origin)
    for origin in "null", "http://127.0.0.1:1", f"http://{NAME}", f"{APP}.other.test", f"{APP}:8":
        for method, path in ("GET", "/v1/desktops"), ("POST", "/mcp"), ("OPTIONS", "/mcp"):
            status, headers, body = ask(edge, path, method, Origin=origin)
            assert (status, headers["Access-Control-Allow-Origin"]) == (403, None), origin
            assert b"--allow-origin" in body


def test_a_listed_origin_passes_its_preflight_without_a_token(edge):
    status, headers, _ = send(
        http.client.HTTPConnection("127.0.0.1", edge.port), "OPTIONS", "/v1/desktops", Origin=APP,
        Access_Control_Request_Method="DELETE", Access_Control_Request_Headers="authorization",
    )
    assert (status, headers["Access-Control-Allow-Origin"]) == (204, APP)
    assert headers["Access-Control-Allow-Headers"] == "authorization"
    assert "DELETE" in headers["Access-Control-Allow-Methods"]


def test_a_signed_url_works_from_any_origin(edge, clerk):
    url = local(edge, clerk.url()["ws_url"])
    Socket(url, origin="https://other.test").drop()
    status, headers, _ = ask(edge, url[url.index("/desk/"):], Origin="https://other.test")
    assert (status, headers["Access-Control-Allow-Origin"]) == (426, "*")


def test_an_identity_at_its_limit_holds_up_no_other(edge, clerk):
    url = local(edge, clerk.url()["ws_url"])
    with Socket(url), Socket(url):
        with pytest.raises(websocket.WebSocketBadStatusException, match="429"):
            Socket(url)
        assert "limit of 2 sockets" in refusal(clerk.show).message
        assert edge.identity().items("/v1/desktops") == []
        assert clerk.seen_by(edge.admin).show()["state"] == "running"
    wait_until(lambda: clerk.caller.raw("GET", clerk.path)[0] == 200, "the sockets are gone")


def test_failed_sign_ins_are_limited_and_lock_nobody_out(own_service):
    service = own_service("--pool", "0")
    stranger = Caller(service, "wrong")
    assert {stranger.raw("GET", "/v1/desktops")[0] for _ in range(100)} == {401}
    replies = (stranger.raw("GET", "/v1/desktops") for _ in range(1000))
    status, headers, body = next(reply for reply in replies if reply[0] != 401)
    assert (status, headers["Retry-After"]) == (429, "1") and b"token is not known" in body
    assert service.admin.items("/v1/desktops") == []


@pytest.fixture(params=["", "/"], ids=["prefix kept", "prefix stripped"])
def nginx(request, edge, tls, tmp_path):
    """Runs the manual's snippet, and gives a function that connects to it."""
    manual = (ROOT / "docs/guides/remote-access.md").read_text()
    snippet = re.search(r"```nginx\n(.*?)```", manual, re.S)[1]
    with sockets.create_server(("127.0.0.1", 0)) as spare:
        address = spare.getsockname()
    scratch = "".join(f"{kind}_temp_path {tmp_path};"
                      for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {tmp_path}/pid; events {{}}
        http {{ {scratch} access_log off; server {{
            listen 127.0.0.1:{address[1]} ssl;
            ssl_certificate {tls[0]}; ssl_certificate_key {tls[1]};
            {snippet.replace(":7480", f":{edge.port}{request.param}")}
        }} }}""")
    process = subprocess.Popen(["/usr/sbin/nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"])
    context = ssl.create_default_context(cafile=tls[0])
    try:
        wait_until(lambda: (tmp_path / "pid").exists() or process.poll(), "nginx listens")
        yield lambda source="127.0.0.1": context.wrap_socket(
            sockets.create_connection(address, 120, (source, 0)), server_hostname=NAME)
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize("host", [NAME, f"{NAME}:443"])
def test_it_works_behind_nginx_with_tls_and_a_prefix(clerk, nginx, host):
    def call(method, path, body=None):
        connection = http.client.HTTPConnection(NAME)
        connection.sock = nginx()
        status, _, data = send(connection, method, "/desk" + path, body, Host=host,
                               Origin=f"https://{NAME}",
                               Authorization=f"Bearer {clerk.caller.token}")
        assert status < 300, data
        return data

    assert b"<html" in call("GET", "/")
    content = os.urandom(1_100_000)  # past nginx's own default limit
    call("PUT", f"{clerk.path}/files?path=a%20b%2Bc", content)
    assert clerk.read("a b+c") == content
    call("PUT", f"{clerk.path}/files?path=chunks", iter([content[:5], content[5:]]))
    assert clerk.read("chunks") == content

    wish = {"scope": "control", "holder": "night shift+1@example.test"}
    issued = json.loads(call("POST", f"{clerk.path}/urls", json.dumps(wish)))
    assert issued["ws_url"].startswith(f"wss://{NAME}/desk/v1/")
    assert issued["watch_url"].startswith(f"https://{NAME}/desk/watch#")
    clerk.sh("rm -f typed")
    with Socket(issued["ws_url"], socket=nginx(), host=host) as socket:
        socket.type("echo through > typed\n")
    clerk.await_file("typed", "through\n")


@pytest.fixture(scope="module")
def serving(clerk):
    return start_servers(clerk)


def use_ports(raw, web, connect):
    """Goes through both kinds of URL. `connect` gives a TLS socket to their host."""
    host, path = urlsplit(web["http_url"])[1:3]

    def request(method, target, body=None):
        connection = http.client.HTTPConnection(host)
        connection.sock = connect()
        return send(connection, method, path + target, body)

    def say(target, head, body=b""):
        return request("POST", target, b"HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s"
                       % (head, len(body), body))

    content = os.urandom(300_000)
    with Stream(raw["ws_url"], b"echo\n", socket=connect()) as stream:
        assert stream.echo(content) == content
    seen = json.loads(request("PUT", "a%20b/c?q=%0a", content)[2])
    assert seen["target"] == "/a%20b/c?q=%0a"
    assert seen["digest"] == hashlib.sha256(content).hexdigest()
    assert not [name for name in seen["headers"] if name.startswith("x-")]
    _, headers, body = say("say", b"302 Found\r\nLocation: /next", content)
    assert urljoin(web["http_url"], headers["Location"]) == web["http_url"] + "next"
    assert body == content and headers["Content-Security-Policy"].startswith("sandbox")
    address = say("json/version", b"200 OK", b"ws://localhost:8000/socket")[2].decode()
    assert address == f"wss://{host}{path}socket"
    with contextlib.closing(websocket.create_connection(address, 120, socket=connect())) as socket:
        assert socket.recv() == "hello"


@pytest.mark.full
def test_a_guests_ports_work_behind_nginx_with_tls_and_a_prefix(serving, nginx):
    raw, web = (serving.url("port", port=port) for port in (RAW, HTTP))
    assert web["http_url"].startswith(f"https://{NAME}/desk/v1/")
    use_ports(raw, web, nginx)


@pytest.mark.full
def test_a_guests_ports_work_over_its_own_tls(tls, tmp_path):
    service = Service(tmp_path, "--pool", "0", "--tls-cert", tls[0], "--tls-key", tls[1])
    context = ssl.create_default_context(cafile=tls[0])
    with subprocess.Popen(service.command("--listen", "127.0.0.1:0"), text=True,
                          stdout=subprocess.PIPE) as process:
        try:
            port = urlsplit(process.stdout.readline().split()[-1]).port
            service.cli("identity", "create", "clerk")
            service.cli("desktop", "create", "clerk")
            service.cli("desktop", "exec", "--background", "clerk", "--", "python3", "-c",
                        SERVERS.read_text())
            wait_until(lambda: not service.cli("desktop", "exec", "clerk", "--", "cat", "listening",
                                               check=False).returncode, "the servers listen")
            sign = ["url", "create", "clerk", "--json", "--scope", "port", "--port"]
            raw, web = (json.loads(service.cli(*sign, str(each)).stdout) for each in (RAW, HTTP))
            use_ports(raw, web, lambda: context.wrap_socket(
                sockets.create_connection(("127.0.0.1", port), 120), server_hostname="127.0.0.1"))
            env = {"HOTDESK_HOME": str(service.home), "HOTDESK_CA_CERT": str(tls[0])}
            with forward_with(env, "clerk", RAW) as forwarder:
                with forwarder.connect(b"echo\n!") as connection:
                    assert connection.recv(1) == b"!"
        finally:
            process.terminate()
            process.wait()
            service.cli("serve", "--end-desktops")


@pytest.mark.parametrize("nginx", [""], indirect=True)
def test_clients_behind_nginx_have_their_own_addresses(edge, nginx):
    def call(source, token, body):
        connection = http.client.HTTPConnection(NAME)
        connection.sock = nginx(source)
        return send(connection, "POST", "/desk/v1/identities", body, X_Forwarded_For="192.0.2.1",
                    Authorization=f"Bearer {token}")

    replies = (call("127.0.0.2", "wrong", "{}") for _ in range(1000))
    status, _, body = next(reply for reply in replies if reply[0] != 401)
    assert status == 429 and b"from 127.0.0.2 " in body
    assert call("127.0.0.3", "wrong", "{}")[0] == 401
    assert call("127.0.0.4", edge.admin.token, '{"name":"proxied"}')[0] == 201
    record = json.dumps(edge.admin.items("/v1/audit"))
    assert '"address": "127.0.0.4"' in record and "192.0.2.1" not in record
    wait_until(lambda: '"address":"127.0.0.4"' in edge.log.read_text(), "the log has it")


def test_it_serves_tls_itself(tls, tmp_path):
    home = tmp_path / "home"

    def hotdesk(*arguments, code=0):
        done = subprocess.run([HOTDESK, *arguments, "--home", home], capture_output=True, text=True,
                              env={**os.environ, "G_SLICE": "always-malloc"})
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    serve = ["serve", "--pool", "0", "--listen", "127.0.0.1:0", "--tls-cert", tls[0]]
    assert "go together" in hotdesk(*serve, code=2)
    service = subprocess.Popen([HOTDESK, *serve, "--tls-key", tls[1], "--home", home],
                               stdout=subprocess.PIPE, text=True)
    try:
        url = service.stdout.readline().split()[-1]
        assert url.startswith("https://127.0.0.1:")
        hotdesk("identity", "create", "clerk")
        assert "--ca-cert" in hotdesk("identity", "list", "--url", url, code=1)
        assert "use https" in hotdesk("identity", "list", "--url", urlsplit(url).netloc, code=1)
        assert "clerk" in hotdesk("identity", "list", "--url", url, "--ca-cert", tls[0])

        hotdesk("desktop", "create", "clerk")
        issued = json.loads(hotdesk("url", "create", "clerk", "--json"))
        assert issued["watch_url"].startswith(url) and issued["ws_url"].startswith("wss://")
        with Socket(issued["ws_url"], sslopt={"ca_certs": tls[0]}) as socket:
            assert socket.ask(observe={})["frame"]["data"].startswith(b"\xff\xd8")
        tunnel = subprocess.Popen([HOTDESK, "desktop", "vnc", "clerk", "--home", home,
                                   "--port", "0", "--ca-cert", tls[0]],
                                  stdout=subprocess.PIPE, text=True)
        with tunnel:
            try:
                port = int(tunnel.stdout.readline().rsplit(":", 1)[1])
                with sockets.create_connection(("127.0.0.1", port), 120) as viewer:
                    assert viewer.recv(4) == b"RFB "
            finally:
                tunnel.kill()

        (home / "certificate").write_text(str(make_certificate(tmp_path)[0]))
        assert "public key" in hotdesk("identity", "list", code=1)
    finally:
        service.terminate()
        service.communicate()
        hotdesk("serve", "--end-desktops")


def test_plain_http_beyond_loopback_needs_its_option(tmp_path):
    alone = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*alone, "true"]).returncode:
        pytest.skip("this host makes no network namespace")
    serve = [*alone, HOTDESK, "serve", "--home", tmp_path, "--pool", "0", "--listen", "0.0.0.0:0"]
    refused = subprocess.run(serve, capture_output=True, text=True, timeout=120)
    assert refused.returncode == 1 and "--allow-plain-http" in refused.stderr
    with subprocess.Popen([*serve, "--allow-plain-http"], stdout=subprocess.PIPE) as service:
        line = service.stdout.readline()
        service.terminate()
    assert line.startswith(b"listening on http://0.0.0.0:")


@pytest.mark.parametrize("option, value", [
    ("--allow-origin", "*"), ("--allow-origin", f"{APP}/path"), ("--allow-origin", f"{APP},"),
    ("--allow-host", "one.test:80"), ("--max-connections", "0"),
    ("--trusted-proxy", "proxy.test"), ("--trusted-proxy", "10.0.0.1/8"),
])
def test_a_bad_option_is_explained(tmp_path, option, value):
    done = subprocess.run([HOTDESK, "serve", "--home", tmp_path, option, value],
                          capture_output=True, text=True, timeout=120)
    assert done.returncode in (1, 2)
    assert re.search("is not an? (origin|host|address)|from 1", done.stderr)
