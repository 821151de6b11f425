"""One audit record over all workers."""

import contextlib
import csv
import io
import json
import sqlite3
import subprocess

from harness import HOTDESK, refusal, wait_until


def ask(fleet, worker, caller=None):
    """Leaves a refusal in that worker's record, and gives who was refused."""
    caller = caller or fleet.router.identity()
    assert refusal(caller.get, "/v1/capacity", worker=worker).code == "forbidden"
    return caller


def verify(fleet, tmp_path, *options):
    path = tmp_path / "audit.jsonl"
    path.write_bytes(fleet.admin.get("/v1/audit/export"))
    return subprocess.run([HOTDESK, "audit", "verify", path, *options], capture_output=True,
                          text=True)


def alter(worker, script):
    with contextlib.closing(sqlite3.connect(worker.home / "hotdesk.db")) as database:
        database.executescript(script)


def test_entries_of_all_workers_form_one_chain(fleet, tmp_path):
    caller = ask(fleet, "two", ask(fleet, "one"))
    refusals = fleet.admin.items("/v1/audit", identity=caller.name, outcome="refused", limit=1)
    assert [(entry["event"], entry["actor"]["name"]) for entry in refusals] == [
        ("capacity.get", caller.name)] * 2
    assert fleet.admin.items("/v1/audit", actor=caller.name, order="newest") == refusals[::-1]

    entries = fleet.admin.items("/v1/audit", limit=3)
    assert [entry["seq"] for entry in entries] == list(range(1, len(entries) + 1))
    assert [entry["event"] for entry in entries].count("service.start") == 2
    ends = [entry for entry in entries if entry["started_seq"]]
    assert ends and all(
        (start := entries[end["started_seq"] - 1])["outcome"] == "started"
        and start["event"] == end["event"] for end in ends)
    table = fleet.admin.get("/v1/audit/export", format="csv", identity=caller.name,
                            outcome="refused")
    assert [int(row["seq"]) for row in csv.DictReader(io.StringIO(table.decode("utf-8-sig")))] == [
        entry["seq"] for entry in refusals]
    assert caller.name not in fleet.sql("SELECT audit::text, encode(sealed, 'escape') FROM audit")

    checkpoint = tmp_path / "checkpoint"
    checkpoint.write_text(json.dumps(fleet.admin.get("/v1/audit/checkpoint")))
    assert verify(fleet, tmp_path, "--checkpoint", checkpoint).returncode == 0

    forge = "UPDATE audit SET outcome = '{}' WHERE seq = %d" % refusals[0]["seq"]
    fleet.sql(forge.format("ok"))
    assert "was changed" in verify(fleet, tmp_path).stderr
    fleet.sql(forge.format("refused"))


def test_entries_outlive_their_worker_and_expire(own_fleet, tmp_path):
    fleet = own_fleet()
    fleet.add_worker("one")
    two = fleet.add_worker("two")
    fleet.add_router()
    held, free = ask(fleet, "two"), ask(fleet, "two")
    fleet.admin.call("PUT", f"/v1/identities/{held.name}/hold", {"reason": "a lawsuit"})

    def refused(caller):
        return fleet.admin.items("/v1/audit", identity=caller.name, outcome="refused")

    before = refused(held), refused(free)
    two.stop()
    alter(two, "UPDATE audit_shared SET seq = 0")  # as if it had died before it could note that
    assert (refused(held), refused(free)) == before and all(before)
    two.start()
    assert (refused(held), refused(free)) == before

    two.stop()
    two.options += ("--audit-retention", "1")
    two.start()
    wait_until(lambda: not refused(free), "the entry has expired")
    assert refused(held) == before[0]
    done = verify(fleet, tmp_path)
    assert done.returncode == 0 and "expired" in done.stdout, done

    two.stop()
    alter(two, """UPDATE audit SET event = 'forged', hash = randomblob(32)
                      WHERE seq = (SELECT max(seq) FROM audit);
                  UPDATE audit_shared SET seq = (SELECT max(seq) - 1 FROM audit)""")
    two.start()
    assert "its signature is wrong" in verify(fleet, tmp_path).stderr
