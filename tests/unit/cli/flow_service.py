"""A stand-in for the service that notes what a flow types."""

import base64
import http.server
import json
import os
import subprocess
import threading
import urllib.parse
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
HOTDESK = Path(os.environ.get("HOTDESK_BUILD", ROOT / "build-asan")).resolve() / "hotdesk"
FLOW = """\
version: 1
desktop: DESKTOP
key: Code
setup:
  - {action: type, text: setup}
row:
  - {action: type, text: "{{Code}}={{Name}}"}
  - {action: wait_for_text, text: "{{Name}}"}
  - {action: key, text: ctrl+s, saves: true}
  - {action: wait_for_text, text: "saved {{Name}}"}
recover:
  - {action: type, text: recover}
"""


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, reply, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        if url.path.endswith("/secrets"):
            self.answer({"items": [{"name": "password"}], "next": None})
        elif url.path.endswith("/clipboard"):
            self.answer({"text": self.server.readings.pop(0)})
        elif url.path.endswith("/files"):
            self.answer(urllib.parse.parse_qs(url.query)["path"][0])
        else:
            self.answer({"screen": {"width": 1280, "height": 800}, "keyboard": "us",
                         "identity": "clerk", "restored_at": self.server.restored_at})

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer({})

    def result(self, action):
        if action.get("action") == "read_text":
            return {"text": self.server.readings.pop(0)}
        reads = action.get("action") in ["ask_human", "wait_for_element", "read_elements"]
        return self.server.readings.pop(0) if reads else {}

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        action = request.get("actions", [{}])[0]
        fate = self.server.fates.pop(action.get("text"), None)
        if fate == "rate_limited":
            return self.answer({"error": {"code": fate, "message": "", "retry_after_ms": 1}}, 429)
        if fate == "not_running":
            return self.answer({"error": {"code": fate, "message": "it is stopped"}}, 409)
        if action.get("action") == "type":
            self.server.typed.append(action["text"])
        fate = fate() if callable(fate) else fate
        if fate != "drop":
            self.answer({"ok": not fate, "error": {"code": fate, "message": "it went wrong"},
                         "results": [self.result(action)],
                         "frame": {"data": base64.b64encode(b"picture").decode()}})


class Job(http.server.ThreadingHTTPServer):
    """`fates` says, by an action's text, what happens to it once. `readings` has what the next
    steps that read will get."""

    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), Handler)
        self.directory, self.typed, self.fates = directory, [], {}
        self.readings, self.restored_at, self.header = [], None, "Code,Name"
        self.desktop = "dsk_" + uuid.uuid4().hex[:20].translate(str.maketrans("0189", "wxyz"))
        self.write_flow(FLOW)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def write_flow(self, text):
        (self.directory / "f.yaml").write_text(text.replace("DESKTOP", self.desktop))

    def start(self, *arguments):
        env = {**os.environ, "HOTDESK_URL": f"127.0.0.1:{self.server_port}", "HOTDESK_TOKEN": "t"}
        return subprocess.Popen([HOTDESK, "flow", *arguments], cwd=self.directory, env=env,
                                text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE)

    def command(self, *arguments, code=0):
        process = self.start(*arguments)
        output, errors = process.communicate(timeout=120)
        assert process.returncode == code, errors
        return output, errors

    def run(self, rows, *options, code=0, answers=""):
        """Gives what was typed."""
        (self.directory / "r.csv").write_text("\n".join([self.header, *rows.split(" ")]))
        self.typed.clear()
        self.process = self.start("run", "f.yaml", "--rows", "r.csv", *options)
        self.output, self.errors = self.process.communicate(answers, timeout=120)
        assert self.process.returncode == code, self.errors
        return " ".join(self.typed)

    def rows(self):
        report = json.loads(self.command("report", "f.yaml", "--json")[0])
        return {row["key"]: row for row in report["items"]}

    def states(self):
        return " ".join(row["state"] for row in self.rows().values())

    def decide(self, *arguments, code=0):
        return self.command("decide", "f.yaml", *arguments, code=code)[1]

    def kill(self):
        self.process.kill()
        return "drop"
