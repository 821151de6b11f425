"""A master key that is kept outside the home."""

import json
import shutil
import subprocess

import pytest
from harness import HOTDESK, Service

QUIET = ("--pool", "0")


def run(*arguments):
    return subprocess.run([HOTDESK, *arguments], capture_output=True, text=True)


def refused_start(home, *options):
    """What a service says that must not start. It may change no key."""
    def keys():
        return {path: path.read_bytes() for path in home.rglob("*.key") if path.exists()}

    before = keys()
    done = run("serve", "--end-desktops", "--home", home, *options)
    assert done.returncode == 1 and "Sanitizer" not in done.stderr, done.stderr
    assert keys() == before
    return done.stderr


def examine(home, *options):
    items = json.loads(run("doctor", "--json", "--home", home, *options).stdout)["items"]
    found = {it["check"]: f"{it['status']}: {it['detail']}" for it in items}
    return found["master-key"], found["key-privacy"]


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """A stopped home with its key in it."""
    with Service(tmp_path_factory.mktemp("used"), *QUIET) as service:
        service.identity("anna")
    return service.home


@pytest.fixture
def home(used, tmp_path):
    return shutil.copytree(used, tmp_path / "home")


@pytest.fixture
def other_key(tmp_path):
    assert run("home", "new-key", tmp_path / "other").returncode == 0
    return tmp_path / "other"


def assert_opens(service):
    assert service.admin.items("/v1/audit", identity="anna")[0]["identity"] == "anna"


def test_a_key_moves_out_stays_out_of_backups_and_moves_back(home, tmp_path, other_key):
    key = (home / "master.key").rename(tmp_path / "key")
    assert "opens none" in refused_start(home, "--master-key", other_key)
    with Service(tmp_path, *QUIET, "--master-key", key) as service:
        assert_opens(service)
        assert "running service has it" in examine(home)[0]
        said = service.cli("home", "backup", "--no-images", tmp_path / "backup").stderr.decode()
    fingerprint = (home / "master.key").read_text().split()[-1]
    assert fingerprint in said
    plain = subprocess.run(["zstd", "-dc", tmp_path / "backup"], capture_output=True).stdout
    assert fingerprint.encode() in plain and key.read_bytes()[-32:] not in plain

    copy = tmp_path / "copy/home"
    assert fingerprint in run("home", "restore", tmp_path / "backup", "--home", copy).stderr
    assert fingerprint in refused_start(copy)
    assert "is not the master key" in refused_start(copy, "--master-key", other_key)
    assert "No such file" in refused_start(copy, "--master-key", tmp_path / "nothing")
    assert "is no master key" in refused_start(copy, "--master-key", copy / "master.key")
    assert "--checkpoint" in run("audit", "verify", "--home", copy).stderr
    (tmp_path / "conf").write_text("master-key = key\n")
    assert run("audit", "verify", "--home", copy, "--config", tmp_path / "conf").returncode == 0
    with Service(copy.parent, *QUIET, "--master-key", key) as service:
        assert_opens(service)

    shutil.copy(key, home / "master.key")
    with Service(tmp_path, *QUIET) as service:
        assert_opens(service)


def test_a_new_home_takes_a_credential(tmp_path, other_key):
    credentials = tmp_path / "credentials"
    credentials.mkdir()
    env = {"CREDENTIALS_DIRECTORY": str(credentials)}
    with Service(tmp_path / "without", *QUIET, env=env) as service:
        assert b"fingerprint" not in (service.home / "master.key").read_bytes()
    shutil.copy(other_key, credentials / "hotdesk.master-key")
    with Service(tmp_path / "with", *QUIET, env=env) as service:
        service.cli("audit", "verify", "--master-key", other_key)
    assert "kept outside" in refused_start(service.home)


def test_no_key_is_made_over_existing_data(home, tmp_path):
    for path in home.glob("hotdesk.db*"):
        path.unlink()
    assert run("home", "accept-database", "--home", home).returncode == 0
    (home / "master.key").unlink()
    assert "is missing" in refused_start(home)
    (home / "master.key").symlink_to(tmp_path / "unmounted/key")
    assert "out of reach" in refused_start(home)


def test_doctor_tells_of_a_wrong_stray_or_public_key(home, tmp_path, other_key):
    key = shutil.copy(home / "master.key", tmp_path / "key")
    assert examine(home, "--master-key", other_key)[0].startswith("failed: ")
    found, privacy = examine(home, "--master-key", key)
    assert found == f"ok: {key}" and "still hold the master key" in privacy
    (home / "master.key").unlink()
    key.chmod(0o644)
    assert "readable by all" in examine(home, "--master-key", key)[1]


@pytest.mark.full
def test_desktops_are_backed_up_and_resumed_with_the_key(own_service, tmp_path, other_key):
    service = own_service(*QUIET, "--master-key", other_key)
    desktop = service.identity().create(image="desktop")
    service.cli("secret", "set", desktop.caller.name, "word", input=b"hunter2")
    desktop.type("echo ")
    service.stop()
    back_up = ("home", "backup", "--no-images", tmp_path / "backup")
    assert b"kept outside" in service.cli(*back_up, check=False).stderr
    service.cli(*back_up, "--master-key", other_key)
    service.cli("home", "restore", tmp_path / "backup", "--home", tmp_path / "copy/home")
    with Service(tmp_path / "copy", *QUIET, "--master-key", other_key) as copy:
        desktop = desktop.seen_by(copy.admin)
        desktop.post("resume")
        desktop.act({"action": "type_secret", "name": "word"}, {"action": "type", "text": " >n\n"})
        desktop.await_file("n", "hunter2\n")
