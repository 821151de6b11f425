"""`hotdesk audit verify` against records and exports that were tampered with. No guest runs."""

import contextlib
import hashlib
import json
import shutil
import sqlite3
import subprocess
from datetime import datetime
from types import SimpleNamespace

import pytest
from harness import HOTDESK, Service, refusal


def verify(*arguments):
    done = subprocess.run([HOTDESK, "audit", "verify", *arguments], capture_output=True, text=True)
    assert done.returncode in (0, 1) and "Sanitizer" not in done.stderr, done.stderr
    return done.returncode, done.stdout + done.stderr


def assert_fault(words, *arguments):
    status, said = verify(*arguments)
    assert status == 1 and words in said, said


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A stopped home, with checkpoints and exports from while it ran."""
    directory = tmp_path_factory.mktemp("verify")
    made = SimpleNamespace(**{it: directory / it for it in ("home", "kept", "whole", "filtered")})
    with Service(directory, "--pool", "0") as service:
        for name in ("anna", "bert", "cleo"):
            agent = service.identity(name)
            refusal(agent.post, "/v1/desktops", image="ünknown \u2028 \"", expires_in=0.1)
            refusal(agent.post, f"/v1/identities/{name}/keys", permissions=["ü\n", 0.5, 1e308])
            with made.kept.open("ab") as kept:
                kept.write(service.cli("audit", "checkpoint").stdout)
        service.cli("audit", "export", made.whole)
        service.cli("audit", "export", made.filtered, "--identity", "bert")
        assert verify("--home", made.home, "--checkpoint", made.kept)[0] == 0
        assert b"identity.create" in service.cli("audit", "list", "--limit", "3").stdout
    made.checkpoint = json.loads(made.kept.read_text().splitlines()[-1])
    made.key = made.checkpoint["public_key"]
    return made


@pytest.fixture
def home(made, tmp_path):
    return shutil.copytree(made.home, tmp_path / "home")


def tamper(home, script):
    with contextlib.closing(sqlite3.connect(home / "hotdesk.db")) as database:
        database.executescript(script)


def test_a_whole_record_passes_with_its_home_or_its_key_alone(made, home):
    status, said = verify("--home", home, "--checkpoint", made.kept, "--json")
    assert status == 0 and json.loads(said)["checkpoints"] == 3
    (home / "master.key").unlink()
    assert_fault("master.key", "--home", home)
    assert verify("--home", home, "--key", made.key)[0] == 0
    assert_fault("signature is wrong", "--home", home, "--key", "58" + "66" * 31)


@pytest.mark.parametrize("change", [
    "time_ms = time_ms + 1", "event = 'exec'", "outcome = 'failed'", "code = 'x'",
    "started_seq = 1", "identity_id = identity_id || 'a'", "desktop_id = char(0) || 'a'",
    "actor_kind = 'agent'", "key_id = ''", "sealed_for = ''", "content_hash = randomblob(32)",
    "previous = randomblob(32)", "hash = x''", "signature = randomblob(64)", "sealed = x''"])
def test_an_edit_of_any_column_is_found(home, change):
    tamper(home, f"UPDATE audit SET {change} WHERE seq = 3")
    assert_fault("entry 3 ", "--home", home)


@pytest.mark.parametrize("script, words", [
    ("DELETE FROM audit WHERE seq = 4", "entry 4 is missing"),
    ("DELETE FROM audit WHERE seq < 3", "entry 1 is missing"),
    ("DELETE FROM audit", "empty"),
    ("DROP TABLE audit", "no such table"),
    ("UPDATE audit SET seq = -seq WHERE seq IN (4, 5);"
     "UPDATE audit SET seq = 9 + seq WHERE seq < 0",
     "entry 4 does not follow"),
    ("UPDATE audit SET seq = -1 WHERE seq = (SELECT max(seq) FROM audit)", "out of order")])
def test_gaps_and_moves_are_found(home, script, words):
    tamper(home, script)
    assert_fault(words, "--home", home)


def test_a_cut_tail_is_found_by_a_checkpoint_even_when_the_record_has_grown_again(made, home):
    tamper(home, f"DELETE FROM audit WHERE seq >= {made.checkpoint['seq']}")
    assert verify("--home", home)[0] == 0
    assert_fault("tail is cut", "--home", home, "--checkpoint", made.kept)
    with Service(home.parent, "--pool", "0"):
        assert_fault("not the one in the checkpoint", "--home", home, "--checkpoint", made.kept)


def test_a_key_that_is_gone_without_an_erasure_is_found(home):
    next(home.glob("identities/*/data.key")).unlink()
    assert_fault("no erasure", "--home", home)


def test_zeroes_in_a_file_of_checkpoints_hide_none(made, tmp_path):
    (tmp_path / "kept").write_bytes(made.kept.read_bytes().replace(b"\n", b"\n\0\0", 1))
    assert_fault("has zeroes", made.whole, "--checkpoint", tmp_path / "kept")


def test_what_is_no_home_or_no_checkpoint_is_said(made, home, tmp_path):
    assert_fault("give a service's --home", "--home", tmp_path / "nothing")
    assert_fault("no checkpoint", "--home", home, "--checkpoint", made.whole)
    assert_fault("does not begin", made.kept)
    for path in home.glob("hotdesk.db*"):
        path.write_bytes(b"no database" * 1000)
    assert_fault("cannot read", "--home", home)


def test_exports_pass_away_from_the_home(made, tmp_path):
    away = ("--home", tmp_path)
    assert verify(made.whole, "--checkpoint", made.kept, *away)[0] == 0
    assert verify(made.filtered, "--key", made.key, *away)[0] == 0
    assert_fault("another home's", made.whole, "--key", "58" + "66" * 31, *away)
    assert "anna" not in made.filtered.read_text() and "bert" in made.filtered.read_text()


def without_content(line):
    entry = json.loads(line)
    return json.dumps({**entry, "details": None, "erased": True}) + "\n"


@pytest.mark.parametrize("which, change, words", [
    ("whole", lambda lines: [it.replace('"bert"', '"bart"') for it in lines], "was changed"),
    ("whole", lambda lines: lines[:3] + lines[4:], "entry 3 is missing"),
    ("whole", lambda lines: lines[:-1], "is cut"),
    ("whole", lambda lines: lines[:-2] + lines[-1:], "signature is wrong"),
    ("whole", lambda lines: lines + lines[-2:], "was added"),
    ("whole", lambda lines: [*lines[:3], without_content(lines[3]), *lines[4:]], "signature is"),
    ("filtered", lambda lines: lines[:2] + lines[3:], "signature is wrong"),
    ("filtered", lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], "out of order")])
def test_a_changed_export_is_found(made, tmp_path, which, change, words):
    with getattr(made, which).open() as lines:
        (tmp_path / "changed").write_text("".join(change(list(lines))))
    assert_fault(words, tmp_path / "changed", "--key", made.key)


def test_the_documented_recipe_gives_each_hash(made):
    def blake(data):
        return hashlib.blake2b(data, digest_size=32).hexdigest()

    with made.filtered.open() as lines:
        entries = [json.loads(line) for line in lines][1:-1]
    for it in entries:
        proof, actor = it["proof"], it["actor"]
        time_ms = round(datetime.fromisoformat(it["time"]).timestamp() * 1000)
        fields = ["hotdesk audit 1", it["seq"], time_ms, it["event"], it["outcome"], it["code"],
                  str(it["started_seq"] or 0), it["identity_id"], it["desktop"], actor["kind"],
                  actor["key_id"], proof["sealed_for"], proof["content_hash"],
                  proof["sealed_hash"], proof["previous"]]
        assert blake("".join(f"{field or ''}\n" for field in fields).encode()) == it["hash"]
    content = json.dumps({key: entries[0][key] for key in ("actor", "details", "identity")},
                         separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    proof = entries[0]["proof"]
    assert blake(bytes.fromhex(proof["salt"]) + content.encode()) == proof["content_hash"]
