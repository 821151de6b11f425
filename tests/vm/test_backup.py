"""A home is backed up, restored elsewhere, and used there."""

import concurrent.futures
import fcntl
import io
import json
import os
import subprocess
import tarfile
import threading

import pytest
from harness import Caller, Service, count, refusal, wait_until


def back_up(service, path, *options):
    return json.loads(service.cli("home", "backup", path, "--json", *options).stdout)


@pytest.fixture
def restored(tmp_path):
    """Restores a backup into a new home, and serves that."""
    services = []

    def start(original, path, *options):
        service = Service(tmp_path / f"restored{len(services)}", "--pool", "0", *options)
        original.cli("home", "restore", path, "--home", service.home, *options)
        services.append(service.start())
        return service

    yield start
    for service in services:
        service.close()


def moved(desktop, service):
    return desktop.seen_by(Caller(service, desktop.caller.token, desktop.caller.key))


def sharing(home):
    """The groups of snapshots' files that are one file."""
    groups = {}
    for path in home.glob("identities/*/snapshots/*/*"):
        groups.setdefault(path.stat().st_ino, set()).add(path.relative_to(home))
    return {frozenset(group) for group in groups.values()}


def test_a_live_home_comes_back_with_the_guests_work(own_service, restored, tmp_path):
    service = own_service("--pool", "1")
    agent = service.identity()
    service.cli("secret", "set", agent.name, "word", input=b"hunter2")
    desktop = agent.create(image="desktop")
    desktop.sh("echo first > note")
    first = desktop.snapshot()
    desktop.sh("echo second > note")
    (asleep,) = agent.fork(desktop.snapshot())
    asleep.post("suspend")
    desktop.type("echo unsent ")
    summary = back_up(service, tmp_path / "backup", "--no-images")
    assert (summary["desktops"], summary["snapshots"], summary["images"]) == (2, 2, [])
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o600
    assert not list(service.home.glob("trash/bak_*"))
    desktop.type("later > note\n")
    desktop.await_file("note", "unsent later\n")

    copy = restored(service, tmp_path / "backup")
    assert sharing(copy.home) == sharing(service.home) and max(map(len, sharing(copy.home))) == 2
    desktop, asleep = moved(desktop, copy), moved(asleep, copy)
    assert "backed up" in desktop.await_state("suspended")["reason"]
    assert desktop.read("note") == asleep.read("note") == b"second\n"
    desktop.act({"action": "type_secret", "name": "word"}, {"action": "type", "text": " > note\n"})
    desktop.await_file("note", "unsent hunter2\n")
    desktop.restore(first)
    assert desktop.read("note") == b"first\n"
    (recording,) = copy.admin.items("/v1/recordings", desktop=desktop.id)
    assert "echo unsent" in str(copy.admin.items(f"/v1/recordings/{recording['id']}/steps"))
    copy.cli("audit", "verify")


def test_work_goes_on_beside_a_backup(own_service, restored, tmp_path):
    service = own_service("--pool", "0")
    desktop = service.identity().create(image="desktop", keep_snapshots=1)
    is_over = threading.Event()

    def work():
        while not is_over.is_set():
            desktop.type("x" * 20)
            desktop.caller.fork(desktop.snapshot(durable=False))[0].delete()

    paths = [tmp_path / f"backup{number}" for number in range(count(1, 6))]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        try:
            for path in paths:
                back_up(service, path, "--no-images")
        finally:
            is_over.set()
        working.result()
    for path in paths:
        copy = restored(service, path)
        for shown in copy.admin.items("/v1/desktops"):
            assert copy.admin.post(f"/v1/desktops/{shown['id']}/resume")["state"] == "running"
        for snapshot in copy.admin.items("/v1/snapshots"):
            moved(desktop, copy).restore(snapshot)
        assert moved(desktop, copy).sh("echo alive") == "alive\n"
        copy.close()


@pytest.mark.parametrize("desktops_run_on", [True, False])
def test_without_a_service(own_service, restored, tmp_path, desktops_run_on):
    service = own_service("--pool", "0")
    desktop = service.identity().create(image="desktop")
    desktop.sh("echo kept > /dev/shm/note")
    if not desktops_run_on:
        desktop.post("suspend")
    service.kill()
    machines = service.machines()
    piped = service.cli("home", "backup", "--no-images", "-").stdout
    assert service.machines() == machines and bool(machines) == desktops_run_on
    (tmp_path / "backup").write_bytes(piped)
    for each in [service.start(), restored(service, tmp_path / "backup")]:
        assert moved(desktop, each).sh("cat /dev/shm/note") == "kept\n"


