"""A home that the released build fills with all that it can store, through its public interface."""

import json
import uuid

from harness import picture, wait_until
from release import RELEASED

PASSWORD = "Tr0ub4dor-ßzy"
TOTP_SEED = "GEZDGNBVGY3TQOJQ"
SCREEN = {"width": 1024, "height": 768}
ONCE = {"action": "type", "text": "echo once >> retried\n"}
FLOW = """\
version: 1
key: Code
row:
  - if_value: Broken
    then:
      - {action: focus_window, title: no such window}
  - {action: type, text: "echo {{Code}} >> ledger\\n", saves: true}
recover: []
"""
ROWS = "Code;Broken\nA1;\nB2;yes\nC3;\n"


def remember(desktop, word):
    """Puts the word in the memory of the terminal's shell, and on the disk."""
    desktop.type(f"word={word}; echo $word > disk; sync; echo $word > synced; clear\n")
    desktop.await_file("synced", f"{word}\n")


def assert_prints(desktop, command, expected):
    """Types a command into the terminal."""
    name = f"/tmp/{uuid.uuid4().hex[:8]}"
    desktop.type(f"{command} > {name}\n")
    desktop.await_file(name, expected)


def assert_remembers(desktop, word):
    """The last word comes out right only under the German layout."""
    assert_prints(desktop, "echo $word $(dd if=disk iflag=direct status=none) zy-/ä",
                  f"{word} {word} zy-/ä\n")
    assert desktop.screenshot().size == (SCREEN["width"], SCREEN["height"])


def start_agent(foreign):
    """An imported guest shows that it got these keys by starting qemu-ga."""
    foreign.type("!start_agent\n")
    wait_until(lambda: foreign.caller.raw("GET", f"{foreign.path}/files", path="/init")[0] == 200,
               "the agent answers")


class OldHome:
    """Each attribute is something that the released service stored, or said."""

    def __init__(self, service, server):
        self.service, self.admin, self.directory = service, service.admin, service.directory
        self.add_identities(server)
        self.add_desktops()
        self.add_work()
        self.add_copies()
        self.note_replies()

    def cli(self, *arguments, **options):
        return self.service.run(RELEASED, *arguments, **options)

    def add_identities(self, server):
        self.agent = self.service.identity("invoices")
        self.grantee = self.service.identity("night-shift")
        self.frozen = self.service.identity("frozen")
        self.operator = self.service.operator("maria")
        self.view_key = self.admin.post("/v1/identities/invoices/keys", permissions=["view"])
        self.revoked_key = self.admin.post("/v1/identities/invoices/keys")
        self.cli("key", "revoke", self.revoked_key["access_key_id"])
        self.cli("secret", "set", "invoices", "password", input=PASSWORD)
        self.cli("secret", "set", "invoices", "code", "--totp", input=TOTP_SEED)
        self.cli("network", "set", "invoices", f"erp.internal:8000={server.address}")
        self.cli("identity", "quota", "frozen", "--desktops", "5", "--snapshot-bytes", "20G")
        self.cli("identity", "limits", "frozen", "--running-time", "8h", "--period", "total")
        self.cli("identity", "hold", "frozen", "--reason", "tax audit")
        self.cli("identity", "freeze", "frozen", "--reason", "posts twice")

    def add_desktops(self):
        self.running = self.agent.create(image="desktop", keyboard="de", screen=SCREEN)
        remember(self.running, "first")
        self.first = self.running.snapshot(label="first")
        remember(self.running, "second")
        self.second = self.running.snapshot(label="second")
        self.running.post("commit", name="signed-in")
        self.cli("image", "grant", "signed-in", "night-shift")
        remember(self.running, "running")

        self.suspended = self.agent.create(snapshot=self.first["id"], name="suspended")
        remember(self.suspended, "suspended")
        self.suspended.post("suspend")
        self.stopped = self.agent.create(snapshot=self.first["id"], name="stopped")
        remember(self.stopped, "stopped")
        self.stopped.post("stop", force=True)

        self.imported = self.agent.create(image="foreign", name="imported")
        start_agent(self.imported)
        self.imported.put("/tmp/note", b"imported")
        self.imported.post("suspend")

    def add_work(self):
        self.url, self.revoked_url = (self.running.url(expires_in=7200) for _ in range(2))
        self.cli("url", "revoke", self.revoked_url["id"])
        self.running.act(ONCE, idempotency_key="once")
        (self.directory / "flow.yaml").write_text(FLOW)
        (self.directory / "rows.csv").write_text(ROWS)
        self.cli("flow", "run", "flow.yaml", "--rows", "rows.csv", "--desktop", "invoices",
                 check=False)
        self.running.await_file("ledger", "A1\nC3\n")
        self.flow_report = json.loads(self.cli("flow", "report", "flow.yaml", "--json").stdout)

    def add_copies(self):
        self.cli("snapshot", "export", self.second["id"], "snapshot.hotdesk")
        self.cli("home", "backup", "backup.tar.zst")

    def note_replies(self):
        (recording,) = self.admin.items("/v1/recordings", desktop=self.running.id)
        self.recording = f"/v1/recordings/{recording['id']}"
        last = self.admin.items(f"{self.recording}/steps")[-1]["index"]
        self.pictures = {step: self.recorded_picture(step) for step in (1, last)}
        self.steps = self.admin.items(f"{self.recording}/steps")
        self.replies = {path: self.admin.get(path) for path in [
            "/v1/desktops", "/v1/snapshots", "/v1/identities", "/v1/operators", "/v1/holds",
            "/v1/identities/invoices/secrets", "/v1/identities/invoices/network",
            "/v1/identities/frozen/keys", "/v1/identities/frozen/quota",
            "/v1/identities/frozen/limits",
        ]}
        self.thumbnail = self.admin.get(f"/v1/snapshots/{self.first['id']}/thumbnail")
        self.audit = self.admin.items("/v1/audit", limit=1000)
        (self.directory / "checkpoint.jsonl").write_text(self.cli("audit", "checkpoint").stdout)
        self.cli("audit", "export", "audit.jsonl")

    def recorded_picture(self, step):
        return picture(self.admin.get(f"{self.recording}/picture", step=step, format="png"))
