"""Old audit entries expire, and the record still verifies. No guest runs."""

import contextlib
import hashlib
import json
import shutil
import sqlite3
import subprocess
from datetime import datetime, timezone
from types import SimpleNamespace

import pytest
from harness import Service, refusal, wait_until
from test_audit_verify import assert_fault, tamper, verify

BRIEF = ("--pool", "0", "--audit-retention", "1")


def rows(home, sql):
    with contextlib.closing(sqlite3.connect(f"file:{home}/hotdesk.db?mode=ro", uri=True)) as db:
        return db.execute(sql).fetchall()


def await_expiry(home, seq):
    wait_until(lambda: not rows(home, f"SELECT 1 FROM audit WHERE seq = {seq}"), f"{seq} expires")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A stopped home in which all early entries have expired but anna's, which are held."""
    directory = tmp_path_factory.mktemp("retention")
    made = SimpleNamespace(**{it: directory / it for it in ("home", "kept", "before", "export")})
    with Service(directory, "--pool", "0") as service:
        agents = [service.identity(name) for name in ("anna", "bert")]
        service.cli("identity", "hold", "anna")
        for agent in agents * 3:
            refusal(agent.post, "/v1/desktops", image="unknown")
        service.cli("identity", "erase", "bert", "--yes")
        made.held = service.admin.items("/v1/audit", identity="anna")
        made.kept.write_bytes(service.cli("audit", "checkpoint").stdout)
    shutil.copytree(made.home, made.before)
    ((made.stop_seq,),) = rows(made.home, "SELECT max(seq) FROM audit")
    with Service(directory, *BRIEF) as service:
        await_expiry(made.home, made.stop_seq)
        wait_until(lambda: not rows(made.home, "SELECT 1 FROM audit WHERE event LIKE '%erased'"),
                   "the erasure's entry has followed bert's")
        assert verify("--home", made.home)[0] == 0
        service.cli("audit", "export", made.export)
        service.cli("audit", "export", directory / "filtered", "--identity", "anna")
        made.left = service.admin.items("/v1/audit")
    return made


@pytest.fixture
def home(made, tmp_path):
    return shutil.copytree(made.home, tmp_path / "home")


def test_only_held_entries_stay_and_all_verifies(made):
    assert [it for it in made.left if it["seq"] <= made.stop_seq] == made.held
    assert "audit.expire" in [it["event"] for it in made.left]
    for source in [("--home", made.home), (made.export,)]:
        status, said = verify(*source, "--checkpoint", made.kept, "--retention", "1", "--json")
        assert status == 0, said
        found = json.loads(said)
        assert found["expired"] >= made.stop_seq - len(made.held)
        assert found["entries"] + found["expired"] == found["last_seq"]
        assert (found["checkpoints"], found["checkpoints_expired"]) == (0, 1)
    assert verify(made.export.with_name("filtered"))[0] == 0


def test_a_released_hold_lets_its_entries_go_into_one_gap(made, home):
    with Service(home.parent, *BRIEF) as service:
        service.cli("identity", "unhold", "anna")
        await_expiry(home, made.held[-1]["seq"])
    assert rows(home, "SELECT first_seq FROM audit_gaps") == [(1,)]
    assert verify("--home", home)[0] == 0


def test_removal_within_the_promised_period_is_found(made, tmp_path):
    for source in [("--home", made.home), (made.export,)]:
        for period in ("365d", "0"):
            assert_fault("within the retention period", *source, "--retention", period)
    assert verify("--home", made.before, "--retention", "0")[0] == 0
    # As if the gap were dated long before the checkpoint was taken.
    later = datetime.fromtimestamp(datetime.now().timestamp() + 3600, timezone.utc).isoformat()
    (tmp_path / "kept").write_text(json.dumps({**json.loads(made.kept.read_text()), "time": later}))
    assert_fault("within the retention period", made.export, "--retention", "1",
                 "--checkpoint", tmp_path / "kept")


OLDEST = "(SELECT min(seq) FROM audit)"


@pytest.mark.parametrize("script, words", [
    (f"DELETE FROM audit WHERE seq = {OLDEST}", "is missing"),
    (f"UPDATE audit_gaps SET (last_seq, hash) = (SELECT seq, hash FROM audit WHERE seq = {OLDEST})"
     f"WHERE first_seq = 1; DELETE FROM audit WHERE seq = {OLDEST}", "signature is wrong"),
    ("UPDATE audit_gaps SET newest_ms = 0", "signature is wrong"),
    ("DELETE FROM audit_gaps WHERE first_seq = 1", "entry 1 is missing"),
    ("DROP TABLE audit_gaps; DELETE FROM versions WHERE component = 'audit_gaps'", "is missing"),
    ("DELETE FROM audit WHERE seq > (SELECT max(last_seq) FROM audit_gaps)", "tail is cut"),
    ("UPDATE audit SET seq = (SELECT max(last_seq) FROM audit_gaps)"
     "WHERE seq = (SELECT max(seq) FROM audit)", "out of order")])
def test_any_other_removal_is_found(home, script, words):
    tamper(home, script)
    assert_fault(words, "--home", home)


def test_expiry_hides_no_tampering(made, tmp_path):
    home = shutil.copytree(made.before, tmp_path / "home")
    tamper(home, "UPDATE audit SET time_ms = 5 WHERE seq = 1")
    with Service(tmp_path, *BRIEF) as service:
        await_expiry(home, made.stop_seq)
        wait_until(lambda: "entry 1 was changed" in service.log.read_text(), "it warns")
    assert_fault("entry 1 was changed", "--home", home)


def test_young_entries_stay_and_a_released_record_verifies(made, tmp_path):
    home = shutil.copytree(made.before, tmp_path / "home")
    tamper(home, "DROP TABLE audit_gaps; DELETE FROM versions WHERE component = 'audit_gaps'")
    assert verify("--home", home)[0] == 0
    with Service(tmp_path, "--pool", "0", "--audit-retention", "1d") as service:
        header, first, *_ = service.admin.get("/v1/audit/export").splitlines()
    assert (json.loads(header)["version"], json.loads(first)["seq"]) == (1, 1)


def test_an_export_states_each_gap_as_documented(made, tmp_path):
    header, gap, entry, *rest = made.export.read_text().splitlines(keepends=True)
    stated = json.loads(gap)["expired"]
    assert json.loads(header)["version"] == 2
    assert stated["hash"] == json.loads(entry)["proof"]["previous"]
    newest_ms = round(datetime.fromisoformat(stated["newest"]).timestamp() * 1000)
    text = (f"hotdesk audit gap 1\n1\n{stated['last_seq']}\n{newest_ms}\n{'0' * 64}\n"
            f"{stated['hash']}\n")
    as_der = "302a300506032b6570032100" + json.loads(header)["public_key"]
    (tmp_path / "key").write_bytes(bytes.fromhex(as_der))
    (tmp_path / "signature").write_bytes(bytes.fromhex(stated["signature"]))
    (tmp_path / "hash").write_bytes(hashlib.blake2b(text.encode(), digest_size=32).digest())
    subprocess.run("openssl pkeyutl -verify -pubin -keyform DER -inkey key -rawin -in hash "
                   "-sigfile signature".split(), cwd=tmp_path, check=True)
    (tmp_path / "changed").write_text("".join([header, entry, *rest]))
    assert_fault("entry 1 is missing", tmp_path / "changed")