@pytest.mark.full
def test_another_host_needs_only_the_file(own_service, restored, tmp_path):
    service = own_service("--pool", "0")
    desktop = service.identity().create(image="desktop")
    desktop.sh("echo kept > note; sync")
    desktop.post("stop", force=True)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        starting = pool.submit(desktop.post, "start")
        desktop.await_state("starting")
        back_up(service, tmp_path / "backup")
        starting.result()
    desktop.sh("echo later > note; sync")
    desktop = moved(desktop, restored(service, tmp_path / "backup", "--images", tmp_path / "new"))
    assert desktop.show()["state"] == "stopped"
    desktop.post("start")
    assert desktop.read("note") == b"kept\n"


def make_store(path, template):
    """As much of a store of images as a backup knows."""
    contents = {f"erp/0123/template-tcg/{template}.state": template, "erp/current": "0123",
                "erp/0123/disk.qcow2": "\0" * 500000, ".build/cache/x": "x"}
    for name, content in contents.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(content)
    return path


def files(path):
    return {file.relative_to(path): file.read_bytes() for file in path.glob("[!.]*/**/*")
            if file.is_file()}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A service without desktops, and its backup."""
    directory = tmp_path_factory.mktemp("small")
    with Service(directory, "--pool", "0") as service:
        store = make_store(directory / "images", "tpl_one")
        assert back_up(service, directory / "backup", "--images", store)["images"] == ["erp/0123"]
        yield service, directory / "backup"


def restore(small, home, images, backup=None, *options):
    done = small[0].cli("home", "restore", backup or small[1], "--home", home, "--images", images,
                        *options, check=False)
    assert done.returncode == bool(done.stderr.count(b"hotdesk: ")), done.stderr
    return done.stderr.decode() if done.returncode else ""


def test_images_are_added_and_never_replaced(small, tmp_path):
    original = files(small[0].directory / "images")
    assert not restore(small, tmp_path / "a", tmp_path / "a/images")
    assert files(tmp_path / "a/images") == original
    assert not (tmp_path / "a/images/.build/cache").exists()

    same = make_store(tmp_path / "b/images", "tpl_one")
    (same / "erp/current").write_text("4567")
    assert not restore(small, tmp_path / "b", same)
    assert (same / "erp/current").read_text() == "4567"

    other = make_store(tmp_path / "other", "tpl_two")
    assert "another build" in restore(small, tmp_path / "c", other)
    assert not (tmp_path / "c").exists()


def test_a_home_that_holds_anything_is_left_alone(small, tmp_path):
    (tmp_path / "letter").write_text("dear")
    for home in [tmp_path, small[0].home]:
        assert "not empty" in restore(small, home, tmp_path / "images")
    assert os.listdir(tmp_path) == ["letter"]


def repack(backup, change):
    plain = subprocess.run(["zstd", "-dc", backup], capture_output=True, check=True).stdout
    output = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(plain)) as old, \
            tarfile.open(fileobj=output, mode="w") as new:
        for member in old:
            content = old.extractfile(member).read() if member.isreg() else b""
            content = change(member, content)
            if content is not None:
                member.size = len(content)
                new.addfile(member, io.BytesIO(content))
    return output.getvalue()


def on(name, content=lambda old: old, /, **fields):
    def change(member, old):
        if member.name != name:
            return old
        for field, value in fields.items():
            setattr(member, field, value)
        return content(old)

    return change


@pytest.mark.parametrize("change, words", [
    (on("home/master.key", lambda old: old[::-1]), "checksum is wrong"),
    (on("home/admin.token", lambda old: None), "checksum is wrong"),
    (on("checksum.json", lambda old: None), "ends early"),
    (on("home/master.key", name="home/../../escaped"), "plain names"),
    (on("home/master.key", lambda old: b"", type=tarfile.SYMTYPE, linkname=".."), "plain files"),
    (on("hotdesk-backup.json", lambda old: b'{"format":2}'), "later Hotdesk"),
    (on("hotdesk-backup.json", name="hotdesk.json"), "snapshot import"),
    (None, "not a whole Hotdesk backup"),
])
def test_a_damaged_backup_is_refused_and_leaves_nothing(small, tmp_path, change, words):
    damaged = tmp_path / "damaged"
    damaged.write_bytes(repack(small[1], change) if change else small[1].read_bytes()[:-100])
    assert words in small[0].cli("home", "verify", damaged, check=False).stderr.decode()
    assert words in restore(small, tmp_path / "home", tmp_path / "images", damaged)
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} <= {"damaged", "lock"}
    small[0].cli("home", "verify", "-", input=repack(small[1], on("")))
    assert not restore(small, tmp_path / "home", tmp_path / "images")


@pytest.fixture(scope="module")
def encrypted(small, tmp_path_factory):
    """A backup of several messages, and its key's file."""
    directory = tmp_path_factory.mktemp("encrypted")
    store, key = make_store(directory / "images", "tpl_one"), directory / "key"
    (store / "erp/0123/disk.qcow2").write_bytes(os.urandom(300000))
    small[0].cli("home", "new-key", key)
    return small[0].cli("home", "backup", "-", "--images", store, "--key-file", key).stdout, key


