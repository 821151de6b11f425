"""A job in the service, and its runs, as the tests drive them."""

import contextlib
import sqlite3

from harness import wait_until

# A row with a Gate waits, after it has saved, until the guest has a file of that name.
LEDGER = """\
version: 2
key: Code
timeout_ms: 600000
settle_ms: 0
columns:
  Amount: {type: number, decimal: ",", format: "0.00"}
setup:
  - {action: type, text: "echo set up >> ledger\\n"}
row:
  - {if_value: Amount, below: 0, then: [{reject: "{{Amount}} is negative"}]}
  - {include: parts/post.yaml, with: {Entry: "{{Code}} {{Amount}}"}}
  - {if_value: Gate, then: [{action: fetch_file, path: "{{Gate}}", into: Copy}]}
recover:
  - {action: type, text: "echo recovered >> ledger\\n"}
finish:
  - {action: type, text: "echo finished >> ledger\\n"}
"""
POST = """\
version: 2
steps:
  - {action: type, text: "echo {{Entry}} >> ledger\\n", saves: true}
"""
FILES = {"ledger.yaml": LEDGER, "parts/post.yaml": POST}


def sheet(*rows):
    return "\n".join(["Code;Amount;Gate", *rows]).encode()


class Job:
    def __init__(self, caller, name="ledger", files=FILES, **settings):
        self.caller, self.name = caller, name
        self.path = f"/v1/identities/{caller.name}/jobs/{name}"
        body = {"flow": next(iter(files)), "files": files, "desktops": ["default"], **settings}
        self.stored = caller.call("PUT", self.path, body)

    def update(self, **fields):
        return self.caller.call("PATCH", self.path, fields)

    def start(self, content=b"", **query):
        return Run(self.caller, self.caller.call("POST", f"{self.path}/runs", content, **query))

    def runs(self):
        return self.caller.items("/v1/runs", job=self.name)

    def fall_due(self, time_s):
        """Has the next start be at this time, as if the service had been down since."""
        service = self.caller.service
        with contextlib.closing(sqlite3.connect(service.home / "hotdesk.db", 60)) as database:
            with database:
                database.execute("UPDATE jobs SET next_ms = ? WHERE id = ?",
                                 [int(time_s * 1000), self.stored["id"]])
        Job(self.caller, "alarm")  # any change wakes the scheduler


class Run:
    def __init__(self, caller, started):
        self.caller, self.started, self.id = caller, started, started["id"]
        self.path = f"/v1/runs/{self.id}"

    def show(self):
        return self.caller.get(self.path)

    def post(self, verb, **body):
        return self.caller.post(f"{self.path}/{verb}", **body)

    def rows(self, **query):
        return {row["key"]: row for row in self.caller.items(f"{self.path}/rows", **query)}

    def states(self):
        return " ".join(row["state"] for row in self.rows().values())

    def follow(self, probe, what, **options):
        """As wait_until, but it looks only when the change feed has news, or after a second."""
        feed = {}

        def look():
            feed["cursor"] = self.caller.get("/v1/events", wait_ms=1000, **feed)["next"]
            return probe()

        return wait_until(look, what, **options)

    def await_end(self, state, **options):
        shown = self.follow(lambda: (now := self.show())["ended_at"] and now, "it ends", **options)
        assert shown["state"] == state, shown
        return shown

    def await_row(self, key, place):
        """Waits until the row is at the step in this place, and gives the row."""

        def probe():
            assert not (shown := self.show())["ended_at"], shown
            row = self.rows().get(key)
            return row and (row["state"], row["reason"]) == ("running", place) and row

        return self.follow(probe, f"{key} is at {place}")

    def await_gate(self, key):
        return self.await_row(key, "ledger.yaml:12")
