"""Moving a snapshot to another home."""

import http.client
import io
import json
import subprocess
import tarfile

import pytest
from harness import refusal
from storage import await_no_strays


@pytest.fixture
def snapshot(desktop):
    desktop.type("CARRIED=memory; echo disk > note; sync; echo > ready\n")
    desktop.await_file("ready", "\n")
    return desktop.snapshot(label="signed in")


def assert_carried(agent, imported):
    assert (imported["label"], imported["parent"]) == ("signed in", None)
    (fork,) = agent.fork(imported)
    fork.type("echo $CARRIED $(dd if=note iflag=direct status=none) > seen\n")
    fork.await_file("seen", "memory disk\n")


@pytest.mark.full
def test_an_archive_opens_on_a_host_without_the_image(service, snapshot, own_service, tmp_path):
    other = own_service("--pool", "0", "--images", tmp_path / "images")
    agent, archive = other.identity(), tmp_path / "snapshot.hotdesk"
    service.cli("snapshot", "export", snapshot["id"], archive, "--no-image")
    refused = other.cli("snapshot", "import", archive, "--identity", agent.name, check=False)
    assert b"export it with its image" in refused.stderr

    service.cli("snapshot", "export", snapshot["id"], archive)
    done = other.cli("snapshot", "import", archive, "--identity", agent.name, "--json")
    assert_carried(agent, json.loads(done.stdout))
    await_no_strays(other)


def test_an_encrypted_archive_opens_only_whole_and_with_its_key(service, agent, snapshot, tmp_path):
    key, archive = tmp_path / "key", tmp_path / "archive"
    service.cli("home", "new-key", key)
    service.cli("snapshot", "export", snapshot["id"], archive, "--no-image", "--key-file", key)
    whole, digits = archive.read_bytes(), key.read_text().strip()
    assert whole.startswith(b"hotdesk encrypted 1\n")

    def send(data, digits):
        connection = http.client.HTTPConnection("127.0.0.1", service.port)
        connection.request("POST", f"/v1/snapshots/import?identity={agent.name}", data,
                           {"Authorization": f"Bearer {service.admin.token}",
                            **({"Hotdesk-Archive-Key": digits} if digits else {})})
        with connection.getresponse() as response:
            return json.load(response)["error"]

    for data, given, code, words in [
        (whole[:100], None, "invalid_request", "is encrypted"),
        (whole[:100], "00" * 32, "invalid_request", "key is wrong"),
        (b"", "password", "invalid_request", "64 hexadecimal digits"),
        (whole[:-1], digits, "damaged", "cut short"),
        (whole + b"x", digits, "damaged", "was changed"),
    ]:
        error = send(data, given)
        assert error["code"] == code and words in error["message"]
    assert agent.items("/v1/snapshots") == [snapshot]
    done = service.cli("snapshot", "import", archive, "--identity", agent.name, "--key-file", key,
                       "--json")
    assert_carried(agent, json.loads(done.stdout))
    entries = service.admin.items("/v1/audit", identity=agent.name)
    (started,) = [it for it in entries
                  if (it["event"], it["outcome"]) == ("snapshot.export", "started")]
    assert started["details"]["encrypted"] is True
    assert digits not in json.dumps(entries) + service.log.read_text()


def tar_of(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return data.getvalue()


def test_a_bad_archive_is_refused_and_leaves_nothing(service, snapshot, own_service):
    archive = service.admin.get(f"/v1/snapshots/{snapshot['id']}/archive", image="false")
    plain = subprocess.run(["zstd", "-d"], input=archive, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(plain)) as tar:
        members = {member.name: tar.extractfile(member).read() for member in tar}
    manifest = {"hotdesk.json": members["hotdesk.json"]}
    pack = next(name for name in members if name.endswith(".pages"))
    other = own_service("--pool", "0")
    agent = other.identity()

    def send(data, caller=other.admin):
        return caller.call("POST", "/v1/snapshots/import", data, identity=agent.name)

    for data, code, words in [
        (b"", "damaged", "not a whole"),
        (b"not an archive" * 100, "damaged", "not a whole"),
        (archive[:len(archive) // 2], "damaged", "not a whole"),
        (tar_of({**members, pack: members[pack][:-1] + bytes([members[pack][-1] ^ 1])}),
         "damaged", "checksum"),
        (tar_of({**manifest, "../outside": b"x"}), "damaged", "plain names"),
        (tar_of({**manifest, "snapshot": "elsewhere"}), "damaged", "plain files"),
        (tar_of({"hotdesk.json": b'{"format": 2}'}), "incompatible", "later Hotdesk"),
    ]:
        refused = refusal(send, data)
        assert refused.code == code and words in refused.message
    assert refusal(send, b"", agent).status == 403
    await_no_strays(other)
    assert agent.items("/v1/snapshots") == []
    assert_carried(agent, send(archive))