def test_an_encrypted_backup_comes_back_with_its_key(small, encrypted, tmp_path):
    whole, key = encrypted
    assert (key.parent / "images/erp/0123/disk.qcow2").read_bytes()[150000:150016] not in whole
    small[0].cli("home", "verify", "-", "--key-file", key, input=whole)
    (tmp_path / "backup").write_bytes(whole)
    assert not restore(small, tmp_path / "home", tmp_path / "images", tmp_path / "backup",
                       "--key-file", key)
    assert files(tmp_path / "images") == files(key.parent / "images")
    with Service(tmp_path, "--pool", "0") as copy:
        assert copy.admin.token == small[0].admin.token


def test_a_key_is_private_and_never_replaced(small, encrypted):
    key, before = encrypted[1], encrypted[1].read_text()
    assert b"File exists" in small[0].cli("home", "new-key", key, check=False).stderr
    assert key.read_text() == before and key.stat().st_mode & 0o777 == 0o600
    assert small[0].cli("home", "new-key", "-").stdout.decode() != before


HEAD, MESSAGE = 61, 65536 + 17


@pytest.mark.parametrize("change, digits, words", [
    (lambda whole: whole, None, "is encrypted: give its key"),
    (lambda whole: whole, "ab" * 32, "key is wrong"),
    (lambda whole: whole, "ab" * 31, "holds no key"),
    (lambda whole: whole[:30], "own", "is cut short"),
    (lambda whole: whole[:HEAD + 2 * MESSAGE], "own", "is cut short"),
    (lambda whole: whole[:-1], "own", "or cut short"),
    (lambda whole: whole + b"\0", "own", "was changed"),
    (lambda whole: whole[:HEAD + MESSAGE] + whole[HEAD + 2 * MESSAGE:], "own", "was changed"),
    (lambda whole: whole[:99999] + bytes([whole[99999] ^ 1]) + whole[100000:], "own", "changed"),
    (lambda whole: whole.replace(b"encrypted 1", b"encrypted 2"), "own", "later Hotdesk"),
    (None, "own", "no encrypted backup"),
])
def test_a_bad_key_or_encrypted_file_leaves_nothing(small, encrypted, tmp_path, change, digits,
                                                    words):
    (tmp_path / "file").write_bytes(change(encrypted[0]) if change else small[1].read_bytes())
    (tmp_path / "key").write_text(encrypted[1].read_text() if digits == "own" else digits or "")
    options = ["--key-file", tmp_path / "key"] if digits else []
    assert words in restore(small, tmp_path / "home", tmp_path / "new", tmp_path / "file", *options)
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} <= {"file", "key", "lock"}


def test_a_backup_that_cannot_be_made_says_why(small, tmp_path):
    service, backup = small
    before = backup.read_bytes()
    for arguments, words in [([backup, "--home", tmp_path], "cannot find a home"),
                             ([backup, "--images", tmp_path], "--no-images"),
                             ([backup, "--token", service.identity().token], "admin"),
                             (["/dev/full", "--no-images"], "No space")]:
        assert words in service.cli("home", "backup", *arguments, check=False).stderr.decode()
    assert backup.read_bytes() == before and not list(service.home.glob("trash/bak_*"))


def test_the_staged_copy_goes_with_its_reader(small):
    service, id = small[0], "bak_" + "a" * 20
    assert refusal(service.admin.post, "/v1/backups", id="../identities").code == "conflict"
    staged = service.home / "trash" / id
    staged.mkdir()
    reader = os.open(staged, os.O_RDONLY)
    fcntl.flock(reader, fcntl.LOCK_EX)
    service.admin.post("/v1/backups", id=id)
    assert (staged / "master.key").exists()
    os.close(reader)
    wait_until(lambda: not staged.exists(), "it is removed")
