"""Files into and out of the guest."""

import hashlib
import http.client
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import resident
from harness import count, refusal, wait_until

NAME = "März 請求 #1 (50%)+x.xlsx"


def test_names_and_contents_survive_at_any_size(desktop):
    for name, size in (NAME, 0), ("-rf", 1), ("a&b;c=$(d) '\"\t", 256 * 1024), ("x" * 255, 300_001):
        content = random.Random(size).randbytes(size)
        assert desktop.put(name, content) == {"path": name, "bytes": size}
        digest = desktop.exec("sh", "-c", 'sha256sum < "$0"', f"./{name}")["stdout"]
        assert digest == f"{hashlib.sha256(content).hexdigest()}  -\n"
        assert desktop.read(f"/home/user/{name}") == content


def test_a_large_file_streams_through_bounded_memory(own_service):
    service = own_service("--pool", "0", env=resident.PROMPT_FREEING)
    desktop = service.identity().create(image="desktop")
    content = random.Random(1).randbytes(count(16, 100) * 1_000_000)
    desktop.put(NAME, content[:2_000_000])
    desktop.read(NAME)
    resident.peak_mib(service)
    before_mib = resident.peak_mib(service)
    desktop.put(NAME, content)
    assert desktop.exec("md5sum", NAME)["stdout"].split()[0] == hashlib.md5(content).hexdigest()
    assert hashlib.md5(desktop.read(NAME)).digest() == hashlib.md5(content).digest()
    assert resident.peak_mib(service) - before_mib < 12


def test_files_have_the_rights_of_the_desktops_user(desktop):
    desktop.put("new", b"1")
    desktop.sh("echo old | tee private locked; chmod 700 private; chmod 444 locked")
    desktop.put("private", b"2")
    assert desktop.sh("stat -c '%U %a' new private") == "user 644\nuser 700\n"

    for refused in [refusal(desktop.read, "/etc/shadow"), refusal(desktop.put, "/etc/new", b"x"),
                    refusal(desktop.put, "locked", b"x")]:
        assert refused.status < 500 and "Permission denied" in refused.message
    assert desktop.read("locked") == b"old\n"
    assert not drafts(desktop)


def test_a_link_is_written_through(desktop):
    desktop.sh("echo old > /tmp/target; ln -s /tmp/target link")
    desktop.put("link", b"new")
    assert desktop.sh("readlink link; cat /tmp/target") == "/tmp/target\nnew"


def test_what_is_no_file_is_refused(desktop):
    assert refusal(desktop.read, "missing").status == 404
    assert refusal(desktop.put, "missing/file", b"x").status == 404
    desktop.sh("mkdir folder; mkfifo pipe")
    assert "Is a directory" in refusal(desktop.read, "folder").message
    for path in "folder", "pipe":
        refused = refusal(desktop.put, path, b"x")
        assert refused.status < 500 and f"{path} is not a regular file" in refused.message
    for path in "", "folder/", "x" * 4096, b"\xff":
        assert refusal(desktop.read, path).status == 400
        assert refusal(desktop.put, path, b"x").status == 400
    assert not drafts(desktop)


def drafts(desktop):
    return desktop.sh("find . -ignore_readdir_race -name '.put_*' -size +0")


def begin(desktop, method, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", desktop.caller.service.port)
    connection.request(method, f"{desktop.path}/files?path={path}",
                       headers={"Authorization": f"Bearer {desktop.caller.token}", **headers})
    return connection


def test_an_aborted_upload_leaves_the_old_file_and_no_draft(desktop):
    desktop.put("ledger", b"old")
    upload = begin(desktop, "PUT", "ledger", **{"Content-Length": "9000000"})
    upload.send(bytes(1_500_000))
    wait_until(lambda: drafts(desktop), "the upload has begun")
    assert desktop.read("ledger") == b"old"
    upload.close()
    wait_until(lambda: not drafts(desktop), "the draft has gone")
    assert desktop.read("ledger") == b"old"


def test_an_aborted_download_leaves_nothing_open(service, desktop):
    def open_files():
        return desktop.seen_by(service.admin).sh("ls -l /proc/$PPID/fd", root=True)

    desktop.sh("truncate -s 1G large")
    download = begin(desktop, "GET", "large")
    with download.getresponse() as response:
        assert response.read(1000) == bytes(1000)
        assert "large" in open_files()
    download.close()
    wait_until(lambda: "large" not in open_files(), "it is shut")


def test_a_full_disk_fails_the_upload_and_keeps_the_old_file(desktop):
    desktop.put("/dev/shm/ledger", b"old")
    desktop.sh("cd /dev/shm; fallocate -l $(($(df -B1 --output=avail . | tail -1) - 8192)) rest")
    assert "No space left" in refusal(desktop.put, "/dev/shm/ledger", bytes(20000)).message
    assert desktop.sh("cd /dev/shm; cat ledger; ls -A") == "oldledger\nrest\n"


def test_a_fork_from_the_middle_of_transfers_moves_files_whole(agent, desktop):
    content, is_done = os.urandom(3_000_000), threading.Event()
    desktop.put("first", content)

    def keep_moving(move):
        while not is_done.is_set():
            move()

    with ThreadPoolExecutor() as pool:
        moving = [pool.submit(keep_moving, lambda: desktop.put("second", content)),
                  pool.submit(keep_moving, lambda: desktop.read("first"))]
        try:
            snapshots = [desktop.snapshot(durable=False) for _ in range(count(3, 20))]
        finally:
            is_done.set()
        for it in moving:
            it.result()
    for snapshot in snapshots[1:]:
        (fork,) = agent.fork(snapshot)
        fork.put("third", content[::-1])
        assert fork.read("first") == content and fork.read("third") == content[::-1]
        fork.delete()
