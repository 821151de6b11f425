"""A real service, its desktops and their sockets, as the VM tests and benchmarks drive them."""

import base64
import contextlib
import http.client
import io
import itertools
import json
import os
import signal
import sqlite3
import subprocess
import time
import urllib.parse
from pathlib import Path

import websocket
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HOTDESK_BUILD", ROOT / "build-asan")).resolve()
HOTDESK = BUILD / "hotdesk"
FULL = bool(os.environ.get("HOTDESK_FULL"))
# The full run builds one with crash points.
UNSANITIZED = BUILD.with_name(BUILD.name.replace("-asan", "-full" if FULL else "")) / "hotdesk"
PATIENCE_S = int(os.environ.get("HOTDESK_PATIENCE_S", 120))

witnesses = []  # each is told of every HTTP exchange
_numbers = itertools.count(1)


def count(quick, full):
    """A count that fits CI, or the long one of `scripts/test --full`."""
    return full if FULL else quick


def wait_until(probe, what, timeout=PATIENCE_S):
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return value


def picture(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


class Refusal(Exception):
    def __init__(self, status, error):
        super().__init__(f"{status} {error['code']}: {error['message']}")
        self.status, self.code, self.message = status, error["code"], error["message"]


def refusal(call, *args, **kwargs):
    """The Refusal that a call must raise."""
    try:
        result = call(*args, **kwargs)
    except Refusal as refused:
        return refused
    raise AssertionError(f"it was not refused, and gave {result!r}")


class Caller:
    """Whoever holds a token."""

    def __init__(self, service, token, key=None):
        self.service, self.token, self.key = service, token, key
        self.name = key and key["name"]

    def raw(self, method, path, body=None, /, **query):
        """Gives the status, the headers and the bytes. A body that is not a dict goes as it is."""
        if query:
            path += "?" + urllib.parse.urlencode(query, quote_via=urllib.parse.quote)
        connection = http.client.HTTPConnection("127.0.0.1", self.service.port, timeout=900)
        try:
            headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
            body = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            status, data = response.status, response.read()
            for witness in witnesses:
                witness(method, path, body, status, response.headers["Content-Type"], data)
            return status, response.headers, data
        finally:
            connection.close()

    def call(self, method, path, body=None, /, **query):
        status, headers, data = self.raw(method, path, body, **query)
        reply = json.loads(data) if headers["Content-Type"] == "application/json" else data
        if status >= 400:
            raise Refusal(status, reply["error"])
        return reply

    def get(self, path, /, **query):
        return self.call("GET", path, **query)

    def post(self, path, **body):
        return self.call("POST", path, body)

    def delete(self, path):
        return self.call("DELETE", path)

    def items(self, path, **query):
        page = self.get(path, **query)
        more = self.items(path, **{**query, "cursor": page["next"]}) if page["next"] else []
        return page["items"] + more

    def create(self, **body):
        return Desktop(self, self.post("/v1/desktops", **body))

    def fork(self, snapshot, count=1, **body):
        forks = self.post(f"/v1/snapshots/{snapshot['id']}/fork", count=count, **body)
        return [Desktop(self, item) for item in forks["items"]]


class Desktop:
    def __init__(self, caller, created):
        self.caller, self.created, self.id = caller, created, created["id"]
        self.path = f"/v1/desktops/{self.id}"

    def show(self):
        return self.caller.get(self.path)

    def post(self, verb, **body):
        return self.caller.post(f"{self.path}/{verb}", **body)

    def delete(self):
        return self.caller.delete(self.path)

    def await_state(self, state):
        return wait_until(lambda: (shown := self.show())["state"] == state and shown, state)

    def exec(self, *argv, **body):
        return self.post("exec", argv=argv, **body)

    def sh(self, script, **body):
        """The output of a shell script, which must succeed."""
        result = self.exec("sh", "-c", script, **body)
        assert result["exit_code"] == 0, result
        return result["stdout"]

    def put(self, path, content):
        return self.caller.call("PUT", f"{self.path}/files", content, path=path)

    def read(self, path):
        return self.caller.get(f"{self.path}/files", path=path)

    def await_file(self, path, content):
        """Waits until the guest's file holds exactly this text."""
        seen = []

        def probe():
            seen[:] = self.caller.raw("GET", f"{self.path}/files", path=path)[2:]
            return seen[0] == content.encode()

        try:
            wait_until(probe, f"{path} is right")
        except AssertionError:
            assert seen[0].decode(errors="replace") == content

    def act(self, *actions, **request):
        """Runs actions over HTTP, which must succeed. A frame's `data` is decoded."""
        reply = self.post("actions", actions=actions, **request)
        assert reply["ok"], reply
        for holder in [reply, *reply["results"]]:
            if "frame" in holder:
                holder["frame"]["data"] = base64.b64decode(holder["frame"]["data"])
        return reply

    def type(self, text):
        return self.act({"action": "type", "text": text})

    def screenshot(self, **query):
        return picture(self.caller.get(f"{self.path}/screenshot", **{"format": "png", **query}))

    def snapshot(self, **body):
        return self.post("snapshots", **body)

    def restore(self, snapshot, **body):
        return self.post("restore", snapshot=snapshot["id"], **body)

    def url(self, scope="control", **body):
        return self.post("urls", scope=scope, **body)

    def connect(self, scope="control", **body):
        return Socket(self.url(scope, **body)["ws_url"])

    def seen_by(self, caller):
        return Desktop(caller, self.created)


class Closed(Exception):
    def __init__(self, code, reason):
        super().__init__(f"closed with {code}: {reason}")
        self.code, self.reason = code, reason


class Socket:
    """The protocol over a stock client. Each frame gets its picture as `data`."""

    def __init__(self, url, **options):
        self.ws = websocket.create_connection(
            url, timeout=PATIENCE_S, http_no_proxy=["*"], skip_utf8_validation=True, **options
        )
        self.backlog = []
        self.hello = self.event("hello")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.drop()

    def drop(self):
        """Cuts the connection, as a client that dies does."""
        self.ws.shutdown()

    def _next(self):
        deadline = time.monotonic() + PATIENCE_S  # the service's pings keep the socket's own away
        opcode = websocket.ABNF.OPCODE_PING
        while opcode in (websocket.ABNF.OPCODE_PING, websocket.ABNF.OPCODE_PONG):
            assert time.monotonic() < deadline, f"nothing more came after {self.backlog[-5:]}"
            opcode, data = self.ws.recv_data(control_frame=True)
        if opcode == websocket.ABNF.OPCODE_CLOSE:
            raise Closed(int.from_bytes(data[:2], "big"), data[2:].decode())
        return data

    def receive(self):
        message = json.loads(self._next())
        for holder in [*message.get("results", []), message]:
            if "frame" in holder:
                holder["frame"]["data"] = self._next()
        return message

    def find(self, wanted):
        """The first message, received already or yet to come, for which `wanted` holds."""
        for index in itertools.count():
            if index == len(self.backlog):
                self.backlog.append(self.receive())
            if wanted(self.backlog[index]):
                return self.backlog.pop(index)

    def event(self, name, **fields):
        return self.find(lambda m: m.get("event") == name and fields.items() <= m.items())

    def send(self, **message):
        message.setdefault("id", f"r{next(_numbers)}")
        self.ws.send(json.dumps(message))
        return message["id"]

    def reply(self, id):
        return self.find(lambda message: "event" not in message and message["id"] == id)

    def ask(self, **message):
        return self.reply(self.send(**message))

    def act(self, *actions, **request):
        reply = self.ask(actions=actions, **request)
        assert reply["ok"], reply
        return reply

    def type(self, text, **request):
        return self.act({"action": "type", "text": text}, **request)

    def await_close(self):
        try:
            self.find(lambda message: False)
        except Closed as closed:
            return closed


class Service:
    """`hotdesk serve` on a home of its own. It keeps its port when it is started again."""

    def __init__(self, directory, *options, env=None):
        self.directory, self.options, self.env = Path(directory), options, env or {}
        self.home = self.directory / "home"
        self.log = self.directory / "service.log"
        self.port = 0
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    def command(self, *options):
        # libvirt's embedded driver allocates in a forked child, where GCC 12's AddressSanitizer
        # waits for ever if another thread held its lock.
        embeds = "libvirt" in self.options and "--libvirt-uri" not in self.options
        program = UNSANITIZED if embeds else HOTDESK
        return [program, "serve", "--home", self.home, *self.options, *options]

    def start(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command("--listen", f"127.0.0.1:{self.port}"),
                env={**os.environ, "G_SLICE": "always-malloc", **self.env},
                stdout=subprocess.PIPE, stderr=log, text=True,
            )
        with self.process.stdout as output:
            line = output.readline()
        assert line.startswith("listening on http://127.0.0.1:"), self.log.read_text()
        self.url = line.split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])
        self.admin = Caller(self, (self.home / "admin.token").read_text().strip())
        return self

    def stop(self):
        """SIGTERM. The sanitizers make the exit code tell of leaks."""
        self.process.terminate()
        assert self.process.wait(PATIENCE_S) == 0, self.log.read_text()[-8000:]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        """Ends the service and all of its machines, and fails if it had crashed."""
        try:
            if self.process.poll() == -signal.SIGKILL or self.process.poll() == 0:
                self.start()
            assert self.process.poll() is None, self.log.read_text()[-8000:]
            for desktop in self.admin.items("/v1/desktops"):
                self.admin.raw("DELETE", f"/v1/desktops/{desktop['id']}")
            self.stop()
            assert not self.machines()
        finally:
            self.kill()
            for pid in self.machines().values():
                os.kill(pid, signal.SIGKILL)

    def identity(self, name=None, kind="identities", **body):
        key = self.admin.post(f"/v1/{kind}", name=name or f"agent{next(_numbers)}", **body)
        return Caller(self, key["token"], key)

    def operator(self, name=None, **body):
        return self.identity(name, "operators", **body)

    def cli(self, *arguments, check=True, **options):
        env = {**os.environ, "HOTDESK_HOME": str(self.home), "G_SLICE": "always-malloc"}
        done = subprocess.run([HOTDESK, *arguments], env=env, capture_output=True, **options)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def machines(self, helper="."):
        """The process of each QEMU that logs into this home, by machine id; or else that of each
        machine's helper, such as "gateway"."""
        found = {}
        for link in Path("/proc").glob("[0-9]*/fd/2"):
            with contextlib.suppress(OSError, ValueError):
                log = Path(os.readlink(link)).relative_to(self.home / "machines")
                if log.parent == Path(log.parts[0], helper):
                    found[log.parts[0]] = int(link.parts[2])
        return found

    def record(self, desktop):
        """What the database holds about a desktop, or about the one with this id."""
        id = getattr(desktop, "id", desktop)
        address = f"file:{self.home}/hotdesk.db?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            rows = database.execute("SELECT record FROM desktops WHERE id = ?", [id])
            return json.loads(rows.fetchone()[0])

    def pid_of(self, desktop):
        return self.machines()[self.record(desktop)["machine"]]

    def directory_of(self, id):
        """Of a desktop or a snapshot."""
        (found,) = self.home.glob(f"identities/*/*/{id}")
        return found
