"""Runs the program against a stand-in service, and judges it by the requests that arrive."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = ROOT / os.environ.get("HOTDESK_BUILD", "build-asan") / "hotdesk"
ID = "dsk_" + "a" * 20
DESKTOP = f"/v1/desktops/{ID}"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Content-Type"] == "application/json":
            body = json.loads(body)
        self.server.seen.append((self.command, url.path, dict(parse_qsl(url.query)), body))
        self.server.authorization = self.headers["Authorization"]
        usual = {"ok": True, "exit_code": 0, "items": [{"id": ID}], "next": None}
        status, reply, *missing = (self.server.replies or [(200, usual)]).pop(0)
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data) + sum(missing)))
        self.end_headers()
        self.wfile.write(data)
        self.close_connection = bool(missing)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.replies = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def hotdesk(service, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / "url").write_text(service.url + "\n")
    (home / "admin.token").write_text("admin-token\n")

    def run(*words, code=0, stdin=b"", **variables):
        environment = {
            "PATH": os.environ["PATH"],
            "HOTDESK_HOME": str(home),
            "HOTDESK_IMAGES": str(tmp_path / "images"),
            "G_SLICE": "always-malloc",
            "ASAN_OPTIONS": "exitcode=99",
            "UBSAN_OPTIONS": "exitcode=99",
            **variables,
        }
        result = subprocess.run(
            [PROGRAM, *words], input=stdin, capture_output=True, cwd=tmp_path, env=environment
        )
        assert result.returncode == code, result.stderr.decode()
        return result

    return run


def actions(*items, **fields):
    return {"actions": list(items), **fields}


@pytest.mark.parametrize(
    "line, route, body",
    [
        ("identity create a --permissions view,act", "POST /v1/identities",
         {"name": "a", "permissions": ["view", "act"]}),
        ("identity show a@b", "GET /v1/identities/a@b", b""),
        ("identity quota a --desktops 2 --snapshot-bytes 1K", "PUT /v1/identities/a/quota",
         {"desktops": 2, "snapshot_bytes": 1024}),
        ("key create a --expires-in 2m", "POST /v1/identities/a/keys", {"expires_in": 120}),
        ("key list a", "GET /v1/identities/a/keys", b""),
        ("key revoke key_1", "DELETE /v1/keys/key_1", b""),
        ("operator create m", "POST /v1/operators", {"name": "m"}),
        ("operator delete m", "DELETE /v1/operators/m", b""),
        ("desktop create a/b --screen 8x6 --idle-suspend-after 5", "POST /v1/desktops",
         {"identity": "a", "name": "b", "idle_suspend_after": 5,
          "screen": {"width": 8, "height": 6}}),
        ("desktop create --snapshot s", "POST /v1/desktops", {"snapshot": "s"}),
        ("desktop update a --keyboard de", f"PATCH {DESKTOP}", {"keyboard": "de"}),
        ("desktop delete a", f"DELETE {DESKTOP}", b""),
        ("desktop delete --all", f"DELETE {DESKTOP}", b""),
        ("desktop reboot a", f"POST {DESKTOP}/reboot", {}),
        ("desktop restore a s", f"POST {DESKTOP}/restore", {"snapshot": "s"}),
        ("desktop key a ctrl+a Return", f"POST {DESKTOP}/actions",
         actions({"action": "key", "text": "ctrl+a"}, {"action": "key", "text": "Return"})),
        ("desktop click a -1 2 --kind double", f"POST {DESKTOP}/actions",
         actions({"action": "double_click", "coordinate": [-1, 2]})),
        ("desktop windows a", f"POST {DESKTOP}/actions", actions({"action": "list_windows"})),
        ("""desktop act a '{"type":"wait"}' --dialect openai""", f"POST {DESKTOP}/actions",
         actions({"type": "wait"}, dialect="openai")),
        ("desktop exec --timeout-ms 5 a ls --help", f"POST {DESKTOP}/exec",
         {"argv": ["ls", "--help"], "timeout_ms": 5, "base64": True, "max_output_bytes": 4 << 20}),
        ("clipboard set a --json", f"PUT {DESKTOP}/clipboard", {"text": "--json"}),
        ("url create a --holder 'x y'", f"POST {DESKTOP}/urls", {"scope": "view", "holder": "x y"}),
        ("url revoke url_1", "DELETE /v1/urls/url_1", b""),
        ("url revoke --desktop a", f"DELETE {DESKTOP}/urls", b""),
        ("snapshot create a --no-durable", f"POST {DESKTOP}/snapshots", {"durable": False}),
        ("snapshot fork s", "POST /v1/snapshots/s/fork", {"count": 1}),
        ("snapshot export s out", "GET /v1/snapshots/s/archive", b""),
        ("snapshot import home/admin.token", "POST /v1/snapshots/import", b"admin-token\n"),
    ],
    ids=lambda value: value if isinstance(value, str) and value[0].islower() else "",
)
def test_a_command_calls_its_route(hotdesk, service, line, route, body):
    hotdesk(*shlex.split(line))
    method, path, _, sent = service.seen[-1]
    assert (f"{method} {path}", sent) == (route, body)


@pytest.mark.parametrize("text", ["-125.00", "--help", "O'Neil \"A\" $HOME %s", "--", "-", "請求\n"])
def test_any_text_can_be_typed(hotdesk, service, text):
    hotdesk("desktop", "type", ID, text)
    hotdesk("desktop", "type", ID, "--", text)
    hotdesk("desktop", "type", ID, stdin=text.encode())
    assert [seen[3] for seen in service.seen] == [actions({"action": "type", "text": text})] * 3


def test_every_command_has_help_with_examples(hotdesk):
    names = re.findall(r"^  (\S+(?: \S+)?)  ", hotdesk("--help").stdout.decode(), re.MULTILINE)
    assert {"serve", "desktop screenshot", "snapshot import"} <= set(names)
    for name in names:
        examples = hotdesk(*name.split(), "--help").stdout.decode().split("Examples:")[1]
        assert f"hotdesk {name}" in examples


@pytest.mark.parametrize(
    "line, words",
    [
        ("desktop craete", '"hotdesk desktop create"'),
        ("desktops", '"hotdesk desktop list"'),
        ("screenshot demo", '"hotdesk desktop screenshot"'),
        ("desktop", "desktop list"),
        ("desktop delete", "DESKTOP or --all"),
        ("desktop create --screen big", "1280x800"),
        ("desktop act a {", "not JSON"),
        ("desktop type a two words", "quote the text"),
        ("serve --snapshot-retention 99999999999999999 --log-level x", "36500d at most"),
        ("image import a b --quiet-for 61m", "from 1s to 1h"),
    ],
)
def test_misuse_exits_with_2_and_calls_nothing(hotdesk, service, line, words):
    assert words in hotdesk(*line.split(), code=2).stderr.decode()
    assert not service.seen


def test_a_name_cannot_reach_another_route(hotdesk, service):
    hotdesk("snapshot", "delete", f"../desktops/{ID}", code=1)
    assert not service.seen


def test_a_desktop_is_found_by_identity_and_name(hotdesk, service):
    service.replies = [(200, {"items": [], "next": None})]
    assert b"no desktop a/default" in hotdesk("desktop", "show", "a", code=1).stderr
    hotdesk("desktop", "show", "a/b")
    assert service.seen[1][2].items() >= {"identity": "a", "name": "b"}.items()


def test_a_list_follows_its_pages(hotdesk, service):
    pages = [{"items": [{"name": "a"}], "next": "x+y"}, {"items": [{"name": "\33[2Jb"}]}]
    service.replies = [(200, page) for page in pages * 2]
    assert hotdesk("identity", "list").stdout == b"NAME\na\nb\n"
    assert service.seen[1][2]["cursor"] == "x+y"
    assert len(json.loads(hotdesk("--json", "identity", "list").stdout)["items"]) == 2


def test_options_win_over_the_environment_and_that_over_the_home(hotdesk, service):
    hotdesk("identity", "list", http_proxy=service.url.replace("http", "unknown"))
    assert service.authorization == "Bearer admin-token"
    hotdesk("identity", "list", HOTDESK_TOKEN="b", HOTDESK_URL=service.url + "/prefix/")
    assert (service.authorization, service.seen[-1][1]) == ("Bearer b", "/prefix/v1/identities")
    overruled = {"HOTDESK_TOKEN": "b", "HOTDESK_URL": "?"}
    hotdesk("--url", service.url, "identity", "list", "--token=c", **overruled)
    assert service.authorization == "Bearer c"


def test_an_empty_variable_names_no_service(hotdesk, service):
    service.replies = [(502, b"<html>")] * 2
    assert json.loads(hotdesk("image", "list", "--json", HOTDESK_URL="").stdout)["items"] == []
    hotdesk("image", "list", HOTDESK_URL=service.url, code=1)


def test_failures_are_explained(hotdesk, service):
    error = {"error": {"code": "conflict", "message": "it \33[31mis taken"}}
    service.replies = [(409, error), (200, {"ok": False, **error}), (502, b"<html>")]
    assert hotdesk("identity", "create", "a", code=1).stderr == b"hotdesk: it is taken\n"
    assert hotdesk("desktop", "key", ID, "a", code=1).stderr == b"hotdesk: it is taken\n"
    assert b"status 502" in hotdesk("identity", "list", code=1).stderr
    service.shutdown()
    service.server_close()
    assert b"hotdesk serve" in hotdesk("identity", "list", code=1).stderr


def test_exec_passes_output_and_exit_code_through(hotdesk, service):
    service.replies = [(200, {"exit_code": 7, "stdout": "YQD/", "stderr": "Ywo="})]
    result = hotdesk("desktop", "exec", ID, "--", "x", code=7)
    assert (result.stdout, result.stderr) == (b"a\0\xff", b"c\n")


def test_files_keep_their_names_and_bytes(hotdesk, service, tmp_path):
    name, data = "März 請求 #1 (50%)+x;y.xlsx", os.urandom(3 << 20)
    service.replies = [(200, data)]
    hotdesk("file", "get", ID, f"/in/{name}")
    assert (tmp_path / name).read_bytes() == data
    hotdesk("file", "put", ID, name, "/out/")
    hotdesk("file", "put", ID, "-", "/piped", stdin=data)
    hotdesk("file", "put", ID, "-", "/empty")
    assert [(seen[2]["path"], seen[3]) for seen in service.seen[1:]] == [
        (f"/out/{name}", data), ("/piped", data), ("/empty", b"")
    ]


@pytest.mark.parametrize("reply", [(404, {"error": {"message": "gone"}}), (200, b"half", 4)])
def test_a_failed_download_leaves_the_old_file(hotdesk, service, tmp_path, reply):
    (tmp_path / "kept").write_text("old")
    service.replies = [reply]
    hotdesk("file", "get", ID, "/x", "kept", code=1)
    assert (tmp_path / "kept").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["home", "kept"]


def test_an_interrupted_download_leaves_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        url = "http://%s:%d" % silent.getsockname()
        words = ["file", "get", ID, "/x", "--url", url, "--token", "t"]
        with subprocess.Popen([PROGRAM, *words], cwd=tmp_path, env={"HOME": tmp_path}) as process:
            with silent.accept()[0]:
                process.terminate()
                assert process.wait() == -signal.SIGTERM
    assert not os.listdir(tmp_path)


def test_a_screenshot_takes_its_format_from_its_name(hotdesk, service, tmp_path):
    service.replies = [(200, b"picture")]
    hotdesk("desktop", "screenshot", ID, "a.JPG", "--no-cursor", "--region", "0,0,4,4")
    assert service.seen[0][2] == {"format": "jpeg", "cursor": "false", "region": "0,0,4,4"}
    assert (tmp_path / "a.JPG").read_bytes() == b"picture"


def test_doctor_says_how_to_mend(hotdesk, tmp_path):
    result = hotdesk("doctor", "--json", "--home", "home/url/x", code=1, PATH=str(tmp_path))
    found = {item["check"]: item for item in json.loads(result.stdout)["items"]}
    assert "apt install qemu-system-x86" in found["qemu"]["detail"]
    assert "image build" in found["image"]["detail"]
    assert (found["home"]["status"], found["images"]["status"]) == ("failed", "ok")
